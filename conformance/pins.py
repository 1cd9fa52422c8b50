"""The expected verdict and error of each table of LINE's example scripts.

`python -m conformance.pins [script ...]` records them again, by default for all scripts, and prints what
has changed. It keeps LINE's tables in `.cache/`, since they take most of the time and do not change.
"""

import contextlib
import csv
import hashlib
import inspect
import pickle
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import pyline
from conformance.line_process import ENVIRONMENT, LineProcess
from conformance.script_verdicts import REFUSED, SCRIPTS, Outcome, Verdict, check_script
from pyline.files import atomic_path

PINS = Path(__file__).with_name("example_tables.csv")
KEPT_TABLES = ENVIRONMENT.with_name("line-example-tables")
ERROR_RTOL = 0.05


def read_pins():
    """Return the outcomes by script, and then by the position of the solver in it."""
    pins = defaultdict(dict)
    with PINS.open(newline="") as file:
        for row in csv.DictReader(file):
            outcome = Outcome(
                row["solver"], Verdict[row["verdict"]], float(row["error"]), float(row["noise"])
            )
            pins[row["script"]][int(row["position"])] = outcome
    return dict(pins)


def _write_pins(pins):
    with atomic_path(PINS) as path, path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["script", "position", "solver", "verdict", "error", "noise"])
        for name in sorted(pins):
            for position, pin in pins[name].items():
                writer.writerow(
                    [name, position, pin.solver, pin.verdict.name, f"{pin.error:.3g}", f"{pin.noise:.2g}"]
                )


def departure(outcome, pin):
    """Say how an outcome differs from its pin, if it does. Whether LINE has time depends on the machine."""
    verdicts = {outcome.verdict, pin.verdict}
    is_same = len(verdicts) == 1 or (Verdict.LINE_IS_SLOW in verdicts and Verdict.MISSES not in verdicts)
    is_near = abs(outcome.error - pin.error) <= ERROR_RTOL * pin.error + pin.noise
    if is_same and is_near and outcome.solver == pin.solver:
        return None
    return (
        f"{outcome.solver} is {outcome.verdict.name} with an error of {outcome.error:.3g}, "
        f"but was pinned as {pin.verdict.name} with {pin.error:.3g}"
    )


def _keeping_results(line):
    def call(function, script, wanted, **options):
        question = repr((ENVIRONMENT.name, wanted, inspect.getsource(inspect.getmodule(function))))
        kept = KEPT_TABLES / f"{script.stem}-{hashlib.sha256(question.encode()).hexdigest()[:12]}.pickle"
        if not kept.exists():
            KEPT_TABLES.mkdir(exist_ok=True)
            with atomic_path(kept) as path:
                path.write_bytes(pickle.dumps(line.call(function, script, wanted, **options)))
        return pickle.loads(kept.read_bytes())

    return call


def record(names):
    pins = read_pins()
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(LineProcess(folder)) as line:
        for name in names:
            old, pins[name] = pins.get(name, {}), check_script(_keeping_results(line), name)[0]
            for position, outcome in pins[name].items():
                change = (
                    departure(outcome, old[position]) if position in old else f"new, {outcome.verdict.name}"
                )
                if change:
                    print(f"{name}, table {position}: {change}", flush=True)
            _write_pins(pins)
    verdicts = Counter(pin.verdict for pinned in pins.values() for pin in pinned.values())
    for verdict, count in verdicts.most_common():
        print(f"{count:4} tables: {verdict}")


if __name__ == "__main__":
    pyline.GlobalConstants.set_verbose(pyline.VerboseLevel.SILENT)
    record([name for name in sys.argv[1:] or SCRIPTS if name not in REFUSED])
