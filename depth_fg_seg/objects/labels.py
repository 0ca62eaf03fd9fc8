"""The id of the object in each pixel of the mask."""

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import kernel
from depth_fg_seg.frames.frame import NO_READING

_DISTINCT = 200  # millimetres; between objects that are nearer in depth, the border follows the cells


def depth_at_borders(samples: Array, cell: int, depth: Array) -> Array:
    """A copy of depth that is right only where two objects meet. `labels_of` needs no more, and may be called late."""
    kept = np.empty(depth.shape, np.uint16)
    _copy_borders(samples, cell, depth, np.zeros((len(depth) // cell + 3, depth.shape[1] // cell + 3), np.uint8), kept)
    return kept


@kernel
def _copy_borders(samples: Array, cell: int, depth: Array, groups: Array, kept: Array) -> None:
    for sample in samples:
        groups[np.uint32(sample.row + 1), np.uint32(sample.column + 1)] = sample.group + 1
    for sample in samples:
        row, column, meet = np.uint32(sample.row), np.uint32(sample.column), False
        for step in range(9):
            other = groups[np.uint32(row + step // 3), np.uint32(column + step % 3)]
            meet |= (other != 0) & (other != sample.group + 1)
        for y in range(sample.row * cell, min((sample.row + 1) * cell, depth.shape[0]) if meet else 0):
            for x in range(sample.column * cell, min((sample.column + 1) * cell, depth.shape[1])):
                kept[y, x] = depth[y, x]


def labels_of(samples: Array, tracks: Array, cell: int, depth: Array, mask: Array) -> Array:
    """A pixel has its cell's object, unless its depth is nearer to that of another object in a cell beside it."""
    columns, labels = mask.shape[1] // cell + 1, np.empty(mask.shape, np.uint16)
    cells = np.zeros((len(mask) // cell + 3, columns + 2, 2), np.uint16)  # id and depth, with a border
    _paint(samples, tracks, cell, depth, mask, cells, np.empty((5, columns * cell), np.uint16), labels)
    return labels


@kernel
def _paint(
    samples: Array, tracks: Array, cell: int, depth: Array, mask: Array, cells: Array, lines: Array, labels: Array
) -> None:
    for sample in samples:
        cells[sample.row + 1, sample.column + 1, 0] = tracks[sample.group].id if sample.group >= 0 else 0
        cells[sample.row + 1, sample.column + 1, 1] = 1e3 * sample.depth + 0.5
    # For each pixel along a row of cells: its id, those before and behind it, and the depths at which they begin.
    own_ids, near_ids, far_ids, near_limits, far_limits = lines[0], lines[1], lines[2], lines[3], lines[4]
    index, (height, width) = 0, mask.shape
    for top in range(0, height, cell):
        for x in range(width):
            own_ids[x], near_limits[x], far_limits[x] = 0, 0, 65535
        start = stop = np.int64(0)  # the columns in which objects meet
        while index < len(samples) and samples[index].row * cell == top:
            row, column, index = np.uint32(samples[index].row), np.uint32(samples[index].column), index + 1
            own, z = cells[row + 1, column + 1, 0], np.int64(cells[row + 1, column + 1, 1])
            near_id, far_id, near, far = own, own, -z, 2 * 65535 - z
            for y in range(row, np.uint32(row + 3)):
                for x in range(column, np.uint32(column + 3)):
                    if cells[y, x, 0] != own and cells[y, x, 0]:
                        other = np.int64(cells[y, x, 1])
                        if near < other < z - _DISTINCT:
                            near_id, near = cells[y, x, 0], other
                        if z + _DISTINCT < other < far:
                            far_id, far = cells[y, x, 0], other
            for x in range(np.uint32(column * cell), np.uint32((column + 1) * cell)):
                own_ids[x] = own
                if near_id != own or far_id != own:
                    near_ids[x], far_ids[x] = near_id, far_id
                    near_limits[x], far_limits[x] = (near + z) // 2, (far + z) // 2
                    start, stop = start if stop else np.int64(x), min(np.int64(x) + 1, width)
        for y in range(top, min(top + cell, height)):
            depth_row, mask_row, label_row = depth[y], mask[y], labels[y]
            for x in range(width):
                label_row[x] = own_ids[x] * np.uint16(mask_row[x] != 0)
            for x in range(np.uint32(start), np.uint32(stop)):
                reading, own, near_id, far_id = depth_row[x], own_ids[x], near_ids[x], far_ids[x]
                label = near_id if (reading < near_limits[x]) & (reading != 0) else own
                label = far_id if (reading > far_limits[x]) & (reading != NO_READING) else label
                label_row[x] = label if mask_row[x] else np.uint16(0)
