"""A self-contained HTML report."""

from __future__ import annotations

import base64
import io
from html import escape

from pyline.lazy import pd
from pyline.staffing.evaluation import overall
from pyline.staffing.reports import display
from pyline.staffing.reports.plots import plot

TITLE = "<title>Staffing report</title>"
_HEAD = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #222; max-width: 64rem; margin: 2rem auto;
  padding: 0 1rem }
h2 { margin-top: 2rem } img { max-width: 100% } .scroll { overflow-x: auto }
.verdict { font-size: 1.15rem; padding: .6rem 1rem; background: #e8f5e9 } .miss { background: #fdecea }
dl { display: flex; flex-wrap: wrap; gap: .8rem 1.4rem } dt { color: #666; font-size: .85rem }
dd { margin: 0 }
.figures dd { font-size: 1.4rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .9rem }
th, td { padding: .2rem .7rem; text-align: right; border-bottom: 1px solid #e3e3e3 }
td { white-space: nowrap }
</style>"""


def html_report(table: pd.DataFrame, more: dict[str, pd.DataFrame]) -> str:
    parts = ["<h1>Staffing report</h1>"]
    if display.is_evaluation(table):
        summary = overall(table)
        if "intervals_missed" in summary:
            history = more["history"] if "safe_agent_hours" in more.get("history", ()) else None
            is_risky = history is not None and 10 * history["days_missed"].sum() > history["days"].sum()
            style = "verdict miss" if summary["intervals_missed"] or is_risky else "verdict"
            parts.append(f'<p class="{style}">{" ".join(display.headline(table, history))}</p>')
        parts += [f"<p>{remark}</p>" for remark in display.remarks(table)]
        parts.append(_facts(display.summary_text(summary), "figures"))
    parts += [_picture(table), "<h2>Settings</h2>" * bool(table.attrs)]
    parts.append(_facts(display.settings_text(table), "settings"))
    sections = [*more.items(), ("by interval" if "start" in table else "results", table)]
    for name, content in sorted(sections, key=lambda section: len(section[1])):  # long tables last
        title = f"<h2>{escape(name.replace('_', ' ').capitalize())}</h2>"
        parts += [title, "" if content is table else _picture(content), _table(content)]
    return "\n".join([_HEAD, TITLE, "</head><body>", *filter(None, parts), "</body></html>\n"])


def _heading(column: str) -> str:
    return escape(column.replace("mean_wait_s", "mean wait (s)").replace("_", " "))


def _facts(facts: dict[str, str], style: str) -> str:
    items = (f"<div><dt>{_heading(name)}</dt><dd>{escape(text)}</dd></div>" for name, text in facts.items())
    return f'<dl class="{style}">{"".join(items)}</dl>'


def _picture(table: pd.DataFrame) -> str:
    if not {"agent_hours", "scheduled"} & set(table):
        return ""
    image = io.BytesIO()
    plot(table).savefig(image, format="png", dpi=110)
    data = base64.b64encode(image.getvalue()).decode()
    return f'<img alt="A plot of the table below" src="data:image/png;base64,{data}">'


def _table(table: pd.DataFrame) -> str:
    text = display.as_text(table)
    rows = ["<tr>" + "".join(f"<th>{_heading(name)}</th>" for name in text) + "</tr>"]
    for met, cells in zip(table.get("meets_target", [True] * len(text)), text.to_numpy(), strict=True):
        opening = "<tr>" if met else '<tr class="miss">'
        rows.append(opening + "".join(f"<td>{escape(cell)}</td>" for cell in cells) + "</tr>")
    return '<div class="scroll"><table>\n' + "\n".join(rows) + "\n</table></div>"
