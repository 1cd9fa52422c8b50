"""Random choices that can also be replayed from a script, which is how the CTMC lists every outcome."""

from typing import Any

import numpy as np

from pyline.engines.markov.tables import BUFFER_SHORT, NONE, System, signed
from pyline.jit import cold, hot

Rng = np.random.Generator


@cold
def _scripted(control: Any, script: np.ndarray, options: int) -> int:
    if control.depth == len(script):
        control.status = BUFFER_SHORT
        return 0
    choice = script[control.depth]
    control.depth += 1
    choice.options = options
    return choice.taken


@hot
def choose(system: System, branches: np.ndarray, first: Any, last: Any, rng: Rng) -> Any:
    """Return one of the branches from `first` to `last`, by their probabilities."""
    control, index, options = system.control[0], np.uint32(first), signed(last) - signed(first)
    if options > 1:
        if control.depth == NONE:
            level = rng.random()
            while options > 1:
                half = options >> 1
                index = np.uint32(index + half * (level >= branches[np.uint32(index + half - 1)].upper))
                options -= half
        else:
            index = np.uint32(index + _scripted(control, system.script, options))
            control.probability *= branches[index].probability
    return branches[index]


@cold
def pick(system: System, options: int, rng: Rng) -> int:
    """Return one of 0 to options - 1, each as likely."""
    control = system.control[0]
    if options == 1:
        return 0
    if control.depth == NONE:
        return int(rng.random() * options)
    control.probability /= options
    return _scripted(control, system.script, options)


@hot
def next_script(script: np.ndarray, depth: int) -> bool:
    """Step to the next combination of choices, like an odometer. After the last, the script is all 0."""
    for position in range(depth - 1, -1, -1):
        choice = script[position]
        choice.taken += 1
        if choice.taken < choice.options:
            return True
        choice.taken = 0
    return False
