"""Timing one piece of work on pyline and on its peers, in the same run.

A suite is a module `benchmarks/bench_NAME.py` whose `cases()` yields `Case` objects.
"""

import contextlib
import io
import resource
import time
import tracemalloc
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass, field

Work = Callable[[], object]


@dataclass
class Units:
    """Return this from a piece of work to compare time per unit (event, completion) and not per call."""

    count: float


@dataclass
class Case:
    name: str
    ours: Work
    peers: dict[str, Work] = field(default_factory=dict)
    target: float | None = 2.0  # the fastest peer's time over ours should reach this
    wall_clock: bool = False  # for whole processes and parallel work; otherwise CPU time


@dataclass
class Measurement:
    name: str
    seconds: float
    peak_bytes: int
    peer: str | None
    peer_seconds: float | None
    target: float | None

    @property
    def ratio(self) -> float | None:
        return None if self.peer_seconds is None else self.peer_seconds / self.seconds


def import_line():
    """Import LINE's Python edition with downloads refused."""

    def refuse(*args, **kwargs):
        raise OSError("LINE may not download files during a benchmark")

    urllib.request.urlopen = urllib.request.urlretrieve = urllib.request.OpenerDirector.open = refuse
    import line_solver

    return line_solver


def cpu_seconds() -> float:
    """CPU time of this process and its finished children; LINE's LDES runs as a child."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best_time(work: Work, clock: Callable[[], float], rounds: int = 3) -> float:
    """Return the best warm time per call or unit. Work of over 3 s is timed on its first call only."""

    def timed(calls: int) -> tuple[float, float]:
        start = clock()
        for _ in range(calls):
            outcome = work()
        elapsed = max(clock() - start, 1e-9) / calls
        return elapsed, elapsed / (outcome.count if isinstance(outcome, Units) else 1)

    for _ in range(getattr(work, "warm_calls", 0)):  # set on work that a JVM must compile first
        work()
    per_call, best = timed(1)
    for _ in range(rounds if per_call < 3 else 0):
        per_call, per_unit = timed(max(1, min(int(0.03 / per_call), 100_000)))
        best = min(best, per_unit)
    return best


def peak_bytes(work: Work) -> int:
    """The most memory that Python, numpy and numba held at once for one call."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def measure(case: Case) -> Measurement:
    clock = time.perf_counter if case.wall_clock else cpu_seconds
    with contextlib.redirect_stdout(io.StringIO()):
        case.ours()  # loads or compiles the kernels
        seconds, memory = best_time(case.ours, clock), peak_bytes(case.ours)
        peers = {name: best_time(work, clock) for name, work in case.peers.items()}
    fastest = min(peers, key=peers.__getitem__, default=None)
    return Measurement(case.name, seconds, memory, fastest, peers.get(fastest), case.target)
