"""Check every solver and getter on the networks of `feature_networks`.

A solver may refuse, with one of pyline's errors. What it does answer must obey the conservation laws, and
agree with the job engine: to the width of the intervals if it is exact or simulated, and to the stated error
if it is a default approximation. Exact answers must also agree with one another.
"""

import contextlib
import inspect
import warnings
from functools import cached_property, partial

import numpy as np

import pyline
from conformance.feature_networks import feature_network
from pyline.errors import LineError
from pyline.model.features import ServerSchedule
from pyline.solvers.analytic.trust import STATED_ERROR
from pyline.solvers.getters import MeanGetters

SOLVERS = [
    *[("MVA", method) for method in ("default", "lin", "bs", "qna")],
    *[("FLD", method) for method in ("default", "closing", "minnormal", "mol")],
    ("NC", "default"),
    ("CTMC", "default"),
    ("AUTO", "default"),
    ("SSA", "default"),
    ("LDES", "default"),
]
MEAN_GETTERS = [
    name for name, _ in inspect.getmembers(MeanGetters, inspect.isfunction) if name.startswith("avg")
]
MEASURES = {
    "QLen": "avg_qlen",
    "Util": "avg_util",
    "Tput": "avg_tput",
    "ArvR": "avg_arvr",
    "RespT": "avg_respt",
}
CONFIDENCE = 0.99999
SAMPLES = 100_000
SHARE_TOLERANCE = 0.02  # of a probability, against a simulated one
PERCENTILES = np.array([10, 50, 90])


class Case:
    """One network, with the job engine's answers for it."""

    def __init__(self, seed, effort=1):
        self.model, self.unit = feature_network(seed)
        self.options = {
            "verbose": False,
            "workers": 1,
            "timespan": [0, 6 * self.unit],
            "timestep": 2 * self.unit,
        }
        self.seed, self.samples = seed + 10**6 * effort, SAMPLES * effort
        self.reference = self.solver("LDES", "default", seed=self.seed + 1)
        self.turn = seed % 3
        self.exact = None  # the first exact solver
        self._shares = {}

    def solver(self, name, method, **options):
        if name in ("SSA", "LDES"):
            options = {"samples": self.samples, "seed": self.seed, "confint": CONFIDENCE, **options}
        elif name != "CTMC":
            options |= {"samples": self.samples, "precision": 0.1}
        solver = getattr(pyline, name)(self.model, method, **self.options, **options)
        if name == "CTMC":
            solver.most_states = 30_000
        return solver

    @cached_property
    def is_settled(self):
        with contextlib.suppress(LineError):
            return self.reference.result.details["settled"]
        return False

    def findings(self):
        for index, (name, method) in enumerate(SOLVERS):
            solver, checks = self.solver(name, method), [self.means]
            # The other getters take longer, so the solvers take turns, except for the exact one.
            if method == "default" and (name == "CTMC" or index % 3 == self.turn):
                checks += [self.curves, self.probabilities, self.transients, self.path]
            for check in checks:
                with contextlib.suppress(LineError):
                    yield from (f"{name} {method}: {problem}" for problem in check(solver))

    def means(self, solver):
        result = solver.result
        for getter in MEAN_GETTERS:
            if _has_nan(getattr(solver, getter)()) and (result.details.get("settled", True)):
                yield f"{getter} has NaN"
                return
        yield from _broken_laws(solver)
        if result.exact:
            self.exact = self.exact or solver
            yield from _differences(solver, self.exact, lambda name, truth: 1e-6 * truth + 1e-9 * truth.max())
        is_default = solver.name != "Fluid" and solver.options.method == "default"
        if (result.exact or is_default) and self.is_settled and "error is unknown" not in result.note:
            yield from _differences(solver, self.reference, partial(self._slack, solver))

    def _slack(self, solver, name, truth):
        result = solver.result
        slack = self.reference.half_widths()[name] + 1e-4 * truth.max()
        if result.half_widths:  # a default's are at 95%
            return slack + result.half_widths[name] * (1 if solver.options.confint == CONFIDENCE else 3)
        return slack if result.exact else slack + STATED_ERROR * truth

    def curves(self, solver):
        percentiles = solver.perct_respt(PERCENTILES)
        solver.cdf_respt()
        if not self.is_settled:
            return
        low, high = (
            self.reference.perct_respt(PERCENTILES + side * 100 * self._share_slack) for side in (-1, 1)
        )
        visits = self.reference.avg_tput() * self.reference.total_simulated_time()
        for pair in map(tuple, np.argwhere((visits > self.samples / 20) & ~solver.sn.is_source[:, None])):
            if not (
                (low[pair] * 0.998 <= percentiles[pair]) & (percentiles[pair] <= high[pair] * 1.002)
            ).all():
                yield f"percentiles {percentiles[pair]} at {pair}, not {low[pair]} to {high[pair]}"

    def probabilities(self, solver):
        station, empty = self.model.stations[0], [0] * solver.sn.nclasses
        for state in empty, [1, *empty[1:]]:
            share = np.ravel(solver.prob_aggr(station, state))[-1]
            if self.is_settled and abs(share - (truth := self._share(tuple(state)))) > self._share_slack:
                yield f"prob_aggr({state}) is {share:.4f}, not {truth:.4f}"

    @property
    def _share_slack(self):
        return min(SHARE_TOLERANCE + self.reference.half_widths()["Util"].max(), 0.09)

    def _share(self, state):
        if state not in self._shares:
            self._shares[state] = self.reference.prob_aggr(self.model.stations[0], state)
        return self._shares[state]

    @cached_property
    def _transient_reference(self):
        solver = self.solver("LDES", "default", seed=self.seed + 1, replications=self.samples // 1000)
        return _queue_lengths(solver), solver.tran_half_widths()[:, 0]

    def transients(self, solver):
        solver = self.solver(type(solver).__name__, "default", replications=self.samples // 1000)
        qlen = _queue_lengths(solver)
        closed = np.isfinite(solver.sn.njobs)
        if not np.allclose(qlen[:, :, closed].sum(axis=(1, 2)), solver.sn.njobs[closed].sum(), rtol=1e-5):
            yield "tran_avg loses closed jobs"
        if solver.name != "Fluid":
            truth, widths = self._transient_reference
            if (np.abs(qlen - truth) > 1.5 * widths + 10_000 / self.samples).any():
                yield f"tran_avg gives {qlen.ravel().round(3)}, not {truth.ravel().round(3)}"

    def path(self, solver):
        if hasattr(solver, "sample_sys_aggr"):
            path, closed = solver.sample_sys_aggr(50), np.isfinite(solver.sn.njobs)
            jobs = np.array(path.state)[:, :, closed].sum(axis=(0, 2))
            if (np.diff(path.t) < 0).any() or (jobs != solver.sn.njobs[closed].sum()).any():
                yield "a sample path loses closed jobs, or runs backwards"


def _queue_lengths(solver):
    return np.moveaxis([[series.metric for series in row] for row in solver.tran_avg().QNt], -1, 0)


def _has_nan(answer):
    if isinstance(answer, (np.ndarray, tuple)):
        return any(np.isnan(part).any() for part in answer)
    return getattr(answer, "data", answer).isna().to_numpy().any()


def _broken_laws(solver):
    sn, result = solver.sn, solver.result
    if min(measure.min() for measure in solver.avg()) < -1e-9 * max(result.tput.max(), 1):
        yield "a mean is negative"
    jobs, is_closed = np.bincount(sn.chain_of, result.qlen.sum(axis=0)), np.isfinite(sn.chain_jobs)
    if not np.allclose(jobs[is_closed], sn.chain_jobs[is_closed], rtol=1e-5):
        yield f"chains hold {jobs[is_closed]} jobs, not {sn.chain_jobs[is_closed]}"
    overtime = [
        i for i, schedule in sn.specs(ServerSchedule).items() if schedule.end_of_shift == "exhaustive"
    ]
    if (np.delete(result.util.sum(axis=1) * np.isfinite(sn.nservers), overtime) > 1 + 1e-5).any():
        yield f"utilisations are {result.util.sum(axis=1)}"
    if (
        result.qlen.sum(axis=1) > np.where(np.isin(range(sn.nstations), overtime), np.inf, sn.cap) * 1.001
    ).any():
        yield f"queue lengths {result.qlen.sum(axis=1)} exceed the capacities"


def _differences(solver, reference, slack):
    for name, getter in MEASURES.items():
        values, truth = getattr(solver, getter)(), getattr(reference, getter)()
        is_finite = np.isfinite(truth)
        allowed = slack(name, np.where(is_finite, truth, 0))
        gap = np.abs(np.where(is_finite, values, 0) - np.where(is_finite, truth, 0))
        is_off = np.where(is_finite, gap > allowed, np.isfinite(values) & np.isfinite(allowed))
        for pair in np.argwhere(is_off)[:1]:
            kind = f"{solver.result.method}, {'exact' if solver.result.exact else 'inexact'}"
            found, true = values[tuple(pair)], truth[tuple(pair)]
            yield f"{name} {solver.sn.where(*pair)} is {found:.6g} ({kind}); {reference.name} has {true:.6g}"
            return


def findings(seed):
    """What is wrong on this network. A finding must recur with other seeds and ten times the samples."""
    for effort in 1, 10:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.filterwarnings("ignore", "the run has not settled")
            try:
                case = Case(seed, effort)
                case.model.struct()
            except LineError:
                return []  # features that cannot go together
            found = list(case.findings())
        if not found:
            break
    return found
