"""Format 2: what a saved model holds. It knows nothing of the classes or the memory layout of a running one.

It holds the empty scene only, and no frame: a user may share it. Lengths are in millimetres, poses in metres, and
times in seconds. A change to a name, a shape or a meaning needs a new FORMAT, and a reader for this one.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

FORMAT = 2
MODES = 3
MOST_KEYFRAMES = 256

Arrays = dict[str, NDArray[Any]]
Layout = dict[str, tuple[str, tuple[int, ...]]]  # each array's type and shape


class Header(NamedTuple):
    method: str
    height: int
    width: int
    cell: int  # pixels across a cell
    color: bool
    keyframes: int
    current: int  # the keyframe that the camera was nearest to
    fixed: int  # the keyframe whose view the mixtures describe, or -1


class SavedModel(NamedTuple):
    header: Header
    arrays: Arrays


def layout(header: Header) -> Layout:
    pixels, count = (header.height, header.width), header.keyframes
    cells = -(-header.height // header.cell), -(-header.width // header.cell)
    arrays: Layout = {
        "noise.between_frames": (
            "<f8",
            (3,),
        ),  # a and c of a pixel's σ = a + c z², and a cell's σ over it; 0 if unknown
        "noise.registered": ("<f8", (2,)),  # a and c of a cell's distance from the map
        "view.age": ("<f8", ()),
        "view.depth": ("<f4", cells),  # the surface that was seen last, or 0
        "view.reading_rate": ("<f4", cells),  # the share of the cell that has readings
        "view.fill": ("<f4", cells),  # the share that its nearest surface takes
        "view.watched_for": ("<f4", cells),
        "sway.returns": ("<f4", cells),  # how often something has lately left the surface and come back
        "sway.nearest": ("<f4", cells),  # and between which depths
        "sway.farthest": ("<f4", cells),
        "keyframes.pose": ("<f8", (count, 4, 4)),  # from the optical frame to that of the submap
        "keyframes.submap": ("<u4", (count,)),
        "keyframes.age": ("<f8", (count,)),
        "keyframes.depth": ("<u2", (count, *cells)),  # 0 for no reading, and 65535 where foreground hid it
        "keyframes.front": ("<u2", (count, *cells)),  # a nearer surface that comes and goes, or 0
        "keyframes.fill": ("|u1", (count, *cells)),  # in 255ths
    }
    for stream, channels in {"depth": 1, "color": 3}.items() if header.color else [("depth", 1)]:
        for name, shape in (f"pixel_{stream}", pixels), (f"cell_{stream}", cells):
            arrays[f"{name}.weight"] = arrays[f"{name}.variance"] = "<f4", (*shape, MODES)  # a weight is a time
            arrays[f"{name}.mean"] = "<f4", (*shape, MODES, channels)  # colour is blue, green and red
    if header.method == "regpre":
        arrays["pixel_depth.hits"] = "<f4", pixels  # the second paper's equation 8
    return arrays
