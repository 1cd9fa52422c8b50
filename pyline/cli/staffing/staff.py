"""`pyline staff`: plan the agents needed in each interval."""

import argparse

from pyline import staffing
from pyline.cli import given
from pyline.cli.staffing import options, output
from pyline.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_arguments(parser)
    options.add_planning_arguments(parser)
    parser.add_argument("--margin", help="plan for this much more volume, such as 10%%")
    parser.add_argument("--compare", action="store_true", help="plan by every method, side by side")


def run(arguments: argparse.Namespace) -> None:
    needs_days = bool(arguments.risk and not arguments.forecast_error)
    demand = options.read_demand(arguments, history=needs_days)
    settings, uncertainty = options.settings(arguments), given(arguments, "risk", "forecast_error")
    more = {}
    if arguments.compare:
        if "method" in settings:
            raise InputError("--compare runs every method, so it takes no --method")
        table = staffing.compare(
            demand, margin=arguments.margin, history=not arguments.no_history, **settings, **uncertainty
        )
    else:
        table = staffing.plan(
            demand, margin=arguments.margin, **settings, **(uncertainty if arguments.risk else {})
        )
        settings.pop("method", None)
        if table.attrs["method"] == "erlang-b":
            settings["waiting_room"] = 0
        more = output.history(arguments, demand.averaged() if needs_days else demand, table, settings)
        if uncertainty:
            days = staffing.spread(demand, table, forecast_error=arguments.forecast_error, **settings)
            more |= {"spread": staffing.spread_summary(days), "days": days}
    output.print_result(table, more)
    output.write(arguments.out, arguments.force, table, **more)
