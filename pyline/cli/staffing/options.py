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
_SYSTEM = {
    "aht": "mean handle time, such as 4m or 4:12 (default: that of the file)",
    "target": "80%%/20s, wait=30s, abandon=5%%, delay=20%%, blocking=1%% or occupancy=85%%",
    "patience": "mean time that callers will wait, or log (default: for ever)",
    "lines": "the most calls present, in service or waiting",
    "waiting_room": "the most calls waiting; 0 gives the loss system",
    "end_of_shift": "preemptive (default) hands a call back; exhaustive finishes it",
    "start": "empty, steady or periodic (default: whichever fits the hours)",
    "shrinkage": "the share of scheduled time not spent on duty, such as 30%%",
    "tolerance": "the most probability that may be lost (default: 1e-10)",
}
_SIMULATION = {
    "handle_law": "lognormal:CV, gamma:CV, weibull:CV, deterministic, or log",
    "patience_law": "likewise, for patience",
    "replications": "default: 200",
    "seed": "default: 1",
}
_PLANNING = {
    "method": "exact (default), simulation, erlang-b, erlang-c, erlang-a, mol or sqrt",
    "min_agents": "the fewest agents in an open interval",
    "overtime_rate": "the cost of an hour of overtime in planned hours (default: 1.5)",
    "risk": "the share of days on which the plan may miss, such as 10%%",
    "forecast_error": "the volume's coefficient of variation (default: the file's days)",
}
_WHOLE = ("header", "lines", "waiting_room", "replications", "seed", "min_agents")
_REPEATED = ("map", "where", "outcome", "unit", "sheet", "header", "target")


def _add_options(group: Any, options: dict[str, str]) -> None:
    for name, summary in options.items():
        kind = int if name in _WHOLE else float if name in ("tolerance", "overtime_rate") else str
        action, remark = ("append", "; may be repeated") if name in _REPEATED else ("store", "")
        group.add_argument(f"--{name.replace('_', '-')}", action=action, type=kind, help=summary + remark)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    data = parser.add_argument_group("demand")
    data.add_argument("file", nargs="?", help=FILE_HELP)
    data.add_argument("--sample", action="store_true", help="use a synthetic call centre instead of a file")
    data.add_argument("--interval", help="the staffing interval, such as 15m (default: that of the file)")
    data.add_argument("--days", help="keep these days: mon, mon-fri, 2024-01-31 or 2024-01-01..2024-01-31")
    means = "use the mean day, or one per weekday"
    data.add_argument("--average", nargs="?", const="day", choices=["day", "weekday"], help=means)
    _add_options(parser.add_argument_group("the system and its targets"), _SYSTEM)
    _add_options(parser.add_argument_group("simulation"), _SIMULATION)
    add_file_options(parser)
    output.add_arguments(parser)


def add_file_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading files", "`pyline inspect FILE` shows what is inferred.")
    _add_options(group, FILE_OPTIONS)


def add_planning_arguments(parser: argparse.ArgumentParser) -> None:
    _add_options(parser.add_argument_group("planning"), _PLANNING)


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
