"""The largest input that is accepted."""

MOST_PIXELS = 32_000_000
LONGEST_SIDE = 16_384


def check_size(height: int, width: int, what: str) -> None:
    """Call this before allocating anything of that size."""
    if height < 1 or width < 1:
        raise ValueError(f"{what} is empty ({width}x{height})")
    if height * width > MOST_PIXELS or max(height, width) > LONGEST_SIDE:
        raise ValueError(
            f"{what} is {width}x{height}; the limit is {MOST_PIXELS // 10**6} megapixels and {LONGEST_SIDE} a side"
        )
