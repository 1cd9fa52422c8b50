"""Finding the earliest of many timers, for both engines.

The times are the leaves of a binary tree, in the second half of an array. Each node holds the earlier of its
children, so `tree[1]` is the earliest of all. `tree[0]` is free.
"""

from math import inf
from typing import Any

import numpy as np

from pyline.checks import Floats
from pyline.jit import hot

_ONE = np.uint64(1)  # unsigned indices spare numba's check for negative ones


def new_tree(timers: int) -> Floats:
    """A tree in which no timer is due."""
    return np.full(2 << max(timers - 1, 0).bit_length(), inf)


@hot
def due_at(tree: Floats, timer: Any) -> float:
    return tree[np.uint64(len(tree) // 2 + timer)]


@hot
def set_due(tree: Floats, timer: Any, due: float) -> None:
    node = np.uint64(len(tree) // 2 + timer)
    tree[node] = due
    while node > _ONE:
        due = min(due, tree[node ^ _ONE])
        node >>= _ONE
        tree[node] = due


@hot
def first_due_by(tree: Floats, time: float) -> Any:
    """The lowest of the timers that are due by this time. There must be one."""
    leaves, node = np.uint64(len(tree) // 2), _ONE
    while node < leaves:
        left = node << _ONE
        node = left | np.uint64(tree[left] > time)
    return np.uint32(node - leaves)


@hot
def earliest(tree: Floats) -> Any:
    """The timer that is due first; of several, the lowest."""
    leaves, node = np.uint64(len(tree) // 2), _ONE
    while node < leaves:
        left = node << _ONE
        node = left | np.uint64(tree[left | _ONE] < tree[left])
    return np.uint32(node - leaves)
