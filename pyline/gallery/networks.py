"""Models with several classes, several queues, or jobs that come back."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from pyline import checks
from pyline.distributions import MAP, Coxian, Disabled, Distribution, Erlang, Exp, HyperExp
from pyline.gallery.shapes import Service, cycle, open_line, plainly_named, with_return
from pyline.model import Delay, Network, OpenClass, Queue, SchedStrategy, Sink, Source

PS = SchedStrategy.PS


def _two_classes(name: str, strategy: SchedStrategy) -> Network:
    return open_line(name, {"myClass1": (Exp(1), Exp(4)), "myClass2": (Exp(0.5), Exp(4))}, strategy=strategy)


def gallery_mm1_ps_multiclass() -> Network:
    return _two_classes("M[2]/M[2]/1-PS", PS)


def gallery_mm1_prio() -> Network:
    """The second class goes first, without preemption."""
    model = _two_classes("M[2]/M[2]/1", SchedStrategy.HOL)
    model.classes[0].set_priority(1)
    return model


def gallery_mm1_multiclass() -> Network:
    return open_line("M/M/1-MultiClass", {"Class1": (Exp(0.4), Exp(1.5)), "Class2": (Exp(0.6), Exp(1))})


def gallery_mmap1_multiclass(map1: MAP | None = None, map2: MAP | None = None, seed: int = 23000) -> Network:
    """Two classes with MAP service, at loads 0.35 and 0.15."""
    first = map1 or MAP.rand(2, seed).set_mean(0.5)
    second = map2 or MAP.rand(3, seed + 1).set_mean(0.5)
    classes = {"myClass1": (Exp(0.35 / first.mean), first), "myClass2": (Exp(0.15 / second.mean), second)}
    return open_line("M/MAP/1", dict(classes))


def gallery_mm1_feedback(p: float = 1 / 3) -> Network:
    """A job queues again with probability `p`."""
    return with_return(open_line("M/M/1-Feedback", {"myClass": (Exp(1), Exp(2))}), checks.probability("p", p))


def gallery_mm1_ps_feedback(p: float = 1 / 3) -> Network:
    model = plainly_named("M/M/1-PS-Feedback", (Exp(1), Exp(2)), strategy=PS)
    return with_return(model, checks.probability("p", p))


def gallery_hyperl1_feedback() -> Network:
    laws = (HyperExp.fit_mean_and_scv(1, 64), Erlang(100, 5))
    return with_return(plainly_named("Hyper/Erl/1-Feedback", laws), 0.9)


def _reentrant(
    name: str,
    arrival: Distribution,
    service: Distribution,
    rate: float = 3,
    share: float = 1,
    **settings: Unpack[Service],
) -> Network:
    """A `share` of the jobs comes back as a second class, for an exponential service of this rate."""
    return with_return(plainly_named(name, (arrival, service), (Disabled(), Exp(rate)), **settings), share)


def gallery_mm1_reentrant() -> Network:
    return _reentrant("M/M/1-Reentrant", Exp(1), Exp(2))


def gallery_mm1_ps_reentrant() -> Network:
    return _reentrant("M/M/1", Exp(1), Exp(2), strategy=PS)


def gallery_merl1_reentrant() -> Network:
    return _reentrant("M/Erl/1-Reentrant", Exp(1), Erlang(10, 5))


def gallery_mhyp1_reentrant() -> Network:
    return _reentrant("M/Hyper/1-Reentrant", Exp(1), Coxian.fit_mean_and_scv(0.5, 4))


def gallery_erlm1_reentrant() -> Network:
    return _reentrant("Er/M/1-Reentrant", Erlang(5, 5), Exp(2))


def gallery_erlerl1(n: int = 5) -> Network:
    return _reentrant("Erl/Erl/1", Erlang(n, n), Erlang(2 * n, n), share=0)


def gallery_erlerl1_reentrant() -> Network:
    return _reentrant("Erl/Erl/1-Reentrant", Erlang(5, 5), Erlang(50, 5), rate=10, share=0.5)


def gallery_hypm1_reentrant() -> Network:
    return _reentrant("Hyper/M/1-Reentrant", HyperExp.fit_mean_and_scv(1, 4), Exp(2))


def gallery_hyperl1_reentrant() -> Network:
    return _reentrant("Hyper/Erl/1-Reentrant", HyperExp.fit_mean_and_scv(1, 64), Erlang(10, 5))


def gallery_hyphyp1_reentrant() -> Network:
    arrival, service = HyperExp.fit_mean_and_scv(1, 64), HyperExp.fit_mean_and_scv(0.5, 4)
    return _reentrant("Hyper/Hyper/1-Reentrant", arrival, service, servers=2)


def gallery_lukumar_reentrant(sched_strategy: str = "FCFS") -> Network:
    """Two flows cross two stations in opposite directions: a long service, and then a short one."""
    model = Network("Lu-Kumar-Reentrant")
    source = Source(model, "Source")
    stations = [Queue(model, name, sched_strategy) for name in ("Station1", "Station2")]  # type: ignore[arg-type]
    sink = Sink(model, "Sink")
    routing = model.init_routing_matrix()
    for first, second in (stations, stations[::-1]):
        long, short = (OpenClass(model, f"Class{len(model.classes) + 1}", priority) for priority in (1, 0))
        source.set_arrival(long, Exp(0.08))
        first.set_service(long, Exp(0.1))
        second.set_service(short, Exp(1))
        routing.set(long, source, first, 1)
        routing.set(long, short, first, second, 1)
        routing.set(short, second, sink, 1)
    model.link(routing)
    return model


def _linear(
    name: str, arrival: Distribution, n: int, peak: float, law: Callable[[float, int], Any]
) -> Network:
    """A line of n queues whose loads rise from 0.1 to `peak` and fall again; `law` gets mean and position."""
    half = checks.count("n", n, 1) // 2
    rising = [peak] if half == 1 else np.linspace(0.1, peak, half).tolist()
    means = [*rising, *[peak] * (n % 2), *rising[::-1]]
    services = [law(mean, position) for position, mean in enumerate(means, 1)]
    return open_line(name, {"myClass": (arrival, *services)}, [f"Queue{i}" for i in range(1, n + 1)])


def gallery_mm1_linear(n: int = 2, Umax: float = 0.9) -> Network:
    return _linear("M/M/1-Linear", Exp(1), n, Umax, lambda mean, _: Exp.fit_mean(mean))


def gallery_merl1_linear(n: int = 2, Umax: float = 0.9) -> Network:
    return _linear("M/Erl/1-Linear", Exp(1), n, Umax, Erlang.fit_mean_and_order)


def gallery_mhyp1_linear(n: int = 2, Umax: float = 0.9) -> Network:
    return _linear("M/Hyp/1-Linear", Exp(1), n, Umax, lambda mean, _: HyperExp.fit_mean_and_scv(mean, n))


def gallery_hyphyp1_linear(n: int = 2, Umax: float = 0.9) -> Network:
    fit = HyperExp.fit_mean_and_scv
    return _linear("Hyp/Hyp/1-Linear", fit(1, 2), n, Umax, lambda mean, position: fit(mean, position + 1))


gallery_mm1_tandem, gallery_merl1_tandem = gallery_mm1_linear, gallery_merl1_linear
gallery_mhyp1_tandem, gallery_hyphyp1_tandem = gallery_mhyp1_linear, gallery_hyphyp1_linear


def gallery_mm1_tandem_multiclass() -> Network:
    classes = {"myClass1": (Exp(1), Exp(4), Exp(6)), "myClass2": (Exp(0.5), Exp(2), Exp(6))}
    return open_line(
        "M[2]/M[2]/1 -> -/M[2]/1", dict(classes), ["Queue1", "Queue2"], ends=("Source", "mySink")
    )


def gallery_cqn(M: int = 2, useDelay: bool = False, seed: int = 2300) -> Network:
    """Twenty jobs in a cycle of M PS queues with random rates."""
    model = Network("CQN")
    queues = [Queue(model, f"Queue{i + 1}", PS) for i in range(checks.count("M", M, 1))]
    rates = [*np.random.RandomState(seed).uniform(0.1, 1.0, M), 0.1]
    return cycle(model, {"Jobs": 20}, Delay(model, "Delay") if useDelay else queues[0], list(map(Exp, rates)))


def gallery_cqn_multiclass(m: int = 1, r: int = 2, wantdelay: bool = True, seed: int = 23000) -> Network:
    """r classes of five jobs in a cycle of m PS queues with random demands."""
    model, draw = Network("Multi-class CQN"), random.Random(seed).random
    queues = [Queue(model, f"Queue {i + 1}", PS) for i in range(checks.count("m", m, 1))]
    largest = [50] * m
    if wantdelay:
        Delay(model, "Delay 1")
        largest.append(100)
    laws = [Exp.fit_mean(round(bound * draw())) for bound in largest * checks.count("r", r, 1)]
    return cycle(model, {f"Class{index + 1}": 5 for index in range(r)}, queues[0], laws)


def gallery_repairmen(nservers: int = 1, seed: int = 2300) -> Network:
    """A random number of machines that share `nservers` repairers."""
    model, draw = Network("Finite repairmen CQN"), random.Random(seed).random
    repair = Queue(model, "Queue1", PS)
    repair.set_number_of_servers(nservers)
    Delay(model, "Delay1")
    return cycle(model, {"Class1": round(10 * draw() + 3)}, repair, [Exp.fit_mean(draw() + 1), Exp(0.5)])
