"""A bank-like day: staffing each quarter hour by Erlang C misses the target, and the exact plan does not.

Erlang C forgets the queue, so it has too many agents while calls rise and too few while they fall.
The picture is the README's, docs/images/staffing.png.
"""

from matplotlib.figure import Figure

from pyline import staffing

demand = staffing.sample_demand().by_interval("15m")
settings = {"aht": "4m", "target": "80%/20s"}
methods = staffing.compare(demand, **settings)
print(
    methods[["method", "agent_hours", "worst_service_level", "intervals_missed"]]
    .round(3)
    .to_string(index=False)
)

figure = Figure(figsize=(7.5, 3.8), layout="constrained")
agents, service = figure.subplots(2, sharex=True)
hours = [7 + quarter / 4 for quarter in range(57)]
for method, name, colour in (("erlang-c", "Erlang C", "#e08a1e"), ("exact", "pyline", "#1f6fb2")):
    plan = staffing.plan(demand, method=method, **settings)
    total = staffing.overall(plan)
    label = f"{name}: {total.agent_hours:,.0f} hours, {total.intervals_missed:.0f} of 56 intervals missed"
    agents.stairs(plan["agents"], hours, baseline=None, color=colour, linewidth=1.5, label=label)
    service.stairs(100 * plan["service_level"], hours, baseline=None, color=colour, linewidth=1.5)
service.axhline(80, color="grey", linestyle="--", linewidth=1)
agents.set(ylabel="Agents", ylim=(0, None))
service.set(ylabel="Answered in 20 s (%)", xlim=(7, 21))
service.set_xticks(range(7, 22, 2), [f"{hour:02}:00" for hour in range(7, 22, 2)])
figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=9)
figure.savefig("staffing.png", dpi=100)
