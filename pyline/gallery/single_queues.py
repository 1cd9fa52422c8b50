"""One queue with one class, named in Kendall's notation: `gallery_erldk` is Erlang/Det/k."""

from __future__ import annotations

import os

from pyline import checks
from pyline.distributions import (
    APH,
    MAP,
    Coxian,
    Det,
    Erlang,
    Exp,
    Gamma,
    HyperExp,
    Pareto,
    Replayer,
    Uniform,
)
from pyline.errors import InputError
from pyline.gallery.shapes import plainly_named, single
from pyline.model import Network, OpenClass, Queue, SchedStrategy, Sink, Source


def gallery_mm1() -> Network:
    return single("M/M/1", Exp(1), Exp(2))


def gallery_mm1_ps() -> Network:
    return single("M/M/1-PS", Exp(1), Exp(2), strategy=SchedStrategy.PS)


def gallery_mmk(k: int = 2) -> Network:
    return single("M/M/k", Exp(1), Exp(2), servers=k)


def gallery_mm1k(K: int = 3) -> Network:
    model = plainly_named("M/M/1/K", (Exp(0.8), Exp(1)))
    model.nodes[1].set_capacity(K)
    return model


def gallery_aphm1() -> Network:
    return single("APH/M/1", APH([1, 0], [[-2.0, 1.5], [0.0, -1.0]]), Exp(2))


def gallery_coxm1() -> Network:
    return single("Cox/M/1", Coxian.fit_mean_and_scv(1, 4), Exp(2))


def gallery_detm1() -> Network:
    return single("D/M/1", Det(1), Exp(2))


def gallery_dm1() -> Network:
    return plainly_named("D/M/1", (Det(1), Exp(2)))


def gallery_erlm1() -> Network:
    return single("Er/M/1", Erlang(5, 5), Exp(2))


def gallery_erlm1_ps() -> Network:
    return single("Er/M/1-PS", Erlang(5, 5), Exp(2), strategy=SchedStrategy.PS)


gallery_erlm1ps = gallery_erlm1_ps


def gallery_gamm1() -> Network:
    return single("Gam/M/1", Gamma(5, 0.2), Exp(2))


def gallery_hypm1() -> Network:
    return single("H/M/1", HyperExp.fit_mean_and_scv(1, 64), Exp(2))


def gallery_parm1() -> Network:
    return single("Par/M/1", Pareto.fit_mean_and_scv(1, 64), Exp(2))


def gallery_um1() -> Network:
    return single("U/M/1", Uniform(1, 2), Exp(2))


def gallery_mapm1(map_arrival: MAP | None = None) -> Network:
    return single("MAP/M/1", map_arrival or MAP([[-2, 0], [0, -1]], [[1.5, 0.5], [0.8, 0.2]]), Exp(2))


def gallery_mapmk(map: MAP | None = None, k: int = 2, seed: int = 23000) -> Network:
    return single("MAP/M/k", map or MAP.rand(seed=seed), Exp(2), servers=k)


def gallery_replayerm1(filename: str | os.PathLike[str] | None = None) -> Network:
    """Replay the times between arrivals in a file, at a load of one third."""
    if filename is None:
        raise InputError(
            "filename must name a trace of times between arrivals; pyline does not bundle LINE's"
        )
    arrivals = Replayer(filename)
    return single("Trace/M/1", arrivals, Exp(3 / arrivals.mean))


def gallery_merl1() -> tuple[Network, Source, Queue, Sink, OpenClass]:
    """Unlike the others, return the model with its three nodes and its class."""
    model = single("M/E/1", Exp(1), Erlang(4, 2))
    source, queue, sink = model.nodes
    return model, source, queue, sink, model.classes[0]


def gallery_merlk(k: int = 2) -> Network:
    return single(f"M/Erl/{k}", Exp(1), Erlang(4, 2), servers=k)


def gallery_mhyp1() -> Network:
    return single("M/H/1", Exp(1), Coxian.fit_mean_and_scv(0.5, 4))


def gallery_mhypk(k: int = 2) -> Network:
    return single(f"M/Hyper/{k}", Exp(1), Coxian.fit_mean_and_scv(0.5, 4), servers=k)


def gallery_mpar1() -> Network:
    return single("M/Par/1", Exp(1), Pareto.fit_mean_and_scv(0.5, 64))


def gallery_mdk(k: int = 2) -> Network:
    return single("M/D/k", Exp(1), Det(2 / checks.count("k", k, 1)), servers=k)


def gallery_erldk(k: int = 2) -> Network:
    return single("Erl/D/k", Erlang(5, 5), Det(2 / checks.count("k", k, 1)), servers=k)


def gallery_hyperlk(k: int = 2) -> Network:
    return single("H/Er/k", HyperExp.fit_mean_and_scv_balanced(1 / 1.8, 4), Erlang(4, 4), servers=k)


def gallery_mmap1(map: MAP | None = None, seed: int = 23000) -> Network:
    return single("M/MAP/1", Exp(1), map or MAP.rand(seed=seed).set_mean(0.5))


def gallery_mmapk(map: MAP | None = None, k: int = 2, seed: int = 23000) -> Network:
    return single("M/MAP/k", Exp(1), map or MAP.rand(seed=seed), servers=k)
