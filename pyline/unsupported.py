"""LINE's top-level names for features that pyline lacks. Using one raises an error that names the feature."""

from typing import Any, NoReturn

from pyline.errors import UnsupportedError

FEATURES = {
    "caches": "Cache ReplacementStrategy gallery_cache_lru gallery_cache_routing",
    "fork-join nodes": "Fork Join JoinStrategy gallery_fj_closed gallery_fj_open gallery_fj_quorum",
    "Petri nets": (
        "Place Transition Mode TimingStrategy DepartureDiscipline load_pnml save_pnml pnml_load pnml_save"
    ),
    "layered networks": (
        "LayeredNetwork LayeredNetworkGenerator Processor Task CacheTask FunctionTask SetupTask Entry "
        "ItemEntry Activity ActivityPrecedence ActivityPrecedenceType CallType LN SolverLN SolverLNOptions "
        "LQNS SolverLQNS LQNSOptions lqn2qn gallery_multitier gallery_multitier_storage gallery_lqn_basic "
        "gallery_lqn_random gallery_lqn_workflows"
    ),
    "workflows": (
        "Workflow WorkflowActivity WfCommonsLoader WfCommonsOptions AndFork AndJoin OrFork OrJoin Loop "
        "Serial SerialSequence PrecedenceType"
    ),
    "random environments": "Environment Ensemble ENV SolverENV SolverEnv gallery_renv_breakdown",
    "finite capacity regions": "Region gallery_fcr",
    "signals": "Signal OpenSignal ClosedSignal Catastrophe SignalType RemovalPolicy",
    "polling": "PollingType",
    "heterogeneous servers": "ServerType HeteroSchedPolicy",
    "loggers": "Logger",
    "rewards": "Reward RewardState",
    "matrix-analytic network solver": "MAM SolverMAM SolverMAMOptions",
    "solver for bounds": "BA SolverBA",
    "agent-based solver": "AG SolverAG SolverAGOptions",
    "uncertainty quantification": "UQ SolverUQ UQOptions Prior",
    "optimisation of models": (
        "OptimizationProblem LineOptSolver LineOptSolverOptions LineEvaluator BisectionSolver ParetoSweep "
        "DecompositionWorkflow MinimizeCost MaximizePerformance MinimizeSystemResponseTime ServerAllocation "
        "ServiceRate StationReplicas JobPopulation ClassPriority ClassServiceMapping RoutingProbabilities "
        "BudgetConstraint ResponseTimeConstraint SystemResponseTimeConstraint ThroughputConstraint "
        "UtilizationConstraint"
    ),
    "generator of random networks": "NetworkGenerator gallery_qn_random",
    "Cluster class; Network.cluster builds the same layout": "Cluster",
    "marked or batch arrivals": "BMAP BMMAPt MMAPt MPH MPHt MarkedMAP MarkedMMPP",
    "time-varying phase-type laws; NHPP gives time-varying arrivals": "MAPt PHt",
    "matrix-exponential laws": "ME CME RAP",
    "such distribution": (
        "DMAP MMDP MMDP2 MMPP Expolynomial MultivariateNormal Empirical EmpiricalCDF EmpiricalCdf"
    ),
    "classes for plain Markov chains": "MarkovChain MarkovProcess",
    "detailed states; init_from_marginal sets the jobs per class": "State",
    "export to JMT's files": "qn2jsimg",
}


class Absent:
    """Stands under one of those names, so that `from pyline import *` does not leave a bare NameError."""

    def __init__(self, name: str, feature: str) -> None:
        self._message = f"LINE's {name} is not supported: pyline has no {feature}"

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise UnsupportedError(self._message)

    __mro_entries__ = __call__

    def __instancecheck__(self, value: Any) -> bool:
        return False

    def __getattr__(self, attribute: str) -> NoReturn:
        raise AttributeError(attribute) if attribute.startswith("_") else _AbsentAttributeError(self._message)

    def __repr__(self) -> str:
        return f"<{self._message}>"


class _AbsentAttributeError(UnsupportedError, AttributeError):
    """An AttributeError too, so that `hasattr` and the tools that inspect a namespace still work."""


_ABSENT = {name: Absent(name, feature) for feature, names in FEATURES.items() for name in names.split()}
__all__ = sorted(_ABSENT)


def __getattr__(name: str) -> Absent:
    if name not in _ABSENT:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _ABSENT[name]
