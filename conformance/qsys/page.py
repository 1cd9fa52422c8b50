"""Write docs/qsys-conformance.md: `python -m conformance.qsys.page`."""

import contextlib
import math
import re
import tempfile
from pathlib import Path

import java_ref
from conformance.line_process import LineProcess
from conformance.qsys import java_calls
from conformance.qsys.catalogue import CATALOGUE
from conformance.qsys.comparisons import against_line, against_sympy, differences_of
from pyline.java import jvm

PATH = Path(__file__).parents[2] / "docs" / "qsys-conformance.md"
NOISE = 1e-13
INTRODUCTION = """# How the formulas are checked

`python -m conformance.qsys.page` writes this page, and `pytest conformance/qsys` repeats its checks.

Each formula runs on seeded inputs beside LINE 3.0.8.0, beside LINE's 2.0.40 jar if that has it, and
against exact values that sympy derives from the definitions. A cell bounds the worst error over all
inputs and result fields, relative to the largest entry of the field. A dash means no such check.
Fields in which LINE is wrong are left out of its column; the known differences below give the true value.
Many are also checked against values recorded from LINE 3.0.4 and 3.1; see [Java](java.md#which-jars).

| Function | LINE 3.0.8.0 | Jar | sympy | Known differences | Note |
|---|---|---|---|---|---|
"""
DIFFERENCES = """
## Known differences

`M(r)` is the Poisson process of rate r as a pair of matrices; `conformance/qsys/expressions.py` defines it
and `MMPP`, `E2` and `H2`.

| Reference | Call | LINE gives | True value | Proof |
|---|---|---|---|---|
"""
BOUND = re.compile(r"≤ (\S+)")


def bound(errors):
    return f"≤ 1e{math.ceil(math.log10(max(NOISE, *errors.values())))}" if errors else "-"


def row(*cells):
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |\n"


def shown(value):
    if isinstance(value, list):
        return ", ".join(map(shown, value))
    return {"slow": "too slow to repeat"}.get(value, value) if isinstance(value, str) else f"{value:.7g}"


def render(line, jar):
    text, differences = INTRODUCTION, {}
    for name, entry in sorted(CATALOGUE.items()):
        known = differences_of(name)
        differences |= {(item.id, item.reference): item for item in known}
        with_jar = java_calls.against_jar(jar, name) if name in java_calls.IN_OLD_JAR else {}
        checks = against_line(line, name), with_jar, against_sympy(name) if entry.exact else {}
        text += row(f"`{name}`", *map(bound, checks), len(known) or "", entry.why.rstrip("."))
    text += DIFFERENCES
    for item in differences.values():
        text += row(
            item.reference, f"`{item.call}`", shown(item.line_value), shown(item.true_value), item.proof
        )
    return text


def main():
    java_ref.use_jar()
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(LineProcess(folder)) as line:
        PATH.write_text(render(line, jvm.start()), encoding="utf-8")


if __name__ == "__main__":
    main()
