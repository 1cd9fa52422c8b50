"""Print a Markdown table for each suite: pyline's time and memory beside the fastest peer's time."""

import argparse
import importlib
import warnings
from pathlib import Path

from benchmarks.harness import Measurement, measure
from pyline.files import atomic_path

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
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


def run_suite(suite: str, wanted: str) -> str:
    module = importlib.import_module(f"benchmarks.bench_{suite}")
    lines = [f"## {module.__doc__.splitlines()[0].rstrip('.')}\n\n{HEADER}"]
    print(f"\n{lines[0]}", flush=True)
    for case in module.cases():
        if wanted in case.name:
            lines.append(row(measure(case)))
            print(lines[-1], flush=True)
    return "\n".join(lines)


def write_table(suite: str, table: str) -> None:
    before, rest = PAGE.read_text(encoding="utf-8").split(f"<!-- {suite} -->")
    _, after = rest.split("<!-- end -->", 1)
    with atomic_path(PAGE) as scratch:
        scratch.write_text(f"{before}<!-- {suite} -->\n{table}\n<!-- end -->{after}", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"default: {' '.join(SUITES)}")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("-k", default="", metavar="TEXT", help="only the cases whose name contains TEXT")
    choice.add_argument("--write", action="store_true", help="put the tables in docs/performance.md")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="line_solver")
    for suite in arguments.suites:
        table = run_suite(suite, arguments.k)
        if arguments.write:
            write_table(suite, table)


if __name__ == "__main__":
    main()
