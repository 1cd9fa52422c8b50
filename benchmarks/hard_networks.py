"""Seeded networks that are hard on approximations: unlike classes, priorities, pools and uneven service."""

import numpy as np

import pyline

DISCIPLINES = ["FCFS"] * 4 + ["HOL"] * 2 + ["PS", "PS", "DPS", "GPS", "FCFSPRPRIO", "LCFSPR", "SIRO"]
SCVS = [0.25, 0.5, 1, 1, 4, 9]


def _law(rng, mean):
    scv = rng.choice(SCVS)
    if scv > 1:
        return pyline.HyperExp.fit_mean_and_scv_balanced(mean, scv)
    return pyline.Exp(1 / mean) if scv == 1 else pyline.Erlang.fit_mean_and_scv(mean, scv)


def _moves(rng, size):
    """A ring through all stations. In half of the networks, jobs also jump about and come straight back."""
    moves = np.roll(np.eye(size), 1, axis=1)
    if rng.random() < 0.5:
        moves += rng.random((size, size)) * (rng.random((size, size)) < 0.4)
    return moves / moves.sum(axis=1, keepdims=True)


def hard_network(seed, is_open=False):
    """2 to 6 stations and 1 to 3 classes: of 1 to 30 jobs each, or loading the bottleneck 0.3 to 0.9."""
    rng = np.random.default_rng([seed, is_open])
    model, size, count = pyline.Network(f"hard {seed}"), rng.integers(2, 7), rng.integers(1, 4)
    stations = [pyline.Queue(model, f"Q{i}", str(rng.choice(DISCIPLINES))) for i in range(size)]
    servers = rng.choice([1, 1, 1, 2, 4], size).astype(float)
    means = 10 ** rng.uniform(-0.5, 0.5, (size, count)) * servers[:, None]
    if rng.random() < 0.5:
        servers[0], means[0] = np.inf, means[0] * 10 ** rng.uniform(0, 1.5)
    for station, pool in zip(stations, servers, strict=True):
        station.set_number_of_servers(pool)
    if is_open:
        source, sink = pyline.Source(model, "Source"), pyline.Sink(model, "Sink")
        classes = [pyline.OpenClass(model, f"C{r}", r) for r in range(count)]
    else:
        jobs = np.round(30 ** rng.random(count)).astype(int).tolist()
        classes = [pyline.ClosedClass(model, f"C{r}", jobs[r], stations[0], r) for r in range(count)]
    routing, loads = model.init_routing_matrix(), np.zeros(size)
    for r, jobclass in enumerate(classes):
        moves = _moves(rng, size)
        if is_open:
            routing.set(jobclass, source, stations[0], 1)
            routing.set(jobclass, stations[-1], sink, moves[-1, 0])
            moves[-1, 0] = 0
            loads += np.linalg.inv(np.eye(size) - moves)[0] * means[:, r] / servers
        for i, j in np.argwhere(moves):
            routing.set(jobclass, stations[i], stations[j], moves[i, j])
        for station, mean in zip(stations, means[:, r], strict=True):
            station.set_service(jobclass, _law(rng, mean), r + 1)
    if is_open:
        gap = loads.max() / rng.uniform(0.3, 0.9)
        for jobclass in classes:
            source.set_arrival(jobclass, _law(rng, gap))
    model.link(routing)
    return model
