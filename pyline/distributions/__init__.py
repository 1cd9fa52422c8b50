"""Laws of service and arrival times: moments, distribution functions, fits and phase-type forms."""

from pyline.distributions.base import Distribution
from pyline.distributions.continuous import (
    Det,
    Disabled,
    Gamma,
    Immediate,
    Lognormal,
    Normal,
    Pareto,
    Uniform,
    Weibull,
)
from pyline.distributions.discrete import DiscreteSampler, FiniteLaw, Replayer, Trace, Zipf
from pyline.distributions.markovian import MAP, MMPP2, Markovian
from pyline.distributions.nhpp import NHPP
from pyline.distributions.phase_type import APH, PH, Cox2, Coxian, Erlang, Exp, HyperExp
from pyline.distributions.scipy_laws import (
    Bernoulli,
    Binomial,
    DiscreteUniform,
    Geometric,
    NegBinomial,
    Poisson,
    ScipyLaw,
    as_distribution,
)

__all__ = [
    "APH",
    "MAP",
    "MMPP2",
    "NHPP",
    "PH",
    "Bernoulli",
    "Binomial",
    "Cox2",
    "Coxian",
    "Det",
    "Disabled",
    "DiscreteSampler",
    "DiscreteUniform",
    "Distribution",
    "Erlang",
    "Exp",
    "FiniteLaw",
    "Gamma",
    "Geometric",
    "HyperExp",
    "Immediate",
    "Lognormal",
    "Markovian",
    "NegBinomial",
    "Normal",
    "Pareto",
    "Poisson",
    "Replayer",
    "ScipyLaw",
    "Trace",
    "Uniform",
    "Weibull",
    "Zipf",
    "as_distribution",
]
