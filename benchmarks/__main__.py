"""Print a Markdown table for each suite: pyline's time and memory beside the fastest peer's time."""

import argparse
import importlib
from pathlib import Path

from benchmarks.harness import Measurement, measure

SUITES = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
HEADER = "| Work | pyline | Peak memory | Fastest peer | Its time | Ratio | Target |\n" + "|---" * 7 + "|"


def duration(seconds: float) -> str:
    unit, scale = next((u, s) for u, s in [("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)] if seconds >= s)
    return f"{seconds / (scale or 1e-9):.3g} {unit}"


def row(result: Measurement) -> str:
    cells = [result.name, duration(result.seconds), f"{result.peak_bytes / 1e6:.1f} MB", "", "", "", ""]
    if result.ratio is not None:
        cells[3:6] = [result.peer, duration(result.peer_seconds), f"{float(f'{result.ratio:.3g}'):g}x"]
        if result.target is not None:
            cells[6] = f"{result.target:.3g}x" + ("" if result.ratio >= result.target else ", **missed**")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"default: {' '.join(SUITES)}")
    parser.add_argument("-k", default="", metavar="TEXT", help="only the cases whose name contains TEXT")
    arguments = parser.parse_args()
    for suite in arguments.suites:
        module = importlib.import_module(f"benchmarks.bench_{suite}")
        print(f"\n### {module.__doc__.splitlines()[0].rstrip('.')}\n\n{HEADER}", flush=True)
        for case in module.cases():
            if arguments.k in case.name:
                print(row(measure(case)), flush=True)


if __name__ == "__main__":
    main()
