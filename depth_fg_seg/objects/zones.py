"""Declaring zones, in Python and as ROS parameters. The names and forms are those of Nav2's Collision Monitor."""

import math
import numbers
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, cast

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.parameters import ZONE_SETTINGS

MOST_ZONES = 32
MOST_POINTS = 256
WIDEST = 50.0  # metres
_FARTHEST = 1e7  # metres from the origin of the zone's frame; UTM coordinates fit
_CIRCLE_POINTS = 48
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
# What Nav2 does about a zone. They are passed over, so that its block can be pasted.
_NAV2_KEYS = {"action_type", "min_points", "max_points", "visualize", "polygon_pub_topic", "slowdown_ratio"}
_NAV2_KEYS |= {"linear_limit", "angular_limit", "time_before_collision", "simulation_time_step", "sources_names"}


@dataclass(frozen=True)
class Zone:
    """A polygon in the x-y plane of a frame, and a band of heights. Bad values raise ValueError with the cause.

    `points` are pairs [x, y], the same as text, or one flat list x, y, x, y. They are kept as a tuple of pairs.
    An empty `frame_id` is the floor under the camera, with x ahead and y to the left.
    """

    name: str
    points: Any
    min_height: float = 0.0
    max_height: float = 2.0
    frame_id: str = ""

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9]){0,63}", self.name)):
            raise ValueError(
                f"zone {self.name!r}: a name becomes part of a topic, so it must start with a letter, "
                "and have up to 64 letters and digits, with single underscores between them"
            )
        try:
            if not isinstance(self.frame_id, str):
                raise ValueError(f"frame_id must be text, not {self.frame_id!r}")
            low, high = _metres(self.min_height, "min_height"), _metres(self.max_height, "max_height")
            if low >= high:
                raise ValueError(f"min_height ({low:g} m) must be below max_height ({high:g} m)")
            points, frame_id = _polygon(self.points), self.frame_id.strip().lstrip("/")
        except ValueError as error:
            raise ValueError(f"zone {self.name!r}: {error}") from None
        vars(self).update(points=points, min_height=low, max_height=high, frame_id=frame_id)


def checked_zones(zones: object) -> tuple[Zone, ...]:
    """From a list of `Zone`, or from a mapping of each name to its points or to a mapping of its settings."""
    if isinstance(zones, str) or not isinstance(zones, Mapping | Sequence):
        raise TypeError(f"zones must be a list of Zone, or map each name to its settings, not {zones!r:.80}")
    if len(zones) > MOST_ZONES:
        raise ValueError(f"there are {len(zones)} zones, and the most is {MOST_ZONES}")
    if isinstance(zones, Mapping):
        return tuple(zone for name, settings in zones.items() if (zone := _zone(name, settings)))
    for zone in zones:
        if not isinstance(zone, Zone):
            raise TypeError(f"a list of zones must hold Zone objects, not {zone!r:.80}")
    _refuse_twins([zone.name for zone in zones])
    return tuple(zones)


def zones_from_parameters(values: Mapping[str, Any]) -> tuple[Zone, ...]:
    """`zones` lists the names, and each has `NAME.points` and so on. Other parameters are passed over."""
    names = zone_names(values)
    _refuse_twins(names[: MOST_ZONES + 1])
    settings: dict[str, dict[str, Any]] = {name: {} for name in names}
    for key, value in values.items():
        name, dot, setting = key.partition(".")
        if dot and name in settings:
            settings[name][setting] = value
        elif setting in (ZONE_SETTINGS if names else ("points", "radius")):  # anything else may be for another node
            raise ValueError(f"{key} is set, but {name!r} is not in zones, which lists {', '.join(names) or 'nothing'}")
    return checked_zones(settings)


def zone_names(values: Mapping[str, Any]) -> list[str]:
    """Those that the parameter `zones` lists, enabled or not."""
    given = values.get("zones") or []
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise TypeError(f'zones must list names, such as ["cell"], not {given!r:.80}')
    return [name for name in names if name]  # ROS has no empty list


def _refuse_twins(names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"two zones have the name {name!r}")


def _zone(name: str, settings: Any) -> Zone | None:
    if not isinstance(settings, Mapping):
        return Zone(name, settings)
    values = {key: value for key, value in settings.items() if key not in _NAV2_KEYS}
    try:
        for key in values:
            if key not in ZONE_SETTINGS:
                raise ValueError(
                    f"unknown setting {key!r}; the nearest is {get_close_matches(str(key), ZONE_SETTINGS, 1, 0)[0]!r}"
                )
        if not isinstance(enabled := values.pop("enabled", True), bool):
            raise ValueError(f"enabled must be true or false, not {enabled!r}")
        kind = values.pop("type", "circle" if "radius" in values and "points" not in values else "polygon")
        if kind not in ("polygon", "circle"):
            raise ValueError(f"type must be polygon or circle, not {kind!r}")
        needed, other = ("points", "radius") if kind == "polygon" else ("radius", "points")
        if needed not in values or other in values:
            raise ValueError(f"a {kind} needs {needed}, and takes no {other}")
        if kind == "circle":
            if not (radius := _metres(values.pop("radius"), "radius")) > 0:
                raise ValueError(f"radius must be above 0, not {radius:g}")
            angles = np.arange(_CIRCLE_POINTS) * (2 * math.pi / _CIRCLE_POINTS)
            values["points"] = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    except ValueError as error:
        raise ValueError(f"zone {name!r}: {error}") from None
    zone = Zone(name, **values)
    return zone if enabled else None


def _metres(value: Any, name: str) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or not -_FARTHEST <= cast(float, value) <= _FARTHEST
    ):
        raise ValueError(f"{name} must be a number of metres, not {value!r:.40}")
    return float(value)


def _numbers_in(text: str) -> list[float]:
    pair = rf"\[\s*{_NUMBER}\s*,\s*{_NUMBER}\s*\]"
    if len(text) > 100 * MOST_POINTS:
        raise ValueError(f"points is too long; the most is {MOST_POINTS} points")
    if not re.fullmatch(rf"\[\s*(?:{pair}\s*(?:,\s*)?)*\]|\[\s*(?:{_NUMBER}\s*,\s*)*{_NUMBER}\s*\]", text.strip()):
        raise ValueError(f'points must look like "[[1.0, 0.5], [2.0, 0.5], [2.0, -0.5]]", not {text!r:.80}')
    return [float(number) for number in re.findall(_NUMBER, text)]


def _polygon(given: Any) -> tuple[tuple[float, float], ...]:
    if not hasattr(given, "__len__") or isinstance(given, Mapping):
        raise ValueError(f"points must be a list of pairs [x, y], not {given!r:.80}")
    given = _numbers_in(given) if isinstance(given, str) else given
    if len(given) > 2 * MOST_POINTS + 2:
        raise ValueError(f"points is too long; the most is {MOST_POINTS} points")
    values = np.array(list(given), object)
    if values.shape[1:] not in ((), (2,)) or values.size % 2:
        raise ValueError("points must be pairs [x, y]; the heights are min_height and max_height")
    points = np.reshape([_metres(value, "each coordinate of points") for value in values.ravel()], (-1, 2))
    points = points[(points != np.roll(points, -1, 0)).any(1)]  # many tools repeat the first point at the end
    if not 3 <= len(points) <= MOST_POINTS:
        raise ValueError(f"a polygon needs 3 to {MOST_POINTS} different points, not {len(points)}")
    if (width := np.ptp(points, axis=0).max()) > WIDEST:
        raise ValueError(f"it is {width:g} m wide, and the most is {WIDEST:g} m; are the points in metres?")
    _refuse_crossings(points)
    return tuple((x, y) for x, y in points.tolist())


def _refuse_crossings(points: Array) -> None:
    starts = (points - points[0]) @ [1, 1j]
    ends = np.roll(starts, -1)
    # The start of each edge j in the axes of each edge i, which runs from 0 to 1 there.
    first = np.round((starts - starts[:, None]) / (ends - starts)[:, None], 9)
    second = np.roll(first, -1, 1)
    if not first.imag.any():
        raise ValueError("its points lie on one line")
    straddles = first.imag * second.imag < 0
    touches = (first.imag == 0) & (first.real >= 0) & (first.real < 1) & ~np.eye(len(points), dtype=bool)
    for edge, other in np.argwhere(straddles & straddles.T | touches)[:1]:
        raise ValueError(
            f"the polygon crosses itself, at the edges from {points[edge].tolist()} and from {points[other].tolist()}; "
            "give the points in their order round the outline"
        )
