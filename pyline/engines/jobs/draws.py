"""Taking the next value of a law, inside the loop. `streams` prepares the laws."""

from numpy.random import Generator

from pyline.engines.jobs.records import (
    BUFFERED,
    CONSTANT,
    EXPONENTIAL,
    MODULATED,
    UNKNOWN_LAW,
    Row,
    Rows,
    Simulation,
)
from pyline.engines.jobs.rows import fail
from pyline.jit import cold, hot


@cold
def exponential(rng: Generator) -> float:
    """The one copy of numba's sampler, which is too long to compile into every caller."""
    return rng.standard_exponential()


@cold
def walk(numbers: Rows, law: Row, rng: Generator) -> tuple[float, int]:
    """Follow a Markovian arrival process from its phase to its next event; return the time and the phase.

    A phase's row holds its mean stay, then the cumulative chances of each silent move and of each event.
    """
    time, move = 0.0, law.phase - law.phases
    while move < 0:
        row = law.position + (move + law.phases) * (2 * law.phases + 1)
        time += numbers[row] * exponential(rng)
        chance, move = rng.random(), -law.phases
        while numbers[row + 1 + law.phases + move] <= chance:
            move += 1
    return time, move


@hot
def draw(control: Row, numbers: Rows, law: Row, rng: Generator) -> float:
    if law.kind == EXPONENTIAL:
        return law.scale * exponential(rng)
    if law.kind == BUFFERED:
        law.position += 1
        if law.position == law.refill_at:
            control.paused = control.streams_low = True
        return numbers[law.position - 1]
    if law.kind == MODULATED:
        time, law.phase = walk(numbers, law, rng)
        return time
    if law.kind != CONSTANT:
        fail(control, UNKNOWN_LAW)
    return law.scale


@hot
def draw_demand(sim: Simulation, job: Row, rng: Generator) -> None:
    """Give a job its service time. A modulated service changes phase only when the job completes."""
    law = sim.laws[sim.pairs[job.pair].law]
    phase = law.phase
    job.demand = job.remaining = draw(sim.control[0], sim.numbers, law, rng)
    job.phase, law.phase = law.phase, phase
