"""The catalogue's entries for closed forms, abandonment, many-server limits and time-varying queues."""

import math
from functools import partial

import numpy as np

from conformance.qsys import scalar_exact as exact
from conformance.qsys.entry import Entry

LOADS = (0.0, 1e-9, 0.9999)
MANY = 100_000
WAITS = {"W": 1, "Wq": 1}
ONE_SIDE = "Compared for ca and cs up to 1: LINE jumps where just one of them passes 1"
GRID = "LINE integrates on a fixed grid"


def draw(rng, u, servers=None, load=(0.3, 0.95), **ranges):
    """Draw rates at a load, and a count for the argument `servers`. Whole bounds draw whole numbers."""
    count, mu = int(rng.integers(2, 60)) if servers else 1, rng.uniform(0.5, 2) * u
    drawn = {"lambda_val": rng.uniform(*load) * count * mu, "mu": mu} | ({servers: count} if servers else {})
    for name, (low, high) in ranges.items():
        drawn[name] = int(rng.integers(low, high + 1)) if isinstance(low, int) else rng.uniform(low, high)
    return drawn


def edges(servers=None, loads=LOADS, **fixed):
    counts = [{servers: 1}, {servers: MANY}] if servers else [{}]
    return [
        {"lambda_val": load * max(n.values(), default=1), "mu": 1.0, **n, **fixed}
        for load in loads
        for n in counts
    ]


def closed(name, units, servers=None, ranges=None, corners=({},), load=(0.3, 0.95), **details):
    """An entry for a closed form, with extremes at each of the `corners` of its other arguments."""
    extremes = [edge for corner in corners for edge in edges(servers, (*LOADS, 1.0, 3.0), **corner)]
    drawn = partial(draw, servers=servers, load=load, **ranges or {})
    return Entry(f"qsys_{name}", drawn, units, extremes=extremes, broadcasts=True, **details)


def two_moment(name, servers=None, ca=(0.3, 2.0), cs=(0.3, 2.0), third=None, **details):
    others = {"q0": 1.0, "qa": 2.0} if third else {}
    corners = [{"ca": a, "cs": s, **others} for a in (0, 1, 30) for s in (0, 1, 30)]
    return closed(name, {"0": 1}, servers, {"ca": ca, "cs": cs, **(third or {})}, corners, **details)


def decay(rate):
    return lambda x: np.exp(-rate * x)


def erlang2(rate):
    return lambda x: (1 + 2 * rate * x) * np.exp(-2 * rate * x)


def draw_erlang(rng, u):
    servers = int(rng.integers(2, 200))
    return {"s": servers, "a": servers * rng.uniform(0.5, 0.99)}


def draw_gg1(rng, u):
    return draw(rng, u, ca2=(0.1, 4.0)) | {"cs2": float(rng.choice([0.5, 1.0, 1.0, 3.0]))}


def draw_batches(rng, u):
    sizes = {"E_X_or_batch_sizes": [1, 2, 5], "E_X2_or_pmf": [0.5, 0.25, 0.25]}
    return {"lambda_batch": rng.uniform(0.1, 0.4) * u, "mu": u} | sizes


def draw_rq(rng, u):
    def dispersion(t):
        return 1 + 3 * u * t / (5 + u * t)

    return {"rho": rng.uniform(0.3, 0.95), "mu": u, "cs2": rng.uniform(0.2, 3), "IaFun": dispersion}


def draw_rqt(rng, u, servers=None):
    spreads = {"Gamma_a": rng.uniform(0.1, 2) / u, "Gamma_s": rng.uniform(0.1, 2) / u}
    return draw(rng, u, servers, alpha_a=(1.6, 2.0), alpha_s=(1.6, 2.0)) | spreads


def draw_rqt_gamma(rng, u):
    spreads = {"Gamma_a": rng.uniform(0.5, 2) / u, "sigma_s": rng.uniform(0.5, 2) / u}
    return {"rho": rng.uniform(0.5, 0.95), "mu": u, "k": int(rng.integers(1, 9)), "alpha_a": 1.8} | spreads


def draw_erlanga(rng, u):
    queue = draw(rng, u, "s", (0.8, 1.3), r=(4, 8))
    return queue | {"theta": rng.uniform(0.2, 2) * u, "wPoints": [0.02 / u, 0.1 / u]}


def draw_whitt(rng, u):
    patience = [{"ccdf": erlang2(u)}, lambda t: u * (0.5 + u * t), 0.7 * u][rng.integers(3)]
    return draw(rng, u, "s", (0.8, 1.3)) | {"r": math.inf, "patience": patience}


def draw_staffing(rng, u):
    targets = {"delay": 0.2, "meanwait": 0.01 / u, "servicelevel": {"deadline": 0.1 / u, "level": 0.8}}
    criterion = list(targets)[rng.integers(3)]
    goal = {"target": targets[criterion], "criterion": criterion, "exact": bool(rng.integers(2))}
    return draw(rng, u, load=(20, 300)) | goal


def draw_fluid(rng, u):
    return draw(rng, u, "s", (0.9, 1.6)) | {"patienceCcdf": erlang2(u), "agePoints": [0.05 / u, 2 / u]}


def draw_tga(rng, u):
    return draw(rng, u, "n", (1.05, 1.4), ca=(0.5, 2.0), cs=(0.5, 2.0)) | {"patienceCcdf": erlang2(u)}


def draw_diffusion(rng, u):
    queue = draw(rng, u, "n", (0.85, 0.99), m=(5, 30), ca=(0.5, 1.5), cs=(0.7, 0.72))
    return queue | {"serviceCcdf": erlang2(queue["mu"])}


def draw_sinusoid(rng, u, times=4, **others):
    mean = rng.uniform(0.7, 1.3) / u
    laws = {"lambdaFun": lambda t: u * (100 + 20 * np.sin(u * t)), "serviceCcdf": decay(1 / mean)}
    return laws | {"ES": mean, "tvals": np.sort(rng.uniform(0, 24, times)) / u, "ES2": 2 * mean**2} | others


def draw_fluid_day(rng, u, length=4):
    swing = rng.uniform(20, 40)
    rates = {"lambdaFun": lambda t: u * (100 + swing * np.sin(u * t)), "sFun": 100.0, "muFun": u}
    return rates | {"patienceCcdf": decay(0.5 * u), "T": length / u, "dt": 0.004 / u, "B0": 90.0}


def scaled(power, fields):
    return dict.fromkeys(fields.split(), power)


ABANDONMENT_UNITS = (
    scaled(1, "meanWaitServed meanWaitAbandon meanWait waitPoints")
    | scaled(2, "varWaitServed varWaitAbandon secondMomentWait")
    | scaled(-1, "throughput abandonRate abandonRates totalAbandonRates patienceRate")
)
LOAD_UNITS = scaled(1, "times meanLag") | scaled(-1, "arrivalRate departureRate")
ERLANG_EDGES = [{"s": s, "a": a * s} for s in (0, 1, MANY, 10**6) for a in (*LOADS, 1.0, 3.0)]
SINUSOID = draw_sinusoid(np.random.default_rng(0), 1.0, 1000)
LOAD_EDGES = [SINUSOID | {"lambdaFun": rate, "tvals": [0.0, 1e6]} for rate in (0.0, 1e-9, 1e5)]
THIRD_MOMENTS = {"q0": (6.3, 7.0), "qa": (7.0, 12.0)}
VARIATIONS = [{"ca": a, "cs": s} for a, s in ((0, 0), (1, 1), (0.01, 0), (10, 10))]

ENTRIES = [
    Entry(
        "erlang_b",
        draw_erlang,
        exact=exact.erlang_b,
        extremes=ERLANG_EDGES,
        broadcasts=True,
        large={"s": 2000, "a": 1900.0},
    ),
    Entry(
        "erlang_c",
        draw_erlang,
        exact=exact.erlang_c,
        extremes=ERLANG_EDGES,
        broadcasts=True,
        large={"s": 2000, "a": 1900.0},
    ),
    closed("mm1", WAITS, exact=exact.mmk),
    closed("mmk", WAITS, "k", exact=exact.mmk, large={"lambda_val": 570.0, "mu": 1.0, "k": 600}),
    closed("mg1", WAITS, None, {"cs": (0.2, 3.0)}, [{"cs": 0}, {"cs": 100}], exact=exact.mg1),
    closed("mminf", WAITS, load=(0.5, 30), exact=exact.mginf),
    closed("mginf", WAITS, None, {"k": (0, 40)}, [{"k": 0}, {"k": MANY}], (0.5, 30), exact=exact.mginf),
    closed("mm1k_loss", {}, None, {"K": (1, 30)}, [{"K": 0}, {"K": MANY}], (0.3, 2), exact=exact.mm1k_loss),
    closed(
        "mg1k_loss_mgs",
        {},
        None,
        {"mu_scv": (0.2, 3.0), "K": (1, 30)},
        [{"mu_scv": scv, "K": K} for scv in (0, 50) for K in (1, MANY)],
        (0.3, 2),
    ),
    Entry(
        "qsys_gm1",
        lambda rng, u: {"sigma": rng.uniform(0.1, 0.9), "mu": 2 * u},
        {"W": 1},
        exact.gm1,
        extremes=[{"sigma": sigma, "mu": 1} for sigma in (*LOADS, 1)],
        broadcasts=True,
    ),
    Entry(
        "qsys_mmck",
        partial(draw, servers="c", load=(0.5, 1.5), K=(60, 80)),
        WAITS | {"meanWaitingTime": 1, "meanSojournTime": 1, "throughput": -1},
        exact.mmck,
        extremes=edges("c", (*LOADS, 1, 1e6), K=2 * MANY),
        large={"lambda_val": 90.0, "mu": 1.0, "c": 100, "K": 800},
    ),
    Entry(
        "qsys_mxm1",
        draw_batches,
        {"0": 1, "1": 1},
        exact.mxm1,
        extremes=[
            {"lambda_batch": load / 2, "mu": 1, "E_X_or_batch_sizes": 2, "E_X2_or_pmf": 5}
            for load in (*LOADS, 2)
        ],
    ),
    Entry(
        "qsys_mmcc_retrial_fp",
        partial(draw, load=(1.5, 2.8), c=(3, 5)),
        {"r": -1},
        exact.retrial_fixed_point,
        rtol=1e-7,
        why="LINE stops its slow iteration early",
        incidental=["niter"],
        extremes=edges("c", (*LOADS, 1)),
        large={"lambda_val": 45.0, "mu": 1.0, "c": 50},
    ),
    two_moment("gig1_approx_allencunneen"),
    two_moment("gig1_approx_heyman"),
    two_moment("gig1_approx_kingman"),
    two_moment("gig1_approx_klb"),
    two_moment("gig1_approx_gelenbe"),
    two_moment("gig1_approx_kimura"),
    two_moment("gig1_approx_marchal", differs={"*": "marchal-unsquared"}, exact=exact.marchal),
    two_moment("gig1_approx_kobayashi", differs={"0": "kobayashi-below-service"}, exact=exact.kobayashi),
    two_moment("gig1_approx_whitt", ca=(0.2, 1.0), cs=(0.2, 1.0), why=ONE_SIDE),
    two_moment("gig1_approx_myskja", ca=(1.0, 2.0), third=THIRD_MOMENTS),
    two_moment(
        "gig1_approx_myskja2",
        ca=(1.1, 2.0),
        cs=(1.0, 1.0),
        exact=exact.two_phase_arrivals,
        third=THIRD_MOMENTS,
        differs={"*": "myskja2-deterministic"},
    ),
    two_moment("gig1_ubnd_kingman"),
    two_moment("gig1_lbnd"),
    two_moment("gigk_approx", "k"),
    two_moment("gigk_approx_kingman", "k"),
    two_moment("gigk_approx_cosmetatos", "k", ca=(0.2, 1.0), cs=(0.2, 1.0), why=ONE_SIDE),
    two_moment("gigk_approx_whitt", "k"),
    Entry(
        "qsys_gg1",
        draw_gg1,
        {"0": 1},
        broadcasts=True,
        extremes=[edge for ca2 in (0, 1e-9, 0.5, 1e4) for edge in edges(loads=(*LOADS, 2), ca2=ca2, cs2=1)],
    ),
    Entry(
        "qsys_gig1_bnds_extremal",
        partial(draw, load=(0.3, 0.7), ca=(0.5, 1.2), cs=(0.3, 2.0)),
        scaled(1, "lowerBound upperBound upperBoundKingman upperBoundDaley upperBoundClosed heavyTraffic"),
        extremes=[edge for variation in VARIATIONS for edge in edges(loads=(*LOADS, 2), **variation)],
    ),
    Entry(
        "qsys_maxima_twomoment",
        lambda rng, u: {"n": int(rng.integers(2, 12)), "mean": 2 / u, "cs2": rng.uniform(0.2, 3)},
        scaled(1, "value slope exactFittedValue"),
        exact.maximum_of_samples,
        rtol=1e-7,
        why=GRID,
        extremes=[
            {"n": n, "mean": 1, "cs2": cs2, "q": q}
            for n in (1, 10**12)
            for cs2 in (0, 1e-9, 1, 1e6)
            for q in (None, 0.999)
        ],
    ),
    Entry(
        "qsys_gig1_rq",
        draw_rq,
        {"0": 1, "1": 1},
        extremes=[{"rho": rho, "mu": 1, "cs2": 0, "IaFun": 1} for rho in (*LOADS, 2)],
    ),
    Entry(
        "qsys_gig1_rqt",
        draw_rqt,
        {"0": 1, "2": 1},
        signed=["Gamma_s"],
        extremes=edges(Gamma_a=1, Gamma_s=1, alpha_a=1.001),
    ),
    Entry(
        "qsys_gigk_rqt",
        partial(draw_rqt, servers="k"),
        {"0": 1, "2": 1},
        signed=["Gamma_s"],
        extremes=edges("k", Gamma_a=0, Gamma_s=1),
    ),
    Entry(
        "qsys_gigk_rqt_gamma",
        draw_rqt_gamma,
        {"value": 1},
        broadcasts=True,
        extremes=[{"rho": rho, "mu": 1, "Gamma_a": 0, "sigma_s": 0, "k": MANY} for rho in LOADS],
    ),
    closed("mmk_qed", {"meanWait": 1, "meanWaitDelayed": 1}, "s"),
    Entry(
        "qsys_mmk_qed_alpha",
        lambda rng, u: {"beta": rng.uniform(0.1, 3)},
        exact=exact.halfin_whitt,
        extremes=[{"beta": beta} for beta in (-1e9, 0, 1e-300, 1e200)],
        signed=["beta"],
        broadcasts=True,
    ),
    Entry(
        "qsys_mmk_qed_staffing",
        draw_staffing,
        {"meanWait": 1},
        extremes=[
            edge
            for goal in ("delay", "meanwait")
            for edge in edges(loads=(*LOADS, 1e5), target=1e-9, criterion=goal, exact=True)
        ],
        large={"lambda_val": 3000.0, "mu": 1.0, "target": 0.2, "exact": True},
    ),
    Entry(
        "qsys_erlanga",
        draw_erlanga,
        ABANDONMENT_UNITS,
        exact.erlanga,
        extremes=[edge for theta in (0, 1e-6, 1e6) for edge in edges("s", theta=theta)]
        + edges("s", (0, 2), theta=1, r=0, wPoints=[0, 1]),
        large={"lambda_val": 1000.0, "mu": 1.0, "theta": 0.5, "s": 1000},
    ),
    Entry(
        "qsys_mgisrgi_whitt",
        draw_whitt,
        ABANDONMENT_UNITS,
        extremes=edges("s", r=math.inf, patience=lambda t: 1 / (1 + t) + 0.5),
        large={"lambda_val": 1000.0, "mu": 1.0, "s": 1000, "r": math.inf, "patience": {"ccdf": erlang2(1)}},
    ),
    Entry(
        "qsys_ggisgi_fluid",
        draw_fluid,
        scaled(1, "offeredWait meanWait meanWaitServed meanWaitAbandon agePoints")
        | scaled(-1, "throughput abandonRate"),
        extremes=edges("s", (*LOADS, 1, 1 + 1e-12, 1e9), patienceCcdf=decay(1)),
    ),
    Entry(
        "qsys_ggingi_tga",
        draw_tga,
        scaled(1, "fluidWait meanWait sigmaW") | {"varWait": 2},
        rtol=1e-6,
        why=GRID,
        extremes=[
            edge
            for variation in VARIATIONS
            for edge in edges("n", (*LOADS, 1.0001, 1e3), patienceCcdf=decay(1), **variation)
        ],
    ),
    Entry(
        "qsys_ggnm_diffusion",
        draw_diffusion,
        {"meanWait": 1, "throughput": -1},
        extremes=[
            edge
            for variation in VARIATIONS
            for m in (0, MANY, math.inf)
            for edge in edges("n", (*LOADS, 1, 50), m=m, **variation)
        ],
    ),
    Entry(
        "qsys_mtginf",
        draw_sinusoid,
        LOAD_UNITS,
        exact.mtginf,
        rtol=1e-8,
        why=GRID,
        extremes=LOAD_EDGES,
        signed=["tvals"],
        large=SINUSOID,
    ),
    Entry(
        "qsys_mtgs0_mol",
        partial(draw_sinusoid, s=100),
        LOAD_UNITS,
        exact.mol,
        rtol=1e-8,
        why=GRID,
        extremes=[edge | {"s": MANY} for edge in LOAD_EDGES],
        signed=["tvals"],
    ),
    Entry(
        "qsys_gtmtst_fluid",
        draw_fluid_day,
        scaled(1, "times w v") | scaled(-1, "sigma alpha arrivalRate capacityRate"),
        rtol=0.01,
        why="LINE changes regime only at its grid points",
        differs={"v": "fluid-wait-at-horizon"},
        incidental=["regime"],
        extremes=[
            {"lambdaFun": load * s, "sFun": s, "muFun": 1, "patienceCcdf": decay(1), "T": 1e4}
            for load in (*LOADS, 50)
            for s in (1, MANY)
        ],
        large=draw_fluid_day(np.random.default_rng(0), 1.0, 24),
    ),
]
