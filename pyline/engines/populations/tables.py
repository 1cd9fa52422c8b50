"""A population model as arrays of fixed types, so that one compiled kernel serves every model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.engines.populations.programs import DIVIDE, INSTRUCTION, LOAD, MULTIPLY, STACKED, SUBTRACT
from pyline.jit import record

SPECIES = record(
    count="f8",
    moment="f8",  # the sum of change x time, so the integral of the count is count x now - moment
    peak="f8",
    ceiling="f8",  # the selector must be told of a count above this
    alarm="f8",  # at most the peak and the ceiling, so that one comparison watches both
)
# Mass action up to second order is rate x first x (second - lag). Any other rate is a program.
REACTION = record(
    rate="f8",
    lag="f8",
    first="u4",
    second="u4",
    program_start="u4",
    program_stop="u4",
    change_start="u4",
    change_stop="u4",
    need_start="u4",
    need_stop="u4",
)
AMOUNT = record(amount="f8", species="u4")
CONTROL = record(
    latest="f8",  # the time of the latest event
    clock="f8",  # of the latest event or rejected candidate
    due="f8",  # of the next one, under the selectors that draw it ahead; NaN until they do
    recorded="i8",  # how many times of the grid have passed
    drawn="u8",  # how much of the block of random numbers is used up
)

# Two rows follow those of the species: one whose count is always 1, and one that padding adds 0 to.
UNIT, SPARE = -2, -1
# Lists of changes are padded to one length within these bounds, as loops of varying length are mispredicted.
_FEWEST_CHANGES, _MOST_PADDED_CHANGES = 2, 4

Instruction = tuple[int, int, float]  # as INSTRUCTION; a plain number is a multiple of UNIT
# A constant and up to two factors (species, lag), or else a program.
RateLaw = tuple[float, list[tuple[int, int]], Sequence[Instruction]]


class Reaction(NamedTuple):
    """Species are given by position. A float as the rate is a constant of mass action."""

    rate: float | Sequence[Instruction]
    reactants: Mapping[int, int]
    products: Mapping[int, int]


class Population(NamedTuple):
    species: np.ndarray  # of SPECIES
    reactions: np.ndarray  # of REACTION
    amounts: np.ndarray  # of AMOUNT: what reactions change, and what programmed ones need in order to fire
    program: np.ndarray  # of INSTRUCTION
    stack: Floats
    control: np.ndarray  # one CONTROL

    def starting_from(self, counts: Floats) -> "Population":
        """A copy at time 0, which shares the tables that never change."""
        species = np.zeros(len(self.species), SPECIES)
        species["count"] = species["peak"] = species["ceiling"] = np.concatenate([counts, (1, 0)])
        return self._replace(species=species, stack=self.stack.copy(), control=np.zeros(1, CONTROL))

    def entries(self, span: str) -> tuple[Ints, np.ndarray]:
        """Every row of the reactions' "program", "change" or "need" spans, after the reaction of each."""
        start, stop = (self.reactions[f"{span}_{end}"].astype(np.int64) for end in ("start", "stop"))
        owners = np.repeat(np.arange(len(start)), stop - start)
        rows = np.arange(len(owners)) + (stop - np.cumsum(stop - start))[owners]
        return owners, (self.program if span == "program" else self.amounts)[rows]


def lower(species: int, reactions: Sequence[Reaction], *, continuous: bool = False) -> Population:
    """Lay out the tables. A + A fires at rate k A (A - 1), or at k A^2 if amounts are `continuous`."""
    rows, size = [], species + 2
    amounts: list[tuple[int, int]] = []
    program: list[Instruction] = []
    changes = [_changes(reaction) for reaction in reactions]
    width = min(_MOST_PADDED_CHANGES, max(_FEWEST_CHANGES, *map(len, changes)))
    for reaction, change in zip(reactions, changes, strict=True):
        rate, factors, instructions = _rate_law(reaction, continuous)
        (first, _), (second, lag), *_ = [*factors, (UNIT, 0), (UNIT, 0)]
        needs = [(amount, index) for index, amount in reaction.reactants.items()] if instructions else []
        padded = change + [(0, SPARE)] * (width - len(change))
        spans = *_append(program, instructions), *_append(amounts, padded), *_append(amounts, needs)
        rows.append((rate, lag, first % size, second % size, *spans))
    return Population(
        np.zeros(size, SPECIES),
        np.array(rows, REACTION),
        np.array([(amount, index % size) for amount, index in amounts], AMOUNT),
        np.array([(operation, index % size, number) for operation, index, number in program], INSTRUCTION),
        np.zeros(len(program)),
        np.zeros(1, CONTROL),
    )


def _changes(reaction: Reaction) -> list[tuple[int, int]]:
    net = Counter(reaction.products)
    for index, amount in reaction.reactants.items():
        net[index] -= amount
    return [(amount, index) for index, amount in net.items() if amount]


def _rate_law(reaction: Reaction, continuous: bool) -> RateLaw:
    if not isinstance(reaction.rate, float):
        return _as_mass_action(reaction.rate, reaction.reactants) or (0.0, [], reaction.rate)
    reactants = reaction.reactants.items()
    factors = [(index, 0 if continuous else lag) for index, amount in reactants for lag in range(amount)]
    if len(factors) <= 2:
        return reaction.rate, factors, []
    program = [(LOAD, UNIT, reaction.rate)]
    for index, lag in factors:
        program += [(LOAD, index, 1.0), (SUBTRACT, UNIT, lag), (MULTIPLY + STACKED, UNIT, 1.0)]
    return 0.0, [], program


def _as_mass_action(program: Sequence[Instruction], reactants: Mapping[int, int]) -> RateLaw | None:
    """Recognise a product that vanishes with its reactants, such as beta * S * I / N."""
    rate, factors = 1.0, []
    for position, (operation, index, number) in enumerate(program):
        if position == 0 or operation == MULTIPLY:
            rate *= number
            factors += [] if index == UNIT else [(index, 0)]
        elif operation == DIVIDE and index == UNIT and number:
            rate /= number
        else:
            return None
    vanishes = all(amount == 1 and (index, 0) in factors for index, amount in reactants.items())
    return (rate, factors, []) if vanishes and len(factors) <= 2 and 0 <= rate < inf else None


def _append(pool: list, items: Sequence) -> tuple[int, int]:
    pool.extend(items)
    return len(pool) - len(items), len(pool)
