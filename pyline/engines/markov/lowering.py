"""Rewriting a network as reactions over job counts per (station, class, phase)."""

from weakref import WeakKeyDictionary

from pyline.engines.markov.builder import LOWERINGS, Builder
from pyline.engines.markov.layout import Layout, Lowered
from pyline.model.struct import Feature, NetworkStruct

_lowered: WeakKeyDictionary[NetworkStruct, dict[bool, Lowered]] = WeakKeyDictionary()


def objection(sn: NetworkStruct) -> str | None:
    """Name what keeps a network from being written exactly as reactions."""
    immediate, capacity = map(sn.features.get, (Feature.IMMEDIATE_SERVICE, Feature.FINITE_CAPACITY))
    return LOWERINGS.objection(sn) or (immediate and capacity and f"{immediate} together with {capacity}")


def lower(sn: NetworkStruct, with_twins: bool = False) -> Lowered:
    """With twins, each pair has a copy that no route leads to, in which one job can be told from the rest."""
    known = _lowered.setdefault(sn, {})
    if with_twins not in known:
        builder = Builder(sn)
        LOWERINGS.lower(builder, sn)
        known[with_twins] = Layout(builder, with_twins).finish()
    return known[with_twins]
