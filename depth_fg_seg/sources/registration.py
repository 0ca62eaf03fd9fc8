"""Whether the calibrations of depth and colour are those of one lens."""

from depth_fg_seg.sources.calibration import Calibration

TOLERANCE = 0.005  # of the picture's width: 3 pixels at VGA


def two_lenses(depth: Calibration | None, color: Calibration | None) -> str:
    """The evidence against registration, or nothing. A driver gives registered depth the calibration of colour."""
    if not (depth and color):
        return ""
    # One may be raw and the other rectified, so any of their matrices may agree.
    shifts = [_shift(ours, theirs) for ours in _views(depth) for theirs in _views(color)]
    if not shifts:
        return ""
    pixel = 1 / min(depth.fields["width"], color.fields["width"])  # drivers round differently when they scale
    if min(shifts) <= max(TOLERANCE, pixel):
        return ""
    return f"the calibrations of depth and colour show two lenses, whose pictures differ by {min(shifts):.1%}"


def _views(calibration: Calibration) -> list[tuple[float, ...]]:
    """Of K and P: the focal lengths and the centre, as shares of the picture's width and height."""
    k, p, width, height = (calibration.fields[name] for name in ("k", "p", "width", "height"))
    return [
        (fx / width, cx / width, fy / height, cy / height)
        for fx, cx, fy, cy in ((k[0], k[2], k[4], k[5]), (p[0], p[2], p[5], p[6]))
        if fx > 0 and fy > 0 and width and height
    ]


def _shift(ours: tuple[float, ...], theirs: tuple[float, ...]) -> float:
    """How far the edges of one picture are from those of the other."""
    return max(
        abs((edge - ours[axis + 1]) / ours[axis] * theirs[axis] + theirs[axis + 1] - edge)
        for axis in (0, 2)
        for edge in (0, 1)
    )
