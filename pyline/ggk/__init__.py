"""One station with general arrivals and service, under any discipline: replay a trace, or sweep loads."""

from pyline.ggk.paths import JobPath, LittlesLaw
from pyline.ggk.replay import simulate
from pyline.ggk.sweeps import Sweep, sweep

__all__ = ["JobPath", "LittlesLaw", "Sweep", "simulate", "sweep"]
