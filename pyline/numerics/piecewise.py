"""Piecewise polynomials that stand in for a user's function, and their convolution."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, legendre

from pyline.checks import Floats, Ints
from pyline.errors import LimitError, ToleranceError
from pyline.numerics.quadrature import DEGREE, TO_CHEBYSHEV, Function, Panels, refine, sample

MAX_PIECES = 200_000_000  # of one convolution: about a minute
_BLOCK = 1024  # pieces that are integrated at once, to stay in the cache
_GAUSS_NODES, _GAUSS_WEIGHTS = legendre.leggauss(16)
_TO_POWERS = np.array(
    [np.pad(chebyshev.cheb2poly(row), (0, DEGREE - n)) for n, row in enumerate(np.eye(DEGREE + 1))]
).T


class Piecewise(NamedTuple):
    """`coefficients[k, p]` multiplies y^k, where y runs from -1 to 1 across panel p."""

    edges: Floats
    coefficients: Floats

    @classmethod
    def from_panels(cls, panels: Panels) -> "Piecewise":
        """Interpolate the samples. Terms that are only rounding error go, and equal constants merge."""
        panels = panels.take(np.argsort(panels.low))
        first = panels.values[:, :1]
        series = (panels.values - first) @ TO_CHEBYSHEV
        series[np.abs(series) < 1e-15 * np.abs(panels.values).max(axis=1, keepdims=True)] = 0
        series[panels.high - panels.low < 16 * np.spacing(np.abs(panels.low)), 1:] = 0  # astride a jump
        series[:, :1] += first
        terms = 1 + np.flatnonzero(series.any(axis=0)).max(initial=0)
        flat = np.count_nonzero(series[:, 1:], axis=1) == 0
        new = np.append(True, ~(flat[1:] & flat[:-1] & (series[1:, 0] == series[:-1, 0])))
        edges = np.append(panels.low[new], panels.high[-1])
        return cls(edges, _TO_POWERS[:terms, :terms] @ series[new, :terms].T)

    def panel_of(self, x: Floats) -> Ints:
        return np.searchsorted(self.edges[1:-1], x, "right")

    def on_panels(self, panel: Any, y: Any) -> Floats:
        coefficients = self.coefficients.take(panel, axis=1)
        total = coefficients[-1] + np.zeros_like(y)
        for coefficient in coefficients[-2::-1]:
            total *= y
            total += coefficient
        return total

    def __call__(self, x: Floats) -> Floats:
        if x.size > 2 * _BLOCK:
            return np.concatenate([self(x[i : i + 2 * _BLOCK]) for i in range(0, x.size, 2 * _BLOCK)])
        panel = self.panel_of(x)
        low, high = self.edges[panel], self.edges[panel + 1]
        return self.on_panels(panel, 2 * (x - low) / (high - low) - 1)

    def derivative(self) -> "Piecewise":
        """The derivative inside the panels; `jumps` has the rest."""
        powers = np.arange(len(self.coefficients))[:, None]
        return Piecewise(
            self.edges, np.roll(self.coefficients * powers, -1, axis=0) * 2 / np.diff(self.edges)
        )

    def antiderivative(self) -> "Piecewise":
        """The integral from the first edge."""
        powers = np.arange(1, len(self.coefficients) + 1)[:, None]
        raised = self.coefficients / powers * np.diff(self.edges) / 2
        at_low, at_high = (raised * (-1.0) ** powers).sum(axis=0), raised.sum(axis=0)
        return Piecewise(self.edges, np.vstack([np.cumsum(at_high - at_low) - at_high, raised]))

    def integrals(self) -> Floats:
        """The integral over each panel."""
        return 1 / np.arange(1, len(self.coefficients) + 1, 2) @ self.coefficients[::2] * np.diff(self.edges)

    def jumps(self, before: float) -> Floats:
        """The rise at each panel's lower edge, given the value before the first."""
        at_low = (-1.0) ** np.arange(len(self.coefficients)) @ self.coefficients
        return at_low - np.append(before, self.coefficients.sum(axis=0)[:-1])


def fit(
    function: Function,
    edges: Floats,
    allowed: Callable[[Panels], Floats],
    what: str,
    probes: Floats | None = None,
) -> Piecewise:
    """Approximate a function within `allowed`. Comparing at the `probes` finds pulses between samples."""
    expected: Any = None if probes is None else function(probes)
    for _ in range(20):
        panels = refine(function, sample(function, edges[:-1], edges[1:]), allowed, what)
        panels = panels.take(np.argsort(panels.low))
        fitted = Piecewise.from_panels(panels)
        if probes is None:
            return fitted
        slack = 1e3 * np.maximum(allowed(panels), panels.rounding)
        missed = np.abs(fitted(probes) - expected) > slack[np.searchsorted(panels.low[1:], probes, "right")]
        found = np.setdiff1d(probes[missed & ~np.append(False, missed[:-1])], panels.low)
        if not found.size:
            return fitted
        edges = np.union1d(np.append(panels.low, panels.high[-1]), found)
    raise ToleranceError(f"{what} has more narrow pulses than can be resolved")


def spread(low: float, high: float, count: int) -> Floats:
    """Return rising points that fill a range evenly, but fall into step with no period."""
    index = np.arange(1.0, count + 1)
    golden = index * 0.6180339887498949
    return low + (high - low) / count * (index - (golden - np.floor(golden)) / 2 - 0.25)


def expand_ranges(first: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """List the members of the ranges `first[i]` to `first[i] + counts[i]`, each with its i."""
    owner = np.repeat(np.arange(counts.size), counts)
    return owner, np.arange(owner.size) + (first + counts - np.cumsum(counts))[owner]


def _pieces(rate: Piecewise, edges: Floats, times: Floats, oldest: Floats) -> tuple[Ints, Ints, Ints]:
    """List each (time, kernel panel, rate panel) on which both factors are single polynomials."""
    ages = np.minimum(edges, oldest[:, None])
    panel = rate.panel_of(times[:, None] - ages)
    counts = np.where(ages[:, 1:] > ages[:, :-1], panel[:, :-1] - panel[:, 1:] + 1, 0)
    pair, rate_panel = expand_ranges(panel[:, 1:].ravel(), counts.ravel())
    return *np.divmod(pair, edges.size - 1), rate_panel


def _integrate_pieces(
    rate: Piecewise, kernels: list[Piecewise], time: Floats, oldest: Floats, panel: Ints, rate_panel: Ints
) -> list[Floats]:
    young, old = kernels[0].edges[panel], kernels[0].edges[panel + 1]
    early, late = rate.edges[rate_panel], rate.edges[rate_panel + 1]
    low = np.maximum(young, time - late)
    half = np.maximum(np.minimum(np.minimum(old, oldest), time - early) - low, 0) / 2
    offset = (_GAUSS_NODES[:, None] + 1) * half
    width = np.maximum(
        late - early, (time - early) - (time - late)
    )  # rounding must not lead outside the panel
    rates = rate.on_panels(rate_panel, 1 - (low - (time - late) + offset) * (2 / width))
    y = (low - young + offset) * (2 / (old - young)) - 1
    return [_GAUSS_WEIGHTS @ (rates * kernel.on_panels(panel, y)) * half for kernel in kernels]


def convolve(rate: Piecewise, kernels: list[Piecewise], times: Floats, oldest: Any = np.inf) -> Floats:
    """Integrate rate(t - x) kernel(x) over ages x up to `oldest`, for each kernel and time.

    The kernels share their edges. Both factors count as zero outside their edges.
    """
    edges = kernels[0].edges
    oldest = np.clip(np.minimum(oldest, times - rate.edges[0]), 0, edges[-1])
    pieces = rate.panel_of(times) - rate.panel_of(times - oldest) + edges.size
    if pieces.sum() > MAX_PIECES:
        raise LimitError(
            f"the integrals have {pieces.sum():,} pieces, over {MAX_PIECES:,}; ask for fewer times"
        )
    result = np.zeros((len(kernels), times.size))
    batch = max(1, 64 * _BLOCK // pieces.max(initial=1))
    for first in range(0, times.size, batch):
        chosen = slice(first, first + batch)
        which, panel, rate_panel = _pieces(rate, edges, times[chosen], oldest[chosen])
        columns: tuple[Any, ...] = times[chosen][which], oldest[chosen][which], panel, rate_panel
        parts = np.empty((len(kernels), which.size))
        for start in range(0, which.size, _BLOCK):
            block = slice(start, start + _BLOCK)
            parts[:, block] = _integrate_pieces(rate, kernels, *(column[block] for column in columns))
        result[:, chosen] = [np.bincount(which, part, times[chosen].size) for part in parts]
    return result
