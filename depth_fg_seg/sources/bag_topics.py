"""Choosing a bag's topics by what they carry."""

import re
from pathlib import PurePosixPath
from typing import Any

from depth_fg_seg.parameters import NodeSettings
from depth_fg_seg.sources.ignore_masks import IGNORE_TOPIC
from depth_fg_seg.sources.messages import COLOR_TRANSPORTS, DEPTH_TRANSPORTS, DEPTH_TYPES, encoding_of, is_compressed
from depth_fg_seg.sources.recording import ReadOptions

Samples = dict[str, Any]  # the first message of each topic

_OUR_OUTPUT = re.compile(
    r"(.*/)?(foreground/(mask|probability|unknown|labels|depth|overlay|camera_info)"
    r"|static/(depth|camera_info)|background/depth|ignore/mask)"
)
_INFRARED = re.compile(r"(?<![a-z])(ir|infra|infrared|confidence)(?![a-z])", re.IGNORECASE)


def choose_depth(samples: Samples, options: ReadOptions) -> str | None:
    depths = {topic: image for topic, image in _images(samples).items() if encoding_of(image) in DEPTH_TYPES}
    if options.depth_topic:
        return _named(options.depth_topic, depths, "depth")
    depths = _originals(depths, DEPTH_TRANSPORTS)
    # Beside other depth, mono16 is the infrared picture, unless it says otherwise.
    likely = [
        topic
        for topic, image in depths.items()
        if (encoding_of(image) != "mono16" or "depth" in topic.lower()) and not _INFRARED.search(topic)
    ]
    return _only(_preferred(depths, options.node, "depth_topic") or likely or list(depths), "depth", "depth")


def choose_color(samples: Samples, depth: str, options: ReadOptions) -> str | None:
    colors = {topic: image for topic, image in _images(samples).items() if encoding_of(image) not in DEPTH_TYPES}
    if not options.pairing.use_color:
        return None
    if options.color_topic:
        return _named(options.color_topic, colors, "colour")
    colors.pop(choose_ignore(samples, depth, options) or "", None)
    colors = _originals(colors, COLOR_TRANSPORTS)
    colors = {topic: colors[topic] for topic in _preferred(colors, options.node, "color_topic")} or colors
    topics = [topic for topic, image in colors.items() if encoding_of(image) not in ("mono8", "8UC1")] or list(colors)
    registered = [topic for topic in topics if _frame(samples[topic]) == _frame(samples[depth])]
    # An unregistered one is passed on so that the pairing can say why it is left out.
    others = topics if options.pairing.trust_color_registration else topics[:1]
    return _only(registered or others, "colour", "color")


def choose_calibration(samples: Samples, image: str) -> str | None:
    """The nearest by name, of those with the image's frame_id. One without a frame_id must be the image's alone."""

    def belongs(info: str) -> bool:
        if _frame(samples[info]):
            return _frame(samples[info]) == _frame(samples[image])
        return _kinship(info, image) == max(_kinship(info, topic) for topic in _images(samples))

    infos = [topic for topic, message in samples.items() if not hasattr(message, "data") and belongs(topic)]
    return max(infos, key=lambda info: (not _OUR_OUTPUT.fullmatch(info), _kinship(info, image)), default=None)


def choose_ignore(samples: Samples, depth: str, options: ReadOptions) -> str | None:
    """The ignore/mask that is nearest by name, unless it has the frame_id of another camera."""
    images = _images(samples)
    if options.ignore_topic:
        return _named(options.ignore_topic, images, "image")
    depths = _originals(images, DEPTH_TRANSPORTS).values()
    others = {_frame(each) for each in depths if encoding_of(each) in DEPTH_TYPES} - {_frame(images[depth])}
    masks = [
        topic for topic in images if f"/{topic}".endswith(f"/{IGNORE_TOPIC}") and _frame(images[topic]) not in others
    ]
    nearest = max((_kinship(topic, depth) for topic in masks), default=0)
    masks = [topic for topic in masks if _kinship(topic, depth) == nearest]
    if len(masks) > 1:
        raise ValueError(f"the bag has several ignore masks ({', '.join(masks)}); choose one with --ignore-topic")
    return masks[0] if masks else None


def stated_unit(units: dict[str, float], depth: str) -> float:
    """Metres a unit, from the options of the RealSense sensor that has this topic; else 0."""
    return next((unit for topic, unit in units.items() if depth.startswith(topic.partition("option/")[0])), 0.0)


def choose_tf(topics: set[str], depth: str) -> dict[str, bool]:
    """The TF topics, and whether each is static. A robot in a namespace of its own may keep them there."""
    for space in PurePosixPath("/", depth).parents:
        names = {str(space / "tf"): False, str(space / "tf_static"): True}
        if found := {topic: names[name] for topic in topics if (name := f"/{topic.lstrip('/')}") in names}:
            # A driver in a namespace may have only its static transforms there.
            outer = choose_tf(topics - found.keys(), str(space)) if all(found.values()) and space.name else {}
            return found | outer
    return {}


def _kinship(first: str, second: str) -> int:
    """How many namespaces two topics share."""
    return len(set(PurePosixPath(first).parents) & set(PurePosixPath(second).parents))


def _frame(message: Any) -> str:
    return str(message.header.frame_id).lstrip("/")


def _images(samples: Samples) -> Samples:
    return {topic: message for topic, message in sorted(samples.items()) if hasattr(message, "data")}


def _base(topic: str, image: Any) -> str:
    """Without the name of the transport."""
    base, _, last = topic.rpartition("/")
    return base if is_compressed(image) and last in DEPTH_TRANSPORTS else topic


def _originals(images: Samples, transports: tuple[str, ...]) -> Samples:
    """The best copy of each image, without what our own node published."""

    def is_copy(topic: str) -> bool:
        base = _base(topic, images[topic])
        return topic != next(filter(images.__contains__, (base, *(f"{base}/{each}" for each in transports))), topic)

    return {topic: image for topic, image in images.items() if not is_copy(topic) and not _OUR_OUTPUT.fullmatch(topic)}


def _preferred(images: Samples, settings: NodeSettings, setting: str) -> list[str]:
    """The topics that the node would take with these settings, in the camera's namespace or else in any."""
    if getattr(settings, setting) == getattr(NodeSettings, setting):
        return []
    for space in settings.camera_namespace.rstrip("/."), "":
        for name in filter(None, map(str.strip, getattr(settings, setting).split(","))):
            ending = "/" + f"{'' if name[0] == '/' else space}/{name}".strip("/")
            if found := [topic for topic, image in images.items() if f"/{_base(topic, image)}".endswith(ending)]:
                return found
    return []


def _named(name: str, candidates: Samples, what: str) -> str:
    for topic in candidates:
        if topic.strip("/") == name.strip("/"):
            return topic
    raise ValueError(f"the bag has no {what} topic {name}; its {what} topics are: {', '.join(candidates) or 'none'}")


def _only(topics: list[str], what: str, option: str) -> str | None:
    if len(topics) > 1:
        advice = f"choose one with --{option}-topic, or in replay.launch.py with bag_{option}_topic:="
        raise ValueError(f"the bag has several {what} topics ({', '.join(topics)}); {advice}")
    return topics[0] if topics else None
