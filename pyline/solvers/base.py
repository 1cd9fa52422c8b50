"""What all solvers share: options, the refusal of what they cannot handle, and the public getters.

A solver declares its `methods`, `features` and `disciplines`, and implements `_solve`. It may also
implement `_transient`, `_probability` and `_response_curves`, which the other getters rest on.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Collection
from typing import Any, ClassVar, TypeVar, Unpack

import numpy as np

from pyline import checks, stubs
from pyline.checks import Floats, Ints
from pyline.errors import InputError, UnsupportedError
from pyline.java_objects import is_java
from pyline.lazy import LazyModule
from pyline.model import JobClass, Network, NetworkStruct, SchedStrategy, Station
from pyline.model.struct import Need
from pyline.numerics import cdf_table
from pyline.solvers.analysis import Analysis
from pyline.solvers.getters import MeanGetters
from pyline.solvers.percentiles import listed_percentiles
from pyline.solvers.results import Averages, Curves, Transients, listed_curves, nested_curves

java = LazyModule("pyline.java")
job_engine = LazyModule("pyline.engines.jobs.network")
markov_engine = LazyModule("pyline.engines.markov.lowering")

MAX_TIME_POINTS = 100_000

Kind = TypeVar("Kind", bound="Solver")


def as_network(model: Any) -> Network:
    """Return the model, or our copy of it if it is a `jline.lang.Network`."""
    if is_java(model, "jline.lang.Network"):
        return java.from_java(model)
    if not isinstance(model, Network):
        raise InputError(f"model must be a Network, not {model!r}")
    return model


class Solver(stubs.Solver, Analysis, MeanGetters):
    """`Solver(model, options...)` takes keywords, after at most one method name, SolverOptions or dict.

    It solves when a result is first asked for. All getters answer for one version of the model, until
    `reset()` or `run_analyzer()`. As in LINE, MVA, NC and SSA take that version when they are made, and the
    others when they are first asked. A `jline.lang.Network` is copied at once, and again by `reset()`.
    """

    features: ClassVar[Collection[Need]] = ()  # all that it handles; it refuses any other
    disciplines: ClassVar[Collection[SchedStrategy]] = ()
    reads_model_at_once: ClassVar[bool] = False  # or else when a result is first asked for
    nests_curves: ClassVar[bool] = True  # which of LINE's two shapes `cdf_respt` has
    default_percentiles: ClassVar[tuple[float, ...]] = (10, 25, 50, 75, 90, 95, 99)
    time_points: ClassVar[int] = 201  # of transient results, unless `timestep` is given

    model: Network
    result: Averages

    def __init__(
        self,
        model: Network,
        options: Any = None,
        *,
        _struct: NetworkStruct | None = None,
        **keywords: Unpack[stubs.Options],
    ) -> None:
        self.model = as_network(model)
        self._java_network = None if self.model is model else model
        super().__init__(None if isinstance(options, Solver) else options, **keywords)
        if isinstance(options, Solver) and self.options.init_sol is None:
            self.init_from_solver(options)
        self._struct = _struct or (self.model.struct() if self.reads_model_at_once else None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_java_network": None}  # pickle cannot store Java objects

    def _delegate(self, kind: type[Kind], **options: Any) -> Kind:
        """A silent solver of another kind, with its own defaults, for this solver's version of the model."""
        return kind(self.model, {"verbose": False} | options, _struct=self.sn)

    def __repr__(self) -> str:
        return f"{self.name}({self.model.name!r}, method={self.options.method!r})"

    @classmethod
    def supports(cls, model: Network | NetworkStruct) -> bool:
        sn = model if isinstance(model, NetworkStruct) else as_network(model).struct()
        return cls._objection(sn) is None

    @classmethod
    def _objection(cls, sn: NetworkStruct) -> str | None:
        """Name something in the model that this solver cannot handle."""
        return sn.unmet(cls.features, cls.disciplines)

    def reset(self) -> None:
        """Forget the results, so that the next getter sees the model and the options as they are then."""
        super().reset()
        self._struct = None
        if self._java_network is not None:
            self.model = as_network(self._java_network)

    def init_from_solver(self, solver: Solver) -> None:
        """Start from another solver's mean queue lengths, rounded so that closed populations are kept."""
        qlen = checks.array("the other solver's queue lengths", solver.avg_qlen())
        jobs = np.zeros(qlen.shape)
        for chain in solver.sn.inchain:
            running = np.round(np.cumsum(qlen[:, chain]))
            jobs[:, chain] = np.diff(running, prepend=0).reshape(len(qlen), -1)
        self.options.init_sol = jobs.ravel()

    @property
    def sn(self) -> NetworkStruct:  # type: ignore[override]
        """This solver's version of the model, checked against what this solver supports."""
        if "sn" not in self._cache:
            if str(self.options.arith or "double").lower() != "double":
                raise UnsupportedError(
                    f"{self.name} has only double arithmetic, not arith={self.options.arith!r}"
                )
            sn = self._struct or self.model.struct()
            if self.options.init_sol is not None:
                sn = _with_initial_state(sn, self.options.init_sol)
            if self.options.lang != "java":
                self._check(sn)
            self._cache["sn"] = sn
        return self._cache["sn"]

    def _check(self, sn: NetworkStruct) -> None:
        if problem := self._objection(sn):
            able = "LDES" if not job_engine.objection(sn) else None if markov_engine.objection(sn) else "SSA"
            advice = f"; {able} can, and AUTO picks a solver" if able else ""
            raise UnsupportedError(f"{self.name} cannot handle {problem}{advice}")

    def _analyse(self) -> Averages:
        in_java = checks.choice("lang", self.options.lang, ("python", "java")) == "java"
        solve = self._solve_in_java if in_java else self._solve if self.sn.laws else self._solve_empty
        return solve().frozen()

    def _solve(self) -> Averages:
        raise self._lacks("steady-state means", "any of its subclasses")

    def _solve_empty(self) -> Averages:
        """No job ever enters, as at the start of a sweep over populations."""
        zeros = np.zeros(self.sn.classcap.shape)
        widths = dict.fromkeys(("QLen", "Util", "Tput", "ArvR", "RespT"), zeros)
        return Averages(zeros, zeros, zeros, zeros, "exact", True, "no jobs", half_widths=widths)

    def _solve_in_java(self) -> Averages:
        qlen, util, respt, tput, arvr, _ = java.solve(self.sn, self.name, self.options)
        return Averages(qlen, util, tput, arvr, self.options.method, False, "by LINE's jar", respt)

    def _python_only(self, getter: str) -> None:
        if self.options.lang != "python":
            raise UnsupportedError(f"lang={self.options.lang!r} gives steady-state means only, not {getter}")

    # Transients

    def tran_avg(self, *_handles: Any) -> Transients:
        """Mean queue length, utilisation and throughput over `timespan`, from the initial state."""
        self._python_only("tran_avg")
        start, end = self._timespan()
        points = self.time_points
        if self.options.timestep is not None:
            points = max(2, round((end - start) / checks.positive("timestep", self.options.timestep)) + 1)
        if points > MAX_TIME_POINTS:
            raise InputError(f"timestep gives {points:,} times; the limit is {MAX_TIME_POINTS:,}")
        elapsed = np.linspace(0, end - start, points)
        return Transients.of(start + elapsed, self._transient(elapsed))

    def _timespan(self) -> tuple[float, float]:
        if self.options.timespan is None or np.shape(self.options.timespan) != (2,):
            raise InputError("results over time need the option timespan=[start, end]")
        start, end = checks.array("timespan", self.options.timespan, minimum=0).tolist()
        if end <= start:
            raise InputError(f"timespan must end after it starts, not {self.options.timespan!r}")
        return start, end

    def _transient(self, times: Floats) -> Floats:
        """Return [times, 3, M, K]: QLen, Util and Tput at these evenly spaced times from 0."""
        raise self._lacks("transient results", "CTMC, FLD or a simulator")

    # State probabilities

    def prob_aggr(self, node: Station | str | int, state: Any = None) -> Any:
        """The long-run probability that a station holds these jobs per class, by default its set state."""
        self._python_only("state probabilities")
        station = self._station(node)
        if state is None:
            state = self.model.stations[station].state or self._set_state()[station]
        jobs = tuple(checks.count("state", count) for count in np.ravel(state).tolist())
        if len(jobs) != self.sn.nclasses:
            raise InputError(f"state needs one count for each of {self.sn.nclasses} classes")
        return self._probability({station: jobs})

    def prob_sys_aggr(self) -> Any:
        """The long-run probability that all stations hold the jobs per class that are set on the model."""
        self._python_only("state probabilities")
        state = self._set_state().tolist()
        return self._probability({i: tuple(jobs) for i, jobs in enumerate(state) if not self.sn.is_source[i]})

    def prob(self, node: Station | str | int | None = None, state: Any = None) -> Any:
        """As `prob_aggr`, since a set state gives no phases or order. With no node, for each station."""
        if node is None:
            return [self.prob_aggr(station) for station in self.model.stations[: self.sn.nstations]]
        return self.prob_aggr(node, state)

    def prob_sys(self) -> Any:
        """The same as `prob_sys_aggr`."""
        return self.prob_sys_aggr()

    def _station(self, node: Station | str | int) -> int:
        """The index from 0 of a station of this solver's version of the model."""
        is_index = isinstance(node, (int, np.integer))
        station = self._numbered_station(node) if is_index else self.model.station_index(node) - 1  # type: ignore[arg-type]
        if station >= self.sn.nstations:
            raise InputError(f"node is {node!r}, but the solver's model has {self.sn.nstations} stations")
        return station

    def _numbered_station(self, number: Any) -> int:
        """The station that a number means, on which LINE's solvers differ."""
        return checks.count("node", number)

    def _set_state(self) -> Ints:
        """The state that is set on the model now. It is the question, so it is no part of the version."""
        sn = self.sn
        states = {i: self.model.stations[i].state for i in np.flatnonzero(~sn.is_source).tolist()}
        given = {i: tuple(jobs) for i, jobs in states.items() if jobs is not None}
        if any(len(jobs) != sn.nclasses for jobs in given.values()):
            raise InputError("the state is set for other classes than the solver's model has; call reset()")
        return dataclasses.replace(sn, given_state=given).initial_state()

    def _probability(self, state: dict[int, tuple[int, ...]]) -> Any:
        """Return the probability that each of these stations holds these jobs per class."""
        raise self._lacks("state probabilities", "CTMC, NC or a simulator")

    # Response times

    def cdf_respt(self, *_handles: Any) -> list[Any]:
        """The distribution of the response time per visit, for each station and class."""
        curves = self._curves()
        return nested_curves(curves, self.sn.classcap.shape) if self.nests_curves else listed_curves(curves)

    def perct_respt(self, percentiles: Any = None, jobclass: JobClass | int | None = None) -> Any:
        """Percentiles, between 0 and 100, of the response time per visit, as (list, DataFrame).

        Each has an entry for every station and class, or for one `jobclass`, which counts from 1.
        The result also takes the index `[station, class]`.
        """
        wanted = None if jobclass is None else self._class(jobclass, first=1)
        levels, table = self._percentiles(percentiles)
        pairs = [pair for pair in self._curves() if wanted in (None, pair[1])]
        return listed_percentiles(self.sn, pairs, levels, table)

    def _class(self, jobclass: JobClass | str | int, first: int) -> int:
        """The index from 0 of a class that is given as itself, by name, or by a number from `first`."""
        if isinstance(jobclass, (JobClass, str)) or is_java(jobclass, "jline.lang.JobClass"):
            index = self.model.classes.position(jobclass)
        else:
            index = checks.count("the class", jobclass, first) - first
        if index >= self.sn.nclasses:
            raise InputError(f"the class is {jobclass!r}, but the model has {self.sn.nclasses} classes")
        return index

    def _percentiles(self, percentiles: Any) -> tuple[Floats, Floats]:
        """Return the percentiles, and the [M, K, percentiles] response times at them."""
        asked = self.default_percentiles if percentiles is None else percentiles
        levels = checks.array("percentiles", asked, ndim=1, minimum=0)
        if (levels >= 100).any():
            raise InputError(f"percentiles must be below 100, not {percentiles!r}")
        table = np.zeros((self.sn.nstations, self.sn.nclasses, len(levels)))
        for pair, curve in self._curves().items():
            is_exact = pair in self._cache.get("curve methods", ())  # a simulated curve steps from bin to bin
            table[pair] = cdf_table.percentiles(curve if is_exact else cdf_table.steps(*curve), levels / 100)
        return levels, table

    def respt_methods(self) -> dict[tuple[str, str], str]:
        """How each curve of `cdf_respt` was found, by the names of its station and class.

        "service law", "transform" and "chain" are exact, and "simulation" is not.
        """
        curves, known, sn = self._curves(), self._cache.get("curve methods", {}), self.sn
        return {(sn.stationnames[i], sn.classnames[r]): known.get((i, r), "simulation") for i, r in curves}

    def _curves(self) -> Curves:
        self._python_only("response-time distributions")
        if "curves" not in self._cache:
            self._cache["curves"] = self._response_curves()
            stations: dict[str, dict[str, None]] = {}
            for (station, _), method in self.respt_methods().items():
                stations.setdefault(method, {})[station] = None
            facts = "; ".join(f"by {method} at {_listed([*names])}" for method, names in stations.items())
            self._say(f"{self.name} response times [{facts}]")
        return self._cache["curves"]

    def _response_curves(self) -> Curves:
        raise self._lacks("response-time distributions", "LDES or FLD")


def _listed(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 4 else f"{len(names)} stations"


def _with_initial_state(sn: NetworkStruct, init_sol: Any) -> NetworkStruct:
    jobs = checks.array("init_sol", init_sol, minimum=0)
    if jobs.size != sn.nstations * sn.nclasses:
        raise InputError(f"init_sol needs {sn.nstations} stations by {sn.nclasses} classes of job counts")
    rows = jobs.reshape(sn.nstations, sn.nclasses).tolist()
    state = {
        i: tuple(checks.count("init_sol", n) for n in rows[i]) for i in np.flatnonzero(~sn.is_source).tolist()
    }
    for station, counts in state.items():
        for jobclass in np.flatnonzero(counts).tolist():
            if (station, jobclass) not in sn.laws:
                raise InputError(f"init_sol places jobs {sn.where(station, jobclass)}, where they never come")
    return dataclasses.replace(sn, given_state=state, given_started={})
