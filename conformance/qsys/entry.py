"""The format of the catalogue of inputs, which drives property tests, conformance and benchmarks."""

import dataclasses
import numbers
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Entry:
    """How to call one function. Results are addressed by the field names that `flatten` gives them."""

    name: str
    # draw(rng, u) returns ordinary keyword arguments, with every rate multiplied and every time divided
    # by u. LINE must accept them and answer in well under a second; callables must survive cloudpickle.
    draw: Callable[[np.random.Generator, float], dict]
    # The power of time in each field's unit: 1 for a wait, -1 for a rate. Other fields are pure numbers.
    units: Mapping[str, float] = field(default_factory=dict)
    # exact(**arguments) returns some fields as sympy expressions, or lists of them, from the definitions.
    exact: Callable[..., dict] | None = None
    # Agreement with LINE, relative to the largest entry of a field; `why` explains anything above 1e-9.
    rtol: float = 1e-9
    why: str = ""
    # Fields where LINE is wrong on ordinary input ("*" for all), with the id of the known difference.
    differs: Mapping[str, str] = field(default_factory=dict)
    # Fields that describe the method and not the queue, such as iteration counts. They are not compared.
    incidental: Sequence[str] = ()
    # Keyword arguments at the edges (100,000 servers, loads of 0, 1e-9 and 0.9999): no NaN may come out.
    extremes: Sequence[dict] = ()
    # Arguments that may be negative. Every other numeric argument must refuse a negative value.
    signed: Sequence[str] = ()
    # Whether every numeric argument may be an array.
    broadcasts: bool = False
    # Keyword arguments of about ten times the usual size, for the benchmark.
    large: dict | None = None

    def arguments(self, seed: int, unit: float = 1.0) -> dict:
        return self.draw(np.random.default_rng([seed, zlib.crc32(self.name.encode())]), unit)


def flatten(result, prefix=""):
    """Return a result's numbers as arrays and its words as text, by field name.

    Fields are dict keys, attribute names or tuple positions ("0", "1"), joined by dots where they nest.
    A bare number or array is "value". Callables and None are left out.
    """
    if dataclasses.is_dataclass(result):
        result = {item.name: getattr(result, item.name) for item in dataclasses.fields(result)}
    if isinstance(result, tuple) or (isinstance(result, list) and not all(map(np.isscalar, result))):
        result = dict(enumerate(result))
    if isinstance(result, dict):
        parts = [flatten(value, f"{prefix}.{key}" if prefix else str(key)) for key, value in result.items()]
        return {key: value for part in parts for key, value in part.items()}
    if result is None or callable(result):
        return {}
    if isinstance(result, (numbers.Number, np.generic, np.ndarray, list)) and not isinstance(result, str):
        return {prefix or "value": np.asarray(result) + 0.0}
    return {prefix or "value": str(getattr(result, "name", result))}
