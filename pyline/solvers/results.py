"""What solvers return. Arrays are stations by classes, with 0 where a class never comes."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from pyline.checks import Floats
from pyline.model.struct import read_only
from pyline.spelling import Spelled


@dataclass(eq=False)
class Averages(Spelled):
    """Steady-state means, and how they were found. At a Source only `tput` is set."""

    qlen: Floats
    util: Floats
    tput: Floats
    arvr: Floats
    method: str
    exact: bool
    note: str = ""  # for the status line: a state count, an approximation's name, a precision
    respt: Floats = field(default=None)  # type: ignore[arg-type]  # by Little's law unless given
    half_widths: dict[str, Floats] | None = None  # of a simulation's intervals, by column name
    details: dict[str, Any] = field(default_factory=dict)  # figures particular to the method
    extras: dict[str, Floats] = field(default_factory=dict)  # further measures, by name

    @property
    def status(self) -> str:
        kind = "exact" if self.exact else "simulated" if self.half_widths else "approximate"
        return "; ".join(filter(None, [f"method {self.method}", kind, self.note]))

    def __post_init__(self) -> None:
        if self.respt is None:
            self.respt = per_job(self.qlen, self.tput)

    def frozen(self) -> Self:
        """Make the arrays read-only, since all of a solver's getters rest on them."""
        for value in (*vars(self).values(), *(self.half_widths or {}).values(), *self.extras.values()):
            if isinstance(value, np.ndarray):
                read_only(value)
        return self


def per_job(jobs: Floats, throughput: Floats) -> Floats:
    """Little's law, with 0 where there are no jobs and infinity where none leaves."""
    return np.divide(jobs, throughput, out=np.where(jobs > 0, np.inf, 0.0), where=throughput > 0)


class TranResult(NamedTuple):
    """One measure over time."""

    t: Floats
    metric: Floats


class Transients(NamedTuple):
    """Queue length, utilisation and throughput over time, each nested `[station][class]`."""

    QNt: list[list[TranResult]]
    UNt: list[list[TranResult]]
    TNt: list[list[TranResult]]

    @property
    def t(self) -> Floats:
        return self.QNt[0][0].t

    @classmethod
    def of(cls, times: Floats, measures: Floats) -> "Transients":
        """From the three measures as one array [times, 3, M, K]."""
        by_measure, times = np.moveaxis(measures, 0, -1), read_only(times)  # one `t` serves all series
        return cls(*([[TranResult(times, series) for series in row] for row in rows] for rows in by_measure))


Curves = dict[tuple[int, int], tuple[Floats, Floats]]  # (times, probabilities) by (station, class)


def nested_curves(curves: Curves, shape: tuple[int, int]) -> list[list[Floats | None]]:
    """LINE's shape for FLD and the simulators: `[station][class]` arrays with the columns (p, t), or None."""
    return [
        [np.column_stack(curves[i, r][::-1]) if (i, r) in curves else None for r in range(shape[1])]
        for i in range(shape[0])
    ]


def listed_curves(curves: Curves) -> list[dict[str, Any]]:
    """LINE's shape for MVA, NC and CTMC: a list of dictionaries, with indices from 1."""
    return [
        {"station": i + 1, "class": r + 1, "t": t.copy(), "p": p.copy()} for (i, r), (t, p) in curves.items()
    ]
