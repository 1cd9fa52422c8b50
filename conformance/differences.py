"""The one list of known differences from LINE, and the comparison that fails on any other.

Each file in `known_differences/` holds `[[difference]]` tables with the fields of `Difference`.
A value is a number, a list or table of values, or a word such as the name of an exception.
"""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

REFERENCES = ("line-3.0.8.0", "jar-2.0.40", "jar-3.0.4", "recorded-3.1")


@dataclass(frozen=True)
class Difference:
    id: str
    reference: str
    call: str
    line_value: Any
    true_value: Any
    proof: str
    rtol: float = 0.0  # the precision of `true_value`, where it is less than the comparison asks for
    solvers: str = ""  # these three are patterns, which say where a getter differs
    getters: str = ""
    models: str = ".*"


@cache
def known_differences() -> dict[tuple[str, str], Difference]:
    """Return the listed differences by id and reference."""
    listed = {}
    for path in sorted(Path(__file__).with_name("known_differences").glob("*.toml")):
        for fields in tomllib.loads(path.read_text(encoding="utf-8")).get("difference", []):
            entry = Difference(**fields)
            assert entry.reference in REFERENCES, f"{path.name}: {entry.id} has an unknown reference"
            assert entry.proof.strip(), f"{path.name}: {entry.id} has no proof"
            assert (entry.id, entry.reference) not in listed, f"{path.name}: {entry.id} is listed twice"
            listed[entry.id, entry.reference] = entry
    return listed


def agree(ours, expected, rtol, atol=0.0) -> bool:
    """Compare values of the same shape. NaN agrees with nothing; of a mapping, the expected keys count."""
    if isinstance(expected, Mapping):
        return isinstance(ours, Mapping) and all(
            key in ours and agree(ours[key], value, rtol, atol) for key, value in expected.items()
        )
    if any(value is None or isinstance(value, (str, Mapping)) for value in (ours, expected)):
        return type(ours) is type(expected) and ours == expected
    ours, expected = np.asarray(ours, dtype=float), np.asarray(expected, dtype=float)
    return ours.shape == expected.shape and bool(np.allclose(ours, expected, rtol=rtol, atol=atol))


def assert_agrees(id, reference, ours, theirs, rtol, atol=0.0) -> None:
    """Require our value to be the reference's or, if the difference is listed, the proven one."""
    __tracebackhide__ = True
    assert reference in REFERENCES, f"unknown reference {reference!r}"
    entry = known_differences().get((id, reference))
    if entry is None:
        assert agree(ours, theirs, rtol, atol), (
            f"unlisted difference {id!r}: pyline gives {ours}, but {reference} gives {theirs}"
        )
    else:
        assert agree(ours, entry.true_value, max(rtol, entry.rtol), atol), (
            f"{id}: pyline gives {ours}, but the true value is {entry.true_value} ({entry.proof})"
        )
