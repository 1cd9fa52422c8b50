"""The engines hit the reference models, and the page and the command say so."""

import re
import shlex

import pytest
from scipy import stats

from docs.generate_reference_models import PAGE, page
from pyline import reference
from pyline.cli import main

FALSE_ALARM = 0.001  # the chance that a correct simulator fails anywhere in the table


def same_but_for_last_digits(saved, fresh):
    """Another version of a library may round the last printed digit the other way."""
    numbers = re.compile(r"(\d+(?:\.\d+)?%?)")
    old, new = numbers.split(saved), numbers.split(fresh)
    if old[::2] != new[::2]:
        return False
    return all(
        float(a.rstrip("%")) == pytest.approx(float(b.rstrip("%")), rel=1.1e-5, abs=0.011 * a.endswith("%"))
        for a, b in zip(old[1::2], new[1::2], strict=True)
    )


def test_staleness_ignores_rounding_only():
    assert same_but_for_last_digits("| 3.19999 | 0.34% | yes", "| 3.2 | 0.35% | yes")
    for changed in ("| 3.1999 | 0.34% | yes", "| 3.19999 | 0.36% | yes", "| 3.19999 | 0.34% | NO"):
        assert not same_but_for_last_digits("| 3.19999 | 0.34% | yes", changed)


def test_every_row_is_within_chance_and_the_page_is_current():
    rows = [row for name in reference.CASES for row in reference.run(name)]
    random = [row for row in rows if row.half_width is not None]
    assert all(row.inside for row in rows if row not in random)
    scores = []
    for row in random:
        law = stats.t(row.settings.replications - 1)
        scores.append(stats.norm.ppf(law.cdf((row.value - row.exact) / row.half_width * law.ppf(0.975))))
        assert row.half_width < 0.005 * row.value, row
        assert abs(scores[-1]) < stats.norm.isf(FALSE_ALARM / 4 / len(random)), row
    assert stats.chi2.sf(sum(score**2 for score in scores), len(scores)) > FALSE_ALARM / 2
    is_current = same_but_for_last_digits(PAGE.read_text(encoding="utf-8"), page(rows))
    assert is_current, "run python docs/generate_reference_models.py"


@pytest.mark.parametrize("name", reference.CASES)
def test_a_rows_command_repeats_it(name, capsys):
    row = reference.run(name, replications=3, run_length=25.5, warmup=2, seed=5)[-1]
    assert main(shlex.split(row.command)[1:]) == 0
    printed = capsys.readouterr()
    assert printed.out.splitlines()[-1].split() == " ".join([name, *row.cells().values()]).split()
    assert "no use" not in printed.err


@pytest.mark.parametrize("name", ["logistic", "bass", "tank"])
@pytest.mark.parametrize(("warmup", "run_length"), [(0, 3), (15, 2), (17, 20), (50, 100)])
def test_exact_values_follow_the_run_length(name, warmup, run_length):
    assert reference.table(name, warmup=warmup, run_length=run_length)["inside"].all()


def test_the_whole_table(capsys):
    assert main(["reference", "--replications", "2", "--run-length", "30", "--warmup", "0"]) == 0
    assert {line.split()[0] for line in capsys.readouterr().out.splitlines()[1:]} == set(reference.CASES)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("mm3", 2, "name must be one of mm1, mm2"),
        ("mm1 --replications 1", 2, "replications"),
        ("mm1 --replications 99999999999", 2, "replications may be up to"),
        ("mm1 --run-length 0", 2, "run_length"),
        ("mm1 --run-length 1e-30", 2, "run_length"),
        ("erlang-a --run-length 1e-4", 2, "too short"),
        ("mm1 --warmup nan", 2, "warmup"),
        ("mm1 --seed -1", 2, "seed"),
        ("TANK --seed 3", 0, "tank has no use for --seed"),
    ],
)
def test_options_are_checked(words, status, message, capsys):
    assert main(["reference", *words.split()]) == status
    assert message in capsys.readouterr().err
