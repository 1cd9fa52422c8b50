"""Piecewise polynomials that stand in for a user's function, and their convolution."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, legendre

from pyline.checks import Floats, Ints
from pyline.errors import LimitError, ToleranceError
from pyline.numerics.quadrature import DEGREE, NODES, TO_CHEBYSHEV, Function, Panels, refine, sample
from pyline.numerics.special import horner

MAX_PIECES = 200_000_000  # of one convolution: about a minute
_BLOCK = 1024  # pieces that are integrated at once, to stay in the cache
PROBES = 128  # in each cell of a search for pulses
_PROBE_PLACES = np.array([np.ones(PROBES), (np.arange(PROBES) + 0.5) / PROBES])
_TO_PROBES = TO_CHEBYSHEV @ chebyshev.chebvander(2 * _PROBE_PLACES[1] - 1, DEGREE).T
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
        return horner(self.coefficients.take(panel, axis=1)[::-1], y)

    def on_parts(self, panel: Ints, middle: Floats, radius: Floats, nodes: Floats) -> Floats:
        """The values at y = middle + radius * nodes, a row for each node. Whole panels are quicker."""
        partial = np.flatnonzero(radius < 1 - 1e-15)
        values = np.vander(nodes, len(self.coefficients), increasing=True) @ self.coefficients.take(panel, 1)
        if len(self.coefficients) > 1 and partial.size:
            y = middle[partial] + radius[partial] * nodes[:, None]
            values[:, partial] = self.on_panels(panel[partial], y)
        return values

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


def _overlooked(function: Function, fitted: Piecewise, cells: Floats, slack: Piecewise) -> Floats:
    """Probe each cell evenly, and return a point of each stretch in which the fit is off by over `slack`."""
    cells = np.union1d(cells.clip(fitted.edges[0], fitted.edges[-1]), fitted.edges)
    low, width = cells[:-1], np.diff(cells)
    panel = fitted.panel_of(low)
    start, span = fitted.edges[panel], np.diff(fitted.edges)[panel]
    middle, radius = (2 * (low - start) + width) / span - 1, width / span
    limit = np.where(width > 4 * PROBES * np.spacing(np.abs(low)), slack(low + width / 2), np.inf)
    found = []
    for first in range(0, low.size, _BLOCK):
        block = slice(first, first + _BLOCK)
        probes = (np.array([low[block], width[block]]).T @ _PROBE_PLACES).ravel()
        misfit = fitted.on_parts(panel[block], middle[block], radius[block], NODES).T @ _TO_PROBES
        for row in range(0, len(misfit), 64):  # the user's temporary arrays stay in the cache too
            misfit[row : row + 64] -= function(probes[row * PROBES : (row + 64) * PROBES]).reshape(-1, PROBES)
        missed = np.flatnonzero(np.abs(misfit, out=misfit) > limit[block, None])
        if missed.size:
            found.append(probes[missed[np.diff(missed, prepend=-2) > 1]])
    return np.concatenate([[], *found])


def fit(
    function: Function,
    edges: Floats,
    allowed: Callable[[Panels], Floats],
    what: str,
    cells: Floats | None = None,
    finer_cells: Callable[[], Floats] | None = None,
) -> Piecewise:
    """Approximate a function within `allowed`. Probing between the edges of `cells` finds narrow pulses.

    Where there is one pulse there may be more, so the first find brings in the `finer_cells`.
    """
    for _ in range(20):
        panels = refine(function, sample(function, edges[:-1], edges[1:]), allowed, what)
        panels = panels.take(np.argsort(panels.low))
        fitted = Piecewise.from_panels(panels)
        if cells is None:
            return fitted
        slack = 1e3 * np.maximum(allowed(panels), panels.rounding)
        steps = Piecewise(np.append(panels.low, panels.high[-1]), slack[None])
        found = _overlooked(function, fitted, cells, steps)
        if not found.size:
            return fitted
        edges = np.union1d(steps.edges, found)
        if finer_cells is not None:
            cells, finer_cells = np.append(cells, finer_cells()), None
    raise ToleranceError(f"{what} has more narrow pulses than can be resolved")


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
    arriving = np.asarray(rate.coefficients.any(axis=0))[rate_panel]
    return *np.divmod(pair[arriving], edges.size - 1), rate_panel[arriving]


_gauss_rule = cache(legendre.leggauss)


def _integrate_pieces(
    rate: Piecewise, kernels: list[Piecewise], time: Floats, oldest: Floats, panel: Ints, rate_panel: Ints
) -> list[Floats]:
    nodes, weights = _gauss_rule(min((len(rate.coefficients) + len(kernels[0].coefficients)) // 2, 16))
    young, old = kernels[0].edges[panel], kernels[0].edges[panel + 1]
    newest, earliest = time - rate.edges[rate_panel + 1], time - rate.edges[rate_panel]  # as ages
    low = np.clip(newest, young, old)
    length = np.maximum(np.minimum(np.minimum(old, oldest), earliest) - low, 0)
    span = earliest - newest + 1e-300
    rates = rate.on_parts(
        rate_panel, 1 - np.clip(2 * (low - newest) + length, 0, 2 * span) / span, length / span, -nodes
    )
    part = (2 * (low - young) + length) / (old - young) - 1, length / (old - young)
    return [weights @ (rates * kernel.on_parts(panel, *part, nodes)) * length / 2 for kernel in kernels]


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
