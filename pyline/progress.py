"""Long work: a progress bar that appears only on a terminal and after a while, and staying open to Ctrl-C."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Self, TypeVar

from pyline.lazy import LazyModule

tqdm = LazyModule("tqdm")

QUIET_SECONDS = 1.0

Result = TypeVar("Result")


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


def interruptibly(work: Callable[[], Result]) -> Result:
    """Run on a thread of its own, since Python sees no Ctrl-C while it is in SuperLU, HiGHS or Java."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:  # noqa: BLE001, since the waiting thread raises it
            outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.1)  # the JVM's signal handler does not wake a thread that is blocked for good
    return outcome.result(timeout=0)
