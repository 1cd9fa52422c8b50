"""The Java methods that take numbers and functions."""

from math import nan, sqrt
from typing import Any, NamedTuple

import numpy as np

from pyline import checks
from pyline.api import qsys
from pyline.api.qsys.closed_form.littles_law import chance_of_jobs, mean_measures
from pyline.jline.api.qsys.forwarding import Method, forward, forward_all, map_of, optional, with_nulls
from pyline.jline.values import HashMap, Record, from_java

_REGIMES = {"underloaded": 0.0, "overloaded": 1.0}


class Ret(NamedTuple):
    """Java's `Ret.qsys`."""

    W: float
    rho: float


def _doubles(result: dict[str, Any]) -> HashMap:
    """A `Map<String, Double>`: truth values and the regime become numbers, and other words are left out."""
    numbers = ((key, _REGIMES.get(value, value)) for key, value in result.items())
    return HashMap({key: float(value) for key, value in numbers if not isinstance(value, str)})


def _with_squares(method: Method) -> Method:
    """For the methods that take ca² and cs² where Python takes ca and cs."""

    def squared(arrivals: float, mu: float, ca2: float, cs2: float, *others: Any) -> Any:
        return method(
            arrivals, mu, sqrt(checks.nonnegative("ca2", ca2)), sqrt(checks.nonnegative("cs2", cs2)), *others
        )

    return squared


def _means(arrivals: float, mu: float, response: float, servers: int = 1) -> tuple[float, ...]:
    """Return L, Lq, Wq, W and the utilization."""
    *means, load = mean_measures(arrivals, 1 / mu, servers, max(response - 1 / mu, 0.0)).values()
    return *means, min(load, 1.0)


def _many_servers(name: str) -> Method:
    def method(arrivals: float, mu: float, ca: float, cs: float, k: int) -> HashMap:
        L, Q, _, W, U = _means(arrivals, mu, getattr(qsys, name)(arrivals, mu, ca, cs, k)[0], k)
        return HashMap(L=L, W=W, Q=Q, U=U)

    return method


def _one_server(name: str) -> Method:
    def method(arrivals: float, mu: float, ca2: float, cs2: float, k: int | None = None) -> HashMap:
        L, Lq, Wq, W, busy = _means(arrivals, mu, getattr(qsys, name)(arrivals, mu, ca2, cs2)[0])
        means = HashMap(L=L, Lq=Lq, W=W, Wq=Wq, p0=chance_of_jobs(0, busy, L))
        if k is not None:
            means["pk"] = chance_of_jobs(checks.count("k", k), busy, L)
        return means

    return method


def _infinite_servers(arrivals: float, mu: float, cv2: float = 1.0, k: int | None = None) -> HashMap:
    checks.nonnegative("cv2", cv2)
    result = qsys.qsys_mginf(arrivals, mu, k)
    return HashMap({key.lower() if key[0] == "P" else key: value for key, value in result.items()})


def _batches(mode: str | None) -> Method:
    def method(arrivals: float, mu: float, first: Any, second: Any) -> Ret:
        response, _, busy, _ = qsys.qsys_mxm1(arrivals, mu, from_java(first), from_java(second), mode)
        return Ret(response, busy)

    return method


def _abandonment(result: dict[str, Any]) -> Record:
    result["exponentialPatience"] = result.pop("isExponentialPatience")
    return with_nulls("waitPoints", "cdfWaitServed", "cdfWaitAbandon", "cdfWait")(result)


def _erlang_a(
    arrivals: float, mu: float, theta: float, s: int, r: float = np.inf, wPoints: Any = None
) -> Record:
    return _abandonment(qsys.qsys_erlanga(arrivals, mu, theta, s, r, wPoints=wPoints))


def _staffing(
    arrivals: float,
    mu: float,
    target: float,
    criterion: Any = "delay",
    deadline: float = nan,
    level: float = nan,
    exact: bool = False,
) -> HashMap:
    goal = {"deadline": deadline, "level": level} if str(criterion).lower() == "servicelevel" else target
    return _doubles(qsys.qsys_mmk_qed_staffing(arrivals, mu, goal, criterion, exact))


def _nan_at(position: int, method: Method) -> Method:
    """The argument at this position may be NaN, for left out."""
    return lambda *args: method(*(optional(arg) if i == position else arg for i, arg in enumerate(args)))


def _waiting_chance(s: int, arrivals: float, mu: float) -> float:
    return qsys.erlang_c(s, checks.nonnegative("lambda", arrivals) / checks.positive("mu", mu))


_W_RHOHAT = map_of("W", "rhohat")

# By model: the class Qsys_<model> has the method qsys_<model>.
METHODS: dict[str, Method] = {
    **forward_all(Ret._make, "gig1_approx_allencunneen gig1_approx_heyman gig1_approx_klb gig1_approx_whitt"),
    **forward_all(Ret._make, "gig1_approx_kobayashi gig1_approx_marchal gig1_approx_kingman"),
    **forward_all(Ret._make, "gig1_ubnd_kingman gigk_approx gigk_approx_kingman"),
    **forward_all(_W_RHOHAT, "gig1_approx_gelenbe gig1_approx_kimura"),
    **forward_all(map_of("lossprob", "rho"), "mm1k_loss mg1k_loss_mgs"),
    **forward_all(Record, "mmck mmcc_retrial_fp gtmtst_fluid"),
    **forward_all(np.array, "gig1_rq gig1_rqt gigk_rqt"),
    **forward_all(_doubles, "mmk_qed gig1_bnds_extremal ggnm_diffusion ggingi_tga"),
    **forward_all(lambda means: Ret(means["W"], means["rho"]), "mm1 mmk"),
    "mg1": lambda arrivals, mu, cs: Ret(*qsys.qsys_gig1_approx_allencunneen(arrivals, mu, 1.0, cs)),
    "gm1": forward("gm1", lambda result: Ret(result["W"], 0.0)),
    "gg1": _one_server("qsys_gg1"),
    "gig1_lbnd": _one_server("qsys_gig1_lbnd"),
    "mminf": _infinite_servers,
    "mginf": _infinite_servers,
    "mxm1": _batches(None),
    "gig1_approx_myskja": _with_squares(forward("gig1_approx_myskja", _W_RHOHAT)),
    "gig1_approx_myskja2": _with_squares(forward("gig1_approx_myskja2", _W_RHOHAT)),
    "gigk_approx_whitt": _many_servers("qsys_gigk_approx_whitt"),
    "gigk_approx_cosmetatos": _with_squares(_many_servers("qsys_gigk_approx_cosmetatos")),
    "gigk_rqt_gamma": forward("gigk_rqt_gamma", float),
    "maxima_twomoment": _nan_at(3, forward("maxima_twomoment", _doubles)),
    "erlanga": _erlang_a,
    "mgisrgi_whitt": forward("mgisrgi_whitt", _abandonment),
    "ggisgi_fluid": _nan_at(
        7, forward("ggisgi_fluid", with_nulls("agePoints", "serviceAgeDensity", "queueAgeDensity"))
    ),
    "mtginf": _nan_at(
        5, forward("mtginf", lambda result: Record({"meanLag": nan, "lagApproximation": None} | result))
    ),
    "mtgs0_mol": forward("mtgs0_mol", HashMap),
}

# By class.
OTHER_MEMBERS: dict[str, dict[str, Any]] = {
    "Qsys_mtgs0_mol": {"erlangB": qsys.erlang_b, "erlangC": qsys.erlang_c},
    "Qsys_mtginf": {"DEFAULT_TOL": 1e-12, "DEFAULT_PANELS": 4000},
    "Qsys_gig1_bnds_extremal": {"DEFAULT_K": 4000, "DEFAULT_N": 2000},
    "Qsys_mmk": {
        "ErlangC": lambda nu, C: qsys.erlang_c(C, checks.nonnegative("nu", nu) * checks.count("C", C))
    },
    "Qsys_mmcc_retrial_fp": {"erlangB": lambda a, c: qsys.erlang_b(c, a)},
    "Qsys_mxm1": {"qsys_mxm1_var": _batches("variance")},
    "Qsys_mmk_qed": {
        "qsys_mmk_qed_alpha": forward("mmk_qed_alpha", float),
        "qsys_mmk_qed_erlangc": _waiting_chance,
        "qsys_mmk_qed_staffing": _staffing,
    },
}
