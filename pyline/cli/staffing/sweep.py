"""`pyline sweep`: repeat a study over the values of one or more parameters."""

import argparse
import contextlib
from typing import Any

from pyline import staffing
from pyline.cli import given
from pyline.cli.staffing import options, output
from pyline.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--vary",
        action="append",
        required=True,
        metavar="NAME=V1,V2,...",
        help="any option of the system or of planning, interval, volume (a factor) or extra-agents; "
        "repeat for every combination",
    )
    parser.add_argument("--plan", help="evaluate this plan each time (default: make a new one each time)")
    options.add_arguments(parser)
    options.add_planning_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    vary: dict[str, list[Any]] = {}
    for text in arguments.vary:
        name, equals, values = text.partition("=")
        if not equals or not values.strip():
            raise InputError(f"write --vary {text} as a name and its values, such as aht=3m,4m,5m")
        vary.setdefault(name.strip().lstrip("-"), []).extend(map(_value, values.split(",")))
    uncertainty = given(arguments, "risk", "forecast_error")
    names = {name.replace("-", "_") for name in [*vary, *uncertainty]}
    demand = options.read_demand(arguments, history="risk" in names and "forecast_error" not in names)
    plan = None if arguments.plan is None else options.read_plan(arguments, arguments.plan)
    settings = options.settings(arguments) | uncertainty
    table = staffing.sweep(demand, vary, plan=plan, history=not arguments.no_history, **settings)
    output.print_result(table, {})
    output.write(arguments.out, arguments.force, table)


def _value(text: str) -> Any:
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return text.strip()
