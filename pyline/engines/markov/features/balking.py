"""Balking is a random choice as a job is admitted."""

from pyline.engines.markov.builder import LOWERINGS, Builder
from pyline.model.features import Balking
from pyline.model.flows import Pair
from pyline.model.struct import Feature, NetworkStruct


def _objection(sn: NetworkStruct, pair: Pair, balking: Balking) -> str | None:
    immediate = sn.features.get(Feature.IMMEDIATE_SERVICE)
    return immediate and f"{immediate} together with balking {sn.where(*pair)}"


@LOWERINGS.register(Balking, _objection)
def lower(builder: Builder, pair: Pair, balking: Balking) -> None:
    for low, high, probability in balking.thresholds:
        builder.lose_arrivals(pair, low, high, probability)
