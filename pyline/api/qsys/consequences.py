"""What follows from a queue's mean time in the system, by Little's law."""

from math import inf


def mean_values(arrivals: float, mu: float, response: float, servers: int = 1) -> dict[str, float]:
    """Return `L`, `Lq`, `W`, `Wq` and the utilization `U`."""
    wait = max(response - 1 / mu, 0.0)
    return {
        "L": arrivals * response,
        "Lq": arrivals * wait,
        "W": response,
        "Wq": wait,
        "U": min(arrivals / (servers * mu), 1.0),
    }


def chance_of_jobs(jobs: int, utilization: float, mean: float) -> float:
    """The chance of so many jobs at one server, if their number is geometric while it is busy."""
    if jobs == 0:
        return 1 - utilization
    ending = min(utilization / mean, 1.0) if 0 < mean < inf else 0.0
    return utilization * ending * (1 - ending) ** (jobs - 1)
