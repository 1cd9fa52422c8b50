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

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # reads __init__.pyi
