"""The one rule that maps LINE's spellings to pyline's snake_case names.

Letter case, underscores and a leading "get" do not matter: `getAvgQLen`, `get_avg_q_len` and `avgQLen`
all mean `avg_qlen`. With "get", a plain value comes as a method: `get_name()` returns `name`.
Assignment follows the same rule, and a name that nothing would read is refused.

The usual spellings are attributes of the class, so `super()` finds them and a subclass can override them.
"""

import inspect
import re
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import cached_property, lru_cache, wraps
from typing import TYPE_CHECKING, Any, ClassVar

_ABBREVIATIONS = {
    "avg_table": ("avg_t", "a_t"),
    "avg_node_table": ("avg_node_t",),
    "avg_chain_table": ("avg_chain_t",),
    "avg_sys_table": ("avg_sys_t",),
    "set_capacity": ("set_cap",),
    "set_class_capacity": ("set_class_cap",),
    "set_number_of_servers": ("set_num_servers",),
    "number_of_servers": ("num_servers",),
}
_FULL_KEYS = {
    short.replace("_", ""): name.replace("_", "") for name in _ABBREVIATIONS for short in _ABBREVIATIONS[name]
}
_TWO_WORDS = {"qlen": "q_len", "respt": "resp_t", "residt": "resid_t", "waitt": "wait_t", "arvr": "arv_r"}
_ACRONYMS = re.compile("(Scv|Acf|Idc|Aph|Lst|Pdf|Pmf|(?<=eval)Cdf)(?![a-z])")
# A method that starts with one of these words is no getter.
_ACTIONS = frozenset(
    "add admits cluster copy cyclic default eval fit get has init is link list own print rand refresh relink "  # noqa: SIM905
    "reset route run sample self serial set supports tandem where".split()
)


def key(name: str) -> str:
    """Return what all spellings of a name have in common."""
    bare = name.replace("_", "").lower().removeprefix("get")
    return _FULL_KEYS.get(bare, bare)


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def by_key(names: Iterable[str]) -> dict[str, str]:
    return {key(name): name for name in names if not name.startswith("_")}


def is_method(member: Any) -> bool:
    return hasattr(member, "__get__") and not isinstance(member, (property, cached_property))


@lru_cache(maxsize=4096)
def usual_spellings(name: str, of_method: bool) -> tuple[str, ...]:
    """The other names that LINE would give to a method, or to the getter of a value."""
    words = name.split("_")
    forms = ["_".join(_TWO_WORDS.get(word, word) for word in words), *_ABBREVIATIONS.get(name, ())]
    prefixes = [""] * of_method + ["get_"] * (not of_method or words[0] not in _ACTIONS)
    camel = [camel_case(prefix + form) for prefix in prefixes for form in forms]
    snake = [prefix + form.lower() for prefix in prefixes for form in (name, *forms)]
    capitals = [_ACRONYMS.sub(lambda word: word[0].upper(), form) for form in camel]
    return tuple(form for form in dict.fromkeys(capitals + camel + snake) if form != name)


@lru_cache(maxsize=4096)
def _defined_name(cls: Any, instance_names: tuple[str, ...], spelling: str) -> str | None:
    if spelling.startswith("_"):
        return None
    names = [name for name in dir(cls) if name not in cls._name_of]
    name = by_key([*names, *instance_names]).get(key(spelling))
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


class _Getter:
    """The method that returns a value, of an instance or of the class."""

    def __init__(self, name: str) -> None:
        self.name = name

    def read(self, holder: Any) -> Any:
        value = getattr(holder, self.name)
        return list(value) if isinstance(value, list) else value  # the caller's own list

    def __get__(self, instance: Any, cls: type) -> Callable[..., Any]:
        holder = cls if instance is None else instance
        return lambda of=holder: self.read(of)  # `Queue.getName(queue)` works too


_running_overrides: ContextVar[tuple[Any, ...]] = ContextVar("running_overrides", default=())


def _override(cls: type, spelling: str, method: Any) -> Any:
    """`method` under one spelling. While it runs, its other spellings mean the inherited method.

    So a subclass's `setService` may call `self.set_service` without calling itself.
    """
    if isinstance(method, classmethod):
        return classmethod(_override(cls, spelling, method.__func__))
    if not inspect.isfunction(method):
        return method
    return wraps(method)(
        lambda self, *args, **named: _call_override(cls, spelling, method, self, args, named)
    )


def _call_override(cls: Any, spelling: str, method: Any, self: Any, args: Any, named: Any) -> Any:
    running, call = _running_overrides.get(), (method, id(self))
    if call in running and spelling != method.__name__:
        return getattr(super(cls, self), spelling)(*args, **named)
    token = _running_overrides.set((*running, call))
    try:
        return method(self, *args, **named)
    finally:
        _running_overrides.reset(token)


def _add_spellings(cls: type["Spelled"]) -> None:
    """Give what the class defines its usual spellings, unless it defines those too."""
    own: dict[str, Any] = {}
    for base in cls.__mro__:  # the class, and the plain mixins that come before its parent
        if base is not cls and issubclass(base, Spelled):
            break
        own = dict.fromkeys(inspect.get_annotations(base)) | dict(vars(base)) | own
    name_of = cls._name_of = {s: n for base in cls.__mro__ for s, n in vars(base).get("_name_of", {}).items()}
    for defined, member in own.items():
        if defined in name_of and is_method(member):  # an override under one of LINE's spellings
            name = name_of[defined]
            others = [spelling for spelling in name_of if name_of[spelling] == name]
            others += [name] * is_method(inspect.getattr_static(cls, name, None))
            for spelling in [defined, *(other for other in others if other not in own)]:
                setattr(cls, spelling, _override(cls, spelling, member))
        elif not defined.startswith("_") and defined not in name_of:
            for spelling in usual_spellings(defined, is_method(member)):
                name_of[spelling] = defined
                if spelling not in own:
                    setattr(cls, spelling, member if is_method(member) else _Getter(defined))


def _class_attribute(cls: type, spelling: str) -> Any:
    name = _defined_name(cls, (), spelling)
    if name is None:
        raise AttributeError(f"{cls.__name__} has no attribute {spelling!r}")
    return getattr(cls, name)


def _attribute(self: Any, spelling: str) -> Any:
    name = _defined_name(self.__class__, tuple(self.__dict__), spelling)
    if name is None:
        return object.__getattribute__(self, spelling)  # raises the usual error
    value = getattr(self, name)
    if spelling[:3].lower() == "get" and not hasattr(value, "__self__"):
        return _Getter(name).__get__(self, type(self))
    return value


class _SpelledType(type):
    if not TYPE_CHECKING:
        __getattr__ = _class_attribute


class Spelled(metaclass=_SpelledType):
    """A base class whose methods, class methods and values answer to all of LINE's spellings."""

    _name_of: ClassVar[dict[str, str]] = {}  # by usual spelling

    if not TYPE_CHECKING:  # a type checker that saw this would accept every misspelling
        __getattr__ = _attribute

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        _add_spellings(cls)

    def __setattr__(self, spelling: str, value: Any) -> None:
        object.__setattr__(self, assignable_name(type(self), spelling), value)
