"""Telling when a file applies a class switch twice.

If a model has a ClassSwitch node and also a link that switches class, LINE's writer keeps the node's
matrix and multiplies it into the routing out of the node as well. pyline 0.1.0 wrote the same fields for
links that are meant to switch again, so only the layout of a file tells the two apart.
"""

from __future__ import annotations

import numpy as np

from pyline.lazy import optimize
from pyline.model.nodes import ClassSwitch
from pyline.model.routing import RoutingMatrix

SWITCHES_AGAIN = "switchesAgain"  # a node's field: the links out of it are meant to switch class too
_TOLERANCE = 1e-5  # of probabilities that were written to six decimals


def is_applied_twice(switch: ClassSwitch, routing: RoutingMatrix) -> bool:
    """Whether the routing out of the node can be its switch and then more, and a second switch matters."""
    model = switch.model
    classes = len(model.classes)
    steps = {
        (before, after, target): probability
        for (before, after), links in routing.blocks.items()
        for (origin, target), probability in links.entries.items()
        if origin == switch.index0 and probability
    }
    if all(before == after for before, after, _ in steps):
        return False
    columns = {step: i for i, step in enumerate(dict.fromkeys(step[1:] for step in steps))}
    onward = np.zeros((classes, len(columns)))
    for step, probability in steps.items():
        onward[step[0], columns[step[1:]]] = probability
    routed = onward.any(axis=1)
    switches, once = switch.class_switching_matrix()[routed], onward[routed]
    if np.allclose(switches @ onward, once, rtol=0, atol=_TOLERANCE):
        return False
    return all(optimize.nnls(switches, column)[1] < _TOLERANCE for column in once.T)


def may_be_lines(routing: RoutingMatrix, ends_in_newline: bool) -> bool:
    """Whether LINE may have written this routing, in a file that ends so.

    pyline ends a file with a newline, which LINE does not, and lists the pairs of classes as it meets them,
    node by node. LINE sorts them by number, and other tools by name.
    """
    blocks = {pair: links.entries for pair, links in routing.blocks.items() if links.entries}
    met = [(before, min(entries)[0]) for (before, _), entries in blocks.items()]
    if ends_in_newline and met == sorted(met):
        return False
    pairs, names = list(blocks), [jobclass.name for jobclass in routing.model.classes]
    keys = [f"{names[before]},{names[after]}" for before, after in pairs]
    return pairs == sorted(pairs) or keys == sorted(keys)
