"""A progress bar that appears only on a terminal, and only once the work has proved long."""

import threading
import time
from typing import Any, Self

from pyline.lazy import LazyModule

tqdm = LazyModule("tqdm")

QUIET_SECONDS = 1.0


class Progress:
    """Use as `with Progress("planning", total) as bar`, and call `bar.advance(n)` from any thread."""

    def __init__(self, label: str, total: float | None = None) -> None:
        self._label, self._total = label, total
        self._done = 0.0
        self._show_at = time.monotonic() + QUIET_SECONDS
        self._bar: Any = None
        self._lock = threading.Lock()

    def advance(self, amount: float = 1) -> None:
        with self._lock:
            self._done += amount
            if self._bar is not None:
                self._bar.update(amount)
            elif time.monotonic() >= self._show_at:
                self._bar = tqdm.tqdm(
                    desc=self._label,
                    total=self._total,
                    initial=self._done,
                    unit_scale=True,
                    unit="",
                    leave=False,
                    disable=None,  # hidden unless stderr is a terminal
                )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
