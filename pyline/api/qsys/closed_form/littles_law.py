"""What follows from a queue's mean wait, by Little's law."""

from math import inf


def mean_measures(rate: float, service: float, servers: int, wait: float) -> dict[str, float]:
    return {
        "mean_queue_length": rate * (wait + service),
        "mean_waiting_queue": rate * wait,
        "mean_waiting_time": wait,
        "mean_sojourn_time": wait + service,
        "utilization": rate * service / servers,
    }


def chance_of_jobs(jobs: int, utilization: float, mean: float) -> float:
    """The chance of so many jobs at one server, if their number is geometric while it is busy."""
    if jobs == 0:
        return 1 - utilization
    ending = min(utilization / mean, 1.0) if 0 < mean < inf else 0.0
    return utilization * ending * (1 - ending) ** (jobs - 1)
