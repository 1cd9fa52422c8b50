"""The stationary distribution of a birth-death chain."""

import numpy as np

from pyline.checks import Floats
from pyline.errors import LimitError

MAX_STATES = 50_000_000


def check_states(count: float, cause: str) -> None:
    if count > MAX_STATES:
        raise LimitError(f"{cause} needs {count:,.0f} states, over the limit of {MAX_STATES:,}")


def stationary(births: Floats | float, deaths: Floats) -> Floats:
    """Solve the chain that goes from n to n + 1 at `births[n]`, and back at the positive `deaths[n]`.

    Products run outward from the most likely state, so nothing overflows and nothing is subtracted.

    >>> stationary(1.0, np.array([2.0, 2.0])) * 7
    array([4., 2., 1.])
    """
    ratios = births / deaths
    if not np.count_nonzero(ratios[1:] > ratios[:-1]):
        mode = int(np.count_nonzero(ratios > 1))
    else:
        with np.errstate(divide="ignore"):
            mode = int(np.append(0, np.log(ratios).cumsum()).argmax())
    weights = np.empty(ratios.size + 1)
    weights[mode] = 1.0
    ratios[mode:].cumprod(out=weights[mode + 1 :])
    np.reciprocal(ratios[:mode][::-1]).cumprod(out=weights[:mode][::-1])
    weights /= weights.sum()
    return weights
