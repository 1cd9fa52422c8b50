"""A job that finds no free server orbits and tries again. Its second node is in `timeouts` or `orbit`."""

from math import inf

from numpy.random import Generator

from pyline.engines.jobs.builder import LOWERINGS, Builder
from pyline.engines.jobs.draws import draw
from pyline.engines.jobs.features.patience import ABANDON, RETRY, set_timeout
from pyline.engines.jobs.heap import push, remove
from pyline.engines.jobs.layout import whole
from pyline.engines.jobs.records import EXPONENTIAL, NIL, UNLIMITED, Row, Rows, Simulation
from pyline.engines.jobs.rows import coincide, contenders
from pyline.errors import InputError
from pyline.jit import cold
from pyline.model.features import Retrial
from pyline.model.flows import Pair

# In a crowded orbit, one in so many failed retrials counts as a service, so that `samples` bounds the work.
CROWDED_ORBIT, RETRIALS_PER_SERVICE = 100, 16


@LOWERINGS.register(Retrial)
def lower(build: Builder, pair: Pair, spec: Retrial) -> None:
    if spec.delay.mean == 0 and spec.max_attempts == inf:
        raise InputError(f"the retrial delay {build.sn.where(*pair)} is zero, so no time would pass")
    delay = build.law(spec.delay, "the retrial delay", *pair)
    build.set_pair(pair, retrial_law=delay, most_retrials=whole(spec.max_attempts))


@cold
def try_for_server(sim: Simulation, station: Row, index: int, rng: Generator) -> int:
    """Return the job if a server is free. Otherwise it orbits until it retries or abandons."""
    control, job = sim.control[0], sim.jobs[index]
    station.orbiting -= job.orbits
    job.orbits = contenders(station) > station.servers
    if not job.orbits:
        return index
    station.orbiting += 1
    pair = sim.pairs[job.pair]
    law, delay = sim.laws[pair.retrial_law], inf
    if job.retrials < pair.most_retrials:
        delay = draw(control, sim.numbers, law, rng)
    else:
        job.patience = 0.0
    if law.kind == EXPONENTIAL and job.patience == inf and pair.most_retrials == UNLIMITED:
        push(sim.nodes, station.orbit, 2 * index + 1, 0, station.orbit_clock + delay, job.sequence)
        return NIL
    if station.orbiting > CROWDED_ORBIT and job.retrials > 0:
        control.failed_retrials += 1
        control.services += control.failed_retrials % RETRIALS_PER_SERVICE == 0
    kind = RETRY if coincide(control.now + job.patience, control.now + delay) else ABANDON
    delay = min(delay, job.patience)
    job.patience -= delay
    job.retrials += 1
    set_timeout(sim.nodes, station, job, index, control.now + delay, kind)
    return NIL


@cold
def next_retrial(nodes: Rows, station: Row, now: float) -> float:
    """Bring the orbit's clock up to date, and let it run if a server is free."""
    key = nodes[station.orbit.root].key
    if station.retry_time < inf:
        station.orbit_clock = key - (station.retry_time - now)
    is_free = contenders(station) < station.servers
    station.retry_time = now + max(key - station.orbit_clock, 0.0) if is_free else inf
    return station.retry_time


@cold
def leave_orbit(jobs: Rows, nodes: Rows, station: Row) -> int:
    node = station.orbit.root
    remove(nodes, station.orbit, node)
    station.orbit_clock, station.retry_time = nodes[node].key, inf
    station.orbiting -= 1
    jobs[node // 2].orbits = False
    return node // 2
