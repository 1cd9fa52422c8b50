"""Judging the tables of an example script against LINE's."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np

import pyline
from conformance.line_process import line_examples
from conformance.script_recorder import MEASURES, results_in_line, run_script, table_of

_LINES = Path(__file__).with_name("example_scripts.txt").read_text().splitlines()
SCRIPTS = {Path(name).stem: name for name in _LINES if not name.startswith("#")}
REFUSED = {
    "gallery_erlerl1": "no route onward",
    "test_gallery_erlerl1": "no route onward",
    "gallery_erlerl1_reentrant": "sum to 0.5",
    "test_gallery_erlerl1_reentrant": "sum to 0.5",
    "oqn_trace_driven": "cannot read the trace",  # LINE's wheel lacks the file
}

HALF_WIDTHS = 3  # about six standard errors, since thousands of values are compared
REFEREE_SAMPLES = 2_000_000
_JUDGED = [MEASURES.index(measure) for measure in ("QLen", "Util", "RespT", "Tput")]


class Verdict(StrEnum):
    EQUAL = "equal to 1e-8"
    WITHIN = "within the simulations' intervals"
    CONFIRMED = "different; the referee confirms pyline's exact or simulated table"
    NEARER = "different; pyline's approximation is at least as near the referee"
    UNSETTLED = "too short a simulation; pyline says that it has not settled"
    LINE_FAILS = "LINE fails"
    LINE_IS_SLOW = "LINE runs out of time"
    FARTHER = "different; LINE's approximation is nearer the referee"
    MISSES = "different; pyline's exact or simulated table misses the referee"


@dataclass
class Outcome:
    solver: str
    verdict: Verdict
    error: float  # of pyline's table, against the referee
    noise: float  # how much of an error chance explains


def _as_array(table, sn):
    """[stations, classes, measures], with zeros for the rows that a table leaves out."""
    values = np.zeros((sn.nstations, sn.nclasses, len(MEASURES)))
    for (station, jobclass), row in table.items():
        values[sn.stationnames.index(station), sn.classnames.index(jobclass)] = row
    return np.nan_to_num(values, posinf=np.inf)


def _estimate(solver):
    """Return a solver's means, and how far chance may have moved them."""
    values = _as_array(table_of(solver), solver.sn)
    noise = 1e-8 * np.where(np.isfinite(values), values, 0)
    if solver.result.half_widths:
        widths = solver.result.half_widths | {"ResidT": solver._per_cycle(solver.result.half_widths["RespT"])}
        noise += HALF_WIDTHS * np.stack([widths[measure] for measure in MEASURES], axis=-1)
    return values, noise


def _referee(name, judged):
    """Solve a solver's version of the model again by other means: exact MVA, or else a long simulation."""
    if name not in ("MVA", "NC") and pyline.MVA.supports(judged.sn):
        solver = judged._delegate(pyline.MVA)
        if solver.result.exact and solver.result.method == "exact":  # and not by the Markov chain
            return _estimate(solver)
    simulator = pyline.SSA if name in ("LDES", "JMT") else pyline.LDES
    solver = judged._delegate(simulator, samples=REFEREE_SAMPLES, seed=2, workers=1)
    values, noise = _estimate(solver)
    growing = values[..., -2] - values[..., -1] > noise[..., -2] + noise[..., -1]  # more come than leave
    values[
        growing[..., None]
        & np.isin(MEASURES, ["QLen", "RespT", "ResidT"])
        & (solver.sn.cap == np.inf)[:, None, None]
    ] = np.inf
    return values, noise


def _gaps(values, truth):
    return np.abs(np.subtract(values, truth, out=np.zeros(values.shape), where=values != truth))


def _error(values, truth):
    """The mean over the measures of the summed gaps, relative to the summed truth. A missed infinity is 1."""
    values, truth = values[..., _JUDGED], truth[..., _JUDGED]
    finite = np.isfinite(values) & np.isfinite(truth)
    gaps = np.where(finite, _gaps(values, truth), 0).sum(axis=(0, 1))
    totals = np.where(finite, truth, 0).sum(axis=(0, 1))
    relative = np.divide(gaps, totals, out=np.zeros(gaps.shape), where=totals > 0)
    return float(relative.mean() + (np.isfinite(values) != np.isfinite(truth)).any())


def _half_width_error(truth, noise):
    """The error of a table that is one half-width off. An unbounded interval excuses nothing."""
    return _error(truth + np.where(np.isfinite(noise), noise, 0) / HALF_WIDTHS, truth)


def judge(name, solver, line_table, line_is_slow=False):
    (ours, noise), theirs = _estimate(solver), _as_array(line_table or {}, solver.sn)
    truth, truth_noise = _referee(name, solver)
    error, is_simulated = _error(ours, truth), bool(solver.result.half_widths)
    slack = _half_width_error(truth, truth_noise)  # the referee cannot tell finer than this
    if not solver.result.details.get("settled", True):
        verdict = Verdict.UNSETTLED
    elif line_table and (_gaps(ours, theirs) <= noise * (2**0.5 if is_simulated else 1)).all():
        verdict = Verdict.WITHIN if is_simulated else Verdict.EQUAL  # LINE gives no intervals
    elif not (is_simulated or solver.result.exact):
        verdict = Verdict.NEARER if error <= _error(theirs, truth) + slack else Verdict.FARTHER
    elif (_gaps(ours, truth) > noise + truth_noise)[..., _JUDGED].any():
        verdict = Verdict.MISSES
    else:
        verdict = Verdict.CONFIRMED
    if line_table is None and verdict is not Verdict.MISSES:
        verdict = Verdict.LINE_IS_SLOW if line_is_slow else Verdict.LINE_FAILS
    return Outcome(name, verdict, error, slack + _half_width_error(truth, noise))


def _was_asked(solver):
    return solver.has_results() or "curves" in solver._cache


def check_script(call_line, name):
    """Return an outcome for each table, by its solver's position, and the script's model on both sides."""
    script, created = line_examples() / SCRIPTS[name], []
    variables = run_script(pyline, script, created)
    wanted = [position for position, (_, solver) in enumerate(created) if _was_asked(solver)]
    tables, document, is_slow = call_line(results_in_line, script, wanted, time_limit=3600)
    outcomes = {position: judge(*created[position], tables[position], is_slow) for position in wanted}
    return outcomes, variables.get("model"), document
