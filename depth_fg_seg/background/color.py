"""MoG_C and MoG_RC, the colour of a view at rest."""

from depth_fg_seg.background.mixture import Mixture, Noise
from depth_fg_seg.compute.grid import Array, Grid

# The least deviations, in grey levels. The mixtures learn more where there is more.
PIXEL_NOISE = 4.0
REGION_NOISE = 3.0
MEMORY_SHARE = 0.25  # light drifts faster than walls do
HOLD_TIME = 0.5  # seconds for which the last colour frame stands in for a missing one

Gains = tuple[float, float, float]
UNSCALED: Gains = (1.0, 1.0, 1.0)


def color_noise(deviation: float, factors: Gains = UNSCALED) -> Noise:
    """Undoing a dim light amplifies the noise with the picture."""
    return deviation * max(*factors, 1.0), 0.0


class ColorModel:
    def __init__(self, grid: Grid) -> None:
        self.pixels = Mixture(grid, 3, of_pixels=True)
        self.regions = Mixture(grid, 3, of_pixels=False)

    def forget(self) -> None:
        self.pixels.forget()
        self.regions.forget()

    def learn(
        self,
        pixels: tuple[Array, ...],
        regions: tuple[Array, ...],
        actions: Array,
        seconds: float,
        memory: float,
        factors: Gains = UNSCALED,
        strides: tuple[int, int] = (1, 1),
    ) -> None:
        """The strides are those of the pixels and of the regions."""
        memory *= MEMORY_SHARE
        self.pixels.learn(pixels, actions, color_noise(PIXEL_NOISE, factors), seconds, memory, factors, strides[0])
        self.regions.learn(regions, actions, color_noise(REGION_NOISE, factors), seconds, memory, factors, strides[1])
