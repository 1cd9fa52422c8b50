"""An epidemic in a town of 1,000, simulated case by case and compared with its mean field."""

from pyline import reactions

town = reactions.ReactionNetwork(parameters={"beta": 0.5, "N": 1000})
town.add_reaction("beta * S * I / N", ["S", "I"], ["I", "I"])
town.add_reaction(0.2, ["I"], ["R"])
start = {"S": 998, "I": 2}

runs = town.simulate(start, t_end=120, replications=500, seed=1)
field = town.mean_field(start, runs.times)
print(runs.summary().round(1))

# The mean field knows nothing of luck: it has no outbreaks that fizzle out.
fizzled = runs.final["R"] < 50
print(f"\n{fizzled.mean():.0%} of outbreaks fizzle out.")
print(f"The others peak at {runs.maximum['I'][~fizzled].mean():.0f} cases on average.")
print(f"The mean field peaks at {field.maximum['I']:.0f}.")

picture = runs.plot()
field.plot(ax=picture.axes[0])
picture.savefig("epidemic.png")
