"""Judging the tables of an example script against LINE's."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

import pyline
from conformance.script_recorder import MEASURES, results_in_line, run_script, table_of

HALF_WIDTHS = 3  # about six standard errors, since thousands of values are compared
REFEREE_SAMPLES = 2_000_000
_JUDGED = [MEASURES.index(measure) for measure in ("QLen", "Util", "RespT", "Tput")]


class Verdict(StrEnum):
    EQUAL = "equal to 1e-8"
    WITHIN = "within the simulations' intervals"
    CONFIRMED = "different; the referee confirms pyline's exact or simulated table"
    NEARER = "different; pyline's approximation is at least as near the referee"
    LINE_FAILS = "LINE fails or runs out of time"
    FARTHER = "different; LINE's approximation is nearer the referee"
    MISSES = "different; pyline's exact or simulated table misses the referee"


@dataclass
class Outcome:
    solver: str
    verdict: Verdict
    our_error: float = 0.0
    line_error: float = 0.0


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
        widths = solver.half_widths()
        noise += HALF_WIDTHS * np.stack([widths[measure] for measure in MEASURES], axis=-1)
    return values, noise


def _referee(name, model):
    """Solve the model again by other means: exactly if it has product form, else by a long simulation."""
    if name not in ("MVA", "NC") and pyline.MVA.supports(model):
        solver = pyline.MVA(model, verbose=False)
        if solver.result.exact:
            return _estimate(solver)
    simulator = pyline.SSA if name in ("LDES", "JMT") else pyline.LDES
    solver = simulator(model, samples=REFEREE_SAMPLES, seed=1, verbose=False)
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


def judge(name, solver, line_table):
    (ours, noise), theirs = _estimate(solver), _as_array(line_table or {}, solver.sn)
    is_simulated = bool(solver.result.half_widths)
    if (_gaps(ours, theirs) <= noise * (2**0.5 if is_simulated else 1)).all():  # LINE gives no intervals
        return Outcome(name, Verdict.WITHIN if is_simulated else Verdict.EQUAL)
    truth, truth_noise = _referee(name, solver.model)
    errors = _error(ours, truth), _error(theirs, truth)
    if is_simulated or solver.result.exact:
        if (_gaps(ours, truth) > noise + truth_noise)[..., _JUDGED].any():
            return Outcome(name, Verdict.MISSES, *errors)
        verdict = Verdict.CONFIRMED
    else:
        slack = _error(truth + truth_noise / HALF_WIDTHS, truth)  # the referee cannot tell finer than this
        verdict = Verdict.NEARER if errors[0] <= errors[1] + slack else Verdict.FARTHER
    return Outcome(name, Verdict.LINE_FAILS if line_table is None else verdict, *errors)


def check_script(line, script):
    """Return an outcome for each table, by its solver's position, and the script's model on both sides."""
    created = []
    variables = run_script(pyline, script, created)
    wanted = [position for position, (_, solver) in enumerate(created) if solver.has_results()]
    tables, document = line.call(results_in_line, script, wanted, time_limit=3600)
    outcomes = {position: judge(*created[position], tables[position]) for position in wanted}
    return outcomes, variables.get("model"), document
