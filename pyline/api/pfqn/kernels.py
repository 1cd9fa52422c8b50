"""The loops over the lattice of populations, in which the last class counts fastest."""

import math
from typing import Any

import numpy as np

from pyline.checks import Floats, Ints
from pyline.jit import Kernel, jitable, kernel


def run(loop: Kernel, steps: int, *args: Any) -> Any:
    """In plain Python a step takes about a microsecond, and starting takes a hundred."""
    return loop.for_work((steps + 100) * 1e-6)(*args)


@jitable
def strides_of(jobs: Ints) -> Ints:
    strides = np.ones_like(jobs)
    for r in range(len(jobs) - 1, 0, -1):
        strides[r - 1] = strides[r] * (jobs[r] + 1)
    return strides


@kernel(fastmath={"reassoc"})
def mean_value_steps(
    demands: Floats,
    think: Floats,
    jobs: Ints,
    queues: Floats,
    rates: Floats,
    qlen: Floats,
    start: int,
    stop: int,
) -> float:
    """Apply the recursion of Reiser and Lavenberg (1980) to the populations from `start` up to `stop`.

    `demands` is [M, R], and `queues` a ring of the latest populations' queue lengths. The means of the
    last population are left in `rates` and `qlen`. Returns these steps' part of log G.
    """
    demands, strides = demands.T.copy(), strides_of(jobs)
    classes, stations = demands.shape
    residence = np.zeros((classes, stations))
    population = (start - 1) // strides % (jobs + 1)
    ring, log_constant = len(queues), 0.0
    row, on_path = (start - 1) % ring, 0
    for index in range(start, stop):
        grown = classes - 1
        while population[grown] == jobs[grown]:
            population[grown] = 0
            grown -= 1
        population[grown] += 1
        row = row + 1 if row + 1 < ring else 0
        queues[row] = 0.0
        for r in range(classes):
            if population[r]:
                before = row - strides[r] + (ring if row < strides[r] else 0)
                cycle = think[r]
                for i in range(stations):
                    time = demands[r, i] * (1 + queues[before, i])
                    residence[r, i] = time
                    cycle += time
                rate = rates[r] = population[r] / cycle
                for i in range(stations):
                    queues[row, i] += rate * residence[r, i]
        # G is the product of 1 / throughput along a path that fills the classes in turn.
        while on_path < grown and population[on_path] == jobs[on_path]:
            on_path += 1
        if on_path == grown and index % strides[grown] == 0:
            log_constant -= math.log(rates[grown])
    for i, r in np.ndindex(qlen.shape):
        qlen[i, r] = rates[r] * residence[r, i]
    return log_constant


@kernel
def convolution_pass(
    base: Floats, result: Floats, log_demands: Floats, jobs: Ints, strides: Ints, recursive: bool
) -> None:
    """Set result(n) = base(n) + sum over r of demand[r] * result(n - e_r), all as logarithms.

    The terms on the right are the new values if `recursive`, and else the old ones.
    """
    classes, size = len(jobs), len(base)
    terms = np.empty(classes + 1)
    population = np.zeros_like(jobs) if recursive else jobs.copy()
    for step in range(size):
        index = step if recursive else size - 1 - step
        terms[0] = largest = base[index]
        count = 1
        for r in range(classes):
            if population[r]:
                term = terms[count] = log_demands[r] + result[index - strides[r]]
                largest = max(largest, term)
                count += 1
        if largest > -math.inf:
            total = 0.0
            for position in range(count):
                total += math.exp(terms[position] - largest)
            largest += math.log(total)
        result[index] = largest
        for r in range(classes - 1, -1, -1):
            if population[r] != (jobs[r] if recursive else 0):
                population[r] += 1 if recursive else -1
                break
            population[r] = 0 if recursive else jobs[r]
