"""The Java methods that take vectors, matrices or models."""

from functools import partial
from typing import Any

import numpy as np

from pyline.api import qsys
from pyline.api.qsys.matrix.map_single import correlated_service
from pyline.jline.api.qsys.forwarding import Method, forward, forward_all, optional, record_of
from pyline.jline.values import HashMap, Matrix, Record, from_java
from pyline.spelling import camel_case


def _as_matrices(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_matrices(item) for item in value]
    return Matrix(value) if isinstance(value, np.ndarray) and value.dtype.kind == "f" else value


def _record(result: Any) -> Record:
    fields = result if isinstance(result, dict) else vars(result)
    return Record({camel_case(name): _as_matrices(value) for name, value in fields.items()})


_table = partial(forward_all, convert=from_java)


def _from_cell(method: Method) -> Method:
    """Also accept the arrivals as one cell {D0, D1}, which a number then follows."""
    return lambda first, *rest: (
        method(*from_java(first)[:2], *rest) if np.isscalar(rest[0]) else method(first, *rest)
    )


def _mapmc(
    D0: Any, D1: Any, mu: float, c: int, mode: Any = None, maxNumComp: int = 1000, verbose: int = 0
) -> Record:
    return _record(qsys.qsys_mapmc(from_java(D0), from_java(D1), mu, c, maxNumComp))


def _mapm1(D0: Any, D1: Any, mu: float, maxNumComp: int | None = None) -> Record:
    if maxNumComp is None:
        return _record(qsys.qsys_mapm1(from_java(D0), from_java(D1), mu))
    return _mapmc(D0, D1, mu, 1, None, maxNumComp)


def _mapmap1(*args: Any) -> Record:
    """Takes two cells, or four matrices and optionally the three counts of `qsys_mapph1`."""
    values = [from_java(arg) for arg in args]
    if len(values) == 2:
        values = [*values[0][:2], *values[1][:2]]
    return _record(correlated_service(*values))


def _bmapm1(
    D: Any,
    mu: float,
    q: float = np.nan,
    maxIter: int = 10000,
    tol: float = 1e-12,
    maxLevel: int = -1,
    tailTol: float = 1e-10,
) -> Record:
    level = maxLevel if maxLevel > 0 else None
    return _record(qsys.qsys_bmapm1(from_java(D), mu, optional(q), maxIter, tol, level, tailTol))


def _retrial(
    D: Any,
    beta: Any,
    S: Any,
    N: int,
    alpha: float,
    gamma: float,
    p: float,
    R: Any,
    maxLevel: int = -1,
    tolerance: float = 1e-10,
    verbose: bool = False,
    *further: float,
) -> Record:
    blocks = from_java(D)
    if len(further) not in (0, 3, 4):
        raise TypeError(
            "after verbose come tailTolerance, maxDim, maxBlockSize and, if wanted, retrialPolicy"
        )
    options = dict(zip(("TailTolerance", "MaxDim", "MaxBlockSize", "RetrialPolicy"), further, strict=False))
    result = qsys.qsys_bmapphnn_retrial(
        {f"D{k}": block for k, block in enumerate(blocks)},
        {"beta": from_java(beta), "S": from_java(S)},
        N,
        {"alpha": alpha, "gamma": gamma, "p": p, "R": from_java(R)},
        {"MaxLevel": maxLevel, "Tolerance": tolerance, "Verbose": verbose} | options,
    )
    kept = {
        name: getattr(result, name) for name in ("L_orbit", "N_server", "P_idle", "P_empty_orbit", "analyzer")
    }
    chances = Matrix(result.stationary_dist)
    idle_phases = chances[0].reshape(len(blocks[0]), -1)[:, 0]
    renamed = {
        "L_system": result.L_orbit + result.N_server,
        "P_empty_system": float(idle_phases.sum()),
        "Utilization": result.utilization,
        "Throughput": result.throughput,
        "pi": chances,
        "truncLevel": result.truncation_level,
        "truncError": result.trunc_error,
    }
    return Record(kept | renamed)


def _phm1(alpha: Any, T: Any, mu: float, tol: float | None = None, maxIter: int | None = None) -> Record:
    return _record(qsys.qsys_phm1(from_java(alpha), from_java(T), mu))


# By model: the class Qsys_<model> has the method qsys_<model>.
METHODS: dict[str, Method] = {
    **_table(
        lambda pair: Record({"W": Matrix(pair[0]), "rho": pair[1]}),
        "mg1_prio mg1_srpt mg1_fb mg1_lrpt mg1_psjf mg1_setf",
    ),
    **_table(_record, "phph1 mapph1 mapg1 mapphc mmapgk1 mapg1k mmapg1k mapg1k_perflow"),
    **_table(_record, "dmc mdc_crommelin phmc mg1_ps"),
    **_table(_record, "mm1_lindley hh1_lindley mm1_tandem_lindley tandem_lindley tandem_ub_ciucu is_retrial"),
    **_table(record_of("W", "W2", "alpha"), "mm1_ps"),
    **_table(record_of("F", "t", "p"), "ldps_workload"),
    **_table(lambda pair: Matrix(pair[0]), "mm1_dps"),
    **_table(lambda triple: HashMap(lossprob=triple[2], rho=triple[1]), "mg1k_loss"),
    "mapd1": _from_cell(forward("mapd1", _record, from_java)),
    "mapdc": _from_cell(forward("mapdc", _record, from_java)),
    "mapm1": _from_cell(_mapm1),
    "mapmc": _from_cell(_mapmc),
    "phm1": _phm1,
    "mapmap1": _mapmap1,
    "bmapm1": _bmapm1,
    "bmapphnn_retrial": _retrial,
}

# By class.
OTHER_MEMBERS: dict[str, dict[str, Any]] = {
    "Qsys_mapmc": {
        "qsys_phmc": lambda alpha, T, mu, c: _mapmc(*qsys.ph_to_map(from_java(alpha), from_java(T)), mu, c)
    },
    "Qsys_bmapphnn_retrial": {
        "DEFAULT_TAIL_TOLERANCE": 1e-6,
        "DEFAULT_MAX_DIM": 2e5,
        "DEFAULT_MAX_BLOCK_SIZE": 5000,
    },
    "QsysLindleyMoment": {
        "moment": lambda arrivals, mu, Wn, m: qsys.qsys_lindley_moment(arrivals, mu, [Wn], m).item()
    },
}
