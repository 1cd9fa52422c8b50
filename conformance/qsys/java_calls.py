"""Calling a formula in LINE's jar and under its Java name in pyline, with the same arguments."""

import functools
import inspect

from conformance.qsys.catalogue import CATALOGUE
from conformance.qsys.comparisons import SEEDS, worst_by_field
from pyline.api import qsys
from pyline.jline.api import qsys as java_names

OLD_JAR = "jar-2.0.40"
IN_OLD_JAR = [
    *("qsys_mm1", "qsys_mmk", "qsys_mg1", "qsys_gm1", "qsys_gig1_ubnd_kingman"),
    *(f"qsys_gig1_approx_{name}" for name in ("allencunneen", "heyman", "klb", "kobayashi", "marchal")),
    *("qsys_gigk_approx", "qsys_gigk_approx_kingman"),
]
# The other formulas of a newer jar that take numbers and arrays, in the order of their Python arguments.
IN_NEWER_JARS = [
    *("qsys_mmck", "qsys_mm1k_loss", "qsys_mg1k_loss_mgs", "qsys_gg1", "qsys_mmk_qed", "qsys_gig1_lbnd"),
    *("qsys_gig1_approx_myskja", "qsys_gigk_approx_cosmetatos", "qsys_gig1_rqt", "qsys_gigk_rqt"),
    *("qsys_gigk_approx_whitt", "qsys_gig1_approx_kimura", "qsys_erlanga", "qsys_mginf"),
]
TAKE_SQUARES = ("qsys_gig1_approx_myskja", "qsys_gigk_approx_cosmetatos")
RECORD_FIELDS = [
    *("W", "rho", "meanQueueLength", "meanWaitingTime", "meanSojournTime", "throughput", "utilization"),
    *("lossProbability", "probLoss", "probNoWait", "probAbandon", "meanWait", "meanWaitServed"),
]
WRONG_FIELDS = {"qsys_gig1_approx_marchal": ("W", "rho"), "qsys_gig1_approx_kobayashi": ("W",)}
WRONG_IN_OLD_JAR = WRONG_FIELDS | {"qsys_gig1_ubnd_kingman": ("W", "rho")}


def their_method(jar, name):
    """Return the jar's static method, or None if it lacks the formula."""
    return getattr(jar.generation.formula_class(name), name, None)


def operator(jar, function):
    """Wrap a numpy function as a Java `DoubleUnaryOperator`."""
    return jar.java.util.function.DoubleUnaryOperator @ (lambda x: float(function(float(x))))


def our_method(name):
    return getattr(getattr(java_names, name.capitalize()), name)


def java_arguments(name, seed):
    """The catalogue's arguments for Java, with the 12 servers at most that the old jar can handle."""
    arguments = CATALOGUE[name].arguments(seed)
    if name == "qsys_mginf":
        return [arguments["lambda_val"], arguments["mu"], 1.0, arguments["k"]]
    if name in TAKE_SQUARES:
        arguments |= {key: arguments[key] ** 2 for key in ("ca", "cs")}
    if arguments.get("k", 0) > 12:
        arguments |= {"lambda_val": arguments["lambda_val"] * 12 / arguments["k"], "k": 12}
    return [arguments[key] for key in inspect.signature(getattr(qsys, name)).parameters if key in arguments]


def fields_of(result):
    """The numbers in a Java result or in ours."""
    if hasattr(result, "keySet"):
        return {str(key): float(result.get(key)) for key in result.keySet()}
    named = {name: float(getattr(result, name)) for name in RECORD_FIELDS if hasattr(result, name)}
    return named or dict(enumerate(map(float, result)))


@functools.cache
def against_jar(jar, name):
    """Return the worst distance in each field that is meant to agree."""
    calls = [java_arguments(name, seed) for seed in SEEDS]
    methods = our_method(name), their_method(jar, name)
    worst = worst_by_field([fields_of(method(*arguments)) for method in methods] for arguments in calls)
    from_kotlin = jar.generation.formula_class(name).__name__.endswith("Kt")  # up to LINE 3.0.4
    wrong = (WRONG_IN_OLD_JAR if from_kotlin else WRONG_FIELDS).get(name, ())
    return {field: error for field, error in worst.items() if field not in wrong}
