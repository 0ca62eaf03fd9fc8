"""Bayes' rule for one expert, and the mixture of experts."""

from depth_fg_seg.background.mixture import Noise, Sample, likelihood
from depth_fg_seg.compute.grid import Array, Grid, Planes
from depth_fg_seg.compute.jit import inline, kernel
from depth_fg_seg.compute.lanes import WIDTH, Flags, Lanes, any_lane, load, maximum, splat, store, where
from depth_fg_seg.compute.maths import clip, count, exp

# Foreground is uniform: over 10 m of depth in millimetres, and over the cube of colours.
DEPTH_DENSITY = 1e-4
COLOR_DENSITY = 256.0**-3

# Evidence is the logarithm of an expert's likelihood of foreground over that of background.
SURE = 6.0  # its limit either way, as real noise has heavy tails
EVEN = 3.25  # standard deviations in front of a surface at which both are as likely
PER_DEVIATION = 2.0
SILENT = 1e-3  # the weight of the prior alone, which decides where no expert knows the place
DOUBT = 0.45  # the probability above which a cell may still join an object

Opinion = tuple[Array, Array]  # an expert's evidence for each cell, and its weight: how reliable it is there


def constant_opinion(grid: Grid, evidence: float) -> Opinion:
    """For an expert who only ever says one thing, so that only its weights change."""
    opinion = grid.cells(), grid.cells()
    opinion[0][:] = evidence
    return opinion


@inline
def background_ratio(model: Array, y: int, x: int, sample: Sample, noise: Noise) -> tuple[Lanes, Flags]:
    """A mixture's likelihood of background over that of foreground, and whether it has an opinion."""
    density, known = likelihood(model, y, x, sample, noise)
    if len(sample) == 1:
        return density * (1.0 / DEPTH_DENSITY), known & (sample[0] > 0.0)
    return density * (1.0 / COLOR_DENSITY), known


@inline
def evidence_of(deviations: Lanes) -> Lanes:
    """Of a reading that is this far in front of the background."""
    return clip(PER_DEVIATION * (deviations - EVEN), -SURE, SURE)


@inline
def posterior(prior: Lanes, ratio: Lanes) -> Lanes:
    """P(foreground). This is also the first paper's product of two probabilities, normalised."""
    return prior / maximum(prior + ratio * (1.0 - prior), 1e-30)


@inline
def mix(first: Lanes, first_weight: Lanes, second: Lanes, second_weight: Lanes) -> Lanes:
    """Two experts' posteriors as one: equation 7 of the second paper."""
    return (first_weight * first + second_weight * second) / maximum(first_weight + second_weight, 1e-9)


@inline
def _mixed(evidences: Planes, weights_of: Planes, y: int, x: int, prior: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The sums of these experts' weighted posteriors and of their weights, and the strongest proof of foreground."""
    probability = weights = proof = splat(0.0)
    for expert in range(len(evidences)):
        weight = load(weights_of[expert], y, x)
        if any_lane(weight > 0.0):
            evidence = load(evidences[expert], y, x)
            probability += weight * posterior(prior, exp(0.0 - evidence))
            proof = maximum(proof, where(evidence > 0.0, weight * (0.4 + 0.6 / SURE * evidence), 0.0))
            weights += weight
    return probability, weights, proof


def fuse(direct: tuple[Opinion, ...], indirect: tuple[Opinion, ...], prior: Array, depth: Array, out: Planes) -> None:
    """The mixture of experts over cells.

    A `direct` expert compares a reading with space that it saw empty. An `indirect` one has only a sign of an object.
    The probability is that of a cell beside an object, so its prior is even at least. Whether there is one is for
    the regions to say, from the proof and the signs. `out` gets those two, after three planes of flags:
    the cells that are not plainly background; those of them that are likely foreground, which only one in space that
    was seen empty can be; and those whose place was seen.
    """
    _fuse(*zip(*direct, strict=True), *zip(*indirect, strict=True), prior, depth, out[:3], *out[3:])


@kernel
def _fuse(
    direct: Planes,
    direct_weights: Planes,
    indirect: Planes,
    indirect_weights: Planes,
    prior: Array,
    depth: Array,
    flags: Planes,
    proof: Array,
    signs: Array,
) -> None:
    doubtful, likely, seen = flags
    for y in range(depth.shape[0]):
        for x in range(0, depth.shape[1], WIDTH):
            expected = maximum(load(prior, y, x), 0.5)
            by_direct, direct_weight, direct_proof = _mixed(direct, direct_weights, y, x, expected)
            by_indirect, indirect_weight, sign = _mixed(indirect, indirect_weights, y, x, expected)
            probability = (by_direct + by_indirect + SILENT * expected) / (direct_weight + indirect_weight + SILENT)
            probability = where(load(depth, y, x) > 0.0, probability, 0.0)
            store(doubtful, y, x, count(probability > DOUBT))
            store(likely, y, x, count((probability > 0.5) & (direct_weight > 0.0)))
            store(seen, y, x, count(direct_weight > 0.0))
            store(proof, y, x, direct_proof)
            store(signs, y, x, sign)
