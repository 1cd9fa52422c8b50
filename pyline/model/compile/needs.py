"""What a network needs of a solver."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf

import numpy as np

from pyline.distributions import NHPP, Distribution, Immediate, Markovian
from pyline.distributions.markovian import is_exponential
from pyline.errors import UnsupportedError
from pyline.model import flows
from pyline.model.constants import RoutingStrategy, SchedStrategy
from pyline.model.disciplines import DISCIPLINES, Sharing
from pyline.model.flows import Pair
from pyline.model.specs import ClassFeature, RegionSpec, StationFeature
from pyline.model.struct import Feature, Need, NetworkStruct


def needs(sn: NetworkStruct) -> dict[Need, str]:
    """Return `NetworkStruct.features`."""
    found: dict[Need, str] = {}
    for feature, station, jobclass in _station_features(sn):
        if feature not in found:
            found[feature] = f"{feature} {sn.where(station, jobclass)}"
    for kind, specs in sn.specs_by_kind.items():
        key, spec = next(iter(specs.items()))
        if isinstance(spec, (ClassFeature, StationFeature)):
            where = sn.where(*np.ravel(key))
        else:
            where = f"at node {(spec.nodes[0] if isinstance(spec, RegionSpec) else sn.nodenames[key])!r}"
        found[kind] = f"{spec.name} {where}"
    for feature, (node, jobclass) in _routing_features(sn):
        found.setdefault(
            feature, f"{feature} at node {sn.nodenames[node]!r}, class {sn.classnames[jobclass]!r}"
        )
    return found


def _law_feature(sn: NetworkStruct, station: int, jobclass: int, law: Distribution) -> Feature:
    is_arrival = sn.sched[station] is SchedStrategy.EXT
    if isinstance(law, Markovian):
        if law.is_renewal:
            return Feature.PHASE_TYPE_ARRIVALS if is_arrival else Feature.PHASE_TYPE_SERVICE
        return Feature.MAP_ARRIVALS if is_arrival else Feature.MAP_SERVICE
    if isinstance(law, NHPP):
        if not is_arrival:
            raise UnsupportedError(f"an NHPP describes arrivals, not service {sn.where(station, jobclass)}")
        return Feature.TIME_VARYING_ARRIVALS
    if isinstance(law, Immediate):
        discipline = DISCIPLINES[sn.sched[station]]
        may_wait = discipline.sharing is Sharing.NONE or discipline.priorities
        return Feature.QUEUED_IMMEDIATE_SERVICE if may_wait else Feature.IMMEDIATE_SERVICE
    return Feature.GENERAL_ARRIVALS if is_arrival else Feature.GENERAL_SERVICE


def _station_features(sn: NetworkStruct) -> Iterator[tuple[Feature, int, int | None]]:
    for (station, jobclass), law in sn.laws.items():
        if not is_exponential(law):
            yield _law_feature(sn, station, jobclass, law), station, jobclass
    for station in sn.load_dependence:
        yield Feature.LOAD_DEPENDENCE, station, None
    for station in np.flatnonzero(np.minimum(sn.cap, sn.classcap.min(axis=1)) < inf).tolist():
        yield Feature.FINITE_CAPACITY, station, None


def _routing_features(sn: NetworkStruct) -> Iterator[tuple[Feature, Pair]]:
    closed = defaultdict(list)
    chain_of = {r: chain for chain in sn.inchain if sn.njobs[chain[0]] < inf for r in chain}
    for pair, route in sn.routes.items():
        if route.strategy is not RoutingStrategy.PROB:
            yield Feature.JSQ if route.strategy is RoutingStrategy.JSQ else Feature.ROUND_ROBIN, pair
        if pair[1] in chain_of:
            closed[chain_of[pair[1]]].append(pair)
    for pairs in closed.values():
        groups = flows.recurrent_groups(pairs, sn.routes)
        if len(groups) > 1:
            yield Feature.REDUCIBLE_ROUTING, groups[-1][0]
