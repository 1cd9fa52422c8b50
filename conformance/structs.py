"""Deciding whether two pyline networks are the same model."""

import numpy as np
import pytest

from pyline.model.features import Balking, Patience, Retrial


def _law(law):
    if hasattr(law, "D0") and law.is_renewal:  # its phases may come in another order
        return [law.number_of_phases, *(law.moment(k) for k in range(1, 7))]
    if hasattr(law, "D0"):
        return [*law.D0.ravel(), *law.D1.ravel()]
    return [number for value in law.parameters.values() for number in np.ravel(value).astype(float)]


def _facts(model):
    """Return all that solvers read, as lists of numbers under keys that are words."""
    sn = model.struct()
    stations, classes = sn.stationnames, sn.classnames
    facts = {
        (stations, classes, sn.sched, sn.inchain): [*sn.njobs, *sn.nservers, *sn.cap, *sn.classcap.ravel()],
        "reference and start": [*sn.refstat, *sn.initial_state().ravel()],
        "priority order": np.unique(sn.classprio, return_inverse=True)[1].tolist(),
        "weights": sn.schedparam.ravel().tolist(),
    }
    laws = {("laws", pair): law for pair, law in sn.laws.items()}
    laws |= {("patience", pair): patience.law for pair, patience in sn.specs(Patience).items()}
    facts |= {(*key, "Markovian" if hasattr(law, "D0") else law.name): _law(law) for key, law in laws.items()}
    facts |= {
        ("balking", pair): np.ravel(spec.thresholds).tolist() for pair, spec in sn.specs(Balking).items()
    }
    facts |= {
        ("retrial", pair): [*_law(spec.delay), spec.max_attempts] for pair, spec in sn.specs(Retrial).items()
    }
    facts |= {("factors", station): factors.tolist() for station, factors in sn.load_dependence.items()}
    for pair, onward in sn.station_routes.items():
        facts |= {("route", pair, target): [share] for target, share in onward.items()}
    for (node, jobclass), route in sn.routes.items():
        if route.strategy.name != "PROB":
            facts["rule", sn.nodenames[node], jobclass, route.strategy] = list(route.turns)
    return facts


def assert_same_model(actual, expected):
    __tracebackhide__ = True
    actual, expected = _facts(actual), _facts(expected)
    assert actual.keys() == expected.keys(), set(actual) ^ set(expected)
    for key, numbers in expected.items():
        assert actual[key] == pytest.approx(numbers, rel=1e-8, abs=1e-12), key
