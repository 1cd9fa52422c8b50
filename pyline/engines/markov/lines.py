"""The order of jobs at a station, where the discipline needs it."""

from typing import Any

import numpy as np

from pyline.engines.markov.tables import BUFFER_SHORT, signed
from pyline.jit import cold, hot


@hot
def slot(line: Any, position: int) -> Any:
    """Where in the entries the job at this position of the line is."""
    return np.uint64(line.offset + ((line.head + position) & (line.slots - 1)))


@hot
def push(control: Any, entries: np.ndarray, line: Any, entry: int, at_front: bool) -> None:
    if line.slots:
        line.head -= at_front
        entries[slot(line, 0 if at_front else line.length)] = entry
        if line.length + line.spare >= line.slots:
            control.status = BUFFER_SHORT
    line.length += 1


@hot
def pop(entries: np.ndarray, line: Any, at_front: bool) -> int:
    line.length -= 1
    if not line.slots:
        return signed(line.usual)
    entry = entries[slot(line, 0 if at_front else line.length)]
    line.head += at_front
    return signed(entry)


@cold
def find(entries: np.ndarray, line: Any, entry: int, skipped: int) -> int:
    """Return the position of a job with this entry, after passing over `skipped` others like it."""
    for position in range(line.length if line.slots else 0):
        if entries[slot(line, position)] == entry:
            if not skipped:
                return position
            skipped -= 1
    return 0


@cold
def remove(entries: np.ndarray, line: Any, position: int) -> None:
    line.length -= 1
    for later in range(position, line.length if line.slots else 0):
        entries[slot(line, later)] = entries[slot(line, later + 1)]
