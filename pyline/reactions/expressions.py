"""Rate expressions: arithmetic on species and parameters, read by a parser that knows nothing else."""

import re
from collections.abc import Callable
from math import inf
from typing import NamedTuple, NoReturn

from pyline.engines.populations import programs
from pyline.engines.populations.programs import LOAD, MULTIPLY, POWER, STACKED
from pyline.engines.populations.tables import UNIT, Instruction
from pyline.errors import InputError, LimitError

MAX_CHARACTERS = 100_000
MAX_NESTING = 50

_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>[^\W\d]\w*)|(?P<symbol>\*\*|\S)"
)
_SUMS = {"+": programs.ADD, "-": programs.SUBTRACT}
_PRODUCTS = {"*": MULTIPLY, "/": programs.DIVIDE}
_OF_ONE = {"exp": programs.EXP, "log": programs.LOG, "sqrt": programs.SQRT, "abs": programs.ABS}
_OF_MANY = {"min": programs.MIN, "max": programs.MAX}

Term = float | str | int  # a number, a name, or an operation on the one or two values before it


class Expression(NamedTuple):
    text: str
    postfix: tuple[Term, ...]

    def program(self, operand: Callable[[str], tuple[int, float]]) -> list[Instruction]:
        """Compile, given what each name stands for: (species, 1) or (UNIT, the parameter's value)."""
        values: list[list[Instruction]] = []
        for term in self.postfix:
            if not isinstance(term, int):
                values.append([(LOAD, *operand(term)) if isinstance(term, str) else (LOAD, UNIT, term)])
            elif term in _OF_ONE.values():
                values[-1].append((term, UNIT, 1.0))
            else:
                right = values.pop()
                _combine(values[-1], term, right)
        return values[0]


def _combine(left: list[Instruction], operation: int, right: list[Instruction]) -> None:
    """Extend `left` to compute `left operation right`."""
    if len(right) > 1:
        left += [*right, (operation + STACKED, UNIT, 1.0)]
    elif operation == MULTIPLY and len(left) == 1 and left[0][1] == UNIT and right[0][2] == 1:
        left[0] = LOAD, right[0][1], left[0][2]
    else:
        left.append((operation, *right[0][1:]))


def parse(text: str) -> Expression:
    """Read numbers, names, + - * / ^ (or **), brackets, and exp, log, sqrt, abs, min and max."""
    if len(text) > MAX_CHARACTERS:
        raise LimitError(f"a rate may have up to {MAX_CHARACTERS:,} characters, not {len(text):,}")
    return Expression(text, _Parser(text).whole())


class _Parser:
    """Recursive descent, with one method for each level of precedence."""

    def __init__(self, text: str) -> None:
        self._text, self._tokens = text, _TOKEN.finditer(text)
        self._next = next(self._tokens, None)
        self._postfix: list[Term] = []
        self._depth = 0

    def whole(self) -> tuple[Term, ...]:
        self._sum()
        if self._next:
            self._expected("an operator")
        return tuple(self._postfix)

    def _take(self, *wanted: str) -> str:
        """Consume and return the next token if it is one of these symbols, or of these kinds."""
        token = self._next
        if token is None or (token[0] if token.lastgroup == "symbol" else token.lastgroup) not in wanted:
            return ""
        self._next = next(self._tokens, None)
        return token[0]

    def _fail(self, problem: str) -> NoReturn:
        shown = self._text if len(self._text) <= 80 else self._text[:77] + "..."
        raise InputError(f"cannot read the rate {shown!r}: {problem}")

    def _expected(self, what: str) -> NoReturn:
        found = f"{self._next[0][:20]!r} at character {self._next.start() + 1}" if self._next else "the end"
        self._fail(f"expected {what}, but found {found}")

    def _chain(self, operand: Callable[[], None], operations: dict[str, int]) -> None:
        operand()
        while symbol := self._take(*operations):
            operand()
            self._postfix.append(operations[symbol])

    def _sum(self) -> None:
        self._chain(self._product, _SUMS)

    def _product(self) -> None:
        self._chain(self._power, _PRODUCTS)

    def _power(self) -> None:
        """A power with any signs before it, which bind less tightly: -2^2 is -4."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            self._fail(f"it is nested more than {MAX_NESTING} deep")
        if sign := self._take(*_SUMS):
            self._power()
            self._postfix += [-1.0, MULTIPLY] if sign == "-" else []
        else:
            self._atom()
            if self._take("^", "**"):
                self._power()
                self._postfix.append(POWER)
        self._depth -= 1

    def _atom(self) -> None:
        if number := self._take("number"):
            if float(number) == inf:
                self._fail(f"the number {number[:20]} is too large")
            self._postfix.append(float(number))
        elif name := self._take("name"):
            if self._take("("):
                self._call(name)
            else:
                self._postfix.append(name)
        elif self._take("("):
            self._sum()
            self._close()
        else:
            self._expected("a number, a name or '('")

    def _call(self, function: str) -> None:
        if function in _OF_MANY:
            self._chain(self._sum, {",": _OF_MANY[function]})
        elif function in _OF_ONE:
            self._sum()
            self._postfix.append(_OF_ONE[function])
        else:
            self._fail(f"{function[:20]!r} is not one of the functions {', '.join(_OF_ONE | _OF_MANY)}")
        self._close()

    def _close(self) -> None:
        if not self._take(")"):
            self._expected("')'")
