"""Running the reference models by name."""

from __future__ import annotations

import zlib
from typing import Any, TypedDict, Unpack

import numpy as np

from pyline import checks
from pyline.engines.output.replications import replication_count
from pyline.errors import InputError
from pyline.lazy import pd
from pyline.numerics.statistics import half_width
from pyline.reference import populations, queues
from pyline.reference.cases import Row

CASES = {case.name: case for case in (*queues.CLASSIC, *populations.CASES, *queues.FURTHER)}


def run(
    name: str,
    *,
    replications: int | None = None,
    run_length: float | None = None,
    warmup: float | None = None,
    seed: int | None = None,
) -> list[Row]:
    """Run one model, and return a row for each quantity.

    `run_length` is the model time that is measured, after `warmup`. A row's `settings` has None for those
    that mean nothing to its model, such as the seed of a differential equation.

    >>> [(row.quantity, round(row.value, 2), row.inside) for row in run("tank")]
    [('time-average level', 45.28, True), ('amount spilled', 40.0, True)]
    """
    case = CASES[checks.choice("name", name, CASES)]
    given = _checked(replications, run_length, warmup, seed)
    settings = case.defaults._replace(
        **{k: v for k, v in given.items() if getattr(case.defaults, k) is not None}
    )
    if settings.run_length < 1e-9 * settings.span[1]:
        raise InputError(f"run_length = {settings.run_length:g} is lost in rounding after the warm-up")
    # Each model has streams of its own, so that the rows of a table hit or miss independently.
    own_seed = None if settings.seed is None else settings.seed << 32 | zlib.crc32(case.name.encode())
    values = np.reshape(case.measure(settings._replace(seed=own_seed)), (-1, len(case.quantities)))
    widths = [None] * len(case.quantities) if own_seed is None else half_width(values).tolist()
    columns = case.quantities, np.ravel(case.exact(settings)).tolist(), values.mean(axis=0).tolist(), widths
    return [Row(case.name, *cells, settings) for cells in zip(*columns, strict=True)]


def _checked(replications: Any, run_length: Any, warmup: Any, seed: Any) -> dict[str, Any]:
    settings = {
        "replications": None if replications is None else replication_count(replications, 2),
        "run_length": None if run_length is None else checks.positive("run_length", run_length),
        "warmup": None if warmup is None else checks.nonnegative("warmup", warmup),
        "seed": None if seed is None else checks.count("seed", seed),
    }
    return {name: value for name, value in settings.items() if value is not None}


class RunSettings(TypedDict, total=False):
    replications: int | None
    run_length: float | None
    warmup: float | None
    seed: int | None


def table(*names: str, **settings: Unpack[RunSettings]) -> pd.DataFrame:
    """Run the named models, or all of them, with the settings of `run`."""
    rows = [row for name in names or CASES for row in run(name, **settings)]
    columns = "name", "quantity", "exact", "value", "half_width", "inside", "command"
    frame = pd.DataFrame({column: [getattr(row, column) for row in rows] for column in columns})
    return frame.astype({"half_width": float})
