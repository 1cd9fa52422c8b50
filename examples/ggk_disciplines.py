"""FCFS, LCFS, random order and shortest first, preemptive and not, on 1 and 3 servers.

With exponential sizes, every order that is blind to size has the same mean response time. They differ in
the tail, where FCFS is best and LCFS worst. Only the orders that look at sizes lower the mean.
"""

from pyline import ggk

study = ggk.sweep(
    ["FCFS", "LCFS", "LCFSPR", "SIRO", "SIROPR", "SJF", "SRPT"],
    loads=[0.3, 0.5, 0.7, 0.8, 0.9],
    servers=[1, 3],
    jobs=20_000,
    replications=6,
)
columns = ["servers", "discipline", "mean_response", "mean_response_hw", "p99_response", "difference"]
print(study.table.query("load == 0.8")[columns].round(3).to_string(index=False))
study.plot("ggk_disciplines.png")
study.plot("ggk_disciplines_tail.png", "p99_response")
