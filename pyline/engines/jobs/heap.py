"""Pairing heaps (Fredman, Sedgewick, Sleator and Tarjan, 1986), linked through one array of nodes.

They need no memory of their own and merge in constant time. A removal takes amortized logarithmic time.
"""

from pyline.engines.jobs.records import NONE, Row, Rows
from pyline.engines.jobs.rows import slack
from pyline.jit import cold, hot


@hot
def leads(heap: Row, key: float, other_key: float, wins_tie: bool) -> bool:
    """Whether a key comes before another. Keys that differ only by rounding are tied."""
    margin = heap.slack + slack(min(abs(key), abs(other_key)))
    return (key + margin < other_key) | ((key <= other_key + margin) & wins_tie)


@hot
def _precedes(heap: Row, first: Row, second: Row) -> bool:
    earlier = leads(heap, first.key, second.key, first.serial < second.serial)
    return (first.rank < second.rank) | ((first.rank == second.rank) & earlier)


@hot
def _join(nodes: Rows, heap: Row, first: int, second: int) -> int:
    """Make the later of two nodes, which must be a root, the first child of the other. Return that other."""
    parent, child = (first, second) if _precedes(heap, nodes[first], nodes[second]) else (second, first)
    eldest = nodes[parent].child
    nodes[child].sibling = eldest
    nodes[child].previous = parent
    nodes[eldest].previous = child  # harmless if there is none
    nodes[parent].child = child
    return parent


@cold
def push(nodes: Rows, heap: Row, index: int, rank: int, key: float, serial: int) -> None:
    node = nodes[index]
    node.rank, node.key, node.serial, node.child = rank, key, serial, NONE
    if heap.root == NONE:
        heap.root = index
    elif heap.newest != NONE and _precedes(heap, nodes[heap.newest], node):
        _join(
            nodes, heap, heap.newest, index
        )  # nodes that come in order form a list, which is quick to empty
    else:
        heap.root = _join(nodes, heap, heap.root, index)
    heap.newest = index


@cold
def remove(nodes: Rows, heap: Row, index: int) -> None:
    node = nodes[index]
    if heap.newest == index:
        heap.newest = NONE
    root = NONE
    if index != heap.root:
        root = heap.root
        before = nodes[node.previous]
        if before.child == index:
            before.child = node.sibling
        else:
            before.sibling = node.sibling
        nodes[node.sibling].previous = node.previous
    # Join its children in pairs from the left, then join the pairs from the right.
    child, pairs = node.child, NONE
    while child != NONE:
        pair, child = child, nodes[child].sibling
        if child != NONE:
            second, child = child, nodes[child].sibling
            pair = _join(nodes, heap, pair, second)
        nodes[pair].sibling = pairs
        pairs = pair
    if pairs != NONE:
        joined, pairs = pairs, nodes[pairs].sibling
        while pairs != NONE:
            pair, pairs = pairs, nodes[pairs].sibling
            joined = _join(nodes, heap, joined, pair)
        root = joined if root == NONE else _join(nodes, heap, root, joined)
    heap.root = root


@cold
def absorb(nodes: Rows, heap: Row, other: Row) -> None:
    """Move every node of `other` into `heap`."""
    if other.root != NONE:
        heap.root = other.root if heap.root == NONE else _join(nodes, heap, heap.root, other.root)
    other.root = other.newest = NONE


@cold
def successor(nodes: Rows, heap: Row, index: int) -> int:
    """Return the next node of a walk that starts at the root and visits each node once."""
    if nodes[index].child != NONE:
        return nodes[index].child
    while index != heap.root:
        if nodes[index].sibling != NONE:
            return nodes[index].sibling
        while nodes[nodes[index].previous].child != index:
            index = nodes[index].previous
        index = nodes[index].previous
    return NONE
