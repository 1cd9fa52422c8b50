"""`pyline run script.py`: run an unchanged LINE script, with `line_solver` served by pyline."""

import argparse
import runpy
import sys
import traceback
from pathlib import Path

from pyline.cli.models.line_imports import line_solver_served
from pyline.errors import InputError, LineError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("script", type=Path, help="a Python file that imports line_solver")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on to the script")


def run(arguments: argparse.Namespace) -> None:
    if not arguments.script.is_file():
        raise InputError(f"cannot run {arguments.script}: there is no such file")
    script = arguments.script.resolve()
    sys.argv = [str(script), *arguments.arguments]
    sys.path.insert(0, str(script.parent))  # as Python does, so that the script finds its siblings
    try:
        with line_solver_served():
            runpy.run_path(str(script), run_name="__main__")
    except LineError as error:
        steps = traceback.extract_tb(error.__traceback__)
        lines = [step.lineno for step in steps if step.filename == str(script)]
        raise LineError(f"{arguments.script}, line {lines[-1]}: {error}") from None
