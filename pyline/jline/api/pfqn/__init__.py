"""The classes of `jline.api.pfqn`, in its packages `mva`, `ld` and `nc`, with Java's result fields.

>>> mva.Pfqn_mva.pfqn_mva([[1.0], [1.0]], [2]).X.get(0)
0.666667
>>> nc.Pfqn_ca.pfqn_ca([[1.0], [1.0]], [2]).G
3.0
"""

from pyline.api import pfqn
from pyline.jline.api.pfqn import ld, mva, nc
from pyline.jline.api.pfqn.forwarding import holder

Pfqn_joint = holder("pfqn_joint", pfqn.pfqn_joint)

__all__ = ["Pfqn_joint", "ld", "mva", "nc"]
