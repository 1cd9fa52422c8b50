"""What the staffing commands print and write."""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import Any

from pyline import staffing
from pyline.errors import InputError
from pyline.lazy import pd
from pyline.staffing.reports import display
from pyline.staffing.reports.output import check_suffix
from pyline.staffing.reports.overwriting import check_replaceable

_MOST_PRINTED_ROWS = 400


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        action="append",
        default=[],
        metavar="FILE",
        help="write .csv, .tsv, .xlsx, .json, an .html report, or a .png, .svg or .pdf plot; may be repeated",
    )
    parser.add_argument(
        "--no-history", action="store_true", help="save time: do not try a plan for a mean on the real days"
    )
    parser.add_argument("--force", action="store_true", help="replace files that pyline did not write")


def check_outputs(arguments: argparse.Namespace) -> None:
    given = vars(arguments)
    inputs = list(filter(None, [given["file"], given.get("plan"), *given.get("shift", ())]))
    for path in map(Path, filter(None, [*arguments.out, given.get("plan_out")])):
        check_suffix(path)
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: the folder {path.parent} does not exist")
        if path.is_dir():
            raise InputError(f"cannot write {path}: it is a folder")
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"cannot write {path}: the folder {path.parent} is read-only")
        if path.exists() and any(Path(name).exists() and path.samefile(name) for name in inputs):
            raise InputError(f"cannot write {path}: it is one of the inputs")
        if not arguments.force:
            check_replaceable(path)
    if given.get("plan_out") and _identity(arguments.plan_out) in map(_identity, arguments.out):
        raise InputError(f"--out and --plan-out both name {arguments.plan_out}: give each its own file")


def _identity(path: str) -> str:
    """Letter case is left out, as many disks ignore it."""
    return str(Path(path).resolve()).casefold()


def history(
    arguments: argparse.Namespace, demand: staffing.Demand, table: pd.DataFrame, settings: dict[str, Any]
) -> dict[str, pd.DataFrame]:
    """Return the result over the real days as a further table, if the plan is judged on their mean."""
    if arguments.no_history or "meets_target" not in table or not demand.days_averaged():
        return {}
    method = "simulation" if table.attrs["evaluation"].startswith("simulation") else "exact"
    settings = settings | {"method": method}
    return {"history": staffing.over_history(demand, table, **settings)}


def print_table(table: pd.DataFrame) -> None:
    if len(table) > _MOST_PRINTED_ROWS:
        print(f"The first 24 of {len(table):,} rows; --out writes them all.")
        table = table.head(24)
    print(display.as_text(table).to_string(index=False) if len(table) else "No rows.", end="\n\n")


def print_result(table: pd.DataFrame, more: dict[str, pd.DataFrame]) -> None:
    print_table(table)
    if display.is_evaluation(table):
        summary = staffing.overall(table)
        facts = display.summary_text(summary)
        print("Overall: " + ", ".join(f"{name} {text}" for name, text in facts.items()))
        if "intervals_missed" in summary:
            print(*display.headline(table, more.get("history")), sep="\n")
        for remark in display.remarks(table):
            print(remark)
    if table.attrs:
        settings = display.settings_text(table)
        print("Settings: " + "; ".join(f"{name} {text}" for name, text in settings.items()))
    if "spread" in more:
        print()
        print_table(more["spread"])


def write(paths: list[str], force: bool, table: pd.DataFrame, **more: pd.DataFrame) -> None:
    """Write the table to each file, with the further tables where the format holds several."""
    for path in paths:
        holds_several = check_suffix(path) in (".xlsx", ".json", ".html")
        staffing.write(table, path, force=force, **(more if holds_several else {}))
        print(f"Wrote {path}")
