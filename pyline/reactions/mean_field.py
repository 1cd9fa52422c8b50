"""The mean field of a reaction network, and its results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from pyline.checks import Floats
from pyline.engines.populations.flows import net_flows
from pyline.engines.populations.tables import UNIT
from pyline.errors import ToleranceError
from pyline.lazy import figure, integrate, pd, sparse
from pyline.numerics.ode import MAX_DENSE_UNKNOWNS, solve_ode
from pyline.reactions.compiled import Compiled, ExplosionError, unknown_name
from pyline.reactions.plots import plot_curves

_RTOL = 1e-10
_DEPTH = 1e-15  # amounts keep their relative accuracy down to this share of the smallest initial one
_INSTANT = 1e-10  # as a share of the run: how quickly the last of a reactant is used up
_SUDDEN = 1e9  # an amount explodes if it doubles this many times faster than the time so far
_SAMPLES = np.linspace(0, 1, 17)  # of each step, for its integral and its maximum
_BATCH = 20_000  # samples that are digested at once


class MeanField:
    """What `ReactionNetwork.mean_field` returns. `result["I"]` is one species' column of `trajectory`."""

    def __init__(
        self, species: tuple[str, ...], times: Floats, path: Floats, measures: dict[str, Floats]
    ) -> None:
        self.species, self.times, self.path = species, times, path
        self._measures = measures

    def __getitem__(self, species: str) -> pd.Series:
        if species not in self.species:
            raise unknown_name("species", species, "the result", self.species)
        return self.trajectory[species]

    @cached_property
    def trajectory(self) -> pd.DataFrame:
        """The amounts, with one row for each time and one column for each species."""
        return pd.DataFrame(self.path, pd.Index(self.times, name="time"), list(self.species))

    @property
    def final(self) -> pd.Series:
        return self.summary()["final"]

    @property
    def time_average(self) -> pd.Series:
        """Over the whole solution from the warm-up on, not only the recorded times."""
        return self.summary()["time_average"]

    @property
    def maximum(self) -> pd.Series:
        """Over the whole solution from the warm-up on, not only the recorded times."""
        return self.summary()["maximum"]

    def summary(self) -> pd.DataFrame:
        """The three measures, with one row for each species."""
        return pd.DataFrame(self._measures, pd.Index(self.species, name="species"))

    def plot(self, species: str | Sequence[str] | None = None, *, ax: Any = None) -> figure.Figure:
        """Draw the amounts in a new figure or, dashed, over what `ax` already shows."""
        return plot_curves(self.trajectory, species, ax, "amount", overlay="mean field")

    def __repr__(self) -> str:
        return f"Mean field to time {self.times[-1]:g}\n{self.summary()}"

    def _repr_html_(self) -> str:
        return self.summary().to_html(max_rows=60)


class _Equations:
    def __init__(self, network: Compiled, initial: Floats, end: float) -> None:
        self._network, self._end = network, end
        self._model = network.model.starting_from(initial)
        self._flows, self._highest_flows = np.zeros((2, len(network.reactions)))

    def slopes(self, time: float, amounts: Floats) -> Floats:
        slopes = np.zeros(len(self._model.species))
        if not net_flows(
            self._model, np.ascontiguousarray(amounts), _INSTANT * self._end, self._flows, slopes
        ):
            index = int(np.abs(self._flows).argmax())  # the first NaN, if there is one
            raise self._network.rate_error(index, self._flows[index], time, amounts.tolist())
        return slopes[:UNIT]

    def jacobian(self, _: float, amounts: Floats) -> Any:
        """Of mass action up to second order."""
        reactions, size = self._model.reactions, len(self._model.species)
        owners, changes = self._model.entries("change")
        first, second = reactions["first"][owners], reactions["second"][owners]
        weights, padded = changes["amount"] * reactions["rate"][owners], np.append(amounts, (1, 0))
        entries = np.append(weights * padded[second], weights * padded[first])
        positions = np.tile(changes["species"], 2), np.append(first, second)
        return sparse.csc_array((entries, positions), (size, size))[:UNIT, :UNIT]

    def refuse_negative_rates(self, time: float, amounts: Floats) -> None:
        """A rate that settles at zero may stray below it by the solver's error, but no further."""
        self.slopes(time, amounts)
        np.maximum(self._highest_flows, self._flows, out=self._highest_flows)
        negative = -self._flows > 1e-6 * self._highest_flows + _RTOL * np.abs(amounts).max() / self._end
        if negative.any():
            index = int(negative.argmax())
            raise self._network.rate_error(index, self._flows[index], time, amounts.tolist())


class _Watcher:
    """Follows the solver's steps, to integrate the amounts and find their maxima after the warm-up."""

    def __init__(self, equations: _Equations, initial: Floats, warmup: float, checks_rates: bool) -> None:
        self._equations, self._warmup, self._checks_rates = equations, warmup, checks_rates
        self._weights = integrate.romb(np.eye(len(_SAMPLES)), _SAMPLES[1])
        self.time, self.latest = 0.0, initial
        self.area, self.maximum = np.zeros((2, len(initial)))
        self._durations: list[float] = []
        self._samples: list[Floats] = []

    def __call__(self, start: float, end: float, amounts_at: Callable[[Any], Floats]) -> None:
        start = min(max(start, self._warmup), end)
        samples = amounts_at(start + (end - start) * _SAMPLES)
        self.time, self.latest = end, samples[:, -1]
        if self._checks_rates:
            self._equations.refuse_negative_rates(end, self.latest)
        if start < end:
            self._durations.append(end - start)
            self._samples.append(samples)
        if len(self._samples) * samples.size > _BATCH:
            self.digest()

    def digest(self) -> None:
        """Add the steps that are waiting to the area and the maximum."""
        if not self._samples:
            return
        samples = np.array(self._samples)  # [step, species, sample]
        self.area += np.array(self._durations) @ (samples @ self._weights)
        self._durations, self._samples = [], []
        # Between three samples, a peak is the vertex of the parabola through them.
        before, middle, after = samples[..., :-2], samples[..., 1:-1], samples[..., 2:]
        slope, bend = (after - before) / 2, 2 * middle - before - after
        offset = np.divide(slope, bend, out=np.zeros_like(slope), where=np.abs(slope) < bend)
        for heights in (samples, middle + slope * offset / 2):
            np.maximum(self.maximum, heights.max(axis=(0, 2)), out=self.maximum)


def solve(network: Compiled, initial: Floats, grid: Floats, warmup: float) -> MeanField:
    end, is_programmed = float(grid[-1]), len(network.model.program) > 0
    equations = _Equations(network, initial, end)
    watcher = _Watcher(equations, initial, warmup, is_programmed)
    equations.refuse_negative_rates(0.0, initial)
    sizes = initial if initial.any() else np.abs(equations.slopes(0.0, initial)) * end
    scale = sizes.min(where=sizes > 0, initial=inf) if sizes.any() else 1.0
    jacobian = equations.jacobian if len(initial) > MAX_DENSE_UNKNOWNS and not is_programmed else None
    try:
        path = solve_ode(
            equations.slopes,
            initial,
            np.append(0.0, grid),
            _DEPTH * scale,
            rtol=_RTOL,
            jacobian=jacobian,
            on_step=watcher,
        )
    except ToleranceError:
        slopes = equations.slopes(watcher.time, watcher.latest)
        if slopes.max() * watcher.time <= _SUDDEN * watcher.latest[slopes.argmax()]:
            raise
        name = network.species[slopes.argmax()]
        raise ExplosionError(
            f"the mean field explodes: {name} grows without bound near time {watcher.time:.6g}"
        ) from None
    watcher.digest()
    path = np.maximum(path[1:], 0.0)
    measures = {"final": path[-1], "time_average": watcher.area / (end - warmup), "maximum": watcher.maximum}
    return MeanField(network.species, grid, path, measures)
