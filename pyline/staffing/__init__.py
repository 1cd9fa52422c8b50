"""Staffing studies: from calls over time to a plan that is shown to meet its target.

Every function that takes `**settings` accepts these:

    aht            mean handle time, such as "4m"; by default that of the data
    patience       mean time that a caller will wait, or "log"; by default callers never abandon
    target         "80%/20s", "wait=30s", "abandon=5%", "delay=20%", "blocking=1%" or "occupancy=85%"
    lines          the most calls present, in service or waiting
    waiting_room   the most calls waiting; 0 gives the loss system
    end_of_shift   "preemptive" (a leaving agent hands the call back) or "exhaustive" (finishes it)
    overtime_rate  what an hour of overtime costs a plan, in planned hours; 1.5 by default
    start          "empty", "steady", "periodic", or "auto" for whichever fits the hours
    shrinkage      the share of scheduled time that is not spent on duty
    min_agents     the fewest agents that a plan puts in an open interval
    tolerance      the most probability that the exact evaluator may lose
    handle_law     "lognormal:1.2", "gamma:0.5", "deterministic", "log", a distribution or observed times
    patience_law   likewise; a law gives only the shape, and needs simulation unless it is exponential
    replications, seed    for simulation
"""

from pyline.staffing.demand import Demand
from pyline.staffing.evaluation import evaluate, overall, trajectory
from pyline.staffing.inputs.layout import Layout
from pyline.staffing.inputs.reading import Reading, inspect, read_demand
from pyline.staffing.plans import read_plan
from pyline.staffing.reports.output import write
from pyline.staffing.reports.plots import plot
from pyline.staffing.sample import sample_demand
from pyline.staffing.search.history import over_history
from pyline.staffing.search.planning import plan
from pyline.staffing.search.rosters import Roster, cover
from pyline.staffing.search.shifts import Shift, read_shifts
from pyline.staffing.search.sweeps import compare, sweep
from pyline.staffing.search.uncertainty import spread, spread_summary

__all__ = [
    "Demand",
    "Layout",
    "Reading",
    "Roster",
    "Shift",
    "compare",
    "cover",
    "evaluate",
    "inspect",
    "over_history",
    "overall",
    "plan",
    "plot",
    "read_demand",
    "read_plan",
    "read_shifts",
    "sample_demand",
    "spread",
    "spread_summary",
    "sweep",
    "trajectory",
    "write",
]
