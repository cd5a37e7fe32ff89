import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fitline
from fitline.questions.effects import strongest_first

pytestmark = pytest.mark.filterwarnings("ignore::fitline.errors.FitlineWarning")

FITS = [
    ("y ~ a + g", {}),
    ("y ~ a * b * h + g", {}),
    ("y ~ poly(a, 3) * g + I(a / b)", {}),
    ("y ~ log(a):h + spline(b, 3) + g:h", {}),
    ("y ~ 0 + g + scale(a):g + I((b - 3) / 2)^2", {}),
    ("y ~ C(g, ref='north') * a + offset(log(a)) + offset(b)", {}),
    ("y ~ a * h + sqrt(a)", {"weights": "w"}),
    ("y ~ a * h + sqrt(a)", {"counts": "w"}),
    ("y ~ a * h + b", {"lasso": 0.01}),
    ("y ~ log(a) * h + b", {"loss": "huber"}),
    ("y ~ log(a) * h + b", {"quantile": 0.3}),
    ("y ~ log(a) * h + b | firm", {"cluster": "firm"}),
    ("y ~ log(a) * h | b ~ z", {}),
]


def by_prediction(model, table, effect, shares):
    if effect.label is not None:
        changed, base = (table.assign(**{effect.column: label}) for label in (effect.label, effect.baseline))
        return np.average(model.predict(changed) - model.predict(base), weights=shares)
    up, down = (table.assign(**{effect.column: table[effect.column] + step}) for step in (1e-6, -1e-6))
    return np.average(model.predict(up) - model.predict(down), weights=shares) / 2e-6


@pytest.mark.parametrize(("formula", "options"), FITS)
def test_an_effect_is_the_average_change_in_the_predictions_fitted_or_loaded(table, tmp_path, formula, options):
    model = fitline.fit(table, formula, **options)
    effects = model.effects()
    assert len(effects) >= 2
    for effect in effects:
        wanted = by_prediction(model, table, effect, table.w if "counts" in options else None)
        assert effect.estimate == pytest.approx(wanted, rel=1e-6), effect.column
        assert (effect.stderr is None) == ("lasso" in options)
    model.save(tmp_path / "model.json")
    for other in (fitline.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        for ours, theirs in zip(effects, other.effects(), strict=True):
            assert theirs[:2] == ours[:2] and theirs[2:] == pytest.approx(ours[2:])


def test_the_order_of_strength_does_not_depend_on_where_zero_is(table):
    formula = "y ~ year * h + b * h + a"
    orders = [
        strongest_first(fitline.fit(table.assign(year=table.year - zero), formula).effects()) for zero in (0, 2008)
    ]
    assert [effect.column for effect in orders[0]] == ["b", "h", "a", "year"]
    assert [effect.strength for effect in orders[0]] == pytest.approx([effect.strength for effect in orders[1]])


def test_strength_is_the_spread_of_a_prediction_as_one_column_takes_every_value(table):
    few = table.head(60)
    model = fitline.fit(few, "y ~ poly(a, 2) * g + b * h + b:a")
    for effect in model.effects():
        crossed = few.drop(columns=effect.column).merge(few[[effect.column]], how="cross")
        wanted = np.sqrt(model.predict(crossed).reshape(60, 60).var(axis=1).mean())
        assert effect.strength == pytest.approx(wanted, rel=1e-9)


def test_past_the_samples_size_an_interaction_is_still_averaged_over_every_row():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.uniform(1, 9, 30_000), "b": rng.uniform(1, 2, 30_000)})
    frame["y"] = frame.a * frame.b + np.log(frame.b) + rng.normal(size=len(frame))
    model = fitline.fit(frame, "y ~ a * b + log(b)")
    effects = model.effects()
    assert effects[0].estimate == pytest.approx(model.term("a").estimate + model.term("a:b").estimate * frame.b.mean())
    assert effects.sampled == ["b"] and "sample of 10,000 rows" in repr(effects)


def test_a_condition_has_its_own_effect_and_no_slope_of_zero(table):
    model = fitline.fit(table, "y ~ I(a > 3) + b")
    assert [(effect.column, effect.estimate) for effect in model.effects()] == list(
        zip(model.names[1:], model.coef[1:], strict=True)
    )


@pytest.mark.parametrize("options", [{}, {"ridge": 0.1}])
def test_an_effect_that_needs_an_empty_cell_gets_no_number(table, options):
    gappy = table[(table.g != "west") | (table.h != "yes")]
    effects = {(e.column, e.label): e for e in fitline.fit(gappy, "y ~ g * h + a", **options).effects()}
    assert [key for key, effect in effects.items() if effect.estimate is None] == [("g", "west"), ("h", "yes")]
    assert effects["h", "yes"].note == "no row has g west with h yes"


def test_columns_that_repeat_each_other_get_no_effect(table):
    effects = fitline.fit(table.assign(twice=2 * table.a + 1), "y ~ a + b + twice").effects()
    assert [effect.estimate is None for effect in effects] == [True, False, True]
    assert "No answer for a and twice: the data cannot tell twice from a." in repr(effects)


def test_a_model_from_a_summary_answers_what_needs_no_row(table, tmp_path):
    formula = "y ~ b * h + b^2 + log(a)"
    fitline.summarize(table, formula, save=tmp_path / "sums.json")
    *known, unknown = fitline.fit(tmp_path / "sums.json").effects()
    assert [e.estimate for e in known] == pytest.approx([e.estimate for e in fitline.fit(table, formula).effects()[:2]])
    assert unknown.estimate is None and "Fit it from the data again" in unknown.note


@pytest.mark.parametrize("path", sorted((Path(__file__).parents[1] / "fixtures/format-1").glob("*.json")))
def test_models_of_format_1_give_a_number_or_a_reason(path):
    saved = fitline.load(path)
    for effect in saved.effects() if isinstance(saved, fitline.Model) else fitline.fit(saved).effects():
        assert (effect.estimate is None) == (effect.note is not None)
