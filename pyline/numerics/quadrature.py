"""Adaptive, vectorised quadrature that copes with jumps, kinks, end singularities and heavy tails.

A range is cut into panels until a Chebyshev interpolant resolves the function on each. Jumps and kinks are
located to rounding error and become panel edges. Nothing depends on the unit of the variable.
"""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from pyline.checks import Floats
from pyline.errors import InputError, ToleranceError

DEGREE = 24
MAX_PANELS = 400_000
NODES = chebyshev.chebpts2(DEGREE + 1)
TO_CHEBYSHEV = np.linalg.inv(chebyshev.chebvander(NODES, DEGREE)).T
WEIGHTS = TO_CHEBYSHEV[:, ::2] @ (1 / (1 - np.arange(0, DEGREE + 1, 2) ** 2))  # for a panel of width 1

_FRACTIONS = (NODES + 1) / 2
_LAST_TERMS = TO_CHEBYSHEV[:, -3:].copy()
_ZOOM = np.linspace(0, 1, 65)
_MAX_ROUNDS = 1200
_OCTAVES = 2.0 ** np.arange(7)

Function = Callable[[Floats], Any]


class Panels(NamedTuple):
    """Samples at `NODES` of each panel. A function with several components has leading axes."""

    low: Floats
    high: Floats
    values: Floats  # (..., panel, node)
    error: Floats  # (..., panel): how far the interpolant may be from the function

    @property
    def integrals(self) -> Floats:
        return self.values @ WEIGHTS * (self.high - self.low)

    @property
    def rounding(self) -> Floats:
        """The error that comes from rounding the arguments alone, which no refinement can reduce."""
        spacing = np.spacing(np.maximum(-self.low, self.high))
        return np.ptp(self.values, axis=-1) * (64 * spacing / (self.high - self.low))

    def take(self, chosen: Any) -> "Panels":
        return Panels(
            self.low[chosen], self.high[chosen], self.values[..., chosen, :], self.error[..., chosen]
        )

    def join(self, other: "Panels") -> "Panels":
        axes = (0, 0, -2, -1)
        return Panels(*(np.concatenate(pair, axis) for *pair, axis in zip(self, other, axes, strict=True)))


def _points(low: Floats, high: Floats, fractions: Floats) -> Floats:
    """Keep just inside each panel, so that the value at a jump or a pole on its edge never counts."""
    width = high - low
    margin = np.minimum(np.maximum(4e-15 * width, 2 * np.spacing(np.maximum(-low, high))), width / 2)
    points = low[:, None] + width[:, None] * fractions
    points[:, 0], points[:, -1] = low + margin, high - margin
    return points


def _evaluate(function: Function, points: Floats) -> Floats:
    with np.errstate(all="ignore"):
        values = np.asarray(function(points.ravel()))
    if not np.isfinite(values).all():
        raise ToleranceError(f"the integrand is not finite between {points.min():g} and {points.max():g}")
    return values.reshape(*values.shape[:-1], *points.shape)


def sample(function: Function, low: Floats, high: Floats) -> Panels:
    values = _evaluate(function, _points(low, high, _FRACTIONS))
    return Panels(low, high, values, np.abs(values @ _LAST_TERMS).max(axis=-1))


def _likeliest(before: Floats, after: Floats) -> Floats:
    """Place a jump at the later of two neighbouring floats, as `t >= a` does, unless the earlier is round."""
    is_round = before % (1024 * np.spacing(before)) == 0
    return np.where((before <= 0) & (after >= 0), 0.0, np.where(is_round, before, after))


def _breaks(function: Function, panels: Panels) -> Floats:
    """Return where to cut each panel: at a jump or kink, or in the middle if none stands out.

    Zoom in on the largest second difference. Each zoom divides it by about 1000 where the function is
    smooth, by about 30 at a kink, and by nothing at a jump.
    """
    start, width = panels.low, panels.high - panels.low
    found, active = (panels.low + panels.high) / 2, np.arange(start.size)
    size = np.abs(panels.values).max(axis=-1).reshape(-1, start.size, 1) + 1e-300
    grid, previous = _points(panels.low, panels.high, _ZOOM), np.zeros(start.size)
    while active.size:
        values = _evaluate(function, grid).reshape(-1, *grid.shape) / size[:, active]
        bends = np.abs(values[..., 2:] - 2 * values[..., 1:-1] + values[..., :-2]).max(axis=0)
        rows, peak = np.arange(active.size), bends.argmax(axis=1)
        strength, low, high = bends[rows, peak], grid[rows, peak], grid[rows, peak + 2]
        sharp = strength > previous / 200
        done = (high - low <= 1e-21 * width + np.spacing(np.abs(low))) | (strength < 1e-14)
        if done.any():
            found[active[sharp & done]] = _likeliest(low, high)[sharp & done]
        # A singularity on an edge is approached in long strides.
        along = (low - start) / width
        going = sharp & ~done
        at_edge = going & (np.abs(along - 0.5) > 0.5 - 1e-9) & (high - low < 1e-5 * width)
        if at_edge.any():
            found[active[at_edge]] = (start + width * along.clip(1e-3, 1 - 1e-3))[at_edge]
            going &= ~at_edge
        active, previous, start, width = active[going], strength[going], start[going], width[going]
        grid = low[going, None] + (high - low)[going, None] * _ZOOM
    return found


def _split(function: Function, panels: Panels) -> Panels:
    """Halve each panel, and cut it at a break too if its interpolant converges slowly and has few turns."""
    middle = (panels.low + panels.high) / 2
    cut = middle.copy()
    earlier_terms = np.abs(panels.values @ TO_CHEBYSHEV[:, 10:13]).max(axis=-1)
    slow = panels.error > 1e-2 * earlier_terms
    if slow.any():
        rises = np.diff(panels.values.real)
        ways = np.sign(rises) * (np.abs(rises) > panels.error[..., None])
        slow &= (ways[..., 1:] * ways[..., :-1] < 0).sum(axis=-1) < 3
    slow = slow.reshape(-1, middle.size).any(axis=0)
    if slow.any():
        cut[slow] = _breaks(function, panels.take(slow))
    first, second = np.minimum(middle, cut), np.maximum(middle, cut)
    low, high = np.concatenate([panels.low, first, second]), np.concatenate([first, second, panels.high])
    return sample(function, low[low < high], high[low < high])


def refine(function: Function, panels: Panels, allowed: Callable[[Panels], Any], what: str) -> Panels:
    """Split panels until the error of each is within `allowed(all panels)`."""
    for _ in range(_MAX_ROUNDS):
        failing = panels.error > allowed(panels)
        if failing.any():
            failing &= panels.error > panels.rounding
        if not failing.any():
            return panels
        failing = failing.reshape(-1, panels.low.size).any(axis=0)
        if panels.low.size + failing.sum() > MAX_PANELS or panels.values.size > 100 * MAX_PANELS:
            break
        panels = panels.take(~failing).join(_split(function, panels.take(failing)))
    raise ToleranceError(f"{what} is too rough, noisy or oscillating to integrate to the tolerance")


def _cover(function: Function, edges: Floats, unbounded: bool, rtol: float, what: str) -> Panels:
    """Resolve an integrand between the edges, and then, if unbounded, octave by octave until it dies out."""

    def masses(panels: Panels) -> Floats:
        return np.abs(panels.values) @ WEIGHTS * (panels.high - panels.low)

    def allowed(panels: Panels) -> Floats:
        mass = masses(panels)
        share = mass.sum(axis=-1, keepdims=True) / max(mass.shape[-1], 16)
        return (rtol * (mass + share) + 1e-300) / (panels.high - panels.low)

    panels = refine(function, sample(function, edges[:-1], edges[1:]), allowed, what)
    start, reach = edges[0], edges[-1] - edges[0]
    while unbounded:
        mass = masses(panels)
        total, far = mass.sum(axis=-1), mass[..., panels.high > start + reach / 2].sum(axis=-1)
        if (far <= 0.01 * rtol * total).all() and (total.any() or reach > 1e18 * (edges[-1] - start)):
            break
        if reach > 1e290:
            raise ToleranceError(f"the tail of {what} is too heavy to integrate")
        further = start + reach * _OCTAVES
        panels = refine(function, panels.join(sample(function, further[:-1], further[1:])), allowed, what)
        reach *= _OCTAVES[-1]
    error = panels.error @ (panels.high - panels.low)
    if (error > max(100 * rtol, 1e-9) * masses(panels).sum(axis=-1) + 1e-290).any():
        raise ToleranceError(f"{what} has a singularity that floating point cannot resolve")
    return panels


def _edges(a: float, b: float, scale: float | None, points: Sequence[float] | Floats) -> Floats:
    if scale is None and b == inf:
        raise InputError("an integral to infinity needs a scale")
    edges = [a] if b == inf else [a, b]
    if scale is not None:
        edges += (a + scale * _OCTAVES).tolist()
    return np.array(sorted({edge for edge in (*edges, *points) if a <= edge <= b and edge < inf}), float)


def integrate(
    function: Function,
    a: float,
    b: float = inf,
    *,
    scale: float | None = None,
    points: Sequence[float] | Floats = (),
    rtol: float = 1e-11,
    what: str = "the integrand",
) -> Any:
    """Integrate from `a` to `b` to a tolerance relative to the integral of |function|, or raise.

    `function` maps n points to an array of shape (..., n). `scale` is a length over which it changes,
    within a few orders of magnitude; `points` are places worth a look, such as a narrow peak.

    >>> integrate(lambda x: np.where(x < 2, 1.0, (2 / x) ** 1.5), 0, scale=1)
    6.000000000
    """
    if not a < b:
        return 0.0
    total = _cover(function, _edges(a, b, scale, points), b == inf, rtol, what).integrals.sum(axis=-1)
    return total if total.ndim else total.item()


def density_rule(name: str, pdf: Function, scale: float, rtol: float = 1e-11) -> tuple[Floats, Floats]:
    """Return nodes and weights such that `weights @ g(nodes)` is E[g(X)] for slowly varying g.

    The density lives on the positive numbers. Ever finer grids look for mass that is still missing.
    The panels also resolve x pdf(x), so the mean must be finite.
    """

    def with_mean(x: Floats) -> Floats:
        density = pdf(x)
        return np.array([density, x * density])

    points = np.empty(0)
    for per_octave in (16, 1024, 32768, None):
        panels = _cover(with_mean, _edges(0.0, inf, scale, points), True, rtol, name)
        mass = panels.integrals[0].sum()
        if abs(mass - 1) <= 1e-9:
            weights = panels.values[0] * WEIGHTS * (panels.high - panels.low)[:, None]
            return _points(panels.low, panels.high, _FRACTIONS).ravel(), weights.ravel() / mass
        if mass > 1 or per_octave is None:
            break
        grid = scale * 2 ** np.linspace(-32, 16, 48 * per_octave)
        density = _evaluate(pdf, grid)
        points = grid[1:-1][(density[1:-1] > density[:-2]) & (density[1:-1] >= density[2:])][:1000]
    raise InputError(f"{name} must be a density whose integral is 1, but the mass found is {mass:.10g}")
