"""The arguments that the staffing commands share."""

from __future__ import annotations

import argparse
import sys
from typing import Any

from pyline import staffing
from pyline.cli import given
from pyline.cli.staffing import output
from pyline.errors import InputError
from pyline.lazy import pd
from pyline.staffing.study import SETTINGS

_SAMPLE_DAYS = 20
FILE_HELP = "calls over time: CSV, TSV or xlsx; long, wide or one row per call"
FILE_OPTIONS = {
    "map": "ROLE=COLUMN or ROLE=A+B: date, time, end, answer, minutes, calls, handle, wait, outcome, queue",
    "where": "COLUMN=VALUE,...: keep these rows",
    "outcome": "VALUE=answered, VALUE=abandoned or VALUE=skip, for an outcome in a call log",
    "unit": "COLUMN=UNIT, such as AHT=s",
    "sheet": "a sheet of a workbook (default: all that hold the table)",
    "header": "the number of the header's row, or 0 if there is none",
    "column": "the column of calls; short for --map calls=COLUMN",
    "layout": "long, wide or calls",
    "dates": "day-first, month-first or year-first, for dates such as 03/04/2024",
    "date_format": "such as %%y%%m%%d; or 1900 or 1904 for a spreadsheet's serial numbers",
    "time_format": "for times that are bare numbers: hours, hhmm, hhmmss, h.mm or days",
    "timezone": "the service's time zone, such as Europe/Berlin",
    "hours": "the opening hours, such as 07:00-24:00",
    "missing": "what a hole in the intervals is: error (default), zero or closed",
    "hidden": "keep or skip the rows that a workbook hides",
    "time_unit": "the unit of durations that the file gives as bare numbers, such as s",
    "decimal": "the decimal mark, for numbers such as 1.523",
    "separator": "that of a text file: , ; | tab or space",
    "encoding": "the encoding of a text file (default: UTF-8, UTF-16 or Windows-1252)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    data = parser.add_argument_group("demand")
    data.add_argument("file", nargs="?", help=FILE_HELP)
    data.add_argument("--sample", action="store_true", help="use a synthetic call centre instead of a file")
    data.add_argument("--interval", help="the staffing interval, such as 15m (default: that of the file)")
    data.add_argument("--days", help="keep these days: mon, mon-fri, 2024-01-31 or 2024-01-01..2024-01-31")
    data.add_argument(
        "--average",
        nargs="?",
        const="day",
        choices=["day", "weekday"],
        help="use the mean day, or one per weekday",
    )
    system = parser.add_argument_group("the system and its targets")
    system.add_argument("--aht", help="mean handle time, such as 4m or 4:12 (default: that of the file)")
    system.add_argument(
        "--target",
        action="append",
        help="80%%/20s, wait=30s, abandon=5%%, delay=20%%, blocking=1%% or occupancy=85%%; repeat to combine",
    )
    system.add_argument("--patience", help="mean time that callers will wait, or log (default: for ever)")
    system.add_argument("--lines", type=int, help="the most calls present, in service or waiting")
    system.add_argument("--waiting-room", type=int, help="the most calls waiting; 0 gives the loss system")
    system.add_argument(
        "--end-of-shift", help="preemptive (default) hands a call back; exhaustive finishes it"
    )
    system.add_argument("--start", help="empty, steady or periodic (default: whichever fits the hours)")
    system.add_argument("--shrinkage", help="the share of scheduled time not spent on duty, such as 30%%")
    system.add_argument(
        "--tolerance", type=float, help="the most probability that may be lost (default: 1e-10)"
    )
    simulation = parser.add_argument_group("simulation")
    simulation.add_argument("--handle-law", help="lognormal:CV, gamma:CV, weibull:CV, deterministic, or log")
    simulation.add_argument("--patience-law", help="likewise, for patience")
    simulation.add_argument("--replications", type=int, help="default: 200")
    simulation.add_argument("--seed", type=int, help="default: 1")
    add_file_options(parser)
    output.add_arguments(parser)


def add_file_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading files", "`pyline inspect FILE` shows what is inferred.")
    for name, summary in FILE_OPTIONS.items():
        flag = f"--{name.replace('_', '-')}"
        if name in ("map", "where", "outcome", "unit", "sheet", "header"):
            kind = int if name == "header" else str
            group.add_argument(flag, action="append", type=kind, help=f"{summary}; may be repeated")
        else:
            group.add_argument(flag, help=summary)


def add_planning_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("planning")
    group.add_argument(
        "--method", help="exact (default), simulation, erlang-b, erlang-c, erlang-a, mol or sqrt"
    )
    group.add_argument("--min-agents", type=int, help="the fewest agents in an open interval")
    group.add_argument(
        "--overtime-rate", type=float, help="the cost of an hour of overtime in planned hours (default: 1.5)"
    )
    group.add_argument("--risk", help="the share of days on which the plan may miss, such as 10%%")
    group.add_argument(
        "--forecast-error", help="the volume's coefficient of variation (default: the file's days)"
    )


def settings(arguments: argparse.Namespace) -> dict[str, Any]:
    return given(arguments, "method", *SETTINGS)


def read_demand(arguments: argparse.Namespace, *, history: bool = False) -> staffing.Demand:
    """Read the demand, having made sure that the results can be written."""
    output.check_outputs(arguments)
    if arguments.sample == (arguments.file is not None):
        raise InputError("give either a file of calls or --sample")
    source = arguments.file
    if arguments.sample:
        several_days = history or arguments.days or arguments.average
        source = staffing.sample_demand(_SAMPLE_DAYS if several_days else None).to_frame()
    choices = given(arguments, "interval", "days", "average", *FILE_OPTIONS)
    if history and arguments.average == "day":  # the days are needed, and are averaged later
        del choices["average"]
    demand = staffing.read_demand(source, **choices)
    for note in demand.notes:
        print(f"pyline: note: {note}", file=sys.stderr)
    return demand


def read_plan(arguments: argparse.Namespace, path: str) -> pd.DataFrame:
    """The reading options describe the file of calls, if there is one. A plan shares its conventions."""
    is_alone = not arguments.sample and arguments.file in (None, path)
    shared = "dates", "decimal", "encoding", "timezone", "hidden"
    return staffing.read_plan(path, **given(arguments, *(FILE_OPTIONS if is_alone else shared)))
