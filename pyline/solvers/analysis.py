"""What every solver has, whatever its kind of model: options, a method, and results that are kept."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any, ClassVar, Self, Unpack

from pyline import stubs
from pyline.errors import InputError, UnsupportedError
from pyline.model import GlobalConstants, VerboseLevel
from pyline.model.constants import member
from pyline.solvers.options import SolverOptions
from pyline.spelling import Spelled


class Analysis(Spelled):
    """A subclass implements `_analyse`, whose result has a `status` for the line that is printed."""

    name: ClassVar[str]
    methods: ClassVar[tuple[str, ...]] = ("default",)
    defaults: ClassVar[Mapping[str, Any]] = {}  # where they differ from SolverOptions()

    options: SolverOptions

    def __init__(self, options: Any = None, **keywords: Unpack[stubs.Options]) -> None:
        self.options = self.default_options()
        for name, value in (_as_keywords(options) | keywords).items():
            self.options[name] = value
        self._method()
        self._cache: dict[str, Any] = {}

    @classmethod
    def default_options(cls) -> SolverOptions:
        return SolverOptions(**cls.defaults)

    @classmethod
    def list_valid_methods(cls) -> list[str]:
        return list(cls.methods)

    def _method(self) -> str:
        """The method that was asked for, in lower case."""
        method = str(self.options.method).lower()
        if method not in self.methods:
            known = ", ".join(self.methods)
            raise UnsupportedError(f"{self.name} has no method {self.options.method!r}; it has {known}")
        return method

    def reset(self) -> None:
        """Forget the results, so that the next getter sees the model and the options as they are then."""
        self._cache = {}

    @property
    def result(self) -> Any:
        """The steady-state means, with the `method` that ran and whether it is `exact`."""
        if "result" not in self._cache:
            started = time.perf_counter()
            result = self._cache["result"] = self._analyse()
            self._say(f"{self.name} analysis [{result.status}] took {time.perf_counter() - started:.3g} s")
        return self._cache["result"]

    def _analyse(self) -> Any:
        raise self._lacks("steady-state means", "any of its subclasses")

    def run_analyzer(self) -> Self:
        """Solve afresh, with the model and the options as they are now."""
        self.reset()
        self.result  # noqa: B018
        return self

    def has_results(self) -> bool:
        return "result" in self._cache

    def _say(self, line: str) -> None:
        level = GlobalConstants.verbose if self.options.verbose is None else self.options.verbose
        if member("verbose", level, VerboseLevel):
            print(line)

    def _lacks(self, what: str, instead: str) -> UnsupportedError:
        return UnsupportedError(f"{self.name} does not give {what}; use {instead}")


def _as_keywords(options: Any) -> dict[str, Any]:
    if options is None:
        return {}
    if isinstance(options, str):
        return {"method": options}
    if isinstance(options, SolverOptions):
        return {"seed": options.seed, **vars(options), "config": dict(options.config)}
    if isinstance(options, Mapping):
        return dict(options)
    raise InputError(f"options must be a method name, SolverOptions or a dict, not {options!r}")
