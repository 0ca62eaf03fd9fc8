"""What the names of a folder's files say: when each was taken, and which belong to one frame."""

import os
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from statistics import median_low

from depth_fg_seg.sources.frameset import SECOND
from depth_fg_seg.sources.recording import padded

Numbers = tuple[Decimal, ...]
Partners = dict[Path, Path]

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_SECONDS = re.compile(r"\d+\.\d{3,}|\d{9,}\.\d+")
# Since 1970, the count of digits gives the unit: ten for seconds, and three more for each finer unit.
_SINCE_1970 = re.compile(r"(?<![\d.])([12]\d{9})((?:\d{3}){0,3})(?:\.(\d+)|[_-](\d{9}|\d{6}))?(?!\d)")
_CAMERA = re.compile(r"(cam|camera|kinect|sensor|view)[_-]?\d+", re.IGNORECASE)
_SHORTEST_PERIOD = SECOND // 1000


def stamps(paths: Sequence[Path]) -> list[int] | None:
    """Nanoseconds, if each name has a time of its own."""
    if all(_SECONDS.fullmatch(path.stem) and not _SINCE_1970.match(path.stem) for path in paths):
        return [int(Decimal(path.stem) * SECOND) for path in paths]
    matches = [match for path in paths if (match := _SINCE_1970.search(path.stem))]
    if len(matches) < len(paths):
        return None
    times = [int(Decimal(f"{match[1]}.{match[2]}{match[3] or match[4] or 0}") * SECOND) for match in matches]
    steps = [later - earlier for earlier, later in pairwise(sorted(times))]
    return times if not steps or median_low(steps) >= _SHORTEST_PERIOD else None  # else the time of the whole take


def frame_numbers(paths: Sequence[Path]) -> list[int]:
    """The last number that changes from file to file, or -1."""
    return [int(numbers[-1]) if numbers else -1 for numbers in _changing(paths)]


def partners(depths: Sequence[Path], others: Sequence[Path], by_time: bool = False) -> Partners:
    """The file of `others` that belongs to each depth file. One that has several candidates has none.

    With `by_time`, a number may also be a clock in any unit, on which the two files differ a little.
    """
    ours, theirs = _changing(depths), _changing(others)
    ways = [
        _equal(depths, [path.stem for path in depths], others, [path.stem for path in others]),
        _equal(depths, list(map(_numbers, depths)), others, list(map(_numbers, others))),
        _equal(depths, ours, others, theirs),
        _equal(depths, [each[:1] for each in ours], others, [each[:1] for each in theirs]),  # a count, then a time
    ]
    if by_time and {len(each) for each in (*ours, *theirs)} == {1}:
        ways.append(_nearest(depths, [each[0] for each in ours], others, [each[0] for each in theirs]))
    return max(ways, key=len)


def of_two_cameras(paths: Sequence[Path]) -> list[Path]:
    """Files that are one frame of several cameras, as 7_cam0 and 7_cam1 are. In camera_7, 7 is the frame."""
    frames = defaultdict(list)
    for path in paths:
        frames[_CAMERA.sub("", path.stem)].append(path)
    return max(frames.values(), key=len) if 1 < len(frames) < len(paths) else []


def output_names(paths: Sequence[Path]) -> list[str]:
    """A different name for each file, even where the disk ignores case."""
    names = [padded(path.stem, 6) for path in paths]
    if _has_repeats(names):
        root = os.path.commonpath([os.path.abspath(path.parent) for path in paths])
        names = [padded("_".join(Path(os.path.relpath(path, root)).with_suffix("").parts), 6) for path in paths]
    return [f"{place:06}_{name}" for place, name in enumerate(names, 1)] if _has_repeats(names) else names


def _has_repeats(names: list[str]) -> bool:
    return len({name.casefold() for name in names}) < len(names)


def _numbers(path: Path) -> Numbers:
    return tuple(map(Decimal, _NUMBER.findall(path.stem)))


def _changing(paths: Sequence[Path]) -> list[Numbers]:
    """Without the numbers that all names share, such as a camera's."""
    rows = list(map(_numbers, paths))
    columns = zip(*filter(None, rows), strict=False)
    fixed = {place for place, column in enumerate(columns) if len(column) > 1 and len(set(column)) == 1}
    return [tuple(number for place, number in enumerate(row) if place not in fixed) for row in rows]


def _by_key(paths: Sequence[Path], keys: Sequence[Hashable]) -> dict[Hashable, Path]:
    counts = Counter(keys)
    return {key: path for key, path in zip(keys, paths, strict=True) if key != () and counts[key] == 1}


def _equal(
    depths: Sequence[Path], ours: Sequence[Hashable], others: Sequence[Path], theirs: Sequence[Hashable]
) -> Partners:
    found = _by_key(others, theirs)
    return {path: found[key] for key, path in _by_key(depths, ours).items() if key in found}


def _nearest(depths: Sequence[Path], ours: list[Decimal], others: Sequence[Path], theirs: list[Decimal]) -> Partners:
    """Within half a step of the faster stream, so that plain frame numbers must be equal."""
    if min(len(ours), len(theirs)) < 2:
        return {}
    step = min(median_low(b - a for a, b in pairwise(sorted(times))) for times in (ours, theirs))
    ordered, found, pairs = sorted(theirs), _by_key(others, theirs), {}
    for path, time in zip(depths, ours, strict=True):
        place = bisect_left(ordered, time)
        apart, nearest = min((abs(each - time), each) for each in ordered[max(place - 1, 0) : place + 1])
        if apart < step / 2 and nearest in found:
            pairs[path] = found[nearest]
    return pairs
