import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from psylm.errors import InputError
from psylm.materials.formula import Reference, parse_formula

SCORES = {"a": 1.0, "b": 2.0, "c": 4.0, "no-gap": 8.0}


def margin(text, **scores):
    return (
        parse_formula(text)
        .margin(lambda each: np.array((SCORES | scores)[each.condition]))
        .item()
    )


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("[(1;%c%) - (1;%b%)] > [(1;%b%) - (1;%a%)]", True),
        ("c - b - a > 2", False),
        ("c - [b - a] > 2", True),
        ("a < b | a > b & a > c", False),
        ("a > c & a > b | a < b", True),
        ("(*;%no-gap%) > c + -1", True),
        ("a = 1.001", True),
        ("a = 1.0011", False),
        ("1000.0105 = a + 999", True),
    ],
)
def test_formulas_mean_what_syntaxgym_s_do(text, holds):
    assert (margin(text) > 0) == holds


def test_a_tie_is_no_win_and_a_missing_score_no_answer():
    assert margin("a + b + c < c + b + a", a=0.1, b=0.2, c=0.3) == 0
    assert np.isnan(margin("a < b | b < c", a=np.nan))


def test_references_name_a_region_and_a_condition():
    assert parse_formula("(verb;%a b%) < %c%").references == [
        Reference("verb", "a b"),
        Reference("*", "c"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a <",
        "a < b < c",
        "a & b",
        "[a < b",
        "(a < b) + 1",
        "1 < 2",
        "__import__('os')",
        "[" * 500 + "a" + "]" * 500,
        "a+" * 5000 + "a",
    ],
)
def test_a_bad_formula_is_refused(text):
    with pytest.raises(InputError):
        parse_formula(text)


def joined(parts, operators):
    return st.tuples(parts, st.sampled_from(operators), parts).map(
        lambda x: f"[{x[0]} {x[1]} {x[2]}]"
    )


SUMS = st.recursive(
    st.sampled_from("abc"), lambda parts: joined(parts, "+-"), max_leaves=5
)


@given(
    st.recursive(joined(SUMS, "<>"), lambda parts: joined(parts, "&|"), max_leaves=4)
)
def test_a_bracketed_formula_agrees_with_python(text):
    assert (margin(text) > 0) == eval(
        text.replace("[", "(").replace("]", ")"), dict(SCORES)
    )


@given(st.text("ab1.%;*()[]<>=&|+- ", max_size=20))
def test_any_text_is_parsed_or_refused(text):
    try:
        assert parse_formula(text).references
    except InputError as error:
        assert "formula" in str(error)


@pytest.mark.parametrize(
    ("text", "chance"),
    [
        ("a < b", 0.5),
        ("(2;%a%) - (2;%b%) > (3;%c%) - (3;%d%)", 0.5),
        ("a - b > 0", 0.5),
        ("a - b > 1", None),
        ("(2;%a%) < (3;%a%)", None),
        ("a + b > c", None),
        ("a < b & a < c", None),
        ("a = b", None),
        ("a - b", None),
    ],
)
def test_chance_is_known_only_for_one_inequality_of_like_terms(text, chance):
    assert parse_formula(text).chance == chance
