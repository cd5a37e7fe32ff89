import sqlite3
from datetime import date

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fitline
from fitline.design.conditions import bind_condition
from fitline.formula.parse import parse_expression
from fitline.formula.tree import written
from fitline.sources import ReadOptions, open_source

TABLE = {
    "a": [1.0, 2.0, None, 4.0, 2.0, None],
    "b": [2.0, None, 3.0, 4.0, 0.0, None],
    "g": ["north", "east", "north", None, "west", "east"],
    "h": ["north", "west", None, "east", "west", "east"],
    "d": [date(2020, 1, 31), date(2020, 2, 1), None, date(2021, 12, 5), date(2019, 6, 1), date(2020, 1, 1)],
    "flag": [True, False, None, True, False, True],
    "in": [1, 0, 1, 0, 1, 0],
}


def truths(text, table=TABLE):
    """1, 0 or None for each row."""
    source = open_source(pa.table(table), ReadOptions())
    condition = bind_condition(text, source.columns)
    holds, fails = condition.truth(source.preview(condition.request))
    return [1 if yes else 0 if no else None for yes, no in zip(holds, fails, strict=True)]


signs = st.sampled_from(["=", "!=", "<", "<=", ">", ">="])
numbers = st.sampled_from(["a", "b", "2", "a + b", "-a * 2", "abs(a - b)"])
labels = st.sampled_from(["h", "'north'", "'f'"])
conditions = st.recursive(
    st.builds("{} {} {}".format, numbers, signs, numbers)
    | st.builds("g {} {}".format, signs, labels)
    | st.builds("{} {}in (2, {})".format, numbers, st.sampled_from(["", "not "]), numbers)
    | st.builds("g {}in ('east', {})".format, st.sampled_from(["", "not "]), labels)
    | st.sampled_from(["flag", "d >= '2020-02-01'", "'north' in (g)", f"a in ({', '.join(map(str, range(2, 30)))})"]),
    lambda inner: (
        st.builds("not {}".format, inner)
        | st.builds("({})".format, inner)
        | st.builds("{} {} {}".format, inner, st.sampled_from(["and", "or"]), inner)
    ),
)


@given(st.lists(conditions, min_size=5, max_size=5))
def test_a_condition_has_the_three_values_that_sql_gives_it(texts):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t (a, b, g, h, d, flag, other)")
    rows = zip(*(TABLE | {"d": [day and str(day) for day in TABLE["d"]]}).values(), strict=True)
    database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    for text in texts:
        assert truths(text) == [value for (value,) in database.execute(f"SELECT {text} FROM t")], text
        assert parse_expression(written(parse_expression(text))) == parse_expression(text)
    database.close()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('!(a == 2) & g = "north" | b > 3', [1, None, None, 1, 0, None]),
        ("missing(a) AND NOT missing(g)", [0, 0, 1, 0, 0, 1]),
        ("missing(h) or missing(d)", [0, 0, 1, 0, 0, 0]),
        ("month(d) in ('Jan', 12)", [1, 0, None, 1, 0, 1]),
        ("year(d) == 2020 and weekday(d) >= 'Sat'", [0, 1, None, 0, 0, 0]),
        ("d + 1 == '2020-02-01'", [1, 0, None, 0, 0, 0]),
        ("flag == false or flag == 'TRUE'", [1, 1, None, 1, 1, 1]),
        ("C(a) == '2'", [0, 1, None, 0, 1, None]),
        ("in in [1] and not in == 0", [1, 0, 1, 0, 1, 0]),
        ("(a > 1) + (b > 1) == 2", [0, None, None, 1, 0, None]),
    ],
)
def test_other_spellings_and_functions(text, expected):
    assert truths(text) == expected


def test_a_word_matches_the_spellings_that_a_fit_would_merge_and_a_code_does_not():
    table = {"g": ["south", "South", "SOUTH.", "southern", "Aa", "aa", "AaBb", "aabb"]}
    assert truths("g in ('south', 'aa', 'aabb')", table) == [1, 1, 1, 0, 0, 1, 0, 1]


def test_a_float32_equals_the_number_as_it_is_typed():
    assert truths("x == 0.1", {"x": np.array([0.1, 0.2], np.float32)}) == [1, 0]


@pytest.mark.parametrize(
    ("text", "token", "message"),
    [
        ("g == 3", "3", "which cannot be compared with a number"),
        ("a > 'north'", "'north'", "cannot be compared with text"),
        ("a == g", "g", "holds text"),
        ("d > 2020", "2020", "holds dates"),
        ("d > '2020-02-30'", "'2020", "holds dates"),
        ("month(d) == 'Janvier'", "'Jan", "one of Jan, Feb"),
        ("g == north", "north", "put it in quotes"),
        ("a > 1 and flog", "flog", "Did you mean flag"),
        ("1 < a < 3", "< 3", "Join two comparisons"),
        ("a + 1", "a", "not a condition"),
        ("g", "g", "not true or false"),
        ("a in ()", "a", "list is empty"),
        ("a is null", "is", "missing"),
        ("g == 'north", "'", "never closed"),
        ("a == 9007199254740993", "9", "too many digits"),
        ("__import__('os') > 1", "__", "not a function"),
    ],
)
def test_an_error_points_at_its_token(text, token, message):
    with pytest.raises(fitline.FitlineError, match=message) as raised:
        truths(text)
    *_, shown, mark = str(raised.value).splitlines()
    assert shown[mark.index("^") :].startswith(token)


@pytest.mark.parametrize(("opening", "closing"), [("(", ")"), ("not ", ""), ("b > 9 or (", ")"), ("I(", ") == 1")])
def test_nesting_is_limited_to_a_hundred(opening, closing):
    assert truths(opening * 100 + "a > 1" + closing * 100)[3] == 1
    for depth in (101, 100_000):
        with pytest.raises(fitline.FitlineError, match="nested more than 100"):
            truths(opening * depth + "a > 1" + closing * depth)


@pytest.mark.parametrize("opening", ["abs(b + b * ", "(b or b and b > b + b * ", "I(g == 'x' or "])
@pytest.mark.parametrize("depth", [35, 68, 99])
def test_no_depth_of_mixed_operators_overflows_the_stack(opening, depth, tmp_path):
    table = {"b": [0.1, 0.2, 0.3, 0.4], "g": list("xyxy"), "y": [1, 3, 2, 5]}
    formula = f"y ~ I({opening * depth}b{')' * depth})"
    try:
        model = fitline.fit(table, formula, save=tmp_path / "model.json")
    except fitline.FitlineError as error:
        assert "nested more than 100" in str(error) or "not a condition" in str(error)
    else:
        assert fitline.load(tmp_path / "model.json").predict(table) == pytest.approx(model.predict(table))
        assert fitline.export(model, "sql").startswith("CASE")
