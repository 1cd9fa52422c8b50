"""k slow servers against one that is k times as fast, on the same jobs.

In light traffic a job is served alone, so the slow servers take k times as long. In heavy traffic all servers
are busy nearly always, and the ratio of mean response times tends to 1, under SRPT only slowly.
"""

from matplotlib.figure import Figure

from pyline import Exp, ggk

K = 3
settings = {
    "disciplines": ["FCFS", "SRPT"],
    "loads": [0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99],
    "replications": 3,
}
slow = ggk.sweep(servers=K, sizes=Exp(1), **settings).table
fast = ggk.sweep(servers=1, sizes=Exp(K), **settings).table
slow["ratio"] = slow["mean_response"] / fast["mean_response"]
ratios = slow.pivot(index="load", columns="discipline", values="ratio")
print(ratios.round(3))

figure = Figure(layout="constrained")
axes = figure.subplots()
axes.plot(ratios, marker="o", label=list(ratios.columns))
axes.axhline(1, color="grey", linestyle=":")
axes.set(xlabel="load", ylabel=f"mean response time: {K} slow servers over 1 fast")
axes.legend()
figure.savefig("ggk_slow_or_fast.png")
