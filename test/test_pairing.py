"""Matching colour to depth."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depth_fg_seg.parameters import PairingSettings
from depth_fg_seg.sources.frameset import Capture
from depth_fg_seg.sources.pairing import Pairer

MS = 10**6


def depth(milliseconds, arrival=0.0):
    return Capture(milliseconds * MS, "camera", lambda: np.zeros((6, 8), np.uint16), arrival=arrival)


def color(milliseconds, arrival=0.0, frame_id="camera", shape=(6, 8, 3)):
    return Capture(milliseconds * MS, frame_id, lambda: np.zeros(shape, np.uint8), arrival=arrival)


def stamps(pairs):
    return [(first.stamp // MS, second and second.stamp // MS) for first, second in pairs]


times = st.lists(st.integers(1, 400), unique=True, max_size=20).map(sorted)


@given(depths=times, colors=times, order=st.randoms())
def test_in_replay_the_nearest_is_taken_whatever_the_order_of_arrival(depths, colors, order):
    pairer, pairs = Pairer(PairingSettings(), live=False, expects_color=True), []
    queues = [[(pairer.add_depth, depth(t)) for t in depths], [(pairer.add_color, color(t)) for t in colors]]
    while waiting := [queue for queue in queues if queue]:
        add, capture = order.choice(waiting).pop(0)
        add(capture)
        pairs += pairer.take()
    nearest = [min(reversed(colors), key=lambda c, t=t: abs(c - t), default=math.inf) for t in depths]
    expected = [(t, c if abs(c - t) <= 20 else None) for t, c in zip(depths, nearest, strict=True)]
    assert stamps(pairs + pairer.take(math.inf)) == expected


def test_live_depth_waits_only_briefly_and_only_while_colour_is_arriving():
    pairer = Pairer(PairingSettings(), live=True)
    pairer.add_depth(depth(100, 1.0))
    assert stamps(pairer.take(1.0)) == [(100, None)]
    pairer.add_color(color(101, 1.01))
    pairer.add_depth(depth(133, 1.03))
    assert pairer.take(1.07) == []
    assert stamps(pairer.take(1.09)) == [(133, None)]
    pairer.add_depth(depth(900, 1.8))
    assert stamps(pairer.take(1.8)) == [(900, None)]


def test_a_jump_back_clears_what_waits():
    pairer = Pairer(PairingSettings(), live=False, expects_color=True)
    pairer.add_color(color(9000))
    pairer.add_depth(depth(9100))
    pairer.add_depth(depth(10))
    pairer.add_color(color(12))
    assert stamps(pairer.take()) == [(9100, None), (10, 12)]


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (color(5, frame_id="rgb"), "'rgb'"),
        (color(0, frame_id=""), "empty header"),
        (color(5, shape=(9, 16, 3)), "aspect"),
    ],
)
def test_unregistered_colour_is_left_out_with_one_line(picture, cause, caplog):
    pairer = Pairer(PairingSettings(), live=False)
    for _ in range(3):
        pairer.add_color(picture)
        pairer.add_depth(depth(5))
        assert [pairer.decode(pair).color for pair in pairer.take()] == [None]
    assert len(caplog.records) == 1
    assert cause in caplog.text
