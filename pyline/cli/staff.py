"""`pyline staff`: plan the agents needed in each interval."""

import argparse

from pyline import staffing
from pyline.cli import staffing_options as options
from pyline.cli import staffing_output as output
from pyline.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_arguments(parser)
    options.add_planning_arguments(parser)
    parser.add_argument(
        "--compare", action="store_true", help="plan by every method, and compare the results"
    )


def run(arguments: argparse.Namespace) -> None:
    demand = options.read_demand(arguments, history=bool(arguments.risk and not arguments.forecast_error))
    settings, uncertainty = options.settings(arguments), options.given(arguments, "risk", "forecast_error")
    more = {}
    if arguments.compare:
        if "method" in settings:
            raise InputError("--compare runs every method, so it takes no --method")
        table = staffing.compare(demand, **settings, **uncertainty)
    else:
        table = staffing.plan(demand, **settings, **(uncertainty if arguments.risk else {}))
        if uncertainty:
            settings.pop("method", None)
            if table.attrs["method"] == "erlang-b":
                settings["waiting_room"] = 0
            days = staffing.spread(demand, table, forecast_error=arguments.forecast_error, **settings)
            more = {"spread": staffing.spread_summary(days), "days": days}
    output.print_result(table)
    if more:
        print()
        output.print_table(more["spread"])
    output.write(arguments.out, table, **more)
