"""The arguments that `pyline solve` and `pyline compare` share."""

import argparse
from pathlib import Path
from typing import Any

from pyline import staffing
from pyline.cli import given
from pyline.errors import InputError
from pyline.solvers import IndexedTable

_OPTIONS = {
    "method": (str, "the solver's method, such as exact or nrm"),
    "samples": (float, "the length of a simulation"),
    "seed": (int, "of a simulation"),
    "cutoff": (int, "for CTMC, the most jobs of each open class"),
}
_SUFFIXES = (".csv", ".tsv", ".xlsx")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a network in LINE's JSON format, from save_model")
    for name, (kind, summary) in _OPTIONS.items():
        parser.add_argument(f"--{name}", type=kind, help=summary)
    parser.add_argument("--out", type=Path, help=f"also save the table, as {', '.join(_SUFFIXES)}")
    parser.add_argument("--force", action="store_true", help="replace a file that holds another table")


def solver_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the options that were given, after checking what can be checked before a long solve."""
    if arguments.out is not None and arguments.out.suffix.lower() not in _SUFFIXES:
        raise InputError(f"--out must end in one of {', '.join(_SUFFIXES)}, not {arguments.out.name!r}")
    return given(arguments, *_OPTIONS)


def save(table: IndexedTable, arguments: argparse.Namespace) -> None:
    if arguments.out is not None:
        staffing.write(table.data, arguments.out, force=arguments.force)
