"""The modelling language: networks, their nodes and classes, and the struct that they compile to."""

from pyline.model.classes import ClosedClass, JobClass, OpenClass, SelfLoopingClass
from pyline.model.constants import (
    BalkingStrategy,
    DropStrategy,
    GlobalConstants,
    NodeType,
    RoutingStrategy,
    SchedStrategy,
    VerboseLevel,
)
from pyline.model.io.reader import load_model, model_from_dict
from pyline.model.io.writer import model_to_dict, save_model
from pyline.model.network import Network
from pyline.model.nodes import ClassSwitch, Delay, Node, Queue, Router, Sink, Source, Station
from pyline.model.routing import RoutingMatrix
from pyline.model.struct import NetworkStruct

__all__ = [
    "BalkingStrategy", "ClassSwitch", "ClosedClass", "Delay", "DropStrategy", "GlobalConstants", "JobClass",
    "Network", "NetworkStruct", "Node", "NodeType", "OpenClass", "Queue", "Router", "RoutingMatrix",
    "RoutingStrategy", "SchedStrategy", "SelfLoopingClass", "Sink", "Source", "Station", "VerboseLevel",
    "load_model", "model_from_dict", "model_to_dict", "save_model",
]  # fmt: skip
