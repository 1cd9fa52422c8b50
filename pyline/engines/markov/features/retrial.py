"""Exponential retrials are a reaction of the jobs in orbit."""

from pyline.distributions.markovian import is_exponential
from pyline.engines.markov.builder import LOWERINGS, Builder, can_orbit
from pyline.model import NetworkStruct
from pyline.model.features import Retrial
from pyline.model.flows import Pair


def _objection(sn: NetworkStruct, pair: Pair, retrial: Retrial) -> str | None:
    if retrial.loses_jobs or not is_exponential(retrial.delay):
        return f"non-exponential or limited retrials {sn.where(*pair)}"
    if not can_orbit(sn.sched[pair[0]]):
        return f"retrials under {sn.sched[pair[0]].name} {sn.where(*pair)}"
    return None


@LOWERINGS.register(Retrial, _objection)
def lower(builder: Builder, pair: Pair, retrial: Retrial) -> None:
    builder.orbit(pair, retrial.delay.rate)
