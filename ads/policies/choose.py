"""From scores to picks, on the device."""

from dataclasses import dataclass

import numpy as np
from keras import ops

from ads.ops.backend import Tensor, reshape
from ads.ops.filters import blurred, local_maxima, peaks_of_gaps
from ads.ops.splines import smoothed
from ads.sensing import Cells

NO_PICK = -1
# The share of their scores that a pick takes from its nearest neighbours.
DEPTH = 0.9
# Where picks keep to the peaks of gaps, the rest count for this much, in case peaks run out.
SPARE = 1e-4
# A round's picks are made in so many passes at most, so that time stays linear in the candidates.
MOST_PASSES, GAP_PASSES = 12, 4
GAP_SCALES = (1, 2, 4, 8)


@dataclass(frozen=True)
class Picker:
    """Makes up to `most` picks a round. `smoothing` and `damping` are Gaussian widths in pixels.

    With `gaps`, picks keep as far from each other as they are from what is measured.
    """

    cells: Cells
    most: int
    smoothing: float = 0.0
    damping: float = 0.0
    gaps: bool = False

    def smoothed(self, scores: Tensor, free: Tensor, reach: Tensor = None) -> Tensor:
        """A measurement also informs its neighbours, so doubt counts for more among doubt.

        A prior that knows each pixel's `reach` needs no guess at it.
        """
        if self.smoothing and reach is not None and tuple(reach.shape[1:]) == self.cells.shape:
            return lifted(scores, free) * self.cells.mean(reach)
        if not self.smoothing:
            return scores
        own = self._planes(ops.relu(lifted(_finite(scores), free)))
        around, weight = (self._blurred(p, self.smoothing) for p in (own, ops.ones_like(own[:1])))
        smooth = reshape(ops.sqrt(own) * ops.sqrt(around / weight), scores.shape)
        return ops.where(ops.isfinite(scores), smooth, scores)

    def picks(self, scores: Tensor, free: Tensor, count: Tensor) -> Tensor:
        """(B, most): `count` of the `free` candidates in rising order, and then NO_PICK.

        An input gets no picks at all if one of its scores is not finite.
        """
        sound = ops.all(ops.logical_or(ops.isfinite(scores), ops.logical_not(free)), 1)
        wanted = ops.arange(self.most, dtype="int32") < ops.where(sound, count, 0)[:, None]
        scores = _finite(scores)
        if self.most > 1 and (self.gaps or self.damping >= 0.1):
            ranked = self._spaced(ops.where(free, lifted(scores, free), -np.inf))
        else:
            ranked = best(ops.where(free, scores, -np.inf), self.most)
        rising = ops.sort(ops.where(wanted, ranked, self.cells.count), 1)
        return ops.where(wanted, rising, NO_PICK)

    def _spaced(self, scores: Tensor) -> Tensor:
        """Like `best`, but each pick damps the scores around it.

        Neighbours tell much the same, and the particles only learn of a pick at the next step.
        """
        size = -(-self.most // (GAP_PASSES if self.gaps else MOST_PASSES))
        passes = -(-self.most // size)

        def one_pass(number: Tensor, so_far: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
            left, picks = self._planes(so_far[0]), so_far[1]
            ranked, before = left, ops.cast(left < 0, "float32")
            if size > 1:  # the picks of one pass cannot damp each other, so peaks go first
                peaks = peaks_of_gaps(left, before) if self.gaps else local_maxima(left)
                ranked = ops.where(peaks, left, (SPARE if self.gaps else 1 - DEPTH) * left)
            new = best(reshape(ranked, scores.shape), size)
            taken = self._planes(flags(new, self.cells.count))
            left = ops.where(taken + before > 0, -np.inf, left * self._kept(before, taken))
            return reshape(left, scores.shape), ops.concatenate([picks[:, size:], new], 1)

        none = ops.zeros((scores.shape[0], passes * size), "int32")
        return ops.fori_loop(0, passes, one_pass, (scores, none))[1][:, : self.most]

    def _kept(self, before: Tensor, taken: Tensor) -> Tensor:
        """The share of each score that is left once picks are `taken`, beside those `before`."""
        if not self.gaps:
            return 1 - DEPTH * ops.minimum(self._blurred(taken, self.damping), 1)
        old, new = (sum(smoothed(x, s) / s for s in GAP_SCALES) for x in (before, taken))
        return ((old + 1e-7) / (old + new + 1e-7)) ** 2

    def _planes(self, scores: Tensor) -> Tensor:
        return reshape(scores, (-1, *self.cells.grid))

    def _blurred(self, planes: Tensor, pixels: float) -> Tensor:
        return blurred(planes, (pixels / self.cells.size[0], pixels / self.cells.size[1]))


def best(scores: Tensor, count: int) -> Tensor:
    """(B, count): the candidates of highest score, best first. This is the paper's equation 13."""
    found = ops.argmax(scores, 1)[:, None] if count == 1 else ops.top_k(scores, count)[1]
    return ops.cast(found, "int32")


def flags(picks: Tensor, count: int) -> Tensor:
    """(B, count): 1 at each of the (B, k) picks, and else 0."""
    rows = ops.arange(picks.shape[0], dtype="int32")[:, None]
    places = reshape(rows * (count + 1) + picks - NO_PICK, (-1, 1))
    marked = ops.scatter(places, ops.ones(places.shape[:1]), (picks.shape[0] * (count + 1),))
    return reshape(marked, (-1, count + 1))[:, 1:]


def _finite(scores: Tensor) -> Tensor:
    return ops.where(ops.isfinite(scores), scores, 0.0)


def lifted(scores: Tensor, free: Tensor) -> Tensor:
    """Raised until no free candidate's is negative, so that scaling one down lowers it."""
    return scores - ops.min(ops.where(free, scores, 0.0), 1, keepdims=True)
