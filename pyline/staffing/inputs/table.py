"""The rows and columns that a layout selects, and an account of all the others."""

from __future__ import annotations

import collections
import datetime
import itertools
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from pyline.checks import Floats
from pyline.errors import InputError
from pyline.lazy import pd
from pyline.staffing.inputs import cells, names, times
from pyline.staffing.inputs.layout import Layout
from pyline.staffing.inputs.sources import Source
from pyline.staffing.units import counted

_ALL_QUEUES = r"(grand |sub ?)?totals?:?|sum|summe|gesamt|average|avg|mean|all( (queue|skill|team|site)s)?"


class Skipped(NamedTuple):
    kind: str  # "sheet", "column", "row" or "cell"
    reason: str
    items: list[Any]  # names, or the numbers of rows
    sheet: str = ""

    def __str__(self) -> str:
        items = ", ".join(map(repr, self.items[:30]))
        items += f" and {len(self.items) - 30:,} more" * (len(self.items) > 30)
        text = f"{self.kind}{'s' * (len(self.items) > 1)} {items}: {self.reason}"
        return f"{self.sheet}, {text}" if self.sheet else text


@dataclass
class Table:
    """Cells under their column names, indexed by sheet, row and, in a wide table, heading."""

    name: str
    cells: pd.DataFrame
    layout: Layout
    skipped: list[Skipped]
    notes: list[str] = field(default_factory=list)
    faulty: dict[str, str] = field(default_factory=dict)  # columns that cannot be read, with the reason
    derived: dict[str, list[str]] = field(default_factory=dict)  # by role: columns made from the mapped ones

    def columns(self, role: str) -> list[pd.Series]:
        return [self.cells[name] for name in self.derived.get(role) or self.layout.map.get(role, ())]

    def derive(self, role: str, name: str, values: Any) -> None:
        self.cells, self.derived[role] = self.cells.assign(**{name: values}), [name]

    def settle(self, **parts: Any) -> None:
        """Fill in those parts of the layout that are still open."""
        self.layout = replace(self.layout, **{k: v for k, v in parts.items() if not getattr(self.layout, k)})

    def skip(self, rows: Any, reason: str) -> None:
        kind = "cell" if self.cells.index.nlevels > 2 else "row"
        for sheet, found in itertools.groupby(self.cells.index[rows], lambda place: place[0]):
            items = [f"{heading[0]} in row {row}" if heading else row for _, row, *heading in found]
            self.skipped.append(Skipped(kind, reason, items, sheet))
        self.cells = self.cells[~np.asarray(rows)] if np.any(rows) else self.cells
        if not len(self.cells):
            raise InputError(f"{self.name} has no rows to read. The last were skipped as: {reason}")

    def numbers(self, column: pd.Series, blanks: tuple[str, ...] = ()) -> Floats:
        return cells.convert(column, lambda cell: cells.number(cell, self.layout.decimal, blanks))

    def durations(self, column: pd.Series, default_unit: str | None = None) -> Floats:
        unit = self.layout.unit.get(column.name) or self.layout.time_unit or default_unit
        seconds = cells.convert(column, lambda cell: cells.seconds(cell, unit, self.layout.decimal))
        if unit == "m:ss" and not (seconds % 60 > 0).any():  # a spreadsheet takes a typed 4:12 for h:mm
            is_typed = cells.convert(column, lambda cell: isinstance(cell, datetime.timedelta))
            problem = "is stored as the hours and minutes {}. Correct it, or the column's name"
            cells.refuse(column, is_typed & (seconds >= 3600), problem)
        return seconds

    def total_duration(self, role: str) -> Floats:
        """Add up a role's columns. Hold and wrap make no handle time without the first, which is talk."""
        parts = np.nan_to_num([*map(self.durations, self.columns(role))] or np.zeros((1, len(self.cells))))
        return parts.sum(axis=0) * ((parts[0] > 0) | (role != "handle"))

    def optional(self, role: str, read: Callable[[], Any]) -> Any:
        """Read durations that the user may give in another way. If that fails, note why and drop the role."""
        try:
            return read() if self.columns(role) else None
        except cells.DecimalMarkError:
            raise
        except InputError as error:
            self.notes.append(f"the {role} times are not used: {error}")
            self.faulty.update(dict.fromkeys(self.layout.map[role], str(error)))
            return None

    def finish(self, content: str, columns: dict[str, Any]) -> str:
        """List the columns that were not used, and return the line that says how the file was read."""
        used = set(self.layout.where).union(*columns.values(), *self.derived.values())
        unused = [name for name in self.cells if name not in used]
        self.skipped += [Skipped("column", reason, [name]) for name, reason in self.faulty.items()]
        self.skipped += [Skipped("column", "not needed", unused)] if unused else []
        sources = [
            f"{role} from " + (" + ".join(map(repr, parts)) if len(parts) < 4 else f"{len(parts)} columns")
            for role, parts in columns.items()
            if parts and parts[0] not in self.faulty
        ]
        counts = collections.Counter(entry.kind for entry in self.skipped for _ in entry.items)
        skipped = ", ".join(counted(count, kind) for kind, count in counts.items()) or "nothing"
        sheets = f" ({', '.join(map(repr, self.layout.sheet))})" if self.layout.sheet else ""
        line = f"read {self.name}{sheets} as {content}; {', '.join(sources)}; skipped {skipped}"
        if self.name != "the table":
            logging.getLogger("pyline.staffing").info(line)
        return line


def stack_sheets(source: Source, layout: Layout) -> Table:
    """Join the sheets of the layout, without their titles, headers and hidden rows."""
    skipped, parts = [Skipped("sheet", reason, [sheet]) for sheet, reason in source.unread.items()], {}
    for sheet, header in zip(layout.sheet or [""], layout.header, strict=True):
        grid, body, label = source.sheets[sheet], source.below(sheet, header), source.label(sheet)
        titles = grid.reindex([header], fill_value="").to_numpy()
        hidden = body.index.isin(source.hidden_rows.get(sheet, []) if layout.hidden != "keep" else [])
        repeats = (body.to_numpy() == titles).all(axis=1) & ~hidden
        if hidden.any() and not layout.hidden:
            raise InputError(
                f"{label} hides {counted(hidden.sum(), 'row')}, as a filter does, from row "
                f"{body.index[hidden][0]}. Give --hidden keep or --hidden skip"
            )
        width = np.flatnonzero(titles != "").max(initial=titles.size if not header else 0) + 1
        for name in body.columns[width : width + 1] if source.separator == "," else ():
            for row in body.index[body[name].str.isdigit().astype(bool)][:1]:
                raise InputError(f"{label}, row {row} has more cells than the header. Quote its numbers")
        reasons = {
            "above the header": grid.index[grid.index < header],
            "empty": pd.RangeIndex(1, grid.index[-1]).difference(grid.index),
            "the header again": body.index[repeats],
            "hidden": body.index[hidden],
        }
        skipped += [Skipped("row", why, rows.tolist(), label) for why, rows in reasons.items() if len(rows)]
        parts[label] = body.loc[~(repeats | hidden), (titles[0] != "") | (body.to_numpy() != "").any(axis=0)]
    rows = pd.concat(parts)
    if not len(rows):
        raise InputError(f"{source.name} has a header but no rows")
    return Table(source.name, rows.where(rows.notna(), "") if len(parts) > 1 else rows, layout, skipped)


def select_rows(table: Table) -> None:
    """Keep the rows of data that the layout asks for. Those of a wide table become one row per cell."""
    _skip_remarks(table)
    layout = table.layout
    for column in table.columns("date") + table.columns("queue") * (layout.shape != "calls"):
        is_given = (column != "").to_numpy() | ~column.index.get_level_values(0).duplicated()
        above = np.maximum.accumulate(np.arange(len(column)) * is_given)  # an empty or merged cell repeats it
        table.cells = table.cells.assign(**{column.name: column.iloc[above].set_axis(column.index)})
    for name, values in layout.where.items():
        found = cells.convert(table.cells[name], cells.lower, object)
        present = pd.unique(found).tolist()
        parts = [part for v in values for part in ([v] if v.lower() in present else v.split(","))]
        for part in (part for part in parts if cells.lower(part) not in present):
            raise InputError(f"no row of {table.name} has {name}={part}; it has {', '.join(present[:20])}")
        table.skip(~np.isin(found, [*map(cells.lower, parts)]), f"{name} is not {' or '.join(parts)}")
    for name in layout.map.get("queue", ()) if layout.shape != "calls" else ():
        is_total = cells.convert(table.cells[name], lambda q: bool(re.fullmatch(_ALL_QUEUES, cells.lower(q))))
        table.skip(is_total & ~is_total.all(), "a total over queues")
    for role, joint in (("date", "-"), ("time", ":")):  # Year+Month+Day, or Hour+Minute
        if len(numbers := table.columns(role)) > 1 and cells.as_numbers(numbers[-1].iloc[0]):
            texts = zip(*(column.map(cells.text).str.zfill(2) for column in numbers), strict=True)
            table.derive(role, "+".join(layout.map[role]), [*map(joint.join, texts)])
    if layout.shape == "wide":
        calls = table.cells[list(layout.map["calls"])].stack(future_stack=True)
        calls = calls[(calls != "").groupby(level=[0, 2]).transform("any") | (len(layout.sheet) < 2)]
        table.cells = table.cells.drop(columns=list(layout.map["calls"])).loc[calls.index.droplevel(2)]
        table.cells.index = calls.index
        headings = calls.index.get_level_values(2).map(names.without_remark)
        table.derive("date" if table.columns("time") or table.columns("end") else "time", " ", headings)
        table.derive("calls", "", calls.to_numpy())
        table.skip(calls.isin(["", "-"]).to_numpy(), "empty")


def _skip_remarks(table: Table) -> None:
    """Skip totals, and text above or below the data. Any other row without a time is left to be refused."""
    anchors = table.columns("date") + (table.columns("time") or table.columns("end")[-1:])
    is_total = np.any([cells.convert(c, lambda v: bool(names.TOTAL.match(str(v)))) for c in anchors], axis=0)
    is_data = cells.convert(anchors[-1], lambda v: str(v)[:1].isdigit() or bool(times.split(v))) & ~is_total
    seen = pd.Series(is_data).groupby(table.cells.index.codes[0])
    before, in_all = seen.cumsum().to_numpy(), seen.transform("sum").to_numpy()
    rows, is_remark = table.cells.to_numpy(), np.zeros_like(is_data)
    for index in np.flatnonzero(~is_data & ~is_total):
        filled, is_last = rows[index][rows[index] != ""], before[index] == in_all[index] > 0
        has_label = any(names.TOTAL.fullmatch(str(cell)) for cell in filled)
        is_total[index] = has_label or (is_last and _is_sum(table, index, is_data))
        if in_all[index] and all(isinstance(cell, str) and not cells.as_numbers(cell) for cell in filled):
            is_remark[index] = not before[index] or (is_last and len(filled) == 1)
    table.skip(is_total, "a total")
    table.skip(is_remark[~is_total], "a remark")


def _is_sum(table: Table, index: Any, is_data: Any) -> bool:
    """Whether the first cell in a row that is not empty is the sum of its column on that sheet."""
    column, sheets = table.cells.iloc[:, (table.cells.iloc[index] != "").argmax()], table.cells.index.codes[0]
    numbers = cells.convert(column, cells.as_numbers)
    values = np.array([min(found.values(), key=lambda value: value % 1, default=0) for found in numbers])
    above = values[is_data & (sheets == sheets[index])]
    return len(above) > 1 and values[index] > 0 and np.isclose(values[index], above.sum(), 1e-9)
