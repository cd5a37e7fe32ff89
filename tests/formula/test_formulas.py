import numpy as np
import pytest

import fitline

RANDOM = np.random.default_rng(0)
DATA = {
    name: RANDOM.uniform(1, 2, 30) for name in ("a", "b", "class", "2nd floor", "a.b", "log", "Größe", "Price ", "y")
}
DATA |= {"g": ["north", "south", "west"] * 10, "year": [2019, 2020] * 15}


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("y ~ a + b", ["Intercept", "a", "b"]),
        ("y ~ 0 + a", ["a"]),
        ("y ~ a - 1", ["a"]),
        ("y ~ -1 + a + a", ["a"]),
        ("y ~ class + `2nd floor` + a.b + log + Größe", ["Intercept", "class", "2nd floor", "a.b", "log", "Größe"]),
        ("y ~ price", ["Intercept", "Price"]),
        ("y ~ g + C(year)", ["Intercept", "g[T.south]", "g[T.west]", "year[T.2020]"]),
        ('y ~ C(g, ref="west")', ["Intercept", "g[T.north]", "g[T.south]"]),
        ("y ~ 0 + g", ["g[north]", "g[south]", "g[west]"]),
        ("y ~ a * b", ["Intercept", "a", "b", "a:b"]),
        ("y ~ a * C(year)", ["Intercept", "a", "year[T.2020]", "a:year[T.2020]"]),
        ("y ~ a + a**2 + b^3", ["Intercept", "a", "a^2", "b^3"]),
        ("y ~ poly(a, 3)", ["Intercept", "a", "a^2", "a^3"]),
        ("log(y) ~ log(log) + sqrt(b) + I(a/b)", ["Intercept", "log(log)", "sqrt(b)", "I(a / b)"]),
    ],
)
def test_terms_have_their_names(formula, names):
    assert fitline.fit(DATA, formula).names == names


def test_arithmetic_has_the_usual_precedence():
    a, b = DATA["a"], DATA["b"]
    data = {"a": a, "b": b, "y": -(a**2) + a / b / 2 - (a - b) * 2**-b}
    assert fitline.fit(data, "y ~ 0 + I(-a^2 + a / b / 2 - (a - b) * 2^-b)").coef == pytest.approx([1], rel=1e-13)


@pytest.mark.parametrize(
    ("formula", "token", "message"),
    [
        ('y ~ open("f")', "open", "not a function"),
        ("y ~ __import__('os')", "__import__", "not a function"),
        ("y ~ a + clas", "clas", "Did you mean class"),
        ("y ~ 2nd floor", "nd", "backticks"),
        ("y ~ a + * b", "*", "a column should come"),
        ("y ~ a / b", "a", "inside I"),
        ("y ~ `a", "`", "never closed"),
        ("y ~ log(g)", "g)", "holds text"),
        ("y ~ poly(a, 0)", "0", "whole degree"),
        ("y ~ y + a", "y", "is the target"),
        ("y ~ poly(a, 5001)", "poly", "5,000 terms"),
        ("y a", "y", 'needs a "~"'),
    ],
)
def test_an_error_points_at_its_token(formula, token, message):
    with pytest.raises(fitline.FitlineError, match=message) as raised:
        fitline.fit(DATA, formula)
    *_, shown, mark = str(raised.value).splitlines()
    assert shown[mark.index("^") :].startswith(token)


def test_nesting_is_limited_to_a_hundred():
    assert fitline.fit(DATA, "y ~ " + "(" * 100 + "a" + ")" * 100).names == ["Intercept", "a"]
    assert len(fitline.fit(DATA, "y ~ " + "abs(" * 100 + "a" + ")" * 100).to_dict()["terms"]) == 2
    with pytest.raises(fitline.FitlineError, match="nested more than 100"):
        fitline.fit(DATA, "y ~ " + "(" * 100_000 + "a" + ")" * 100_000)


def test_too_many_terms_are_refused():
    with pytest.raises(fitline.FitlineError, match="5,000 terms"):
        fitline.fit(np.ones((2, 5002)))
    with pytest.raises(fitline.FitlineError, match="5,000 terms"):
        fitline.fit(np.ones((2, 41)), "y ~ " + " * ".join(f"x{n}" for n in range(1, 41)))
    with pytest.raises(fitline.FitlineError, match=r"Column id has at least [\d,]+ different labels"):
        fitline.fit({"id": np.arange(200_000), "y": np.ones(200_000)}, "y ~ C(id)")


def test_the_log_of_zero_names_its_column_and_row(every_path):
    assert fitline.fit({"x": [1, 2, 4], "y": [1, 2, 3]}, "y ~ log2(x)").coef == pytest.approx([1, 1])
    with pytest.raises(fitline.FitlineError, match=r"row 2, column x: log\(x\) has no finite value where x is 0"):
        fitline.fit({"x": [1, 0, 3], "y": [1, 2, 4]}, "y ~ log(x)")


def test_with_no_formula_weights_are_set_aside_but_a_written_dot_keeps_them():
    data = {name: DATA[name] for name in ("a", "y", "b")}
    assert fitline.fit(data, weights="b").formula == "y ~ a"
    assert fitline.fit(data, "y ~ .", weights="b").names == ["Intercept", "a", "b"]
    assert fitline.fit(data, "y ~ .", weights=DATA["log"]).names == ["Intercept", "a", "b"]
