"""From stamps to the time that each frame stands for."""

ASSUMED_PERIOD = 0.0333  # 30 Hz, rounded as stamps are
LONGEST_PERIOD = 5.0  # seconds; a longer gap is a jump in time
SHORTEST_PERIOD = 1e-3


class Clock:
    def __init__(self) -> None:
        self.stamp = 0.0
        self.period = ASSUMED_PERIOD
        self.stamped = False

    def advance(self, stamp: float | None) -> float:
        """Seconds since the last frame. A jump, or a stamp that repeats, counts as one usual frame."""
        if stamp is None:
            self.stamped = False
            return ASSUMED_PERIOD
        # Rounded, so that the same stream gives the same masks whatever its stamps count from.
        # The nudge keeps rates such as 32 Hz off a tie.
        elapsed = round(stamp - self.stamp + 3e-6, 4) if self.stamped else 0.0
        self.stamp, self.stamped = stamp, True
        if SHORTEST_PERIOD <= elapsed <= LONGEST_PERIOD:
            self.period = elapsed
        return self.period
