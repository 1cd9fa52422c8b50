"""`pyline evaluate`: the service that a given plan achieves."""

import argparse

from pyline import staffing
from pyline.cli.staffing import options, output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    plan = parser.add_mutually_exclusive_group(required=True)
    plan.add_argument("--plan", help="a file with the columns start and agents; its rows set the intervals")
    plan.add_argument("--agents", type=int, help="the same number of agents throughout")
    options.add_arguments(parser)
    parser.add_argument("--method", help="exact or simulation (default: exact where it applies)")
    volume = parser.add_argument_group("uncertain volume").add_mutually_exclusive_group()
    volume.add_argument("--spread", action="store_true", help="show the service at each day's volume")
    volume.add_argument("--forecast-error", help="likewise, if volume has this coefficient of variation")


def run(arguments: argparse.Namespace) -> None:
    demand = options.read_demand(arguments, history=arguments.spread)
    plan = arguments.agents if arguments.plan is None else options.read_plan(arguments, arguments.plan)
    settings, more = options.settings(arguments), {}
    if arguments.spread or arguments.forecast_error:
        table = staffing.spread(demand, plan, forecast_error=arguments.forecast_error, **settings)
        more["spread"] = staffing.spread_summary(table)
    else:
        table = staffing.evaluate(demand, plan, **settings)
        more = output.history(arguments, demand, table, settings)
    output.print_result(table, more)
    output.write(arguments.out, arguments.force, table, **more)
