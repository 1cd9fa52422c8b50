"""The rate 100 + 20 sin t, with unit service and patience, staffed for a steady chance of delay.

This is the example of Feldman, Mandelbaum, Massey and Whitt, "Staffing of time-varying queues to achieve
time-stable performance". The unit of time is an hour. The agents follow the offered load, not the rate.
"""

import numpy as np
from matplotlib.figure import Figure

from pyline import staffing

demand = staffing.Demand.from_rate(lambda t: 100 + 20 * np.sin(t), span="15h", interval="6m")
system = {"aht": "1h", "patience": "1h", "start": "empty", "tolerance": 1e-6}
hours = np.linspace(0, 15, 151)

figure = Figure(figsize=(8, 5.5), layout="constrained")
agents, delay = figure.subplots(2, sharex=True)
agents.plot(hours, 100 + 20 * np.sin(hours), color="black", linestyle=":", label="arrival rate")
plans = {}
for method, chance in (("exact", 0.1), ("exact", 0.5), ("exact", 0.9), ("erlang-a", 0.5)):
    plan = plans[method, chance] = staffing.plan(demand, method=method, target=f"delay={chance}", **system)
    later = plan["delay"][30:]
    print(f"{method:8} for {chance}: from hour 3 on, delay is from {later.min():.3f} to {later.max():.3f}")
    agents.stairs(plan["agents"], hours, baseline=None, linewidth=1.3, label=f"{method} for {chance}")
    delay.stairs(plan["delay"], hours, baseline=None, linewidth=1.3)
agents.set(ylabel="Agents")
agents.legend(ncols=3, loc="lower right")
delay.set(ylabel="Chance of delay", xlabel="Time", xlim=(0, 15))
figure.savefig("staffing_sinusoid.png")
