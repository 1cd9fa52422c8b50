"""What the staffing commands print and write."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from pyline import staffing
from pyline.errors import InputError
from pyline.lazy import pd
from pyline.staffing import display
from pyline.staffing.output import check_suffix

_MOST_PRINTED_ROWS = 400


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        action="append",
        default=[],
        metavar="FILE",
        help="write .csv, .tsv, .xlsx, .json, an .html report, or a .png, .svg or .pdf plot; may be repeated",
    )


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


def print_table(table: pd.DataFrame) -> None:
    if len(table) > _MOST_PRINTED_ROWS:
        print(f"The first 24 of {len(table):,} rows; --out writes them all.")
        table = table.head(24)
    print(display.as_text(table).to_string(index=False) if len(table) else "No rows.", end="\n\n")


def print_result(table: pd.DataFrame) -> None:
    print_table(table)
    if display.is_evaluation(table):
        summary = staffing.overall(table)
        facts = display.summary_text(summary)
        print("Overall: " + ", ".join(f"{name} {text}" for name, text in facts.items()))
        if "intervals_missed" in summary:
            print(display.verdict(summary))
    if table.attrs:
        print(
            "Settings: " + "; ".join(f"{name} {text}" for name, text in display.settings_text(table).items())
        )


def write(paths: list[str], table: pd.DataFrame, **more: pd.DataFrame) -> None:
    """Write the table to each file, with the further tables where the format holds several."""
    for path in paths:
        staffing.write(table, path, **(more if check_suffix(path) in (".xlsx", ".json", ".html") else {}))
        print(f"Wrote {path}")
