"""Exponential retrials are a reaction of the jobs in orbit."""

from pyline.distributions.markovian import is_exponential
from pyline.engines.markov.builder import LOWERINGS, Builder
from pyline.model import NetworkStruct
from pyline.model.disciplines import DISCIPLINES, Preemption, Sharing
from pyline.model.features import Retrial
from pyline.model.flows import Pair


def _objection(sn: NetworkStruct, pair: Pair, retrial: Retrial) -> str | None:
    _, preemption, sharing, _ = DISCIPLINES[sn.sched[pair[0]]]
    if retrial.loses_jobs or not is_exponential(retrial.delay):
        return f"non-exponential or limited retrials {sn.where(*pair)}"
    if preemption is not Preemption.NEVER or sharing is not Sharing.NONE:
        return f"retrials under {sn.sched[pair[0]].name} {sn.where(*pair)}"
    return None


@LOWERINGS.register(Retrial, _objection)
def lower(builder: Builder, pair: Pair, retrial: Retrial) -> None:
    builder.orbit(pair, retrial.delay.rate)
