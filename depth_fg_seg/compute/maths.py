"""Arithmetic on lanes that several kernels share."""

from depth_fg_seg.compute.jit import inline
from depth_fg_seg.compute.lanes import (
    Flags,
    Lanes,
    even_lanes,
    first_lane,
    floor,
    maximum,
    minimum,
    odd_lanes,
    power_of_two,
    where,
)


@inline
def clip(value: Lanes, low: float, high: float) -> Lanes:
    return minimum(maximum(value, low), high)


@inline
def rise(value: Lanes, low: float, high: float) -> Lanes:
    """0 up to `low`, 1 from `high`, and a straight line between."""
    return clip((value - low) * (1.0 / (high - low)), 0.0, 1.0)


@inline
def count(flags: Flags) -> Lanes:
    """1 where the flag is set, else 0."""
    return where(flags, 1.0, 0.0)


@inline
def add_pairs(value: Lanes) -> Lanes:
    """The sums of neighbouring lanes in the first half, and zeros in the second."""
    return even_lanes(value, 0.0) + odd_lanes(value, 0.0)


@inline
def total(value: Lanes) -> float:
    """The sum over the lanes."""
    return first_lane(add_pairs(add_pairs(add_pairs(add_pairs(value)))))


@inline
def greatest(value: Lanes) -> float:
    """The maximum over the lanes."""
    for _ in range(4):
        value = maximum(even_lanes(value, value), odd_lanes(value, value))
    return first_lane(value)


@inline
def exp(value: Lanes) -> Lanes:
    """e ** value to 1 part in 10,000. It saturates at e ** ±30, so no product becomes denormal."""
    exponent = clip(value, -30.0, 30.0) * 1.442695041
    whole = floor(exponent)
    rest = exponent - whole
    return power_of_two(whole) * (1.0 + rest * (0.695117 + rest * (0.227645 + rest * 0.077067)))


@inline
def sigmoid(value: Lanes) -> Lanes:
    return 1.0 / (1.0 + exp(0.0 - value))
