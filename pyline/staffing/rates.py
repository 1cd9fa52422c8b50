"""An arrival rate given as a function, turned into steps that stand for it to fourth order.

Each cell becomes two steps with the function's mean and first moment. For a chain whose generator is
linear in the rate, that is the commutator-free Magnus method of Blanes and Moan (2006).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyline.checks import Floats
from pyline.errors import InputError, ToleranceError

MOST_CELLS = 2_000_000
_POINTS = np.linspace(0, 1, 5)
_BOOLE = np.array([7, 32, 12, 32, 7]) / 90
_FOURTH_DIFFERENCE = np.array([1, -4, 6, -4, 1])


@dataclass(frozen=True)
class RateFunction:
    """`function(t)` calls per `unit` seconds, with `t` in that unit. Methods work in seconds."""

    function: Callable[..., Any]
    unit: float
    factor: float = 1.0

    def scaled(self, factor: float) -> RateFunction:
        return replace(self, factor=self.factor * factor)

    def __call__(self, times: Floats) -> Floats:
        points = times.ravel() / self.unit
        try:
            values = np.broadcast_to(np.asarray(self.function(points), dtype=float), points.shape)
        except (TypeError, ValueError):  # it takes one time at a time
            values = np.array([self.function(point) for point in points.tolist()], dtype=float)
        valid = np.isfinite(values) & (values >= 0)
        if not valid.all():
            bad = valid.argmin()
            raise InputError(f"rate({points[bad]:g}) must be finite and zero or more, not {values[bad]}")
        return values.reshape(times.shape) * (self.factor / self.unit)

    def integrals(self, edges: Floats) -> Floats:
        """Return the expected calls between consecutive edges."""
        step_edges, rates = self.steps(edges, 1)
        return np.add.reduceat(np.diff(step_edges) * rates, np.searchsorted(step_edges, edges[:-1]))

    def steps(self, edges: Floats, halvings: int) -> tuple[Floats, Floats]:
        """Return step edges, which include `edges`, and rates. Each halving cuts the error about 16-fold."""
        cells = self._smooth_cells(edges)
        for _ in range(halvings):
            cells = _halved(cells)
        values = self._sample(cells)
        mean = values @ _BOOLE
        tilt = np.clip(4 * values @ (_BOOLE * (_POINTS - 0.5)), -mean, mean)
        return _halved(cells), np.column_stack([mean - tilt, mean + tilt]).ravel()

    def _sample(self, cells: Floats) -> Floats:
        return self(cells[:-1, None] + np.diff(cells)[:, None] * _POINTS)

    def _smooth_cells(self, edges: Floats) -> Floats:
        """Bisect until the function is nearly cubic in each cell, or the cell is a sliver around a jump."""
        cells = edges
        while len(cells) <= 512:
            cells = _halved(cells)
        sliver = 1e-13 * edges[-1]
        while True:
            values, widths = self._sample(cells), np.diff(cells)
            rough = (np.abs(values @ _FOURTH_DIFFERENCE) > 1e-7 * values.max()) & (widths > sliver)
            if not rough.any():
                return cells
            cells = _halved(cells, rough)


def _halved(cells: Floats, chosen: Any = slice(None)) -> Floats:
    if len(cells) > MOST_CELLS:
        raise ToleranceError(
            "the rate function varies too fast to reach the tolerance: give it as counts instead"
        )
    return np.union1d(cells, ((cells[:-1] + cells[1:]) / 2)[chosen])
