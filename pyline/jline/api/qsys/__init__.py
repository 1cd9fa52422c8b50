"""The classes of `jline.api.qsys`: static methods with Java's argument order and result fields.

A result belongs to its call, whereas the fields of Java's `Ret.qsys` are static.

>>> Qsys_mtgs0_mol.erlangB(10, 8.0)
0.121661
>>> Qsys_mm1.qsys_mm1(1.0, 2.0).W
1.0
"""

from typing import TYPE_CHECKING, Any

from pyline.jline.api.qsys import matrix_methods, scalar_methods
from pyline.jline.api.qsys.laws import Patience, QsysServiceLaw
from pyline.jline.values import java_class

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


_MEMBERS = {
    f"Qsys_{name}": {f"qsys_{name}": method}
    for name, method in (scalar_methods.METHODS | matrix_methods.METHODS).items()
}
for _name, _others in (scalar_methods.OTHER_MEMBERS | matrix_methods.OTHER_MEMBERS).items():
    _MEMBERS.setdefault(_name, {}).update(_others)
globals().update({name: java_class(name, members, "qsys") for name, members in _MEMBERS.items()})

__all__ = ["Patience", "QsysServiceLaw"]
__all__ += _MEMBERS
