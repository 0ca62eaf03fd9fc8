"""Choosing a bag's depth, colour and calibration topics by what they carry."""

import re
from pathlib import PurePosixPath
from typing import Any

from depth_fg_seg.sources.messages import DEPTH_TYPES, encoding_of, is_compressed
from depth_fg_seg.sources.recording import ReadOptions

Samples = dict[str, Any]  # the first message of each topic

_OUR_OUTPUT = re.compile(r"(.*/)?(foreground/(mask|probability|unknown|depth|overlay|camera_info)|background/depth)")


def choose_depth(samples: Samples, options: ReadOptions) -> str | None:
    depths = {topic: image for topic, image in _images(samples).items() if encoding_of(image) in DEPTH_TYPES}
    if options.depth_topic:
        return _named(options.depth_topic, depths, "depth")
    depths = _originals(depths)
    # Beside other depth, mono16 is the infrared picture, unless it says otherwise.
    likely = [topic for topic, image in depths.items() if encoding_of(image) != "mono16" or "depth" in topic]
    return _only(likely or list(depths), "depth", "--depth-topic")


def choose_color(samples: Samples, depth: str, options: ReadOptions) -> str | None:
    colors = {topic: image for topic, image in _images(samples).items() if encoding_of(image) not in DEPTH_TYPES}
    if not options.pairing.use_color:
        return None
    if options.color_topic:
        return _named(options.color_topic, colors, "colour")
    colors = _originals(colors)
    topics = [topic for topic, image in colors.items() if encoding_of(image) not in ("mono8", "8UC1")] or list(colors)
    registered = [topic for topic in topics if _frame(samples[topic]) == _frame(samples[depth])]
    # An unregistered one is passed on so that the pairing can say why it is left out.
    others = topics if options.pairing.trust_color_registration else topics[:1]
    return _only(registered or others, "colour", "--color-topic")


def choose_calibration(samples: Samples, depth: str) -> str | None:
    def kinship(topic: str) -> tuple[bool, int]:
        return not _OUR_OUTPUT.fullmatch(topic), len(
            set(PurePosixPath(topic).parents) & set(PurePosixPath(depth).parents)
        )

    infos = [topic for topic, message in samples.items() if not hasattr(message, "data")]
    return max(
        (topic for topic in infos if _frame(samples[topic]) == _frame(samples[depth])), key=kinship, default=None
    )


def choose_tf(topics: set[str], depth: str) -> dict[str, bool]:
    """The TF topics, and whether each is static. A robot in a namespace of its own may keep them there."""
    for space in PurePosixPath("/", depth).parents:
        names = {str(space / "tf"): False, str(space / "tf_static"): True}
        if found := {topic: names[name] for topic in topics if (name := f"/{topic.lstrip('/')}") in names}:
            # A driver in a namespace may have only its static transforms there.
            outer = choose_tf(topics - found.keys(), str(space)) if all(found.values()) and space.name else {}
            return found | outer
    return {}


def _frame(message: Any) -> str:
    return str(message.header.frame_id).lstrip("/")


def _images(samples: Samples) -> Samples:
    return {topic: message for topic, message in sorted(samples.items()) if hasattr(message, "data")}


def _originals(images: Samples) -> Samples:
    """Without compressed copies of other topics, and without what our own node published."""

    def is_copy(topic: str) -> bool:
        base = topic.rpartition("/")[0]
        return is_compressed(images[topic]) and (base in images or f"{base}/compressedDepth" in images.keys() - {topic})

    return {topic: image for topic, image in images.items() if not is_copy(topic) and not _OUR_OUTPUT.fullmatch(topic)}


def _named(name: str, candidates: Samples, what: str) -> str:
    for topic in candidates:
        if topic.strip("/") == name.strip("/"):
            return topic
    raise ValueError(f"the bag has no {what} topic {name}; its {what} topics are: {', '.join(candidates) or 'none'}")


def _only(topics: list[str], what: str, option: str) -> str | None:
    if len(topics) > 1:
        raise ValueError(f"the bag has several {what} topics ({', '.join(topics)}); choose one with {option}")
    return topics[0] if topics else None
