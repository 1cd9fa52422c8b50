"""All that differs between LINE's jars, found by probing the jar itself and never from its version."""

from __future__ import annotations

from itertools import pairwise
from math import isclose
from typing import Any

from pyline.errors import LineError
from pyline.java_objects import native

SOLVERS = {
    "MVA": ("MVA", "jline.solvers.mva.SolverMVA"),
    "NC": ("NC", "jline.solvers.nc.SolverNC"),
    "CTMC": ("CTMC", "jline.solvers.ctmc.SolverCTMC"),
    "SSA": ("SSA", "jline.solvers.ssa.SolverSSA"),
    "Fluid": ("FLUID", "jline.solvers.fluid.SolverFluid"),
}
_CONSTANTS = ("jline", "jline.lang.constant")
_FORMULAS = ("qsys", "pfqn", "pfqn.mva", "pfqn.ld", "pfqn.nc", "QSYS", "PFQN")  # under jline.api

# Getters of newer jars whose answer, unless null or false, is something that pyline cannot read.
_UNREAD_OF_QUEUES = {
    "getLimitedClassDependence": "class dependence",
    "getLimitedJointDependence": "joint dependence",
    "getLimitedJointClassDependence": "joint class dependence",
    "hasImmediateFeedback": "immediate feedback",
    "isDelayOffEnabled": "setup times",
    "isHeterogeneous": "server types",
}
_UNREAD_OF_CLASSES = {"expectsReply": "replies", "hasImmediateFeedback": "immediate feedback"}


class ProbeError(LineError):
    """The jar lacks a class that pyline needs, or solves a tiny model wrongly."""


class Generation:
    """How to speak to the loaded jar. Making one runs the probes."""

    def __init__(self, java: Any) -> None:
        self._java = java
        self.version = str(self._constant("GlobalConstants").Version)
        self._silent = self._constant("VerboseLevel").SILENT
        self.highest_goes_first = self._probe_priorities()
        self._probe_cutoff()

    def solver(self, network: Any, name: str, **settings: Any) -> Any:
        """Return one of the jar's solvers, silent and with these fields of its options."""
        kind, class_name = SOLVERS[name]
        jline, jpype = self._java.jline, self._java.jpype
        options = jline.solvers.SolverOptions(getattr(jline.lang.constant.SolverType, kind))
        options.verbose(self._silent)
        for field, value in settings.items():
            if field == "cutoff":  # a number in older jars and a Matrix in newer ones
                options.cutoff(jpype.JInt(value))
            else:
                options.getClass().getField(field).set(
                    options, jpype.JInt(value) if type(value) is int else value
                )
        return jpype.JClass(class_name)(network, options)

    def lacking_features(self, network: Any, name: str) -> list[str]:
        """Name what the network uses and the solver lacks, which newer jars keep quiet when silent."""
        used, known = network.getUsedLangFeatures(), self._java.jpype.JClass(SOLVERS[name][1]).getFeatureSet()
        flags = used.getClass().getDeclaredField("set")
        flags.setAccessible(True)
        features = sorted(map(str, flags.get(used).keySet()))
        return [each for each in features if used.inspectFeature(each) and not known.inspectFeature(each)]

    def renumber(self, priorities: list[int]) -> list[int]:
        """Turn our priorities into the jar's, or the jar's into ours, so that the same class goes first."""
        highest = max(priorities, default=0)
        return [highest - priority for priority in priorities] if self.highest_goes_first else priorities

    def formula_class(self, name: str) -> Any | None:
        """Return the class that holds a function such as `qsys_mm1`, or None if the jar lacks it."""
        stem = name.capitalize()  # Kotlin sources give classes that end in Kt
        return self._first([f"jline.api.{place}.{stem}{end}" for end in ("", "Kt") for place in _FORMULAS])

    @staticmethod
    def unread_feature(element: Any) -> str | None:
        """Name a setting of one of the jar's queues or classes that would be lost in our copy."""
        getters = _UNREAD_OF_QUEUES if hasattr(element, "getSchedStrategy") else _UNREAD_OF_CLASSES
        for getter, feature in getters.items():
            answer = getattr(element, getter)() if hasattr(element, getter) else None
            if answer is True or not (answer in (None, False) or _is_empty(answer)):
                return feature
        return None

    @staticmethod
    def has(queue: Any, setting: str, jobclass: Any) -> bool:
        """Tell whether Patience, Balking or Retrial is set, which older jars lack."""
        return hasattr(queue, f"has{setting}") and bool(getattr(queue, f"has{setting}")(jobclass))

    def _first(self, class_names: list[str]) -> Any | None:
        return next((found for found in map(self._java.find_class, class_names) if found is not None), None)

    def _constant(self, name: str) -> Any:
        found = self._first([f"{package}.{name}" for package in _CONSTANTS])
        if found is None:
            raise ProbeError(f"it has no class {name}")
        return found

    def _queue_lengths(self, network: Any, path: list[Any], solver: str, **settings: Any) -> list[float]:
        """Send every class along the path, whose second node serves at rate 1. Return the jobs there."""
        routing = network.initRoutingMatrix()
        for jobclass in network.getClasses():
            path[1].setService(jobclass, self._java.jline.lang.processes.Exp(1.0))
            for origin, target in pairwise(path):
                routing.set(jobclass, jobclass, origin, target, 1.0)
        network.link(routing)
        return native(self.solver(network, solver, **settings).getAvgQLen())[1].tolist()

    def _probe_priorities(self) -> bool:
        """Of two like classes of two jobs, the one that goes first has clearly the shorter queue."""
        lang = self._java.jline.lang
        network = lang.Network("priorities")
        delay = lang.nodes.Delay(network, "Delay")
        queue = lang.nodes.Queue(network, "Queue", lang.constant.SchedStrategy.HOL)
        for jobclass in [lang.ClosedClass(network, f"Class{level}", 2.0, delay, level) for level in (0, 1)]:
            delay.setService(jobclass, lang.processes.Exp(0.5))
        low, high = self._queue_lengths(network, [delay, queue, delay], "MVA")
        if not 0 < 1.05 * min(low, high) < max(low, high) <= 2:
            raise ProbeError(f"two priorities at a HOL queue get QLen {low:.4g} and {high:.4g}")
        return high < low

    def _probe_cutoff(self) -> None:
        lang = self._java.jline.lang
        network = lang.Network("cutoff")
        source = lang.nodes.Source(network, "Source")
        queue = lang.nodes.Queue(network, "Queue", lang.constant.SchedStrategy.FCFS)
        sink = lang.nodes.Sink(network, "Sink")
        source.setArrival(lang.OpenClass(network, "Class"), lang.processes.Exp(0.5))
        (jobs,) = self._queue_lengths(network, [source, queue, sink], "CTMC", cutoff=2)
        if not isclose(jobs, 4 / 7, rel_tol=1e-6):
            raise ProbeError(f"M/M/1 at load 0.5 with a cutoff of 2 gets QLen {jobs:.4g}, not 4/7")


def _is_empty(answer: Any) -> bool:
    return hasattr(answer, "isEmpty") and bool(answer.isEmpty())
