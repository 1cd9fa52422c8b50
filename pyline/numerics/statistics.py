"""Confidence intervals, warm-up detection and tests for simulation output. Observations run along axis 0."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats
from pyline.lazy import special

MOST_CORRELATION = 0.7  # between neighbouring pieces of a run that has settled
MOST_DRIFT = 5.0  # in standard errors of the slope
SETTLED_PRECISION = 0.2  # relative half-width at which a run that only has to settle may end
_HARMLESS_CORRELATION = 0.2


def half_width(observations: Floats, confidence: float = 0.95) -> Floats:
    """Half the Student-t interval for the mean of independent observations; infinite for a single one."""
    count = len(observations)
    if count < 2:
        return np.full(np.shape(observations)[1:], np.inf)
    quantile = special.stdtrit(count - 1, (1 + confidence) / 2)
    return quantile * np.std(observations, axis=0, ddof=1) / np.sqrt(count)


def ratio_of_means(top: Floats, bottom: Floats, confidence: float = 0.95) -> tuple[Floats, Floats]:
    """Return mean(top) / mean(bottom) and its half-width by the delta method; 0 where bottom is all 0."""
    scale = bottom.mean(axis=0)
    scale = np.where(scale > 0, scale, np.inf)
    ratio = top.mean(axis=0) / scale
    return ratio, half_width((top - ratio * bottom) / scale, confidence)


def warmup_length(series: Floats, initial: Floats) -> int:
    """How many leading rows to drop, at most half, by White's MSER rule summed over the columns.

    That rule alone would also drop an early burst. So the warm-up ends at the latest when the series,
    coming from the side of its `initial` value, first passes its later mean.
    """
    count = len(series)
    later_mean = series[count // 2 :].mean(axis=0)
    has_passed = (series - later_mean) @ (initial - later_mean) <= 0
    longest = min(int(np.argmax(np.append(has_passed, True))), count // 2)
    centred, kept = (series - later_mean)[::-1], np.arange(1, count + 1)
    spread = np.cumsum((centred**2).sum(axis=1)) - (np.cumsum(centred, axis=0) ** 2).sum(axis=1) / kept
    return int(np.argmin((spread / kept**2)[::-1][: longest + 1]))


class SeriesSums(NamedTuple):
    """Sums over the successive pieces of one or more runs, which show correlation, drift and skew.

    The series are deviations from each run's own mean.
    """

    runs: int
    pieces: int
    squares: Floats
    cubes: Floats
    jumps: Floats  # half the squared differences between neighbours
    rise: Floats  # the projection on a straight line of unit length

    @classmethod
    def of(cls, deviations: Floats) -> "SeriesSums":
        line = np.arange(len(deviations)) - (len(deviations) - 1) / 2
        squares = deviations**2
        return cls(
            1,
            len(deviations),
            squares.sum(axis=0),
            (squares * deviations).sum(axis=0),
            (np.diff(deviations, axis=0) ** 2).sum(axis=0) / 2,
            deviations.T.dot(line / (np.linalg.norm(line) or 1.0)).T,
        )

    @classmethod
    def pooled(cls, parts: Iterable["SeriesSums"]) -> "SeriesSums":
        return cls._make(map(sum, zip(*parts, strict=True)))

    def correlation(self) -> Floats:
        """Between neighbouring pieces, by von Neumann's ratio; 0 where it is negative."""
        return _quotient(self.squares - self.jumps, self.squares).clip(0)

    def drift(self) -> Floats:
        """The runs' common slope in standard errors, allowing for correlation around the line."""
        trend = self.rise**2 / self.runs
        rest = np.maximum(self.squares - trend, 1e-12 * self.squares)
        correlation = _quotient(rest - self.jumps, rest).clip(0, 0.95)
        variance = rest / max(self.pieces - self.runs - 1, 1) * (1 + correlation) / (1 - correlation)
        return np.sign(self.rise) * np.sqrt(_quotient(trend, variance))

    def is_unsettled(self) -> np.ndarray:
        return (self.correlation() > MOST_CORRELATION) | (abs(self.drift()) > MOST_DRIFT)

    def is_calm(self, tested: np.ndarray) -> bool:
        """A stricter test, for ending a run: no tested series is more correlated than chance explains."""
        chance_level = (2 + np.sqrt(2 * np.log(tested.sum() or 1))) / np.sqrt(self.pieces)
        return bool((self.correlation()[tested] < max(chance_level, _HARMLESS_CORRELATION)).all())

    def widening(self, batches: int, confidence: float) -> Floats:
        """The factor by which correlation and skew widen a Student-t interval over so many batches.

        The pieces are taken as autoregressive. The skew adds the first Cornish-Fisher term to both sides.
        """
        rho, size = np.minimum(self.correlation(), MOST_CORRELATION), self.pieces / batches
        shared = 2 * rho * (1 - rho**size) / (size * (1 - rho**2))  # of the variance, between batches
        skew = _quotient(abs(self.cubes), self.squares**1.5) * np.sqrt((1 + rho) / (1 - rho))
        t = special.stdtrit(max(batches - 1, 1), (1 + confidence) / 2)
        return (1 + skew * (2 * t**2 + 1) / (6 * t)) / np.sqrt(1 - shared * (batches > self.runs))


def proportional_width(means: Floats, widths: Floats) -> Floats:
    """Widen intervals for an error that grows with the true mean, so that a low run does not look precise.

    The upper end is the largest mean from which the estimate is within the same relative error.
    """
    share = _quotient(widths, means)
    return np.divide(widths, 1 - share, out=np.full(share.shape, np.inf), where=share < 1)


def _quotient(top: Floats, bottom: Floats) -> Floats:
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=(bottom > 0) & (bottom < np.inf))
