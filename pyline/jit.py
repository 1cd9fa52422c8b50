"""Compiled kernels that import numba on first call, and whose disk cache is never stale.

`@kernel` marks an entry point and `@jitable` a function that kernels call. Both remain ordinary Python,
so a small job can skip numba (see `Kernel.for_work`) without a second copy of the logic.
"""

import functools
import gc
import hashlib
import sys
import threading
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, overload

import numpy as np

from pyline import __version__

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}
_jitables: set[Callable[..., Any]] = set()
_unregistered: list[tuple[Callable[..., Any], dict[str, Any]]] = []
_inlined: set[Callable[..., Any]] = set()
_sources: dict[str, list[bytes]] = {}  # by module: the text that was imported, and that of each reload
_lock = threading.RLock()
_plain_seconds_left = [0.3]  # half of what it costs to load numba


def _remember_source(names: dict[str, Any]) -> None:
    """Read a module's file while it is being imported: by the first call, it may have been edited."""
    source = names["__loader__"].get_data(names["__file__"])
    versions = _sources.setdefault(names["__name__"], [])
    if versions[-1:] != [source]:
        versions.append(source)


_remember_source(globals())


@overload
def jitable(function: F, /) -> F: ...
@overload
def jitable(**options: Any) -> Callable[[F], F]: ...
def jitable(function: Any = None, /, **options: Any) -> Any:
    """Let kernels call this function. Options are numba's, such as `forceinline=True`."""
    if function is None:
        return functools.partial(jitable, **options)
    _remember_source(function.__globals__)
    _jitables.add(function)
    _unregistered.append((function, options))
    return function


# For event loops. Without reference counting, passing arrays around is free, but nothing may allocate.
hot = jitable(_nrt=False, forceinline=True)
cold = jitable(_nrt=False)


def inlined(function: F) -> F:
    """Paste this into the kernel that names it, since numba optimises all callees anew at each level."""
    _inlined.add(function)
    return jitable(function)


def record(**fields: str | np.dtype) -> np.dtype:
    """The type of a table whose rows kernels read as `row.field`."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def _source_digest(module_name: str) -> str:
    """Digest all that numba may freeze into a module's kernels: its source, and what it imports by name."""
    digest = hashlib.sha256(__version__.encode())
    names = [__name__, module_name]
    for name in names:
        digest.update(b"".join(_sources[name]))
        for label, value in list(vars(sys.modules[name]).items()):
            if isinstance(value, types.FunctionType) and value in _jitables:
                if value.__module__ not in names:
                    names.append(value.__module__)
            elif isinstance(value, type) and hasattr(value, "_fields"):  # a named tuple
                digest.update(f"{label}={value._fields!r}".encode())
            elif isinstance(value, (int, float, np.dtype)) and not label.startswith("__"):
                digest.update(f"{label}={value!r}".encode())
    return digest.hexdigest()[:16]


@functools.cache
def _announce_compilation() -> None:
    print("pyline: compiling kernels for first use; later runs load them from disk", file=sys.stderr)


def _dispatcher(function: Any, options: dict[str, Any]) -> Any:
    import numba.extending

    from pyline.kernel_cache import KernelCache

    while _unregistered:
        inner, inner_options = _unregistered.pop()
        numba.extending.register_jitable(**_OPTIONS | inner_options)(inner)
    names = dict(function.__globals__)
    for name, value in function.__globals__.items():
        if isinstance(value, types.FunctionType) and value in _inlined:
            names[name] = numba.njit(value, inline="always")
    # Cache files are named after the function, so its name must tell the versions of the code apart.
    named = types.FunctionType(function.__code__, names, None, function.__defaults__)
    named.__qualname__ = f"{function.__name__}_{_source_digest(function.__module__)}"
    dispatcher: Any = numba.njit(named, **_OPTIONS | options)
    with suppress(RuntimeError):  # no folder is writable: compile in each process
        dispatcher._cache = KernelCache(named)
    return dispatcher


@contextmanager
def _collection_paused() -> Iterator[None]:
    """numba makes so many lasting objects that looking for garbage among them costs seconds."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Kernel:
    """An entry point into compiled code. It releases the GIL, and divides by zero as numpy does."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        functools.update_wrapper(self, function)
        _remember_source(function.__globals__)
        self.python = function
        self._options = options
        self._compiled: Any = None

    def for_work(self, plain_seconds: float) -> Callable[..., Any]:
        """Return the plain function until this process has done enough work to repay loading numba."""
        if self._compiled is not None or plain_seconds > _plain_seconds_left[0]:
            return self
        _plain_seconds_left[0] -= plain_seconds
        return self.python

    def __call__(self, *args: Any) -> Any:
        if self._compiled is None:
            self._load(args)
        return self._compiled(*args)

    def __reduce__(self) -> str:
        return self.python.__qualname__

    def _load(self, args: tuple[Any, ...]) -> None:
        import numba.extending
        from numba.core import event

        class Announcer(event.Listener):
            def on_start(self, _: object) -> None:
                _announce_compilation()

            def on_end(self, _: object) -> None:
                """Nothing is left to say."""

        def compile_variant(compile_: Callable[[Any], Any], signature: Any) -> Any:
            """numba calls this for each new set of argument types."""
            with _lock, event.install_listener("numba:compile", Announcer()), _collection_paused():
                return compile_(signature)

        with _lock:
            if self._compiled is not None:
                return
            dispatcher = _dispatcher(self.python, self._options)
            if numba.extending.is_jitted(dispatcher):  # it is not under NUMBA_DISABLE_JIT
                vars(dispatcher)["compile"] = functools.partial(compile_variant, dispatcher.compile)
                dispatcher.compile(tuple(numba.typeof(arg) for arg in args))
            self._compiled = dispatcher


@overload
def kernel(function: Callable[..., Any], /) -> Kernel: ...
@overload
def kernel(**options: Any) -> Callable[[Callable[..., Any]], Kernel]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Make a cached entry point, called with positional arguments only. Options are numba's."""
    return functools.partial(Kernel, **options) if function is None else Kernel(function, **options)
