"""`pyline inspect`: how a file of calls would be read, and what is skipped."""

import argparse

from pyline import staffing
from pyline.cli import given
from pyline.cli.staffing import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help=options.FILE_HELP)
    parser.add_argument("--interval", help="in which to count a call log (default: 15m)")
    options.add_file_options(parser)


def run(arguments: argparse.Namespace) -> None:
    reading = staffing.inspect(arguments.file, **given(arguments, "interval", *options.FILE_OPTIONS))
    print(reading, "Demand:", reading.demand.to_frame().to_string(index=False, max_rows=10), sep="\n")
