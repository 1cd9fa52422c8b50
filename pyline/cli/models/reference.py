"""`pyline reference [NAME]`: run models whose exact answers are known."""

import argparse
import sys

from pyline import reference
from pyline.cli import given
from pyline.progress import Progress
from pyline.solvers.tables import IndexedTable

_SETTINGS = {
    "replications": (int, "how many independent runs; 2 or more"),
    "run_length": (float, "the model time that each run measures, after its warm-up"),
    "warmup": (float, "the model time that each run discards first"),
    "seed": (int, "a whole number; 1 by default"),
}


def _option(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help=f"{', '.join(reference.CASES)}; default: all")
    for setting, (kind, summary) in _SETTINGS.items():
        parser.add_argument(_option(setting), type=kind, help=summary)


def run(arguments: argparse.Namespace) -> None:
    """An interval that misses is no failure: one in twenty does."""
    settings = given(arguments, *_SETTINGS)
    names, rows = list(reference.CASES) if arguments.name is None else [arguments.name], []
    with Progress("models", len(names)) as progress:
        for name in names:
            rows += reference.run(name, **settings)
            progress.advance()
    if arguments.name is not None:
        _introduce(rows[0], settings)
    cells = [{"Model": row.name, **row.cells()} for row in rows]
    print(IndexedTable({heading: [row[heading] for row in cells] for heading in cells[0]}))


def _introduce(row: reference.Row, settings: dict[str, float]) -> None:
    case = reference.CASES[row.name]
    print(f"{case.title}. {case.description}.")
    print(f"Engine: {case.engine}. Exact value: {case.source}.\n{row.command}\n")
    if unused := [_option(name) for name in settings if getattr(row.settings, name) is None]:
        print(f"pyline: note: {case.name} has no use for {', '.join(unused)}", file=sys.stderr)
