"""Percentiles of response times, in the shapes that LINE's solvers give them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from pyline.checks import Floats
from pyline.lazy import pd
from pyline.model import NetworkStruct


class Percentiles(tuple):
    """LINE's pair of values and DataFrame.

    `[station, class]` gives one row of the [M, K, percentiles] array behind it, and `np.asarray` all of it.
    """

    _array: Floats

    @classmethod
    def of(cls, values: Any, table: pd.DataFrame, array: Floats) -> Self:
        pair = cls((values, table))
        pair._array = array
        return pair

    def __getitem__(self, index: Any) -> Any:
        return self._array[index] if isinstance(index, tuple) else super().__getitem__(index)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self._array, dtype, copy=copy)


def listed_percentiles(
    sn: NetworkStruct, pairs: Iterable[tuple[int, int]], percentiles: Floats, array: Floats
) -> Percentiles:
    """A dictionary, with indices from 1, and a row of the table for each of these (station, class)."""
    entries, rows = [], []
    for i, r in sorted(pairs):
        values = array[i, r].tolist()
        entries.append(
            {"station": i + 1, "class": r + 1, "percentiles": percentiles.tolist(), "values": values}
        )
        rows.append([sn.stationnames[i], sn.classnames[r], *values])
    columns = ["Station", "Class", *(f"P{level:.12g}" for level in percentiles)]
    return Percentiles.of(entries, pd.DataFrame(rows, columns=columns), array)


def percentiles_at(pair: tuple[int, int], percentiles: Floats, array: Floats) -> Percentiles:
    """The values of one (station, class), and a row of the table for each."""
    table = pd.DataFrame({"Percentile": percentiles, "ResponseTime": array[pair]})
    return Percentiles.of(array[pair].copy(), table, array)
