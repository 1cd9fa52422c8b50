"""Simulated M/M/k queues against the Erlang C response time, 1 + C(k, a) / (k - a) at unit service rate."""

from pyline import ggk
from pyline.api.qsys import erlang_c

study = ggk.sweep("FCFS", loads=[0.3, 0.5, 0.7, 0.8, 0.9], servers=[1, 3, 10], jobs=50_000)
table = study.table
servers = table["servers"].to_numpy()
offered = servers * table["load"].to_numpy()
table["erlang_c"] = 1 + erlang_c(servers, offered) / (servers - offered)
print(
    table[["servers", "load", "mean_response", "mean_response_hw", "erlang_c"]]
    .round(3)
    .to_string(index=False)
)

figure = study.plot()
for axes, (_, rows) in zip(figure.axes, table.groupby("servers"), strict=True):
    axes.plot(rows["load"], rows["erlang_c"], "kx", label="Erlang C")
figure.axes[0].legend()
figure.savefig("ggk_erlang_c.png")
