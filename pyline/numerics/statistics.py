"""Confidence intervals and warm-up detection for simulation output. Observations run along axis 0."""

import numpy as np

from pyline.checks import Floats
from pyline.lazy import special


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
