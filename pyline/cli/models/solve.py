"""`pyline solve model.json`: print or save a model's table of means."""

import argparse

from pyline import solvers
from pyline.cli.models import options
from pyline.errors import InputError
from pyline.model import load_model

_SOLVERS = ("auto", "mva", "nc", "ctmc", "fld", "ssa", "ldes", "jmt")
_TABLES = {
    "station": "avg_table",
    "node": "avg_node_table",
    "chain": "avg_chain_table",
    "system": "avg_sys_table",
    "intervals": "avg_interval_table",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_arguments(parser)
    parser.add_argument("--solver", type=str.lower, choices=_SOLVERS, default="auto", help="default: auto")
    parser.add_argument("--table", choices=_TABLES, default="station", help="default: station")
    parser.add_argument(
        "--lang", choices=("python", "java"), default="python", help="java solves in LINE's jar"
    )


def run(arguments: argparse.Namespace) -> None:
    settings = options.solver_options(arguments)
    model = load_model(arguments.model)
    solver = getattr(solvers, arguments.solver.upper())(model, lang=arguments.lang, **settings)
    if not hasattr(solver, _TABLES[arguments.table]):
        raise InputError("--table intervals needs a simulator: --solver ssa, ldes or jmt")
    table = getattr(solver, _TABLES[arguments.table])()
    if not isinstance(table, solvers.IndexedTable):
        table = solvers.IndexedTable(table)
    options.save(table, arguments)
    print(table)
