"""The errors of default MVA on hard networks, and the cost of AUTO beside its best choice.

Run `python -m benchmarks.accuracy`, with `--write` to put the tables in docs/performance.md.
"""

import argparse
import contextlib
import time
from collections import Counter
from math import inf

import numpy as np

from benchmarks.__main__ import write_table
from benchmarks.hard_networks import hard_network
from pyline import AUTO, CTMC, LDES, MVA, SSA, GlobalConstants
from pyline.errors import LineError

FIRST_SEED = 1000  # lower seeds were used to choose the solvers' thresholds
REFERENCE_STATES = 150_000
REFERENCE_SAMPLES = 20_000_000
SHARE_THAT_MATTERS = 0.05  # of a class's time in the network


def timed(solver):
    """The processor time for the means; infinite if the solver refuses."""
    started = time.process_time()
    try:
        solver.avg()
    except LineError:
        return inf
    return time.process_time() - started


def bounded_chain(model):
    chain = CTMC(model)
    chain.most_states = REFERENCE_STATES
    return chain


def reference(model):
    """The chain, or else a long run of the job engine, which MVA does not use on these networks."""
    with contextlib.suppress(LineError):
        return bounded_chain(model).result
    return LDES(model, samples=REFERENCE_SAMPLES, seed=1).result


def worst(truth, tput_errors, respt_errors):
    """The largest relative error among the throughputs, and the response times that matter."""
    matters = truth.qlen >= SHARE_THAT_MATTERS * truth.qlen.sum(axis=0)
    return max((tput_errors / truth.tput).max(), (respt_errors[matters] / truth.respt[matters]).max())


def error(result, truth):
    return worst(truth, abs(result.tput - truth.tput), abs(result.respt - truth.respt))


def spread(values, pattern):
    return " | ".join(format(value, pattern) for value in np.percentile(values, [50, 90, 100]))


def error_rows(kind, count):
    approximation = "qna" if kind == "open" else "lin"
    errors, seconds, methods, noise = {"default": [], approximation: []}, [], Counter(), []
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        model = hard_network(seed, kind == "open")
        truth, default = reference(model), MVA(model)
        widths = truth.half_widths
        if not np.isfinite(truth.respt).all() or (
            widths and worst(truth, widths["Tput"], widths["RespT"]) > 0.1
        ):
            methods["left out, as the reference is not within 10%"] += 1
            continue
        noise.append(worst(truth, widths["Tput"], widths["RespT"]) if widths else 0)
        seconds.append(timed(default))
        methods[f"`{default.result.method}`"] += 1
        errors["default"].append(error(default.result, truth))
        with contextlib.suppress(LineError):
            errors[approximation].append(error(MVA(model, approximation).result, truth))
    used = ", ".join(f"{number} {method}" for method, number in methods.most_common())
    yield f"| {count} {kind} networks: error of the default ({used}) | {spread(errors['default'], '.1%')} |"
    yield f"| Error of `{approximation}` | {spread(errors[approximation], '.1%')} |"
    yield f"| Half-width of the reference | {spread(noise, '.1%')} |"
    yield f"| Seconds that the default takes | {spread(seconds, '.2g')} |"


def auto_row(count):
    ratios = []
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        model = hard_network(seed, seed % 2 == 1)
        auto = AUTO(model)
        seconds = timed(auto)
        if auto.solver.name != "MVA":
            ratios.append(
                seconds / min(timed(bounded_chain(model)), timed(SSA(model, seed=auto.options.seed)))
            )
    return (
        f"| AUTO's time over the quicker of CTMC and SSA, {len(ratios)} networks | {spread(ratios, '.2f')} |"
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--networks", type=int, default=80, help="closed ones; 40%% as many of the others")
    parser.add_argument("--write", action="store_true", help="put the table in docs/performance.md")
    arguments = parser.parse_args()
    GlobalConstants.set_verbose("SILENT")
    for solver in CTMC, SSA, LDES:  # load the kernels
        timed(solver(hard_network(1)))
    fewer = max(1, round(0.4 * arguments.networks))
    rows = ["| | Median | 90th percentile | Worst |\n|---|---|---|---|"]
    for part in error_rows("closed", arguments.networks), error_rows("open", fewer), map(auto_row, [fewer]):
        for row in part:
            rows.append(row)
            print(row, flush=True)
    if arguments.write:
        write_table("accuracy", "\n".join(rows))


if __name__ == "__main__":
    main()
