"""Properties that every function of the API has, on the inputs of the conformance catalogue."""

import inspect
import math
import re
import subprocess
import sys

import numpy as np
import pytest

from conformance.qsys.catalogue import CATALOGUE
from conformance.qsys.comparisons import distance
from conformance.qsys.entry import flatten
from pyline.api import qsys
from pyline.errors import InputError
from tests.arrays import shared_arrays

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every_formula = pytest.mark.parametrize("entry", CATALOGUE.values(), ids=CATALOGUE)
BROADCASTING = [name for name, entry in CATALOGUE.items() if entry.broadcasts]
SHARE = re.compile("prob|utilization|cdf|Dist$|^P[0k]$|lossRatio", re.IGNORECASE)


def call(entry, arguments):
    return flatten(getattr(qsys, entry.name)(**arguments))


def is_numeric(value):
    if isinstance(value, list):
        return bool(value) and all(map(is_numeric, value)) and len({np.shape(item) for item in value}) == 1
    return isinstance(value, (int, float, np.ndarray)) and not isinstance(value, bool)


@every_formula
def test_bad_numbers_are_refused_by_name(entry):
    arguments = entry.arguments(0)
    for name in filter(lambda name: is_numeric(arguments[name]), arguments):
        value = np.asarray(arguments[name], dtype=float)
        spoiled = [
            value * math.nan,
            *([] if name in entry.signed else [-value if value.any() else value - 1]),
        ]
        for bad in [*(item.item() if item.ndim == 0 else item for item in spoiled), "many"]:
            with pytest.raises(InputError, match=rf"\b{name}\b"):
                call(entry, arguments | {name: bad})


@every_formula
@pytest.mark.parametrize("unit", [1e-9, 3600e3])
def test_the_time_unit_does_not_matter(entry, unit):
    plain, rescaled = call(entry, entry.arguments(1)), call(entry, entry.arguments(1, unit))
    assert plain.keys() == rescaled.keys()
    for field, value in plain.items():
        if field not in entry.incidental and not isinstance(value, str):
            restored = rescaled[field] * unit ** np.asarray(entry.units.get(field, 0), dtype=float)
            assert distance(restored, value) <= 1e-7, field


@every_formula
def test_extremes_give_numbers_and_shares_stay_shares(entry):
    for arguments in entry.extremes:
        for field, value in call(entry, arguments).items():
            if not isinstance(value, str) and field != "patienceRate":
                assert not np.isnan(value).any(), (field, arguments)
                assert not SHARE.search(field) or ((value >= 0) & (value <= 1 + 1e-9)).all(), (
                    field,
                    arguments,
                )


@pytest.mark.parametrize("name", BROADCASTING)
def test_arrays_give_what_single_calls_give(name):
    entry = CATALOGUE[name]
    for rows in ([entry.arguments(seed) for seed in range(20)], entry.extremes):
        singles = [call(entry, row) for row in rows]
        together = call(entry, {key: [row[key] for row in rows] for key in rows[0]})
        for field, values in together.items():
            np.testing.assert_allclose(values, [single[field] for single in singles], rtol=1e-10, atol=1e-300)


@pytest.mark.parametrize("name", BROADCASTING)
def test_any_one_argument_may_be_an_array(name):
    entry = CATALOGUE[name]
    arguments = entry.arguments(0)
    single = call(entry, arguments)
    for key, value in arguments.items():
        for shape in ((2, 3), (0,)):
            for field, values in call(entry, arguments | {key: np.full(shape, value)}).items():
                np.testing.assert_allclose(values, np.full(shape, single[field]), rtol=1e-12, strict=True)


@every_formula
def test_a_result_shares_no_array_with_the_arguments_or_another_result(entry):
    arguments = {
        name: np.array(value, float) if is_numeric(value) and np.ndim(value) in (1, 2) else value
        for name, value in entry.arguments(0).items()
    }
    first, second = (getattr(qsys, entry.name)(**arguments) for _ in range(2))
    assert not shared_arrays(first, [arguments, second])


@every_formula
def test_the_docstring_has_an_example(entry):
    assert ">>> " in inspect.getdoc(getattr(qsys, entry.name))


def test_closed_forms_load_no_heavy_library():
    calls = "".join(f"qsys.{name}(**{CATALOGUE[name].arguments(0)})\n" for name in BROADCASTING)
    script = f"import sys\nfrom pyline.api import qsys\n{calls}print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numba", "pandas", "scipy"} & set(loaded.split())
