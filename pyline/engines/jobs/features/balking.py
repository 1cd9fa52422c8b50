"""An arrival is lost with a chance that depends on the jobs it sees."""

from numpy.random import Generator

from pyline.engines.jobs.builder import LOWERINGS, Builder
from pyline.engines.jobs.records import Row, Rows
from pyline.jit import hot
from pyline.model.features import Balking
from pyline.model.flows import Pair


@LOWERINGS.register(Balking)
def lower(build: Builder, pair: Pair, spec: Balking) -> None:
    first = build.streams.table(spec.thresholds)
    build.set_pair(pair, balking=first, balking_end=first + 3 * len(spec.thresholds))


@hot
def balks(control: Row, numbers: Rows, station: Row, pair: Row, rng: Generator) -> bool:
    """The jobs of the initial state never do."""
    for rule in range(pair.balking, pair.balking_end, 3):
        if numbers[rule] <= station.jobs <= numbers[rule + 1] and control.arrivals > control.initial_jobs:
            return rng.random() < numbers[rule + 2]
    return False
