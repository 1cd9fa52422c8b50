"""`pyline shifts`: cover a plan with shifts at least cost, and evaluate the roster."""

import argparse
from pathlib import Path

from pyline import staffing
from pyline.cli import given
from pyline.cli.staffing import options, output
from pyline.errors import InputError
from pyline.staffing.search.shifts import as_shifts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--shift",
        action="append",
        required=True,
        help="a shift such as 8h or 8h30m,break=4h+30m,cost=200,earliest=07:00,latest=12:00,most=50, "
        "or a file with such columns; may be repeated",
    )
    parser.add_argument("--plan", help="the plan to cover (default: make one from the demand)")
    parser.add_argument("--plan-out", metavar="FILE", help="write the roster's agents by interval, as a plan")
    parser.add_argument("--time-limit", default="60s", help="for each day's search (default: 60s)")
    options.add_arguments(parser)
    options.add_planning_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    shifts = as_shifts(arguments.shift, **given(arguments, "decimal", "encoding"))
    settings, uncertainty = options.settings(arguments), given(arguments, "risk", "forecast_error")
    needs_days = bool(arguments.risk and not arguments.forecast_error)
    has_demand = arguments.sample or arguments.file is not None
    if has_demand and not (arguments.sample or arguments.plan or settings.keys() - {"shrinkage"}):
        # With no settings to plan by, the file is the plan.
        arguments.plan, has_demand = arguments.file, False
    if has_demand or arguments.plan is None:
        demand = options.read_demand(arguments, history=needs_days)
    elif unused := settings.keys() - {"shrinkage"}:
        raise InputError(
            f"to evaluate the roster with --{min(unused).replace('_', '-')}, give a file of calls too"
        )
    elif choices := given(arguments, "interval", "days", "average"):
        raise InputError(f"--{min(choices)} applies to a file of calls and its --target, not to a plan")
    output.check_outputs(arguments)
    if arguments.plan is None:
        plan = staffing.plan(demand, **settings, **uncertainty)
        settings.pop("method", None)
        if needs_days:
            demand = demand.averaged()
    elif uncertainty:
        raise InputError("--risk and --forecast-error shape a new plan, so they have no effect on --plan")
    else:
        plan = options.read_plan(arguments, arguments.plan)
    roster = staffing.cover(plan, shifts, shrinkage=arguments.shrinkage, time_limit=arguments.time_limit)
    table = staffing.evaluate(demand, roster, **settings) if has_demand else roster.plan
    more = output.history(arguments, demand, table, settings) if has_demand else {}
    output.print_table(roster.shifts)
    proof = f"within {roster.gap:.2%} of the least possible" if roster.gap else "the least possible"
    print(f"{roster.shifts['count'].sum():,} shifts cost {roster.cost:,.10g}, {proof}.\n")
    output.print_result(table, more)
    for path in arguments.out:
        shown = roster.shifts if Path(path).suffix.lower() in (".csv", ".tsv") else table
        output.write([path], arguments.force, shown, shifts=roster.shifts, **more)
    output.write(list(given(arguments, "plan_out").values()), arguments.force, table, **more)
