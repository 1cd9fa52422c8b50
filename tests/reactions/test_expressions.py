"""Rate expressions give the value that arithmetic does, or a clear error."""

import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyline.engines.populations.effects import programmed_rate, simple_propensity
from pyline.errors import InputError, LimitError, LineError
from pyline.reactions import ReactionNetwork

VALUES = {"A": 3.0, "lambda": 7.0, "µ": 0.5, "k_1": -2.0}


def value_of(text):
    net = ReactionNetwork(["A", "lambda"], {"µ": 0.5, "k_1": -2})
    net.add_reaction(text, [], [])
    model = net._compile(None, False).model.starting_from([3, 7])
    return (programmed_rate if len(model.program) else simple_propensity)(model, model.reactions[0])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2 * A", 7),
        ("10 - A - 2", 5),
        ("12 / A / 2", 2),
        ("2 ^ A ^ 2", 512),
        ("-A ** 2", -9),
        ("2 * A^2", 18),
        ("2^-1", 0.5),
        ("1 - -A", 4),
        (" .5e1*\n(lambda+1.) ", 40),
        ("µ * A * lambda / 2", 5.25),
        ("min(lambda, 5, A + 1) + max(k_1, 0)", 4),
        ("exp(log(A)) * sqrt(abs(k_1 * 8))", 12),
        (" + ".join(["A"] * 5000), 15_000),
    ],
    ids=range(13),
)
def test_precedence_and_functions(text, value):
    assert value_of(text) == pytest.approx(value)


OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
FUNCTIONS = {"exp": np.exp, "log": np.log, "sqrt": np.sqrt, "abs": np.abs, "-": np.negative}
FUNCTIONS_OF_TWO = {"min": np.minimum, "max": np.maximum}


def grown(trees):
    """Trees are pairs of a text and a function that computes its value."""

    def infix(symbol, left, right):
        return f"({left[0]} {symbol} {right[0]})", lambda: OPERATORS[symbol](left[1](), right[1]())

    def of_one(name, inner):
        return f"{name}({inner[0]})", lambda: FUNCTIONS[name](inner[1]())

    def of_two(name, left, right):
        return f"{name}({left[0]}, {right[0]})", lambda: FUNCTIONS_OF_TWO[name](left[1](), right[1]())

    return (
        st.builds(infix, st.sampled_from(list(OPERATORS)), trees, trees)
        | st.builds(of_one, st.sampled_from(list(FUNCTIONS)), trees)
        | st.builds(of_two, st.sampled_from(list(FUNCTIONS_OF_TWO)), trees, trees)
    )


leaves = st.sampled_from([*VALUES, "0", "1", "2.5", "1e-3"]).map(
    lambda text: (text, lambda: np.float64(VALUES.get(text, text)))
)


@settings(max_examples=200)
@given(st.recursive(leaves, grown, max_leaves=12))
def test_any_formula_has_its_arithmetic_value(tree):
    with np.errstate(all="ignore"):
        assert value_of(tree[0]) == pytest.approx(tree[1](), rel=1e-14, nan_ok=True)


pieces = st.sampled_from([*"A()+-*/^,. 0129eE_[]'\\\0²٣", "**", "min(", "exp(", "1e308", "k", "B"])


@settings(max_examples=300)
@given(st.text(max_size=12) | st.lists(pieces, max_size=8).map("".join))
def test_any_text_runs_or_gets_a_clear_error(text):
    net = ReactionNetwork(parameters={"k": 2})
    try:
        net.add_reaction(text, ["A"], ["B"])
        runs = net.simulate({"A": 3}, 1, seed=0)
    except LineError as error:
        assert "rate" in str(error) or "unknown species or parameter" in str(error)
    else:
        assert (runs.paths.sum(axis=2) == 3).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found the end"),
        ("2 A", "expected an operator, but found 'A' at character 3"),
        ("(A", r"expected '\)'"),
        ("A.real", "found '.'"),
        ("0,5 * A", "found ','"),
        ("print('x')", "'print' is not one of the functions exp, log"),
        ("exp(A, 2)", r"expected '\)'"),
        ("A if A else 1", "found 'if'"),
        ("1e999", "too large"),
        ("(" * 1000 + "A" + ")" * 1000, "nested"),
        ("-" * 1000 + "A", "nested"),
        ("a", "unknown species or parameter 'a'.*did you mean 'A'"),
        ("2 * t", "not on time"),
    ],
    ids=range(13),
)
def test_errors_say_what_is_wrong(text, message):
    with pytest.raises(InputError, match=message):
        value_of(text)


def test_length_is_limited():
    with pytest.raises(LimitError, match="characters"):
        value_of("A+" * 100_000)


def test_a_product_runs_as_mass_action():
    written, constant = ReactionNetwork(parameters={"beta": 2, "N": 1024}), ReactionNetwork()
    written.add_reaction("beta * S * I / N", ["S", "I"], ["I", "I"])
    constant.add_reaction(2 / 1024, ["S", "I"], ["I", "I"])
    first, second = (net.simulate({"S": 20_000, "I": 9}, 1, seed=1).paths for net in (written, constant))
    assert (first == second).all()
