"""What a network simulation offers, whichever engine runs it.

A *pair* is a (station, class) that jobs come to. Pairs are numbered in the order of `NetworkStruct.laws`.
"""

import time
from collections.abc import Callable, Iterable
from math import inf
from typing import NamedTuple, Protocol

import numpy as np

from pyline.checks import Floats, Ints
from pyline.engines.output.replications import checkpoint
from pyline.progress import Progress

# The rows of `Run.totals`.
JOB_TIME, WORK, COMPLETIONS, OFFERED = range(4)
# The kinds of entry in a `Trace`, and one that only the engines' logs have.
ARRIVAL, DEPARTURE, ABANDONMENT, MOVE = range(4)

_CHUNK_SECONDS = 0.1
_MOST_TICKS = 2.0**30  # leaves 22 bits for the shortest mean time


class Trace(NamedTuple):
    """One entry, in order, for each job that joins or leaves a station. A Source has departures only."""

    origin: Floats  # of the engine's clock, at each entry
    clock: Floats
    pair: Ints
    kind: Ints
    response_time: Floats | None = None  # of departures, if the engine follows individual jobs

    @classmethod
    def of(
        cls, origin: float, clock: Floats, pair: Ints, kind: Ints, response_time: Floats | None = None
    ) -> "Trace":
        """From an engine's log, in which a MOVE says that the clock was set back to 0 at that reading."""
        moves = kind == MOVE
        origins = np.cumsum(np.append(origin, clock * moves))[1:]
        kept = ~moves if moves.any() else slice(None)
        responses = None if response_time is None else response_time[kept]
        return cls(origins[kept], clock[kept], pair[kept], kind[kept], responses)

    @property
    def time(self) -> Floats:
        return self.origin + self.clock


def horizon(mean_times: Iterable[float]) -> float:
    """The reading at which an engine sets its clock back to 0, so that short times are not rounded off."""
    return _MOST_TICKS * min((time for time in mean_times if time > 0), default=inf)


class Run(Protocol):
    """One replication in progress, from the struct's initial state. How it is cut up changes nothing."""

    @property
    def now(self) -> float: ...

    def advance(self, samples: int, until: float = inf) -> int:
        """Simulate that many samples, and return how many were done.

        Fewer are done if the clock reaches `until`, where it then stands, or if nothing can ever happen.
        """

    def trace(self, samples: int, until: float = inf) -> tuple[int, Trace]:
        """As `advance`, and also return what happened."""

    def jobs(self) -> Ints:
        """The jobs now present, by pair; 0 at a Source."""

    def totals(self) -> Floats:
        """[4, pairs] from time 0 to now.

        The rows are the time integrals of the jobs present and of (busy servers x load factor), the count
        of completions (a Source's are its arrivals), and the count of jobs offered, lost ones included.
        """


StartRun = Callable[[np.random.Generator], Run]  # must pickle, to run on a cluster


class Pacer:
    """Cuts long advances into chunks of about 0.1 s, between which Ctrl-C and progress are seen."""

    def __init__(self, progress: Progress | None = None) -> None:
        self._chunk = 1 << 12
        self._progress = progress

    def advance(self, step: Callable[[int, float], int], samples: float, until: float = inf) -> int:
        """Call `step` like `Run.advance` until `samples` are done or it stops short."""
        done = 0
        while done < samples:
            checkpoint()
            wanted, started = int(min(self._chunk, samples - done)), time.perf_counter()
            got = step(wanted, until)
            done += got
            if self._progress is not None:
                self._progress.advance(got)
            if got < wanted:
                break
            elapsed = time.perf_counter() - started
            if elapsed > 2 * _CHUNK_SECONDS:
                self._chunk = max(1, self._chunk // 4)
            elif wanted == self._chunk and elapsed < _CHUNK_SECONDS / 2:
                self._chunk *= 2
        return done
