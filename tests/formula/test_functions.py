"""Functions that learn, offsets, the parts of a date and weights as an expression, from the fit to the saved file."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fitline
from fitline.formula import spread

FIXTURES = Path(__file__).parents[1] / "fixtures"
PLOTS = pd.read_csv(FIXTURES / "plots.csv").assign(flag=lambda table: table.h == "yes")
NEW = {"x": [-3, 2.5, 7, 15], "z": [4, 5, 9, 6], "k": [1, 2, 3, 6], "w": [1, 2, 1, 3]}
NEW |= {"g": ["north", "east", "west", "east"], "flag": [True, False, True, False]}
ANSWERS = [line.split("\t") for line in (FIXTURES / "formulas.tsv").read_text().splitlines()]


@pytest.mark.parametrize(("formula", "weights", "figures"), ANSWERS, ids=[answer[0] for answer in ANSWERS])
def test_a_saved_model_predicts_as_r_does(formula, weights, figures, tmp_path, every_path):
    model = fitline.fit(PLOTS, formula, weights=weights or None, save=tmp_path / "model.json")
    found = fitline.predict(tmp_path / "model.json", NEW)
    limits = np.column_stack([found.predicted, found.low, found.high])
    np.testing.assert_allclose([model.sigma, model.r2, *limits.ravel()], np.array(figures.split(), float), rtol=1e-9)
    assert fitline.load(tmp_path / "model.json").names == model.names


def test_terms_are_named_without_what_they_learned():
    model = fitline.fit(PLOTS, "y ~ spline(x, 2) + spline(z, knots=(5)) + scale(w) + I(g == 'east')")
    splines = ["spline(x, 2)[1]", "spline(x, 2)[2]", "spline(z, knots=5)[1]", "spline(z, knots=5)[2]"]
    assert model.names == ["Intercept", *splines, "scale(w)", "I(g == 'east')"]


def test_a_boolean_keeps_its_name_where_one_column_is_enough():
    assert fitline.fit(PLOTS, "y ~ x * flag").names == ["Intercept", "x", "flag", "x:flag"]
    model = fitline.fit(PLOTS, "y ~ x:flag")
    assert model.names == ["Intercept", "x:flag[False]", "x:flag[True]"]
    for typed in ("true", "TRUE", "1"):
        assert fitline.predict(model, at=f"x=1,flag={typed}").predicted == pytest.approx(model.coef[[0, 2]].sum())


def test_counts_learn_what_the_repeated_rows_would():
    formula = "y ~ 0 + spline(x, 4) + scale(w)"
    repeated = fitline.fit(PLOTS.loc[PLOTS.index.repeat(PLOTS.k)], formula)
    np.testing.assert_allclose(fitline.fit(PLOTS, formula, counts="k").coef, repeated.coef, rtol=1e-10)


@pytest.mark.parametrize("offset", [0.0, 1.7e9])
def test_knots_of_many_values_do_not_depend_on_how_the_rows_are_cut(offset):
    values = offset + np.random.default_rng(0).standard_t(2, 3 * spread.MOST_VALUES)
    shares = np.arange(1, 8) / 8

    def knots(parts):
        return sum(map(spread.spread_of, parts), spread.Spread()).quantiles(shares, -np.inf, np.inf).tolist()

    assert knots([values]) == knots(np.array_split(np.sort(values), 7)) == knots(np.array_split(values, 2)[::-1])
    assert knots([values]) == pytest.approx(np.quantile(values, shares), abs=1e-3, rel=0)


@pytest.mark.parametrize("term", ["spline(x, 3)", "scale(x)", "spline(scale(x), knots=(0))"])
def test_summaries_that_learned_apart_say_how_to_merge(term):
    first, second = (fitline.summarize(part, f"y ~ {term}") for part in (PLOTS[:45], PLOTS[45:]))
    with pytest.raises(fitline.FitlineError, match="Fix the knots") as raised:
        first + second
    fixed = str(raised.value).partition("Those of the first are ")[2].split(" and ")[0].removesuffix(".")
    merged = first + fitline.summarize(PLOTS[45:], f"y ~ {fixed}")
    np.testing.assert_allclose(fitline.fit(merged).coef, fitline.fit(PLOTS, f"y ~ {fixed}").coef, rtol=1e-10)


def test_a_summary_answers_a_smaller_formula_with_its_own_knots():
    summary = fitline.summarize(PLOTS, "y ~ spline(x, 3) + w + I(g == 'east')")
    smaller = "y ~ spline(x, 3) + I(g == 'east')"
    np.testing.assert_allclose(fitline.fit(summary, smaller).coef, fitline.fit(PLOTS, smaller).coef, rtol=1e-10)


def test_compare_gives_each_formula_its_own_fit():
    formulas = ["y ~ x", "y ~ spline(x, 4) + I(g == 'west')", "y ~ x + offset(w)"]
    found = {model["formula"]: model["aic"] for model in fitline.compare(PLOTS, formulas).to_dict()["models"]}
    assert found == pytest.approx({formula: fitline.fit(PLOTS, formula).aic for formula in formulas}, rel=1e-10)


def test_an_offset_is_in_the_fitted_values_the_score_and_the_equation():
    model, complete = fitline.fit(PLOTS, "y ~ x + offset(w)"), PLOTS.y.to_numpy()
    fitted = model.coef[0] + model.coef[1] * PLOTS.x + PLOTS.w
    np.testing.assert_allclose(model.rows(PLOTS)["fitted"], fitted, rtol=1e-12)
    assert fitline.score(model, PLOTS).r2 == pytest.approx(1 - np.mean((complete - fitted) ** 2) / complete.var())
    assert "* x + offset(w)" in str(model)


def test_the_parts_of_a_date_are_labels_in_calendar_order():
    moments = [datetime(1969, 3, 1) + timedelta(hours=37 * step) for step in range(900)]
    sums = [3 * at.year + at.month**2 + 10 * at.weekday() + at.hour / 8 for at in moments]
    model = fitline.fit({"d": moments, "y": sums}, "y ~ year(d) + month(d) + weekday(d) + hour(d)")
    found = dict(zip(model.names, model.coef, strict=True))
    assert model.names[2:4] == ["month(d)[T.Feb]", "month(d)[T.Mar]"] and model.names[13] == "weekday(d)[T.Tue]"
    wanted = {"year(d)": 3, "month(d)[T.Dec]": 143, "weekday(d)[T.Sun]": 60, "hour(d)[T.7]": 7 / 8}
    assert {name: found[name] for name in wanted} == pytest.approx(wanted)
    assert model.sigma < 1e-9
    assert fitline.predict(model, at="d=2031-07-04 13:00").predicted == pytest.approx([6093 + 49 + 40 + 13 / 8])
    with pytest.raises(fitline.FitlineError, match="needs dates"):
        fitline.predict(model, at="d=7")


def test_a_column_of_that_very_name_comes_before_an_expression():
    table = PLOTS.assign(**{"1 / w": PLOTS.k})
    assert fitline.fit(table, "y ~ x", weights="1 / w").coef == pytest.approx(
        fitline.fit(PLOTS, "y ~ x", weights="k").coef
    )


def test_a_weight_without_a_value_stops_a_fit_but_not_a_prediction():
    with pytest.raises(fitline.FitlineError, match=r"column k: 1 / \(k - 1\) has no finite value where k is 1"):
        fitline.fit(PLOTS, "y ~ x", weights="1/(k-1)")
    model = fitline.fit(PLOTS, "y ~ x", weights="1 / x^2")
    found = fitline.predict(model, at="x=0")
    assert found.predicted == pytest.approx(model.coef[:1]) and np.isnan(found.low).all()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ spline(x)", "spline needs a whole number"),
        ("y ~ spline(x, 201)", "at most 200"),
        ("y ~ spline(x, knots=(5, 2))", "rising order"),
        ("y ~ spline(x, knots=(5, 20))", "between its bounds"),
        ("y ~ spline(flag, 4)", "same value"),
        ("y ~ log(spline(x, 3))", "single number"),
        ("y ~ scale(0 * x)", "values that vary"),
        ("y ~ x:offset(z)", "by itself"),
        ("y ~ month(x)", "needs dates"),
        ("y ~ x + I(line() == 4)", "--where"),
        ("y ~ x | g | h", 'joined by "\\+"'),
        ("y ~ x | x ~ z", "has instruments"),
    ],
)
def test_a_function_that_is_misused_is_refused(formula, message):
    with pytest.raises(fitline.FitlineError, match=message):
        fitline.fit(PLOTS, formula)
