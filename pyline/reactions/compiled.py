"""A network whose names are resolved: tables for the engine, and words for what goes wrong in it."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from pyline.engines.populations import tables
from pyline.errors import InputError, LimitError
from pyline.reactions.expressions import Expression


class ExplosionError(LimitError):
    """A population or a rate grows without bound."""


class Reaction(NamedTuple):
    rate: float | Expression
    reactants: dict[str, int]
    products: dict[str, int]

    def __str__(self) -> str:
        rate = self.rate.text if isinstance(self.rate, Expression) else f"mass action {self.rate:g}"
        return f"{_side(self.reactants)} -> {_side(self.products)} ({rate})"


def _side(amounts: dict[str, int]) -> str:
    return " + ".join(name if n == 1 else f"{n} {name}" for name, n in amounts.items()) or "nothing"


def unknown_name(what: str, name: object, where: str, known: Collection[str]) -> InputError:
    close = difflib.get_close_matches(str(name).lower(), [option.lower() for option in known], n=1)
    guesses = [option for option in known if option.lower() in close]
    listed = ", ".join(list(known)[:12]) + (", ..." if len(known) > 12 else "")
    hint = f"did you mean {guesses[0]!r}?" if guesses else f"known names: {listed or 'none'}"
    return InputError(f"unknown {what} {name!r} in {where}; {hint}")


class Compiled(NamedTuple):
    species: tuple[str, ...]
    reactions: tuple[Reaction, ...]
    model: tables.Population

    def rate_error(self, index: int, rate: float, time: float, amounts: Sequence[float]) -> Exception:
        """Explain a rate that is negative, infinite or undefined."""
        reaction = self.reactions[index]
        terms = reaction.rate.postfix if isinstance(reaction.rate, Expression) else reaction.reactants
        state = [f"{name} = {n:g}" for name, n in zip(self.species, amounts, strict=True) if name in terms]
        when = f"at time {time:.6g}" + (f", when {', '.join(state[:12])}" if state else "")
        if rate < 0:
            return InputError(
                f"{reaction} has the negative rate {rate:g} {when}; max(0, ...) stops it at zero"
            )
        if isinstance(reaction.rate, Expression) and max(amounts) < 1e100:
            return InputError(f"the rate of {reaction} is {'infinite' if rate > 0 else 'undefined'} {when}")
        return ExplosionError(f"the model explodes: the rate of {reaction} overflows {when}")


def compile_network(
    positions: Mapping[str, int],
    reactions: Sequence[Reaction],
    parameters: Mapping[str, float],
    continuous: bool,
) -> Compiled:
    if not (reactions and positions):
        raise InputError("the network has no reactions among species; call add_reaction first")
    if both := sorted(positions.keys() & parameters.keys()):
        raise InputError(f"{both[0]!r} is both a species and a parameter")

    def lowered(reaction: Reaction) -> tables.Reaction:
        def operand(name: str) -> tuple[int, float]:
            if name in positions:
                return positions[name], 1.0
            if name in parameters:
                return tables.UNIT, parameters[name]
            if name in ("t", "time"):
                raise InputError(
                    f"{reaction} uses {name!r}, but a rate may depend on counts only, not on time"
                )
            raise unknown_name("species or parameter", name, str(reaction), [*positions, *parameters])

        return tables.Reaction(
            reaction.rate.program(operand) if isinstance(reaction.rate, Expression) else reaction.rate,
            {positions[name]: amount for name, amount in reaction.reactants.items()},
            {positions[name]: amount for name, amount in reaction.products.items()},
        )

    model = tables.lower(len(positions), list(map(lowered, reactions)), continuous=continuous)
    return Compiled(tuple(positions), tuple(reactions), model)
