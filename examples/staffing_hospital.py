"""An emergency department with 4-hour stays, where steady-state staffing fails worst.

The load lags the arrivals by hours. Erlang C closes beds in the evening while they are still in use,
and almost nobody who arrives at night is seen in time.
"""

import numpy as np
from matplotlib.figure import Figure

from pyline import staffing

arrivals = [8, 6, 5, 4, 4, 3, 4, 7, 13, 21, 26, 27, 26, 24, 23, 22, 23, 23, 24, 22, 19, 16, 13, 10]  # made up
demand = staffing.Demand.from_counts(arrivals, "1h")  # a whole day, so it repeats
settings = {"aht": "4h", "target": "80%/15m"}
methods = staffing.compare(demand, **settings)
print(
    methods[["method", "agent_hours", "worst_service_level", "intervals_missed"]]
    .round(3)
    .to_string(index=False)
)

figure = Figure(figsize=(8, 6), layout="constrained")
patients, beds, service = figure.subplots(3, sharex=True)
hours = np.arange(25)
patients.stairs(arrivals, hours, fill=True, alpha=0.4)
for method in ("exact", "erlang-c", "mol"):
    plan = staffing.plan(demand, method=method, **settings)
    beds.stairs(plan["agents"], hours, baseline=None, linewidth=1.5, label=method)
    service.stairs(100 * plan["service_level"], hours, baseline=None, linewidth=1.5)
service.axhline(80, color="grey", linestyle="--", linewidth=1)
patients.set(ylabel="Arrivals")
beds.set(ylabel="Staffed beds", ylim=(0, None))
beds.legend(loc="lower center", ncols=3)
service.set(ylabel="Seen in 15 minutes (%)", xlabel="Hour", xlim=(0, 24), xticks=hours[::3])
figure.savefig("staffing_hospital.png")
