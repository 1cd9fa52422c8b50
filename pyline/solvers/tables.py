"""The table of results. It prints without pandas, which loads only when `.data` is needed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from pyline.errors import InputError
from pyline.lazy import pd
from pyline.model import JobClass, Node


class IndexedTable:
    """A table whose rows can be picked by model objects: `table[queue]`, `table[queue, jobclass]`.

    `data` is the DataFrame. Other indices and attributes pass through to it.
    """

    def __init__(self, columns: Mapping[str, Any] | pd.DataFrame) -> None:
        self._columns = columns

    @cached_property
    def data(self) -> pd.DataFrame:
        return pd.DataFrame(self._columns)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.data, name)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, (Node, JobClass)):
            return tget(self, index)
        return tget(self, *index) if isinstance(index, tuple) else self.data[index]

    def __setitem__(self, column: str, values: Any) -> None:
        self.data[column] = values

    def _current(self) -> Any:
        return self.__dict__.get("data", self._columns)

    def __iter__(self) -> Iterator[str]:
        return iter(self._current())

    def __len__(self) -> int:
        return len(self._current()[next(iter(self))])

    def __repr__(self) -> str:
        table = self._current()
        columns = [[str(name), *map(_format, table[name])] for name in table]
        widths = [max(map(len, column)) for column in columns]
        rows = zip(*columns, strict=True)
        return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)

    def _repr_html_(self) -> str:
        return self.data.to_html(index=False, float_format=_format)


def _format(value: Any) -> str:
    return f"{value:.5g}" if isinstance(value, float) else str(value)


def tget(table: IndexedTable | pd.DataFrame, *wanted: Node | JobClass | str) -> pd.DataFrame:
    """Return the rows for a station, a class, or a station and a class, given as objects or by name."""
    data = table.data if isinstance(table, IndexedTable) else table
    nodes = [column for column in ("Station", "Node") if column in data]
    classes = [column for column in ("JobClass", "Chain") if column in data]
    rows = data
    for position, item in enumerate(wanted):
        name = getattr(item, "name", item)
        if isinstance(item, str):
            columns = classes + nodes if position else nodes + classes
            columns = [column for column in columns if (data[column] == name).any()] or columns
        else:
            columns = classes if isinstance(item, JobClass) else nodes
        if not columns:
            raise InputError(f"this table has no column in which to look for {item!r}")
        rows = rows[rows[columns[0]] == name]
    return rows
