"""Rooms to start from. Each is seen well from the origin, along x."""

from dataclasses import replace

import numpy as np

from depth_fg_seg.simulation.paths import Path
from depth_fg_seg.simulation.shapes import Box

_PLASTER = 176, 190, 200
ROOM_LENGTH = 6.0  # of each room of a suite

WALLS = Box((-3.0, -2.8, 0.0), (4.6, 2.8, 3.2), _PLASTER, pattern=0.06, hollow=True)
FURNITURE = (
    Box((3.7, 1.6, 0.0), (4.6, 2.7, 1.9), (70, 105, 150)),
    Box((3.8, -0.5, 0.0), (4.6, 0.9, 0.75), (130, 110, 80)),
    Box((3.5, -1.9, 0.0), (4.1, -1.2, 1.1), (95, 140, 100)),
    Box((3.9, -2.5, 0.0), (4.2, -2.2, 3.2), (205, 205, 205)),
    Box((4.2, -0.8, 1.7), (4.6, 1.0, 2.1), (90, 120, 170)),
)
OFFICE = WALLS, *FURNITURE
OPEN_FLOOR = (Box((-40.0, -40.0, 0.0), (40.0, 40.0, 20.0), _PLASTER, hollow=True),)  # its walls are out of range


def partition(x: float, opening: float = 1.0) -> list[Box]:
    """A wall across the room, with a doorway in its middle."""
    pieces = (-2.8, -opening / 2, 0.0), (opening / 2, 2.8, 0.0), (-opening / 2, opening / 2, 2.1)
    return [Box((x, right, bottom), (x + 0.12, left, 3.2), _PLASTER, 0.06) for right, left, bottom in pieces]


DOORWAY = (
    replace(WALLS, high=(6.0, 2.8, 3.2)),
    *partition(3.0),
    Box((2.4, 1.1, 0.0), (3.0, 1.9, 1.4), (70, 105, 150)),
    Box((5.3, -0.2, 0.0), (6.0, 1.0, 0.9), (95, 140, 100)),
)


def door(angle: float) -> Box:
    """For DOORWAY. It is shut at 0, and opens away from the origin."""
    return Box((3.0, -0.5, 0.0), (3.04, 0.5, 2.1), (60, 90, 130)).turned((3.0, 0.5, 0.0), yaw=angle)


def curtain(time: float, x: float = 3.3, y: float = 0.0, sway: float = 5.0) -> list[Box]:
    """1.2 m wide, in strips that swing from a rail by up to `sway` degrees."""
    return [
        Box((x, y + side, 0.5), (x + 0.01, y + side + 0.1, 2.4), (150, 120, 190)).turned(
            (x, y, 2.4), pitch=sway * (0.7 * np.sin(2.6 * time + 4 * side) + 0.3 * np.sin(4.1 * time - 7 * side))
        )
        for side in np.arange(-6, 6) / 10
    ]


def suite(rooms: int, seed: int = 0) -> list[Box]:
    """Rooms in a row, each furnished in its own way. The floor is free within 1.2 m of the x axis."""
    rng, boxes = np.random.default_rng(seed), [replace(WALLS, high=(rooms * ROOM_LENGTH, 2.8, 3.2))]
    for start in np.arange(rooms) * ROOM_LENGTH:
        boxes += partition(start, opening=2.4) if start else []
        for slot, side in np.ndindex(3, 2):
            x, length, deep, top = rng.uniform((0.3, 0.5, 0.4, 0.5), (0.8, 1.2, 1.5, 2.1))
            x, y = x + start + 1.8 * slot, 2.8 - deep if side else -2.8
            blue, green, red = rng.integers(60, 220, 3).tolist()
            boxes.append(Box((x, y, 0.0), (x + length, y + deep, top), (blue, green, red)))
    return boxes


def patrol(rooms: int, seconds: float, speed: float = 0.7) -> Path:
    """Through a suite and back, again and again, looking a little to each side."""
    length, turning = (rooms - 0.5) * ROOM_LENGTH, 4.0
    lap, times = length / speed + turning, np.arange(0, seconds + 1, 0.5)
    laps, into = np.divmod(times, lap)
    driven = np.minimum(speed * into, length)
    yaw = 180 * (laps + np.maximum(into - lap + turning, 0) / turning) + 12 * np.sin(0.5 * times)
    return Path(times, x=np.where(laps % 2, length - driven, driven), yaw=yaw, pitch=5)
