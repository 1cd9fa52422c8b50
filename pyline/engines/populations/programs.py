"""Rate expressions as programs for a small stack machine, which is all that ever evaluates them."""

from typing import Any

import numpy as np

from pyline.checks import Floats
from pyline.jit import cold, record

INSTRUCTION = record(operation="u4", species="u4", number="f8")

# An operation takes the value so far and its operand. LOAD puts that value on the stack and starts afresh.
LOAD, ADD, MULTIPLY, SUBTRACT, DIVIDE, MIN, MAX, POWER, EXP, LOG, SQRT, ABS = range(12)
# An operand is `number` times the count of `species`. With this flag, the value so far is the operand, and
# the one before it comes off the stack.
STACKED = 16
_ONE = np.uint64(1)


@cold
def evaluate(program: np.ndarray, start: Any, stop: Any, species: np.ndarray, stack: Floats) -> float:
    value, depth = 0.0, np.uint64(0)
    for position in range(start, stop):
        instruction = program[position]
        operation = instruction.operation % STACKED
        if instruction.operation >= STACKED:
            depth -= _ONE
            value, operand = stack[depth], value
        else:
            operand = instruction.number * species[instruction.species].count
        if operation == LOAD:
            stack[depth] = value
            depth += _ONE
            value = operand
        elif operation == ADD:
            value += operand
        elif operation == MULTIPLY:
            value *= operand
        elif operation == SUBTRACT:
            value -= operand
        elif operation == DIVIDE:
            value /= operand
        else:
            value = _function(operation, value, operand)
    return value


@cold
def _function(operation: int, value: float, operand: float) -> float:
    if operation == MIN:
        return np.minimum(value, operand)
    if operation == MAX:
        return np.maximum(value, operand)
    if operation == POWER:
        return value * value if operand == 2 else value**operand
    if operation == EXP:
        return np.exp(value)
    if operation == LOG:
        return np.log(value)
    return np.sqrt(value) if operation == SQRT else abs(value)
