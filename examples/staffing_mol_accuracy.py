"""Blocking at 100 servers with unit service: MOL and the pointwise approximation against the exact chain.

The modified offered load (MOL) peaks later than the rate, as the real system does. It is the more accurate
of the two when the rate moves slowly, and the less accurate when it moves fast into overload.
"""

import numpy as np
from matplotlib.figure import Figure

from pyline import Exp, staffing
from pyline.api.qsys import qsys_mtgs0_mol

RATES = {
    "85 + 15 sin(2 pi t / 24)": (lambda t: 85 + 15 * np.sin(2 * np.pi * t / 24), 24),
    "100 + 20 sin t": (lambda t: 100 + 20 * np.sin(t), 2 * np.pi),
}

figure = Figure(figsize=(10, 4), layout="constrained")
errors, peaks = {}, {}
for axes, (name, (rate, period)) in zip(figure.subplots(1, 2), RATES.items(), strict=True):
    demand = staffing.Demand.from_rate(rate, span=f"{period}h", interval=f"{period / 240}h")
    exact = staffing.trajectory(demand, 100, aht="1h", waiting_room=0, start="periodic", tolerance=1e-7)
    times = exact["hours"].to_numpy()
    formulas = qsys_mtgs0_mol(rate, Exp(1), 1.0, 100, times)
    curves = {
        "exact": exact["blocking"].to_numpy(),
        "MOL": formulas["probBlockMOL"],
        "pointwise": formulas["probBlockPSA"],
    }
    print(name)
    for method, blocking in curves.items():
        errors[name, method] = np.mean(np.abs(blocking / curves["exact"] - 1))
        peaks[name, method] = times[blocking.argmax()]
        print(
            f"  {method:9} peak at {peaks[name, method]:.2f}, mean relative error {errors[name, method]:.2f}"
        )
        axes.plot(times, blocking, label=method)
    axes.set(title=f"Rate {name}", xlabel="Time", ylabel="Chance of blocking")
    axes.legend()
figure.savefig("staffing_mol_accuracy.png")
