"""Following bodies over the ground: a Kalman filter for each, with constant velocity."""

import math
from typing import Any

import numpy as np

from depth_fg_seg.compute.grid import Array
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.objects.frames import transformed, transformed_back
from depth_fg_seg.objects.grouping import BODY_AREA, distance, join

MOST_OBJECTS = 128  # with those that are hidden; the largest come first
MEMORY = 2.5  # seconds; someone is too little seen for a moment before and after 2 s out of sight
# Noise is small and does not last. A track gets its id after this long, or once the pixels seen of it add up.
_CONFIRMING_TIME, _CONFIRMING_FRAMES = 0.2, 3
_CONFIRMING_SHARE = 0.01  # of the picture
_ESTABLISHED = 0.3  # seconds for which a body must have stood apart, to stay apart when it touches another
_CLAIM = 0.3  # metres between a track and the hill that it claims
_GATE = 0.45  # metres between a track and its body
_DODGING = 1.5  # m/s by which the gate widens between two frames
_STRAYING = 0.3  # m/s by which the gate widens out of sight
_WALKING_SPEED = 1.0  # m/s: the deviation of a new track's velocity
_ACCELERATION = 0.05  # m²/s³: the spectral density of a steady walk's changes
_SWAY = 0.025  # metres that the centre of the visible surface sways
_RANGE_NOISE = 0.002  # metres at 1 m; it grows with the square
_WIDTH = 0.25  # metres that the centre shifts while all of a body comes into sight
_SURPRISE_TIME = 0.3  # seconds over which errors are averaged
_SURPRISE = 0.6  # deviations of that average at which the filter becomes twice as quick
_LAST_ID = 65535  # labels have 16 bits

# x, y and z are where the track was last seen, in the fixed frame. The variances of position and velocity, and
# their covariance, hold for each direction. The next four are in this frame's ground frame.
TRACK = np.dtype(
    [(name, "f8") for name in ("x", "y", "z", "vx", "vy", "vz", "variance", "covariance", "speed_variance")]
    + [(name, "f8") for name in ("last_x", "last_y", "expected_x", "expected_y")]
    + [(name, "f8") for name in ("area", "pixels", "unseen", "age", "apart", "surprise_x", "surprise_y", "cost")]
    + [(name, "i4") for name in ("alive", "id", "hill", "frames")]
)


class Tracker:
    def __init__(self) -> None:
        self._tracks, self._last_id = np.zeros(MOST_OBJECTS, TRACK), 0
        self._used, self._interval = self._tracks[:0], 0.0
        self._waited, self._missed = 0.0, False  # since the last frame with foreground

    def forget(self) -> None:
        self._waited = math.inf

    def wait(self, seconds: float) -> None:
        self._interval = float(seconds)
        self._waited += self._interval

    def see_nothing(self) -> None:
        self._missed = True

    def follow(
        self, samples: Array, hills: Array, saddles: Array, ground: Array, picture: int, least_share: float
    ) -> Array:
        """Joins the hills, and sets each sample's group to its track, or to -1. Returns a copy of the tracks."""
        fewest_pixels = float(least_share * picture)
        join(hills, saddles, True)
        _predict(self._used, hills, ground, self._waited, self._missed)
        join(hills, saddles, False)
        _match(self._used, hills, fewest_pixels, self._interval)
        used = _update(self._tracks, hills, ground, fewest_pixels)
        self._last_id = _name(self._tracks[:used], hills, samples, _CONFIRMING_SHARE * picture, self._last_id)
        self._used, self._waited, self._missed = self._tracks[:used], 0.0, False
        return self._used.view(np.uint8).copy().view(TRACK)


@kernel
def _predict(tracks: Array, hills: Array, ground: Array, seconds: float, missed: bool) -> None:
    """Say where each track is expected, and let established ones claim the hill that is there."""
    for index in range(len(tracks)):
        track = tracks[index]
        # What is too new to have an id must be seen in every frame.
        track.alive &= track.unseen + seconds <= MEMORY and (track.id > 0 or (track.hill >= 0 and not missed))
        track.unseen, track.hill = track.unseen + seconds, -1
        if not track.alive:
            continue
        t = track.unseen
        track.last_x, track.last_y, _ = transformed_back(ground, track.x, track.y, track.z)
        x, y, _ = transformed_back(ground, track.x + t * track.vx, track.y + t * track.vy, track.z + t * track.vz)
        track.expected_x, track.expected_y, best, nearest = x, y, -1, _CLAIM
        for other in range(len(hills) if track.apart >= _ESTABLISHED else 0):
            hill = hills[other]
            if hill.owner == other:
                apart = distance(hill.x - x, hill.y - y, x, y)
                if apart < nearest:
                    best, nearest = other, apart
        if best >= 0:
            hills[best].claim = index


@inline
def _cost(track: Any, hill: Any, seconds: float) -> float:
    """How badly the two match; infinite outside the gate."""
    # Out of sight, someone may have walked on, or stopped anywhere on the way.
    way_x, way_y = track.expected_x - track.last_x, track.expected_y - track.last_y
    dx, dy = hill.x - track.last_x, hill.y - track.last_y
    share = min(max((dx * way_x + dy * way_y) / (way_x**2 + way_y**2 + 1e-9), 0.0), 1.0)
    gate = _GATE + _STRAYING * track.unseen + _DODGING * seconds
    if distance(dx - share * way_x, dy - share * way_y, hill.x, hill.y) > gate:
        return math.inf
    missed = distance(dx - way_x, dy - way_y, hill.x, hill.y)
    resized = abs(math.sqrt(hill.area) - math.sqrt(track.area))
    return missed + 0.5 * resized + _STRAYING * track.unseen + _CLAIM * (track.id == 0)


@kernel
def _match(tracks: Array, hills: Array, fewest_pixels: float, seconds: float) -> None:
    """The best pairs first: a track takes the hill that suits it best from any track that suits that hill less."""
    changed = True
    while changed:
        changed = False
        for index in range(len(tracks)):
            track, best, lowest = tracks[index], -1, math.inf
            for other in range(len(hills) if track.alive and track.hill < 0 else 0):
                hill = hills[other]
                if hill.owner == other and hill.pixels >= fewest_pixels:
                    cost = _cost(track, hill, seconds)
                    if cost < lowest and (hill.track < 0 or cost < tracks[hill.track].cost):
                        best, lowest = other, cost
            if best >= 0:
                if hills[best].track >= 0:
                    tracks[hills[best].track].hill, changed = -1, True
                track.hill, track.cost, hills[best].track = best, lowest, index


@inline
def _correct(track: Any, hill: Any, ground: Array) -> None:
    t, dx, dy = track.unseen, hill.x - track.expected_x, hill.y - track.expected_y
    noise = _SWAY**2 + (_RANGE_NOISE * (hill.x**2 + hill.y**2)) ** 2
    # A body that is being covered or uncovered seems to move. That shifts the position and leaves the velocity.
    shift = _WIDTH * (hill.area - track.area) / max(hill.area, track.area)
    variance = track.variance + t * (2 * track.covariance + t * track.speed_variance) + shift**2
    # Errors that keep their direction mean a change of pace, which the filter then follows quickly.
    keep, deviation = math.exp(-t / _SURPRISE_TIME), math.sqrt(variance + noise)
    track.surprise_x = keep * track.surprise_x + (1 - keep) * dx / deviation
    track.surprise_y = keep * track.surprise_y + (1 - keep) * dy / deviation
    change = t * _ACCELERATION * (1 + ((track.surprise_x**2 + track.surprise_y**2) / _SURPRISE**2) ** 2)
    variance += change * t * t / 3
    covariance = track.covariance + t * track.speed_variance + change * t / 2
    gain, speed_gain = variance / (variance + noise), covariance / (variance + noise)
    track.variance, track.covariance = (1 - gain) * variance, (1 - gain) * covariance
    track.speed_variance += change - speed_gain * covariance
    track.x, track.y, track.z = transformed(ground, hill.x - (1 - gain) * dx, hill.y - (1 - gain) * dy, 0.0)
    forward = ground[0, 0] * track.vx + ground[1, 0] * track.vy + ground[2, 0] * track.vz + speed_gain * dx
    left = ground[0, 1] * track.vx + ground[1, 1] * track.vy + ground[2, 1] * track.vz + speed_gain * dy
    track.vx = ground[0, 0] * forward + ground[0, 1] * left
    track.vy = ground[1, 0] * forward + ground[1, 1] * left
    track.vz = ground[2, 0] * forward + ground[2, 1] * left
    track.age, track.frames, track.pixels = track.age + t, track.frames + 1, track.pixels + hill.pixels
    track.apart += t * (hill.area >= BODY_AREA and not hill.held)
    track.area, track.unseen = hill.area, 0.0


@kernel
def _update(tracks: Array, hills: Array, ground: Array, fewest_pixels: float) -> int:
    """Correct the tracks that have a hill, and start one on each hill that is left. Returns how many are in use."""
    for index in range(len(tracks)):
        track = tracks[index]
        if track.alive and track.hill >= 0:
            _correct(track, hills[track.hill], ground)
    used, largest = 0, 0
    for index in range(len(tracks)):
        track = tracks[index]
        if not track.alive and largest >= 0:
            largest, area = -1, 0.0
            for other in range(len(hills)):
                hill = hills[other]
                if hill.owner == other and hill.track < 0 and hill.pixels >= fewest_pixels and hill.area > area:
                    largest, area = other, hill.area
            if largest >= 0:
                hills[largest].track, track.hill, track.alive, track.id, track.area = index, largest, True, 0, area
                track.x, track.y, track.z = transformed(ground, hills[largest].x, hills[largest].y, 0.0)
                track.vx = track.vy = track.vz = track.covariance = track.unseen = track.age = track.apart = 0.0
                track.surprise_x = track.surprise_y = 0.0
                track.variance, track.speed_variance = (2 * _SWAY) ** 2, _WALKING_SPEED**2
                track.pixels, track.frames = hills[largest].pixels, 1
        used = index + 1 if track.alive else used
    return used


@kernel
def _name(tracks: Array, hills: Array, samples: Array, confirming_pixels: float, last_id: int) -> int:
    """Give each confirmed track an id, and each sample its track. Returns the last id given."""
    for track in tracks:
        has_lasted = track.age >= _CONFIRMING_TIME and track.frames >= _CONFIRMING_FRAMES
        while track.alive and not track.id and (has_lasted or track.pixels >= confirming_pixels):
            last_id, taken = last_id % _LAST_ID + 1, False
            for other_track in tracks:
                taken |= other_track.alive and other_track.id == last_id
            track.id = 0 if taken else last_id
    for sample in samples:
        sample.group = hills[hills[sample.group].owner].track if sample.group >= 0 else -1
    return last_id
