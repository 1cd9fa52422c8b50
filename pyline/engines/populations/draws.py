"""Random numbers in blocks, for selectors so quick that calling numpy's generator would slow them by a third.

Each position in a block, or lane, has its own stream of numpy's SFC64, seeded by the run's generator, so that
the processor's vector units can fill several lanes at once. So can they take this logarithm, unlike libm's.
"""

from math import log, sqrt
from typing import Any, NamedTuple

import numpy as np

from pyline.checks import Floats
from pyline.jit import cold, hot

BLOCK = 128
_U64 = np.uint64
_BITS_OF_ONE = np.float64(1).view(_U64)
_BITS_OF_ROOT_HALF = np.float64(sqrt(0.5)).view(_U64)
_BITS_OF_TWO_TO_52 = np.float64(2**52).view(_U64)
_FRACTION_BITS = _U64(2**52 - 1)
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))
_LOG_2 = log(2)


class Draws(NamedTuple):
    """`numbers` holds a block of uniforms in [0, 1), and then one of standard exponentials."""

    numbers: Floats
    streams: np.ndarray  # blocks of SFC64's words a, b and c, and then its counter


def new_draws(rng: np.random.Generator) -> Draws:
    """Streams whose first block is yet to be filled."""
    return Draws(np.empty(2 * BLOCK), rng.bit_generator.random_raw(3 * BLOCK + 1))


@hot
def _step(a: Any, b: Any, c: Any, counter: Any) -> tuple[float, Any, Any, Any]:
    """Return a uniform number in [1, 2), and the next state."""
    word = a + b + counter
    number = _U64(word >> _U64(12) | _BITS_OF_ONE).view(np.float64)
    return number, b ^ b >> _U64(11), c + (c << _U64(3)), (c << _U64(24) | c >> _U64(40)) + word


@hot
def _minus_log(x: float) -> float:
    """Write x as m 2^e with m near 1. Then log m = 2 atanh((m - 1) / (m + 1)), whose series is short."""
    bits = np.float64(x).view(_U64) + (_BITS_OF_ONE - _BITS_OF_ROOT_HALF)
    exponent = _U64(bits >> _U64(52) | _BITS_OF_TWO_TO_52).view(np.float64) - (2.0**52 + 1023)
    mantissa = _U64((bits & _FRACTION_BITS) + _BITS_OF_ROOT_HALF).view(np.float64)
    ratio, series = (1 - mantissa) / (1 + mantissa), 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return series * ratio - exponent * _LOG_2


@cold
def refill(draws: Draws) -> None:
    numbers, streams = draws
    counter = streams[3 * BLOCK]
    streams[3 * BLOCK] = counter + _U64(2)
    for lane in range(BLOCK):
        first, a, b, c = _step(streams[lane], streams[BLOCK + lane], streams[2 * BLOCK + lane], counter)
        second, a, b, c = _step(a, b, c, counter + _U64(1))
        streams[lane], streams[BLOCK + lane], streams[2 * BLOCK + lane] = a, b, c
        numbers[lane], numbers[BLOCK + lane] = first - 1, 2 - second
    for lane in range(BLOCK, 2 * BLOCK):
        numbers[lane] = _minus_log(numbers[lane])


@hot
def uniform(draws: Draws, lane: Any) -> float:
    return draws.numbers[lane]


@hot
def exponential(draws: Draws, lane: Any) -> float:
    return draws.numbers[lane + _U64(BLOCK)]
