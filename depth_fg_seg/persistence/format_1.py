"""Reads the models of release 0.1.0 as format 2. It is frozen: it uses nothing of the running core.

Their arrays were that release's buffers: padded, and with each mixture in blocks of 16 pixels. The last frame and
the last mask, which they also hold, are left behind.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from depth_fg_seg.persistence.schema import Arrays, Header, SavedModel

Read = Callable[[str, str, tuple[int, ...]], Any]  # an array of this name, type and shape

_BLOCK = 16
_CAPPED_WATCH = 10.0  # seconds


def _round_up(value: int, step: int) -> int:
    return -(-value // step) * step


def _keep_nearest_surfaces(arrays: Arrays, cell: int) -> None:
    """A cell on an edge held the mean of both surfaces. In format 2 it holds the nearer one."""
    weights, means = arrays["pixel_depth.weight"], arrays["pixel_depth.mean"][..., 0]
    depth = np.take_along_axis(means * (weights > 0), weights.argmax(-1)[..., None], -1)[..., 0]
    depth = np.pad(depth, [(0, -side % cell) for side in depth.shape])
    blocks = depth.reshape(len(depth) // cell, cell, -1, cell)
    limit = 1.12 * np.where(blocks > 0, blocks, np.inf).min((1, 3), keepdims=True)
    near, on_edge = (blocks > 0) & (blocks <= limit), np.any(blocks > limit, (1, 3))
    weights, means, variances = (arrays[f"cell_depth.{name}"].copy() for name in ("weight", "mean", "variance"))
    weights[on_edge], variances[on_edge] = weights[on_edge].sum(-1, keepdims=True) * (1, 0, 0), 0
    means[on_edge, 0, 0] = (blocks * near).sum((1, 3))[on_edge] / near.sum((1, 3))[on_edge]
    arrays |= {"cell_depth.weight": weights, "cell_depth.mean": means, "cell_depth.variance": variances}


def migrate(method: str, height: int, width: int, color: bool, read: Read) -> SavedModel:
    cell = 4 if height * width < 1.5**2 * 640 * 480 else 8
    pixels = max(_round_up(height, cell), 2 * cell), _round_up(width, _BLOCK)
    cells = pixels[0] // cell, _round_up(pixels[1] // cell, _BLOCK)
    in_pixels, in_cells = np.s_[:height, :width], np.s_[: -(-height // cell), : -(-width // cell)]

    def plane(name: str) -> Any:
        return read(f"method.{name}", "<f4", cells)[in_cells]

    def number(name: str, kind: str = "<f8") -> Any:
        return read(f"method.{name}", kind, ())

    arrays: Arrays = {}
    mixtures = {"pixel_depth": "pixel_depth", "cell_depth": "region_depth.mixture"}
    if color:
        owner = "color.experts" if method == "fused" else "color"
        mixtures |= {"pixel_color": f"{owner}.pixels", "cell_color": f"{owner}.regions"}
    for name, old_name in mixtures.items():
        (rows, columns), used = (pixels, in_pixels) if name.startswith("pixel") else (cells, in_cells)
        fields = 5 if name.endswith("color") else 3
        blocks = read(f"method.{old_name}.model", "<f4", (rows, columns * 3 * fields)).reshape(
            rows, -1, 3, fields, _BLOCK
        )
        modes = np.moveaxis(blocks, 4, 2).reshape(rows, columns, 3, fields)[used]
        arrays |= {f"{name}.weight": modes[..., 0], f"{name}.variance": modes[..., 1], f"{name}.mean": modes[..., 2:]}
    _keep_nearest_surfaces(arrays, cell)
    if method == "regpre":
        arrays["pixel_depth.hits"] = read("method.hits", "<f4", pixels)[in_pixels]

    estimates = np.sort(read("method.noise.estimates", "<f8", (9, 3))[: int(number("noise.made", "<i8"))], axis=0)
    noise = estimates[(len(estimates) - 1) // 2] if len(estimates) else np.zeros(3)
    # After a knock, `fused` kept the view from before it. No pose links the two, so each is a submap.
    views = [("backdrop", "monitor.expected")]
    if method == "fused" and number("home.backdrop.age") > 0 and number("backdrop.moved", "|b1"):
        views.append(("home.backdrop", "home.expected"))
    depths = np.array([plane(f"{name}.usual") for name, _ in views])
    rates, age = np.array([plane(name) for _, name in views]).clip(0, 1), number("backdrop.age")
    arrays |= {
        "noise.between_frames": noise,
        "noise.registered": np.maximum(noise[:2] * noise[2], (1.0, 0.0)),
        "view.age": age,
        "view.depth": depths[0],
        "view.reading_rate": rates[0],
        "view.fill": rates[0],
        "view.watched_for": np.full_like(rates[0], min(age, _CAPPED_WATCH)),
        **{f"sway.{name}": np.zeros_like(rates[0]) for name in ("returns", "nearest", "farthest")},
        "keyframes.pose": np.tile(np.eye(4), (len(views), 1, 1)),
        "keyframes.submap": np.arange(len(views)),
        "keyframes.age": np.array([number(f"{name}.age") for name, _ in views]),
        "keyframes.depth": np.rint(depths.clip(0, 65534)).astype(np.uint16),
        "keyframes.front": np.zeros(depths.shape, np.uint16),
        "keyframes.fill": (255 * rates).astype(np.uint8),
    }
    return SavedModel(Header(method, height, width, cell, color, len(views), current=0, fixed=0), arrays)
