"""Exponential patience is a reaction of the jobs that wait."""

from pyline.distributions.markovian import is_exponential
from pyline.engines.markov.builder import LOWERINGS, Builder
from pyline.model import NetworkStruct
from pyline.model.disciplines import DISCIPLINES, Preemption, Sharing
from pyline.model.features import Patience, Retrial
from pyline.model.flows import Pair


def _objection(sn: NetworkStruct, pair: Pair, patience: Patience) -> str | None:
    _, preemption, sharing, priorities = DISCIPLINES[sn.sched[pair[0]]]
    if not is_exponential(patience.law):
        return f"non-exponential patience {sn.where(*pair)}"
    if pair in sn.specs(Retrial):
        return f"patience together with retrials {sn.where(*pair)}"
    if preemption is not Preemption.NEVER or (sharing is not Sharing.NONE and priorities):
        return f"patience under {sn.sched[pair[0]].name} {sn.where(*pair)}"
    return None


@LOWERINGS.register(Patience, _objection)
def lower(builder: Builder, pair: Pair, patience: Patience) -> None:
    builder.abandon(pair, patience.law.rate)
