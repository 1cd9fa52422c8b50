"""Pairing heaps (Fredman, Sedgewick, Sleator and Tarjan, 1986), linked through one array of nodes.

They need no memory of their own and merge in constant time. A removal takes amortized logarithmic time.
"""

from pyline.engines.jobs.records import NIL, Row, Rows
from pyline.engines.jobs.rows import slack
from pyline.jit import cold, hot


@hot
def leads(heap: Row, key: float, other_key: float, wins_tie: bool) -> bool:
    """Whether a key comes before another. Keys that differ only by rounding are equal."""
    margin = heap.slack + slack(min(abs(key), abs(other_key)))
    return (key + margin < other_key) | ((key <= other_key + margin) & wins_tie)


@hot
def precedes(heap: Row, first: Row, second: Row) -> bool:
    earlier = leads(heap, first.key, second.key, first.tiebreak < second.tiebreak)
    return (first.rank < second.rank) | ((first.rank == second.rank) & earlier)


@hot
def _join(nodes: Rows, heap: Row, first: int, second: int) -> int:
    """Make the later of two nodes, which must be a root, the first child of the other. Return that other."""
    parent, child = (first, second) if precedes(heap, nodes[first], nodes[second]) else (second, first)
    eldest = nodes[parent].child
    nodes[child].sibling = eldest
    nodes[child].previous = parent
    nodes[eldest].previous = child  # harmless if there is none
    nodes[parent].child = child
    return parent


@cold
def push(nodes: Rows, heap: Row, index: int, rank: int, key: float, tiebreak: int) -> None:
    node = nodes[index]
    node.rank, node.key, node.tiebreak, node.child = rank, key, tiebreak, NIL
    if heap.root == NIL:
        heap.root = index
    elif heap.newest != NIL and precedes(heap, nodes[heap.newest], node):
        _join(nodes, heap, heap.newest, index)  # nodes that come in order form a list, quick to empty
    else:
        heap.root = _join(nodes, heap, heap.root, index)
    heap.newest = index


@cold
def remove(nodes: Rows, heap: Row, index: int) -> None:
    node = nodes[index]
    if heap.newest == index:
        heap.newest = NIL
    root = NIL
    if index != heap.root:
        root = heap.root
        before = nodes[node.previous]
        if before.child == index:
            before.child = node.sibling
        else:
            before.sibling = node.sibling
        nodes[node.sibling].previous = node.previous
    # Join its children two by two from the left, then join those trees from the right.
    child, trees = node.child, NIL
    while child != NIL:
        tree, child = child, nodes[child].sibling
        if child != NIL:
            second, child = child, nodes[child].sibling
            tree = _join(nodes, heap, tree, second)
        nodes[tree].sibling = trees
        trees = tree
    if trees != NIL:
        joined, trees = trees, nodes[trees].sibling
        while trees != NIL:
            tree, trees = trees, nodes[trees].sibling
            joined = _join(nodes, heap, joined, tree)
        root = joined if root == NIL else _join(nodes, heap, root, joined)
    heap.root = root


@cold
def absorb(nodes: Rows, heap: Row, other: Row) -> None:
    """Move every node of `other` into `heap`."""
    if other.root != NIL:
        heap.root = other.root if heap.root == NIL else _join(nodes, heap, heap.root, other.root)
    other.root = other.newest = NIL


@cold
def successor(nodes: Rows, heap: Row, index: int) -> int:
    """Return the next node of a walk that starts at the root and visits each node once."""
    if nodes[index].child != NIL:
        return nodes[index].child
    while index != heap.root:
        if nodes[index].sibling != NIL:
            return nodes[index].sibling
        while nodes[nodes[index].previous].child != index:
            index = nodes[index].previous
        index = nodes[index].previous
    return NIL
