"""`pyline compare model.json`: pyline beside LINE's jar. The exit status is 1 if a value differs."""

import argparse

from pyline.cli.models import options
from pyline.compare import SOLVERS, compare
from pyline.model import load_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_arguments(parser)
    parser.add_argument(
        "--solver",
        type=str.lower,
        choices=[name.lower() for name in SOLVERS],
        help="default: exact mva where it applies, else ctmc for a finite chain, else ssa",
    )
    parser.add_argument("--rtol", type=float, default=1e-6, help="the relative tolerance (default: 1e-6)")


def run(arguments: argparse.Namespace) -> int:
    settings = options.solver_options(arguments)
    comparison = compare(load_model(arguments.model), arguments.solver, arguments.rtol, **settings)
    options.save(comparison.table, arguments)
    print(comparison)
    return 0 if comparison.agrees else 1
