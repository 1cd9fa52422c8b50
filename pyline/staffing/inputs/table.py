"""The rows and columns that a layout selects, and an account of all the others."""

from __future__ import annotations

import collections
import datetime
import logging
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.errors import InputError
from pyline.lazy import pd
from pyline.staffing import stamps, units
from pyline.staffing.inputs import cells, names
from pyline.staffing.inputs.layout import Layout
from pyline.staffing.inputs.sources import Source

TOTAL = re.compile(
    r"(?i)((grand|sub|daily|day)[ -]?)?(totals?|sum|summe|gesamt|average|avg|mean)\b:?|.* totals?:?$"
)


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
    """Cells under their column names, indexed by sheet and row."""

    name: str
    cells: pd.DataFrame
    layout: Layout
    skipped: list[Skipped]
    notes: list[str] = field(default_factory=list)
    faulty: dict[str, str] = field(default_factory=dict)  # columns that cannot be read, with the reason
    headings: dict[str, pd.Series] = field(default_factory=dict)  # of a wide table, in their roles

    def columns(self, role: str) -> list[pd.Series]:
        if role in self.headings:
            return [self.headings[role].loc[self.cells.index]]
        return [self.cells[name] for name in self.layout.map.get(role, ())]

    def skip(self, rows: Any, reason: str) -> None:
        if np.any(rows):
            kind, places = "cell" if self.headings else "row", self.cells.index[rows].to_frame(index=False)
            for sheet, found in places.groupby(0, sort=False):
                items = found[2] + " in row " + found[1].astype(str) if self.headings else found[1]
                self.skipped.append(Skipped(kind, reason, items.tolist(), sheet))
            self.cells = self.cells[~np.asarray(rows)]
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

    def optional(self, role: str, read: Callable[[], Any]) -> Any:
        """Read durations that the user may give in another way. If that fails, note why and drop the role."""
        try:
            return read() if self.columns(role) else None
        except InputError as error:
            self.notes.append(f"the {role} times are not used: {error}")
            self.faulty.update(dict.fromkeys(self.layout.map[role], str(error)))
            return None

    def finish(self, content: str, columns: dict[str, Any]) -> str:
        """List the columns that were not used, and return the line that says how the file was read."""
        used = set(self.layout.where).union(*columns.values())
        unused = [name for name in self.cells if name not in used]
        self.skipped += [Skipped("column", reason, [name]) for name, reason in self.faulty.items()]
        self.skipped += [Skipped("column", "not needed", unused)] if unused else []
        sources = [
            f"{role} from " + (" + ".join(map(repr, parts)) if len(parts) < 4 else f"{len(parts)} columns")
            for role, parts in columns.items()
            if parts and parts[0] not in self.faulty
        ]
        counts: collections.Counter[str] = collections.Counter()
        for entry in self.skipped:
            counts[entry.kind] += len(entry.items)
        skipped = ", ".join(units.counted(count, kind) for kind, count in counts.items()) or "nothing"
        sheets = f" ({', '.join(map(repr, self.layout.sheet))})" if self.layout.sheet else ""
        line = f"read {self.name}{sheets} as {content}; {', '.join(sources)}; skipped {skipped}"
        if self.name != "the table":
            logging.getLogger("pyline.staffing").info(line)
        return line


def column_name(name: str, among: Any) -> str:
    """Return the column with this name or number."""
    numbered = {str(number): column for number, column in enumerate(among, 1)}
    return name if name in among else numbered.get(name) or checks.choice("a column", name.strip(), [*among])


def under_header(source: Source, sheet: str, header: int) -> pd.DataFrame:
    """Return the rows below the header, under names that are distinct."""
    grid, columns = source.sheets[sheet], []
    for position, title in enumerate(grid.loc[header] if header in grid.index else [""] * grid.shape[1], 1):
        name = " ".join(cells.text(title).split()) or f"column {position}"
        columns.append(f"{name} ({position})" if name in columns else name)
    return grid.loc[header + 1 :].set_axis(columns, axis=1)


def stack_sheets(source: Source, layout: Layout) -> Table:
    """Join the sheets of the layout, without their titles, headers and hidden rows."""
    skipped = [Skipped("sheet", reason, [sheet]) for sheet, reason in source.unread.items()]
    parts = {}
    for sheet, header in zip(layout.sheet or [""], layout.header, strict=True):
        grid, body, label = source.sheets[sheet], under_header(source, sheet, header), source.label(sheet)
        hidden = body.index.isin(source.hidden_rows.get(sheet, []) if layout.hidden != "keep" else [])
        if hidden.any() and not layout.hidden:
            raise InputError(
                f"{label} hides {units.counted(hidden.sum(), 'row')}, as a filter does, from row "
                f"{body.index[hidden][0]}. Give --hidden keep or --hidden skip"
            )
        repeats = np.zeros(len(body), dtype=bool)
        if header in grid.index:
            repeats = (body.to_numpy() == grid.loc[header].to_numpy()).all(axis=1)
            width = np.flatnonzero(grid.loc[header] != "")[-1] + 1
            for name in body.columns[width : width + 1] if source.separator == "," else ():
                for row in body.index[body[name].str.isdigit().astype(bool)][:1]:
                    raise InputError(
                        f"{label}, row {row} has more cells than the header. Quote numbers with commas"
                    )
        reasons = {
            "above the header": grid.index[grid.index < header],
            "empty": pd.RangeIndex(1, grid.index[-1]).difference(grid.index),
            "the header again": body.index[repeats & ~hidden],
            "hidden": body.index[hidden],
        }
        skipped += [Skipped("row", why, rows.tolist(), label) for why, rows in reasons.items() if len(rows)]
        body = body[~(repeats | hidden)]
        is_blank = [name for name in body if name.startswith("column ") and (body[name] == "").all()]
        parts[label] = body.drop(columns=is_blank)
    table = Table(source.name, pd.concat(parts), layout, skipped)
    if not len(table.cells):
        raise InputError(f"{source.name} has a header but no rows")
    table.cells = table.cells.where(table.cells.notna(), "") if len(parts) > 1 else table.cells
    return table


def select_rows(table: Table) -> None:
    """Keep the rows of data that the layout asks for. Those of a wide table become one row per cell."""
    _skip_remarks(table)
    layout = table.layout
    for role in ("date",) if layout.shape == "calls" else ("date", "queue"):
        for column in table.columns(role):  # an empty or merged cell repeats the one above
            is_given = (column != "").to_numpy() | ~column.index.get_level_values(0).duplicated()
            above = np.maximum.accumulate(np.arange(len(column)) * is_given)
            table.cells = table.cells.assign(**{column.name: column.iloc[above].set_axis(column.index)})
    for name, values in layout.where.items():
        found = cells.convert(table.cells[name], cells.lower, object)
        present = pd.unique(found).tolist()
        parts = [part for v in values for part in ([v] if v.lower() in present else v.split(","))]
        for part in (part for part in parts if cells.lower(part) not in present):
            raise InputError(f"no row of {table.name} has {name}={part}; it has {', '.join(present[:20])}")
        table.skip(~np.isin(found, [*map(cells.lower, parts)]), f"{name} is not {' or '.join(parts)}")
    for name in layout.map.get("queue", ()) if layout.shape != "calls" else ():
        found = cells.convert(table.cells[name], cells.lower, object)
        is_total = np.array([bool(TOTAL.fullmatch(q) or re.fullmatch(r"all( \w+s)?", q)) for q in found])
        table.skip(is_total & ~is_total.all(), "a total over queues")
    if layout.shape == "wide":
        _melt(table)


def _skip_remarks(table: Table) -> None:
    """Skip totals, units, footnotes and markup. Any other row without a time is left to be refused."""
    anchors = table.columns("date") + (table.columns("time") or table.columns("end")[-1:])
    has_digit = cells.convert(anchors[-1], lambda cell: not isinstance(cell, str) or cell[:1].isdigit())
    is_total = np.any([cells.convert(c, lambda v: bool(TOTAL.match(str(v)))) for c in anchors], axis=0)
    reasons = np.where(is_total, "a total", "").astype(object)
    rows, sheets = table.cells.to_numpy(), table.cells.index.get_level_values(0)
    is_data = has_digit | is_total
    unclear = np.flatnonzero(~is_data)
    is_data[unclear] = [bool(stamps.read_stamp(cell)) for cell in anchors[-1].iloc[unclear]]
    seen = pd.Series(is_data & ~is_total).groupby(sheets)
    before, in_all = seen.cumsum().to_numpy(), seen.transform("sum").to_numpy()
    for index in np.flatnonzero(~is_data):
        filled = [cell for cell in rows[index] if cell != ""]
        is_text = all(isinstance(cell, str) and not cells.as_numbers(cell) for cell in filled)
        is_last = before[index] == in_all[index] > 0
        if any(TOTAL.fullmatch(str(cell)) for cell in filled) or (is_last and _is_sum(table, index, is_data)):
            reasons[index] = "a total"
        elif str(filled[0]).startswith(("```", "---")):
            reasons[index] = "markup"
        elif is_text and in_all[index] and (not before[index] or (is_last and len(filled) == 1)):
            reasons[index] = "a remark"
    for reason in sorted(set(reasons) - {""}):
        table.skip(reasons == reason, reason)
        reasons = reasons[reasons != reason]


def _is_sum(table: Table, index: Any, is_data: Any) -> bool:
    """Whether the first cell in a row that is not empty is the sum of its column."""
    column = table.cells.iloc[:, (table.cells.iloc[index] != "").argmax()]
    numbers = cells.convert(column, cells.as_numbers)
    values = np.array([min(found.values(), key=lambda value: value % 1, default=0) for found in numbers])
    above = values[is_data & (column.index.get_level_values(0) == column.index[index][0])]
    return len(above) > 1 and values[index] > 0 and math.isclose(values[index], above.sum())


def _melt(table: Table) -> None:
    days = list(table.layout.map["calls"])
    calls = table.cells[days].stack(future_stack=True).rename("")
    headings = pd.Series([*map(names.without_remark, days)] * len(table.cells), calls.index, object, "")
    table.cells = table.cells.drop(columns=days).loc[calls.index.droplevel(2)].set_axis(calls.index)
    role = "date" if table.columns("time") or table.columns("end") else "time"
    table.headings = {"calls": calls, role: headings}
    is_day_of_sheet = (calls != "").groupby(level=[0, 2]).transform("any") | (len(table.layout.sheet) < 2)
    table.cells = table.cells[is_day_of_sheet.to_numpy()]
    table.skip(table.columns("calls")[0].isin(["", "-"]).to_numpy(), "empty")
