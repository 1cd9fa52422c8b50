"""Reference models for reaction networks, their mean fields and the fluid buffer."""

from math import exp, log

import numpy as np

from pyline.checks import Floats
from pyline.reactions import FluidBuffer, ReactionNetwork, Replications
from pyline.reference.cases import Case, Settings

GROWTH, CAPACITY, FOUNDERS = 0.5, 1000, 10
INNOVATION, IMITATION, MARKET = 0.03, 0.38, 10_000
BETA, GAMMA = 0.5, 0.2
TOWN = {"S": 9990, "I": 10}
VILLAGE = {"S": 95, "I": 5}
AGENTS, TAKE_UP, FINISH = 500, 0.3, 0.7
TANK, START_LEVEL, SUPPLY, SUPPLY_ENDS, DEMAND = 100, 20, 10, 20, 4


def _simulate(net: ReactionNetwork, initial: dict[str, int], settings: Settings, method: str) -> Replications:
    warmup, end = settings.span
    count = settings.replications or 1
    return net.simulate(initial, end, count, settings.seed, times=[], warmup=warmup, method=method)


def _logistic(settings: Settings) -> float:
    net = ReactionNetwork()
    net.add_reaction(GROWTH, ["N"], ["N", "N"], reverse_rate=GROWTH / CAPACITY)
    return net.mean_field({"N": FOUNDERS}, settings.run_length).final["N"]


def _logistic_curve(settings: Settings) -> float:
    return CAPACITY / (1 + (CAPACITY / FOUNDERS - 1) * exp(-GROWTH * settings.run_length))


def _bass(settings: Settings) -> float:
    net = ReactionNetwork(parameters={"p": INNOVATION, "q": IMITATION, "M": MARKET})
    net.add_reaction("(p + q * Adopters / M) * Undecided", ["Undecided"], ["Adopters"])
    return net.mean_field({"Undecided": MARKET}, settings.run_length).final["Adopters"]


def _bass_curve(settings: Settings) -> float:
    decay = exp(-(INNOVATION + IMITATION) * settings.run_length)
    return MARKET * (1 - decay) / (1 + IMITATION / INNOVATION * decay)


def _epidemic(people: dict[str, int]) -> ReactionNetwork:
    net = ReactionNetwork()
    net.add_reaction(BETA / sum(people.values()), ["S", "I"], ["I", "I"])
    net.add_reaction(GAMMA, ["I"], ["R"])
    return net


def _peak_formula(_: Settings) -> float:
    size = sum(TOWN.values())
    threshold = GAMMA * size / BETA
    return size - threshold * (1 + log(TOWN["S"] / threshold))


def _sum_over_paths(_: Settings) -> float:
    """Carry the probability of each number still susceptible through the jumps of the epidemic."""
    size, cases = sum(VILLAGE.values()), VILLAGE["I"]
    infections = np.arange(VILLAGE["S"] + 1)
    pressure = BETA * (VILLAGE["S"] - infections) / size
    infects = pressure / (pressure + GAMMA)
    chance, mean = (infections == 0).astype(float), 0.0
    for jumps in range(2 * VILLAGE["S"] + cases + 1):
        is_over = jumps - infections == cases + infections
        mean += (chance * (cases + infections))[is_over].sum()
        chance[is_over] = 0
        chance = chance * (1 - infects) + np.roll(chance * infects, 1)
    return mean


def _busy_share(settings: Settings) -> Floats:
    net = ReactionNetwork()
    net.add_reaction(TAKE_UP, ["Idle"], ["Busy"], reverse_rate=FINISH)
    return _simulate(net, {"Idle": AGENTS}, settings, "auto").time_average["Busy"].to_numpy() / AGENTS


def _tank(settings: Settings) -> tuple[float, float]:
    warmup, end = settings.span
    path = FluidBuffer(TANK, ([0, SUPPLY_ENDS], [SUPPLY, 0]), DEMAND, START_LEVEL).solve(end, warmup=warmup)
    return path.time_average, path.spilled


def _tank_areas(settings: Settings) -> tuple[float, float]:
    full, dry = (TANK - START_LEVEL) / (SUPPLY - DEMAND), SUPPLY_ENDS + TANK / DEMAND
    corners = [0, full, SUPPLY_ENDS, dry]
    times = np.clip([*corners, np.inf], *settings.span)
    area = np.trapezoid(np.interp(times, corners, [START_LEVEL, TANK, TANK, 0]), times)
    return float(area) / settings.run_length, (SUPPLY - DEMAND) * (times[2] - times[1])


def _describe_epidemic(people: dict[str, int]) -> str:
    return f"{people['S']:,} susceptible and {people['I']} infected; beta = {BETA}, gamma = {GAMMA}"


CASES = (
    Case(
        "logistic",
        "Logistic growth",
        f"From {FOUNDERS} towards {CAPACITY:,}, at rate {GROWTH}",
        "mean field",
        ("population at the end",),
        "closed form",
        _logistic_curve,
        _logistic,
        Settings(10),
    ),
    Case(
        "bass",
        "Bass diffusion",
        f"A market of {MARKET:,}; innovation {INNOVATION}, imitation {IMITATION}",
        "mean field",
        ("adopters at the end",),
        "closed form",
        _bass_curve,
        _bass,
        Settings(8),
    ),
    Case(
        "sir-mean-field",
        "SIR epidemic, mean field",
        _describe_epidemic(TOWN),
        "mean field",
        ("peak number infected",),
        "N - r (1 + ln(S0 / r)), r = gamma N / beta",
        _peak_formula,
        lambda settings: _epidemic(TOWN).mean_field(TOWN, settings.run_length).maximum["I"],
        Settings(200),
    ),
    Case(
        "agents",
        "Agents that cycle between busy and idle",
        f"{AGENTS} agents, who become busy at rate {TAKE_UP} and idle at rate {FINISH}",
        "reactions, direct and thinning",
        ("share of time busy",),
        "lambda / (lambda + mu)",
        lambda _: TAKE_UP / (TAKE_UP + FINISH),
        _busy_share,
        Settings(1000, 30, 40, 1),
    ),
    Case(
        "sir",
        "SIR epidemic of individuals",
        _describe_epidemic(VILLAGE),
        "reactions, NRM",
        ("mean final number recovered",),
        "the sum over all paths of the jump chain",
        _sum_over_paths,
        lambda settings: _simulate(_epidemic(VILLAGE), VILLAGE, settings, "nrm").final["R"],
        Settings(1000, None, 8000, 1),
    ),
    Case(
        "tank",
        "Tank that fills, overflows and runs dry",
        f"Holds {TANK}, starts at {START_LEVEL}; inflow {SUPPLY} until time {SUPPLY_ENDS}, demand {DEMAND}",
        "fluid buffer",
        ("time-average level", "amount spilled"),
        "areas under straight lines",
        _tank_areas,
        _tank,
        Settings(60, 0),
    ),
)
