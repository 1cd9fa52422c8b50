"""Exponential patience is a reaction of the jobs that wait."""

from pyline.distributions.markovian import is_exponential
from pyline.engines.markov.builder import LOWERINGS, Builder, can_abandon
from pyline.model import NetworkStruct
from pyline.model.features import Patience, Retrial
from pyline.model.flows import Pair


def _objection(sn: NetworkStruct, pair: Pair, patience: Patience) -> str | None:
    if not is_exponential(patience.law):
        return f"non-exponential patience {sn.where(*pair)}"
    if pair in sn.specs(Retrial):
        return f"patience together with retrials {sn.where(*pair)}"
    if not can_abandon(sn.sched[pair[0]]):
        return f"patience under {sn.sched[pair[0]].name} {sn.where(*pair)}"
    return None


@LOWERINGS.register(Patience, _objection)
def lower(builder: Builder, pair: Pair, patience: Patience) -> None:
    builder.abandon(pair, patience.law.rate)
