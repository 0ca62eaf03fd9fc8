"""Each setting, declared once. The Python API, the ROS parameters and the manual follow from here."""

import difflib
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from depth_fg_seg.objects import Zone

METHODS = ("fused", "bayesnet", "regpre", "mog")
NO_ZONES = ("",)  # ROS has no empty list
ZONE_SETTINGS = "points", "radius", "min_height", "max_height", "frame_id", "type", "enabled"

_TYPES: dict[type, tuple[Any, str]] = {
    bool: (bool, "true or false"),
    int: (numbers.Real, "a whole number"),
    float: (numbers.Real, "a number"),
    str: (str, "text"),
}
_Self = TypeVar("_Self", bound="Declared")


def setting(
    default: Any,
    description: str,
    unit: str = "",
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] | None = None,
    at_start: bool = False,
) -> Any:
    """Declare a setting. Its type is that of its default; `at_start` ones cannot change later."""
    metadata = {"description": description, "unit": unit, "limits": limits, "choices": choices, "at_start": at_start}
    return field(default=default, metadata=metadata)


def _checked(declaration: "Field[Any]", value: Any) -> Any:
    name: str = declaration.name
    kind: Any = type(declaration.default)
    limits, choices = declaration.metadata["limits"], declaration.metadata["choices"]
    if name == "zones":
        return _checked_zones(value)
    if hasattr(value, "__fspath__"):
        value = value.__fspath__()
    accepted, wanted = _TYPES[kind]
    if not isinstance(value, accepted) or isinstance(value, bool) != (kind is bool) or (kind is int and value % 1):
        raise TypeError(f"{name} must be {wanted}, not {value!r}")
    if limits and not limits[0] <= value <= limits[1]:
        unit = f" {declaration.metadata['unit']}".rstrip()
        raise ValueError(f"{name} must be from {limits[0]:g} to {limits[1]:g}{unit}, not {value!r}")
    if choices and value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return kind(value)


def _checked_zones(zones: Any) -> "tuple[Zone, ...]":
    if isinstance(zones, list | tuple) and tuple(zones) in ((), NO_ZONES):
        return ()
    from depth_fg_seg.objects import checked_zones  # only now, so that --help does not wait for numba

    return checked_zones(zones)


def zone_of(name: str) -> str:
    """NAME, of a parameter such as NAME.points; else empty."""
    return name.partition(".")[0] if "." in name else ""


def refuse_unknown(names: Iterable[str], known: Iterable[str]) -> None:
    """Raise a ValueError that names the nearest known setting."""
    known = list(known)
    for name in names:
        if name not in known:
            (nearest,) = difflib.get_close_matches(str(name), known, 1, 0)
            raise ValueError(f"unknown setting {name!r}; the nearest is {nearest!r}")


@dataclass(frozen=True)
class Declared:
    """A group of settings that checks its values."""

    def __post_init__(self) -> None:
        for declaration in fields(self):
            object.__setattr__(self, declaration.name, _checked(declaration, getattr(self, declaration.name)))

    @classmethod
    def names(cls) -> list[str]:
        return [declaration.name for declaration in fields(cls)]

    def changed(self: _Self, changes: Mapping[str, Any]) -> _Self:
        refuse_unknown(changes, self.names())
        return replace(self, **changes)


@dataclass(frozen=True)
class Settings(Declared):
    """The settings of `Segmenter`."""

    method: str = setting("fused", "The algorithm. Changing it starts a new model.", choices=METHODS)
    threshold: float = setting(0.5, "A pixel is in the mask if its probability is above this.", limits=(0, 1))
    learning: bool = setting(True, "False freezes the background, once it is 1 s old.")
    memory: float = setting(60.0, "The time constant with which the background forgets.", "s", (1, 3600))
    absorb_after: float = setting(
        0.0, "In fused, what has not moved for this long becomes background, people too. 0 is never.", "s", (0, 86400)
    )
    min_object_size: float = setting(
        0.0003, "In fused, the smallest object to report; the default is 92 pixels at VGA.", "of the picture", (0, 0.5)
    )
    min_depth: float = setting(0.0, "Nothing nearer than this is foreground.", "m", (0, 65))
    max_depth: float = setting(65.0, "Nothing farther than this is foreground.", "m", (0, 65))
    ignore_mask: str = setting("", "An image file. Where it is not black, nothing is foreground.")
    zones: "tuple[Zone, ...]" = setting(  # noqa: RUF009
        NO_ZONES, "The names of the zones. Each has its own parameters, such as NAME.points.", at_start=True
    )
    threads: int = setting(0, "Threads for one frame. 0 is one for each core, up to 4.", limits=(0, 16))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_depth >= self.max_depth:
            raise ValueError(f"min_depth ({self.min_depth:g} m) must be below max_depth ({self.max_depth:g} m)")


@dataclass(frozen=True)
class PairingSettings(Declared):
    """How colour, calibration and poses are matched to depth frames, in the node and in the offline tools."""

    use_color: bool = setting(True, "False leaves colour out.")
    color_tolerance: float = setting(0.02, "The most by which the stamps of a pair may differ.", "s", (0, 1))
    color_wait: float = setting(0.05, "The longest that a live depth frame waits for its colour.", "s", (0, 1))
    trust_color_registration: bool = setting(False, "Use colour whose frame_id or calibration differs from depth.")
    depth_scale: float = setting(
        0.0, "Units of depth in a metre. 0 is 1000 for integers and 1 for floats.", limits=(0, 1e6), at_start=True
    )
    odom_frame: str = setting("odom", "The fixed frame in which TF gives the camera's pose. Empty uses no poses.")
    pose_wait: float = setting(0.1, "The longest that a live depth frame waits for its transform.", "s", (0, 1))
    depth_lens: str = setting(
        "auto",
        "Whether depth is raw (K and D of camera_info apply) or rectified (P applies).",
        choices=("auto", "raw", "rectified"),
        at_start=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.depth_scale < 1:
            raise ValueError(f"depth_scale is units in a metre, so you may mean {1 / self.depth_scale:g}")


@dataclass(frozen=True)
class NodeSettings(Declared):
    """The settings that only the node has."""

    autostart: bool = setting(True, "Configure and activate at start.", at_start=True)
    model_path: str = setting("", "A model file: read at start, and written by ~/save_model.")
    replay: bool = setting(False, "Queue frames instead of dropping them, for repeatable results.", at_start=True)
    camera_namespace: str = setting(
        "", "Goes before the relative names in the next three. Empty, or `.`, is the node's own.", at_start=True
    )
    depth_topic: str = setting(
        "depth/image", "Of several names, split by commas, the first with a publisher is used.", at_start=True
    )
    color_topic: str = setting("color/image", "The same, for colour.", at_start=True)
    camera_info_topic: str = setting(
        "depth/camera_info",
        "The same, for the calibration. camera_info beside the depth topic comes last.",
        at_start=True,
    )
    ignore_wait: float = setting(0.1, "The longest that a live depth frame waits for its ignore/mask.", "s", (0, 1))
    voxel_size: float = setting(0.0, "Thins the points to one in each cube of this size. 0 keeps all.", "m", (0, 1))
    prefer_compressed: bool = setting(False, "Take compressed images even where raw ones are offered.")


@dataclass(frozen=True)
class Configuration:
    """All three groups: what a parameter file holds."""

    segmenter: Settings = field(default_factory=Settings)
    pairing: PairingSettings = field(default_factory=PairingSettings)
    node: NodeSettings = field(default_factory=NodeSettings)

    def changed(self, changes: Mapping[str, Any]) -> "Configuration":
        """`zones` and all of their `NAME.*` values come together."""
        names: list[str] = []
        if "zones" in changes or any("." in name for name in changes):
            from depth_fg_seg.objects import zone_names, zones_from_parameters

            names, changes = zone_names(changes), {**changes, "zones": zones_from_parameters(changes)}
        refuse_unknown((name for name in changes if zone_of(name) not in names), DECLARATIONS)
        return Configuration(
            *(
                group.changed({name: changes[name] for name in group.names() if name in changes})
                for group in vars(self).values()
            )
        )

    def values(self) -> dict[str, Any]:
        return {name: value for group in vars(self).values() for name, value in vars(group).items()}


DECLARATIONS = {each.name: each for group in (Settings, PairingSettings, NodeSettings) for each in fields(group)}
