"""The nodes of a network. Per-class settings are dictionaries keyed by the class's index from 0."""

from pyline.model.nodes.junctions import ClassSwitch, Router, Sink
from pyline.model.nodes.node import Node
from pyline.model.nodes.stations import Delay, Queue, Source, Station

__all__ = ["ClassSwitch", "Delay", "Node", "Queue", "Router", "Sink", "Source", "Station"]
