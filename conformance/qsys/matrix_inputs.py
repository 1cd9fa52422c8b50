"""The catalogue of the matrix-analytic, size-based, sharing, retrial and Lindley formulas."""

import math
import operator
from functools import partial

import numpy as np

from conformance.qsys import matrix_exact as exact
from conformance.qsys.entry import Entry
from pyline.distributions import Erlang

LOADS = (0, 1e-9, 0.9999)
ERLANG = np.array([1.0, 0]), np.array([[-2.0, 2], [0, -2]])
MEANS = {"meanWaitingTime": 1, "meanSojournTime": 1}
MOMENTS = MEANS | {"sojournTimeMoments": (1, 2, 3)}
SNAKE_MEANS = {"mean_waiting_time": 1, "mean_sojourn_time": 1}
BY_CLASS = {"throughput": -1, "lambda": -1, "meanServiceTime": 1}
AGGREGATES = BY_CLASS | {"lambdaAggregate": -1, "throughputAggregate": -1}


def random_map(rng, rate, phases=2):
    hidden, events = rng.uniform(0.1, 1, (2, phases, phases))
    events *= rng.uniform(0.3, 3, (phases, 1))
    np.fill_diagonal(hidden, 0)
    hidden -= np.diag((hidden + events).sum(axis=1))
    weights = np.linalg.solve((hidden + events + 1).T, np.ones(phases))
    speed = rate / (weights @ events.sum(axis=1))
    return hidden * speed, events * speed


def random_ph(rng, rate, phases=2):
    start, hidden = rng.dirichlet(np.ones(phases)), random_map(rng, 1.0, phases)[0]
    return start, hidden * rate * np.linalg.solve(-hidden.T, start).sum()


def named(names, *groups, **others):
    return dict(zip(names.split(), (item for group in groups for item in group), strict=True)) | others


def bursty(rate):
    """A modulated Poisson process whose phases last some ten arrivals."""
    D1 = np.diag([1.5, 0.5]) * rate
    return np.array([[-0.1, 0.1], [0.1, -0.1]]) * (rate or 1) - D1, D1


def arrivals(rng, u, servers=1):
    return named("D0 D1", random_map(rng, servers * rng.uniform(0.3, 0.85) * u))


def edge_arrivals(servers=1, **others):
    return [named("D0 D1", bursty(load * servers), **others) for load in LOADS]


def big_map(rate, phases=20):
    return random_map(np.random.default_rng(0), rate, phases)


def big_ph(rate, phases=5):
    return random_ph(np.random.default_rng(1), rate, phases)


def erlang_pdf(speed, t):
    return speed * speed * t * math.exp(-speed * t)


def erlang_lst(speed, s):
    return (speed / (speed + s)) ** 2


def _erlang_of_line(phase_rate, phases):
    from line_solver import Erlang

    return Erlang(phase_rate, phases)


class SharedErlang(Erlang):
    """Turns into LINE's own Erlang when it is sent to LINE's process."""

    def __reduce__(self):
        return _erlang_of_line, (self.phase_rate, self.nphases)


def _service(rng, u):
    return named("alpha T", random_ph(rng, u), type="ph")


def _classes(rng, u, spread=None, count=3):
    speeds = rng.uniform(0.5, 2, count) * u
    spreads = rng.uniform(0.3, 2, count) if spread is None else np.full(count, spread)
    return {
        "lambda_vec": rng.dirichlet(np.ones(count)) * rng.uniform(0.3, 0.85) * speeds,
        "mu_vec": speeds,
        "cs_vec": spreads,
    }


def _class_entry(name, derive, spread=None, **options):
    edges = [
        {"lambda_vec": [load * 500, load / 2], "mu_vec": [1000, 1], "cs_vec": spreads}
        for load in LOADS
        for spreads in ([0, 0], [1e-4, 30], [0, 1])
    ]
    large = _classes(np.random.default_rng(0), 1.0, spread, 30)
    return Entry(
        name, partial(_classes, spread=spread), {"0": 1}, derive, extremes=edges, large=large, **options
    )


def _split(process):
    D0, D1 = process
    return D0, [D1 * [[0.2], [0.7]], D1 * [[0.8], [0.3]]]


def _batches(process):
    return [process[0], *_split(process)[1]]


def _marked(process, *laws):
    D0, blocks = _split(process)
    return {"MMAP": [D0, process[1], *blocks], "svc": list(laws)}


def _as_pair(law):
    start, rates = law
    return [rates, np.outer(-rates.sum(axis=1), start)]


def _retrial(process, law, N, **params):
    matrices = named("D0 D1 D2", _batches(process))
    return {
        "arrival_matrix": matrices,
        "service_params": named("beta S", law),
        "N": N,
        "retrial_params": params,
    }


def _waits(rng, u, count=4):
    return rng.uniform(0, 4, count) / u


def _rates(rng, u):
    return {"lambda_": rng.uniform(0.3, 2) * u, "mu": rng.uniform(0.5, 2) * u}


LONG_WAITS = _waits(np.random.default_rng(0), 1.0, 100_000)
EDGE_WAITS = [0, 1e-9, 1, 1e9]
QUADRATURE = "LINE cuts its integrals at 20 or 40 mean sizes, and SRPT's use the trapezoid rule."

ENTRIES = [
    Entry("ph_to_map", lambda rng, u: named("alpha T", random_ph(rng, u)), {"0": -1, "1": -1}),
    Entry(
        "extract_bmap_matrices",
        lambda rng, u: {"proc": random_map(rng, u)},
        {"0": -1, "1": -1},
    ),
    Entry("extract_ph_params", lambda rng, u: {"proc": tuple(_as_pair(random_ph(rng, u)))}, {"1": -1}),
    Entry(
        "convert_patience_to_regimes",
        lambda rng, u: {
            "patience_proc": [np.array([[-u]]), np.array([[u]])],
            "options": {"mapmsg_quantization": int(rng.integers(3, 20))},
        },
        {"0": 1},
    ),
    Entry(
        "qsys_mapm1",
        lambda rng, u: arrivals(rng, u) | {"mu": u},
        MOMENTS,
        incidental=["analyzer"],
        exact=exact.mapm1,
        extremes=edge_arrivals(mu=1),
        large=named("D0 D1", big_map(0.8), mu=1.0),
    ),
    Entry(
        "qsys_mapph1",
        lambda rng, u: arrivals(rng, u) | named("beta S", random_ph(rng, u)),
        MOMENTS,
        incidental=["analyzer"],
        extremes=edge_arrivals(**named("beta S", ERLANG)),
        large=named("D0 D1 beta S", big_map(0.8, 8), big_ph(1)),
    ),
    Entry(
        "qsys_phph1",
        lambda rng, u: named("alpha T beta S", random_ph(rng, rng.uniform(0.3, 0.85) * u), random_ph(rng, u)),
        MOMENTS,
        incidental=["analyzer"],
        extremes=[named("beta S", ERLANG, alpha=ERLANG[0], T=ERLANG[1] * load) for load in LOADS[1:]],
        large=named("alpha T beta S", big_ph(0.8, 8), big_ph(1)),
    ),
    Entry(
        "qsys_mapmap1",
        lambda rng, u: named(
            "D0_arr D1_arr D0_srv D1_srv", random_map(rng, rng.uniform(0.2, 0.4) * u), random_map(rng, u)
        ),
        MOMENTS,
        exact=exact.mapmap1,
        differs={"*": "mapmap1-correlated-service"},
        extremes=[named("D0_arr D1_arr D0_srv D1_srv", bursty(load), bursty(1)) for load in LOADS],
        large=named("D0_arr D1_arr D0_srv D1_srv", big_map(0.5, 8), big_map(1, 5)),
    ),
    Entry(
        "qsys_mapg1",
        lambda rng, u: arrivals(rng, u) | {"service_moments": [1 / u, rng.uniform(2.2, 4) / u**2]},
        MOMENTS,
        exact=exact.mapg1,
        differs={"*": "mapg1-taken-as-poisson"},
        incidental=["queueLengthDist", "queueLengthMoments", "sojournTimeMoments"],
        extremes=[*edge_arrivals(service_moments=[1, 50]), *edge_arrivals(service_moments=[1, 1])[:2]],
    ),
    Entry(
        "qsys_mapmc",
        lambda rng, u: arrivals(rng, u, 3) | {"mu": u, "c": 3},
        MEANS,
        rtol=1e-8,
        why="LINE takes its means from the probabilities that it lists, which leave out 1e-10.",
        incidental=["analyzer"],
        extremes=[*edge_arrivals(3, mu=1, c=3), named("D0 D1", bursty(99_000), mu=1, c=100_000)],
        large=named("D0 D1", bursty(40), mu=1.0, c=50),
    ),
    Entry(
        "qsys_mapphc",
        lambda rng, u: (
            arrivals(rng, u, 3) | named("alpha S", random_ph(rng, u), c=3, w_points=_waits(rng, u))
        ),
        MEANS | {"waitingTimeMoments": (1, 2, 3), "waitingTimePoints": 1},
        extremes=edge_arrivals(3, **named("alpha S", ERLANG), c=3, w_points=[0, 1, 1e5]),
        large=named("D0 D1 alpha S", bursty(12), ERLANG, c=15),
    ),
    Entry(
        "qsys_phm1",
        lambda rng, u: named("alpha T", random_ph(rng, rng.uniform(0.3, 0.9) * u), mu=u),
        SNAKE_MEANS,
        exact.phmc,
        extremes=[named("alpha T", ERLANG, mu=1 / load) for load in LOADS[1:]],
        large=named("alpha T", big_ph(0.8, 20), mu=1.0),
    ),
    Entry(
        "qsys_phmc",
        lambda rng, u: named("alpha T", random_ph(rng, rng.uniform(1, 3.5) * u), mu=u, c=4),
        SNAKE_MEANS,
        exact.phmc,
        extremes=[
            named("alpha T", ERLANG, mu=1 / (load * c), c=c) for load in LOADS[1:] for c in (2, 100_000)
        ],
        large=named("alpha T", big_ph(45), mu=1.0, c=50),
    ),
    Entry(
        "qsys_dmc",
        lambda rng, u: {"lambda_arr": rng.uniform(1.2, 2.2) * u, "mu": u, "c": 3},
        SNAKE_MEANS,
        exact.dmc,
        rtol=1e-4,
        why="LINE averages over an interarrival time by the trapezoid rule.",
        extremes=[{"lambda_arr": load * c, "mu": 1, "c": c} for load in LOADS for c in (1, 100_000)],
        large={"lambda_arr": 25.0, "mu": 1.0, "c": 30},
    ),
    Entry(
        "qsys_mdc_crommelin",
        lambda rng, u: {"lambda_arr": rng.uniform(1, 3.6) * u, "s": 1 / u, "c": 4},
        SNAKE_MEANS,
        exact.mdc,
        extremes=[{"lambda_arr": load * c, "s": 1, "c": c} for load in LOADS for c in (1, 100_000)],
        large={"lambda_arr": 36.0, "s": 1.0, "c": 40},
    ),
    Entry(
        "qsys_mapd1",
        lambda rng, u: arrivals(rng, u) | {"s": 1 / u},
        SNAKE_MEANS,
        exact=exact.mapd1,
        differs={"*": "mapd1-mmpp"},
        extremes=edge_arrivals(s=1),
    ),
    Entry(
        "qsys_mapdc",
        lambda rng, u: arrivals(rng, u) | {"s": 1 / u, "c": 1},  # LINE fails with more servers
        SNAKE_MEANS,
        exact=exact.mapd1,
        differs={"*": "mapdc-one-server"},
        extremes=edge_arrivals(20, s=1, c=20, num_steps=2),
    ),
    Entry(
        "qsys_bmapm1",
        lambda rng, u: {"D": _batches(random_map(rng, rng.uniform(0.2, 0.45) * u)), "mu": u},
        {"lambda": -1, "q": -1, "throughput": -1},
        rtol=1e-8,
        why="LINE solves a chain cut where 1e-10 is left, and stops its iteration for G early.",
        incidental=["levelProb", "truncLevel", "truncError"],
        extremes=[{"D": list(bursty(load)), "mu": 1} for load in LOADS],
        large={"D": [big_map(0.3, 6)[0], *[big_map(0.3, 6)[1] / 4] * 4], "mu": 1.0},
    ),
    Entry(
        "qsys_mapg1k",
        lambda rng, u: arrivals(rng, u, 1.5) | {"svc": _service(rng, u), "K": 4},
        BY_CLASS,
        exact.mapg1k,
        incidental=["nmax"],
        extremes=[
            named("D0 D1", bursty(load), svc={"type": "det", "d": 1}, K=K)
            for load in (*LOADS, 1, 1000)
            for K in (1, 300)
        ],
        large=named("D0 D1", bursty(0.9), svc={"type": "gamma", "alpha": 2, "theta": 0.5}, K=50),
    ),
    Entry(
        "qsys_mmapg1k",
        lambda rng, u: named("D0 D1c", _split(random_map(rng, u)), svc=_service(rng, u), K=4),
        AGGREGATES,
        exact.mmapg1k,
        extremes=[named("D0 D1c", _split(bursty(load)), svc={"type": "det", "d": 1}, K=9) for load in LOADS],
        large=named("D0 D1c", _split(bursty(0.9)), svc={"type": "det", "d": 1}, K=50),
    ),
    Entry(
        "qsys_mapg1k_perflow",
        lambda rng, u: {
            "MAPS": [random_map(rng, u / 2), random_map(rng, u / 3, 3)],
            "svc": {"type": "gamma", "alpha": rng.uniform(0.5, 2), "theta": 1 / u},
            "K": 5,
        },
        AGGREGATES,
        extremes=[
            {"MAPS": [bursty(load), bursty(1)], "svc": {"type": "det", "d": 1}, "K": 9} for load in LOADS
        ],
        large={"MAPS": [bursty(0.09)] * 10, "svc": {"type": "det", "d": 1}, "K": 20},
    ),
    Entry(
        "qsys_mg1k_loss",
        lambda rng, u: {
            "lambda_val": rng.uniform(0.6, 1.3) * u,
            "service_pdf": partial(erlang_pdf, 2 * u),
            "K": 5,
        },
        exact=exact.mg1k_loss,
        rtol=1e-7,
        why="LINE leaves out 1e-10 of the density, far out in its tail.",
        extremes=[
            {"lambda_val": load, "service_pdf": partial(erlang_pdf, 2), "K": K}
            for load in (*LOADS, 1000)
            for K in (1, 500)
        ],
        large={"lambda_val": 0.9, "service_pdf": partial(erlang_pdf, 2), "K": 50},
    ),
    Entry(
        "qsys_mmapgk1",
        lambda rng, u: (
            _marked(
                random_map(rng, rng.uniform(0.3, 0.6) * u),
                _as_pair(random_ph(rng, u)),
                _as_pair(random_ph(rng, 2 * u)),
            )
            | {"w_points": _waits(rng, u, 2)}
        ),
        MEANS | {"lambdas": -1, "arrivalRate": -1, "waitMoments": (1, 2, 3), "waitPoints": 1},
        rtol=1e-7,
        why="LINE's Laplace inversion is accurate to about 1e-8.",
        extremes=[
            _marked(bursty(load), *[_as_pair(ERLANG)] * 2) | {"w_points": [0, 1, 1e4]} for load in LOADS
        ],
    ),
    Entry(
        "qsys_bmapphnn_retrial",
        lambda rng, u: _retrial(
            random_map(rng, u),
            random_ph(rng, u),
            3,
            alpha=rng.uniform(0.5, 2) * u,
            gamma=u / 10,
            p=0.3,
            R=[1, 2],
        ),
        {"throughput": -1},
        incidental=["truncation_level", "trunc_error", "stationary_dist"],
        extremes=[_retrial(bursty(load), ERLANG, 2, alpha=1) for load in (0, 1e-9, 1.15)],
    ),
    _class_entry("qsys_mg1_prio", exact.priorities),
    _class_entry("qsys_mg1_setf", exact.setf, differs={"*": "setf-empty-system"}),
    _class_entry("qsys_mg1_lrpt", exact.lrpt, 1.0, rtol=1e-7, why=QUADRATURE),
    _class_entry("qsys_mg1_srpt", exact.size_based("srpt"), 1.0, rtol=1e-5, why=QUADRATURE),
    _class_entry("qsys_mg1_psjf", exact.size_based("psjf"), 1.0, rtol=1e-6, why=QUADRATURE),
    _class_entry("qsys_mg1_fb", exact.size_based("fb"), 1.0, rtol=1e-6, why=QUADRATURE),
    Entry(
        "qsys_mm1_ps",
        lambda rng, u: named("lam mu", operator.itemgetter("lambda_vec", "mu_vec")(_classes(rng, u))),
        {"0": 1, "1": 2},
        extremes=[{"lam": [load * 500, load / 2], "mu": [1000, 1]} for load in (*LOADS, 2)],
        large={"lam": np.full(30, 0.03), "mu": np.linspace(1, 2, 30)},
    ),
    Entry(
        "qsys_mm1_dps",
        lambda rng, u: {
            "lambda_vec": rng.uniform(0.05, 0.15, 2) * u,
            "mu_vec": rng.uniform(1, 2, 2) * u,
            "w_vec": rng.uniform(1, 5, 2),
        },
        {"0": 1},
        extremes=[
            {"lambda_vec": [load * 500, load / 2], "mu_vec": [1000, 1], "w_vec": [1, 1e6]} for load in LOADS
        ],
    ),
    Entry(
        "qsys_mg1_ps",
        lambda rng, u: named(
            "svc svcparam", random_ph(rng, u), lam=rng.uniform(0.3, 0.8) * u, x=_waits(rng, u, 2), s=[u / 2]
        ),
        dict.fromkeys(["m1", "x", "meanCond", "meanUncond"], 1)
        | dict.fromkeys(["m2", "m2Cond", "varCond", "m2Uncond", "varUncond"], 2)
        | {"s": -1},
        rtol=1e-6,
        why="LINE finds second moments by finite differences.",
        extremes=[
            named("svc svcparam", ERLANG, lam=load, x=[0, 1, 1e3], s=[0, 1], t=[0, 2.5]) for load in LOADS
        ],
    ),
    Entry(
        "qsys_ldps_workload",
        lambda rng, u: {
            "lambd": rng.uniform(0.5, 2) * u,
            "B": SharedErlang(2 * u, 2),
            "alpha": rng.uniform(1, 2, 4),
            "N": 4,
        },
        {"1": 1},
        rtol=1e-4,
        why="LINE convolves by the trapezoid rule.",
        extremes=[
            {"lambd": load, "B": Erlang(2, 2), "alpha": np.ones(50), "N": 50} for load in (*LOADS, 1000)
        ],
    ),
    Entry(
        "qsys_lindley_moment",
        lambda rng, u: _rates(rng, u) | {"Wn": _waits(rng, u), "m": 3},
        {"value": 3},
        exact.lindley_moment,
        extremes=[{"lambda_": load, "mu": 1, "Wn": EDGE_WAITS, "m": 9} for load in LOADS],
        large={"lambda_": 0.8, "mu": 1.0, "Wn": LONG_WAITS, "m": 3},
    ),
    Entry(
        "qsys_mm1_lindley",
        lambda rng, u: _rates(rng, u) | {"Wn": _waits(rng, u)},
        {"mean": 1, "var": 2, "moments": (1, 2)},
        exact.mm1_lindley,
        extremes=[{"lambda_": load, "mu": 1, "Wn": EDGE_WAITS} for load in LOADS],
        large={"lambda_": 0.8, "mu": 1.0, "Wn": LONG_WAITS},
    ),
    Entry(
        "qsys_hh1_lindley",
        lambda rng, u: named(
            "lambda_ mu pa ps", rng.uniform(0.5, 2, (2, 2)) * u, rng.dirichlet([1, 1], 2), Wn=_waits(rng, u)
        ),
        {"mean": 1, "var": 2, "moments": (1, 2)},
        extremes=[
            {"lambda_": [load, 1], "pa": [0.5, 0.5], "mu": [1], "ps": [1], "Wn": EDGE_WAITS} for load in LOADS
        ],
        large={"lambda_": [0.5, 2], "pa": [0.5, 0.5], "mu": [1, 3], "ps": [0.5, 0.5], "Wn": LONG_WAITS},
    ),
    Entry(
        "qsys_mm1_tandem_lindley",
        lambda rng, u: named("lambda_ mu1 mu2 Wk Wk1", rng.uniform(0.5, 2, 3) * u, _waits(rng, u, (2, 4))),
        {"mean": 1, "interdepMean": 1},
        extremes=[{"lambda_": load, "mu1": 1, "mu2": 1, "Wk": 0, "Wk1": EDGE_WAITS} for load in (*LOADS, 1)],
        large={"lambda_": 0.8, "mu1": 1.0, "mu2": 1.2, "Wk": LONG_WAITS, "Wk1": LONG_WAITS[::-1]},
    ),
    Entry(
        "qsys_tandem_lindley",
        lambda rng, u: {"A": _waits(rng, u, 100), "S": _waits(rng, 1.2 * u, (100, 3))},
        dict.fromkeys(["W", "G", "T", "departure"], 1),
        exact.tandem_path,
        large={"A": LONG_WAITS[:10_000], "S": LONG_WAITS[:50_000].reshape(-1, 5) * 0.9},
    ),
    Entry(
        "qsys_tandem_ub_ciucu",
        lambda rng, u: {
            "x": 5 * _waits(rng, u),
            "lst": partial(erlang_lst, rng.uniform(0.8, 1.7) * u),
            "p": 1.0,
            "mu": u,
        },
        {"theta": -1, "alpha": 1, "C": -1, "D": -1},
        extremes=[{"x": EDGE_WAITS, "lst": partial(erlang_lst, 2 * load), "p": 1, "mu": 1} for load in LOADS],
    ),
]
