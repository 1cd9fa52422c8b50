"""The example studies run, and show what they say that they show."""

import runpy
from pathlib import Path

import pytest


@pytest.fixture
def study(tmp_path, monkeypatch):
    def run(name):
        monkeypatch.chdir(tmp_path)
        names = runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"staffing_{name}.py"))
        assert list(tmp_path.glob("*.png"))
        return names

    return run


@pytest.mark.parametrize(("name", "worst"), [("bank_day", 0.7), ("hospital", 0.01)])
def test_erlang_c_misses_and_the_exact_plan_does_not(study, name, worst):
    methods = study(name)["methods"].set_index("method")
    assert methods["worst_service_level"]["erlang-c"] < worst
    assert methods["worst_service_level"]["exact"] >= 0.8


def test_the_chance_of_delay_is_steady(study):
    plans = study("sinusoid")["plans"]
    for chance in (0.1, 0.5, 0.9):
        assert plans["exact", chance]["delay"][30:].between(chance - 0.045, chance).all()
    assert plans["erlang-a", 0.5]["delay"].max() > 0.85


def test_mol_peaks_later_and_is_better_only_for_the_slow_rate(study):
    names = study("mol_accuracy")
    (slow, fast), errors, peaks = names["RATES"], names["errors"], names["peaks"]
    assert errors[slow, "MOL"] < 0.4 * errors[slow, "pointwise"]
    assert errors[fast, "MOL"] > errors[fast, "pointwise"]
    assert all(
        peaks[rate, "pointwise"] < min(peaks[rate, "MOL"], peaks[rate, "exact"]) for rate in (slow, fast)
    )
