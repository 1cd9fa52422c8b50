"""The `pyline` command: argument parsing and printing, no mathematics.

Each command is a module below with `add_arguments(parser)` and `run(arguments) -> int | None`.
Only the chosen one is imported, which keeps `pyline --help` instant.
"""

import argparse
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from typing import Any

from pyline import __version__
from pyline.errors import LineError

COMMANDS = {
    "staffing.inspect": "show how a file of calls would be read, and what is skipped",
    "staffing.staff": "plan the agents needed in each interval of a demand file",
    "staffing.evaluate": "find the service that a given plan achieves",
    "staffing.shifts": "cover a plan with shifts at least cost",
    "staffing.sweep": "repeat a staffing study over the values of a parameter",
    "models.run": "run an unchanged LINE script",
    "models.solve": "solve a model saved as JSON",
    "models.compare": "show pyline beside LINE's Java jar, value by value",
    "models.reference": "run models whose exact answers are known",
}


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Return those of the named options that were given."""
    return {name: getattr(arguments, name) for name in names if getattr(arguments, name, None) is not None}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="pyline", description="Queueing models and staffing plans.")
    parser.add_argument("--version", action="version", version=f"pyline {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for path, summary in COMMANDS.items():
        name = path.partition(".")[2]
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if words[:1] == [name]:
            module = importlib.import_module(f"pyline.cli.{path}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    reads, to_stderr = logging.getLogger("pyline.staffing"), logging.StreamHandler()
    to_stderr.setFormatter(logging.Formatter("pyline: %(message)s"))
    if words[:1] != ["inspect"]:  # each reader logs a line on how it read its file
        reads.setLevel(logging.INFO)
        reads.addHandler(to_stderr)
    try:
        arguments = parser.parse_args(words)
        return arguments.run(arguments) or 0
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (LineError, OSError) as error:
        print(f"pyline: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("pyline: stopped", file=sys.stderr, flush=True)
        if argv is None and words[:1] != ["run"]:  # a user's script may still have files to flush
            os._exit(130)  # without waiting on a factorisation or a JVM that runs on in another thread
        return 130
    finally:
        reads.removeHandler(to_stderr)
        reads.setLevel(logging.NOTSET)
