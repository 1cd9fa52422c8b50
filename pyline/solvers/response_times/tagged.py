"""Response times from the Markov chain, by following one tagged job from its arrival until it leaves."""

from __future__ import annotations

from math import inf

import numpy as np

from pyline.distributions import Markovian
from pyline.engines.markov.tables import ABANDON
from pyline.engines.markov.truncation import Solved
from pyline.engines.runs import COMPLETIONS
from pyline.errors import UnsupportedError
from pyline.model import NetworkStruct
from pyline.model.disciplines import DISCIPLINES, Order, Sharing
from pyline.model.features import Balking, Patience, Retrial
from pyline.numerics.absorption import absorption_table
from pyline.numerics.cdf_table import Table
from pyline.solvers.response_times.transforms import may_be_blocked


def check_taggable(sn: NetworkStruct, pair: tuple[int, int]) -> None:
    """The tagged job is a class of its own, so nothing may depend on its being one of its real class."""
    law, by_class = sn.laws[pair], DISCIPLINES[sn.sched[pair[0]]].sharing is Sharing.CLASS_WEIGHTS
    if by_class or (isinstance(law, Markovian) and not law.is_renewal) or sn.classcap[pair] < inf:
        raise UnsupportedError(
            f"the chain gives no response times under GPS, MAP service or a class capacity "
            f"({sn.where(*pair)}); LDES does"
        )


def tagged_curve(sn: NetworkStruct, pair: tuple[int, int], solved: Solved, most_work: float) -> Table:
    """The time until a job that has just joined is served, given that it does not abandon.

    `solved` is the steady state of the chain with twins. The curve is empty if no such job is ever served.
    """
    chain, index = solved.chain, list(sn.laws).index(pair)
    if not solved.rewards[COMPLETIONS * chain.pairs + chain.lowered.rows[index]]:
        return np.zeros(0), np.zeros(0)
    if not sn.laws[pair].mean:
        return np.zeros(1), np.ones(1)
    inflow, rates, leaving, rewards = chain.following_one_job(index, solved.weights, _is_isolated(sn, pair))
    done = rewards[:, [COMPLETIONS * chain.pairs + chain.lowered.twins[index]]].toarray().ravel()
    reactions = chain.lowered.system.reactions
    may_abandon = ABANDON in reactions["kind"][reactions["pair"] == chain.lowered.twins[index]]
    abandons = np.maximum(leaving - done, 0) * may_abandon
    return absorption_table(rates, inflow / inflow.sum(), done, abandons, most_work)


def _is_isolated(sn: NetworkStruct, pair: tuple[int, int]) -> bool:
    """Whether nothing that happens at other stations after a job's arrival can change its stay."""
    station, discipline = pair[0], DISCIPLINES[sn.sched[pair[0]]]
    is_in_order = discipline.order is Order.OLDEST and discipline.sharing is Sharing.NONE
    return (
        (is_in_order or sn.nservers[station] == inf)
        and len(sn.priority_levels(station)) == 1
        and station not in sn.load_dependence
        and sn.specs_by_kind.keys() <= {Balking, Patience, Retrial}
        and not any(
            (station, r) in sn.specs(Retrial) or may_be_blocked(sn, (station, r))
            for r in sn.classes_at[station]
        )
    )
