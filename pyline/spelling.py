"""The one rule that maps LINE's spellings to pyline's snake_case names.

Letter case, underscores and a leading "get" do not matter: `getAvgQLen`, `get_avg_q_len` and `avgQLen`
all mean `avg_qlen`. With "get", a plain value comes as a method: `get_name()` returns `name`.
Assignment follows the same rule, and a name that nothing would read is refused.
"""

import inspect
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

# LINE's abbreviations, as keys.
_ABBREVIATIONS = {
    "at": "avgtable",
    "avgt": "avgtable",
    "avgnodet": "avgnodetable",
    "avgchaint": "avgchaintable",
    "avgsyst": "avgsystable",
    "setcap": "setcapacity",
    "setclasscap": "setclasscapacity",
    "setnumservers": "setnumberofservers",
    "numservers": "numberofservers",
}


def key(name: str) -> str:
    """Return what all spellings of a name have in common."""
    bare = name.replace("_", "").lower().removeprefix("get")
    return _ABBREVIATIONS.get(bare, bare)


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def by_key(names: Iterable[str]) -> dict[str, str]:
    return {key(name): name for name in names if not name.startswith("_")}


@lru_cache(maxsize=4096)
def _defined_name(cls: type, instance_names: tuple[str, ...], spelling: str) -> str | None:
    if spelling.startswith("_"):
        return None
    name = by_key([*dir(cls), *instance_names]).get(key(spelling))
    return None if name == spelling else name


@lru_cache(maxsize=4096)
def assignable_name(cls: type, spelling: str) -> str:
    """The value that an assignment means. A class declares its values by annotating them."""
    declared = [name for base in cls.__mro__ for name in inspect.get_annotations(base)]
    name = spelling if spelling.startswith("_") else by_key(declared).get(key(spelling))
    if name is not None or not cls.__module__.startswith("pyline."):  # a user's subclass may add its own
        return name or spelling
    setter = _defined_name(cls, (), f"set{spelling}")
    hint = f"; call {setter}()" if setter else ""
    raise AttributeError(f"{cls.__name__} has no setting {spelling!r}{hint}")


class _SpelledType(type):
    def __getattr__(cls, spelling: str) -> Any:
        name = _defined_name(cls, (), spelling)
        if name is None:
            raise AttributeError(f"{cls.__name__} has no attribute {spelling!r}")
        return getattr(cls, name)


class Spelled(metaclass=_SpelledType):
    """A base class whose methods, class methods and values answer to all of LINE's spellings."""

    def __getattr__(self, spelling: str) -> Any:
        name = _defined_name(type(self), tuple(self.__dict__), spelling)
        if name is None:
            return object.__getattribute__(self, spelling)  # raises the usual error
        value = getattr(self, name)
        if spelling[:3].lower() == "get" and not hasattr(value, "__self__"):
            return lambda: list(value) if isinstance(value, list) else value  # the caller's own list
        return value

    def __setattr__(self, spelling: str, value: Any) -> None:
        object.__setattr__(self, assignable_name(type(self), spelling), value)

    def __dir__(self) -> list[str]:
        """Offer the camelCase spellings for completion too."""
        names = list(super().__dir__())
        public = [name for name in names if not name.startswith("_")]
        return [*names, *(camel_case(name) for name in public if "_" in name)]
