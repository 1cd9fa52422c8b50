"""A slow simulator in exact fractions, written from the disciplines' definitions, to check the engine."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby
from math import inf, nan


@dataclass(eq=False)
class Job:
    index: int
    arrival: int
    size: int
    priority: int = 0
    label: int = 0
    patience: float = inf
    served: Fraction = Fraction(0)
    rate: Fraction = Fraction(0)
    start: float = nan
    departure: float = inf
    outcome: str = "stranded"

    @property
    def weight(self):
        return (1, 2, 5)[self.label]

    @property
    def remaining(self):
        return self.size - self.served


KEYS = {
    "FCFS": lambda job: job.index,
    "LCFS": lambda job: -job.index,
    "SJF": lambda job: (job.size, job.index),
    "LJF": lambda job: (-job.size, job.index),
    "HOL": lambda job: (job.priority, job.index),
    "LCFSPRIO": lambda job: (job.priority, -job.index),
}
PREEMPTIVE_KEYS = {
    "LCFSPR": KEYS["LCFS"],
    "PSJF": KEYS["SJF"],
    "SRPT": lambda job: (job.remaining, job.index),
    "FCFSPRPRIO": KEYS["HOL"],
    "LCFSPRPRIO": KEYS["LCFSPRIO"],
    "SRPTPRIO": lambda job: (job.priority, job.remaining, job.index),
}
LEVELS = {"FB": lambda job: job.served, "LRPT": lambda job: -job.remaining}
SHARING = ["PS", "DPS", "GPS", "PSPRIO", "DPSPRIO", "GPSPRIO"]


def water_fill(jobs, weights, servers):
    total = sum(weights)
    for job, weight in sorted(zip(jobs, weights, strict=True), key=lambda pair: -pair[1]):
        job.rate = min(Fraction(1), servers * Fraction(weight) / total)
        servers, total = servers - job.rate, total - weight


def set_rates(discipline, present, servers):
    if discipline in KEYS or discipline in PREEMPTIVE_KEYS:
        key = PREEMPTIVE_KEYS.get(discipline) or (lambda job: (-job.rate, KEYS[discipline](job)))
        for position, job in enumerate(sorted(present, key=key)):
            job.rate = Fraction(position < servers)
        return
    level = LEVELS.get(discipline, lambda job: job.priority * discipline.endswith("PRIO"))
    for _, group in groupby(sorted(present, key=level), level):
        jobs = list(group)
        weights = [Fraction(job.weight if discipline[:3] in ("DPS", "GPS") else 1) for job in jobs]
        if discipline.startswith("GPS"):
            weights = [Fraction(job.weight, sum(other.label == job.label for other in jobs)) for job in jobs]
        water_fill(jobs, weights, servers)
        servers = max(servers - len(jobs), 0)


def times_to_next_change(discipline, present):
    for job in present:
        yield job.remaining / job.rate if job.rate else job.patience
        for other in present if discipline in LEVELS else ():
            gap = LEVELS[discipline](other) - LEVELS[discipline](job)
            if gap > 0 and job.rate > other.rate:
                yield gap / (job.rate - other.rate)


def simulate(jobs, discipline, schedule, capacity=inf, exhaustive=False):
    """Fill in each job's times. `schedule` maps times, 0 among them, to numbers of servers."""
    now, servers, present, coming, changes = Fraction(0), 0, [], list(jobs), sorted(schedule)

    def depart(leaving, outcome):
        for job in leaving:
            job.departure, job.outcome = now, outcome
            present.remove(job)

    while True:
        depart([job for job in present if job.remaining == 0], "served")
        if changes and changes[0] == now:
            servers = schedule[changes.pop(0)]
            if exhaustive:
                running = sorted(
                    (job for job in present if job.rate), key=(KEYS | PREEMPTIVE_KEYS)[discipline]
                )
                for job in running[servers:]:
                    depart([job], "served")
                    job.departure += job.remaining
        while True:
            set_rates(discipline, present, servers)
            depart([job for job in present if not job.rate and job.patience == 0], "abandoned")
            if not coming or coming[0].arrival > now:
                break
            present.append(coming.pop(0))
            if len(present) > capacity:
                depart(present[-1:], "blocked")
        upcoming = [job.arrival - now for job in coming[:1]] + [time - now for time in changes[:1]]
        step = min([*upcoming, *times_to_next_change(discipline, present)], default=inf)
        if step == inf:
            return jobs
        for job in present:
            if job.rate and not job.served:
                job.start = now
            job.served += job.rate * step
            job.patience -= 0 if job.rate else step
        now += step
