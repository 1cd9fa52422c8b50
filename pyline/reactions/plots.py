"""Pictures of trajectories. Figures are made without pyplot, so no global state changes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pyline.lazy import figure, pd
from pyline.reactions.compiled import unknown_name

_MOST_IN_LEGEND = 12


def plot_curves(
    curves: pd.DataFrame,
    columns: str | Sequence[str] | None,
    ax: Any,
    label: str,
    half_widths: pd.DataFrame | None = None,
    overlay: str = "",
) -> figure.Figure:
    """Draw the chosen columns against time, each with a band if there are half-widths.

    With `overlay`, a curve whose name `ax` already shows is dashed, in the same colour, and so labelled.
    """
    names = [columns] if isinstance(columns, str) else list(curves if columns is None else columns)
    for name in names:
        if name not in curves:
            raise unknown_name("species", name, "plot", list(curves))
    if ax is None:
        ax = figure.Figure(figsize=(8, 4.5), layout="constrained").subplots()
    colours = {line.get_label(): line.get_color() for line in ax.lines} if overlay else {}
    for name in names:
        text = name.replace("$", r"\$")
        style = {"label": text}
        if text in colours:
            style = {"label": f"{text}, {overlay}", "color": colours[text], "linestyle": "--"}
        (line,) = ax.plot(curves.index, curves[name], **style)
        if half_widths is not None:
            low, high = curves[name] - half_widths[name], curves[name] + half_widths[name]
            ax.fill_between(curves.index, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    ax.set(xlabel="time", ylabel=ax.get_ylabel() or label)
    if 0 < len(names) <= _MOST_IN_LEGEND:
        ax.legend()
    return ax.figure
