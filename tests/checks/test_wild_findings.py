"""Wild rows, spread and codes: the right finding comes first, its figures are true, and its advice helps."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import fitline

pytestmark = pytest.mark.filterwarnings("ignore::fitline.FitlineWarning", "error::RuntimeWarning")
ADVICE = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "simulate_advice.py"))


def codes(data, formula=None, **options):
    return [finding.code for finding in fitline.fit(data, formula, **options).findings]


@pytest.mark.parametrize(
    ("file", "formula", "code", "cure"),
    [
        ("stars", "light ~ temperature", "influential", "--loss bisquare"),
        ("phones", "calls ~ year", "outlier", "--loss bisquare"),
        ("toluene", "peak_area ~ amount", "unequal-spread", "--weights"),
        ("anscombe", "y2 ~ x2", "curvature", "x2^2"),
        ("anscombe", "y3 ~ x3", "outlier", "line() not in (4)"),
    ],
)
def test_a_textbook_fault_gets_one_finding_whose_command_leaves_none(reference, findings, file, formula, code, cure):
    found = findings("fit", reference / f"methods/{file}.csv", formula)
    assert list(found) == [code] and cure in found[code]["command"]
    assert findings(found[code]["command"]) == {}


def test_anscombes_first_set_is_sound_and_his_fourth_rests_on_one_row(reference, findings):
    assert findings("fit", reference / "methods/anscombe.csv", "y1 ~ x1") == {}
    found = findings("fit", reference / "methods/anscombe.csv", "y4 ~ x4")
    assert list(found) == ["influential"] and "line 9" in found["influential"]["message"]


def test_the_typical_error_is_the_one_on_the_page(reference):
    model = fitline.fit(reference / "real/insurance.csv")
    (message,) = (finding.message for finding in model.findings if finding.code == "outlier")
    assert float(re.search(r"typical error would be \d+ instead of (\d+)", message)[1]) == round(model.sigma, -1)


def test_the_figures_without_the_wild_rows_are_those_of_the_fit_without_them(draw):
    x, z, noise = draw.normal(size=(3, 200))
    y = x + z + noise
    x[:12] += 12
    (finding,) = fitline.fit({"x": x, "z": z, "y": y}).findings
    rest = fitline.fit({"x": x[12:], "z": z[12:], "y": y[12:]})
    assert finding.message.startswith("12 rows")
    assert f"of x would be {rest.coef[1]:.4g} " in finding.message and f"would be {rest.sigma:.3g} " in finding.message


def test_an_absurd_value_does_not_hide_a_curve(draw):
    x, noise = draw.normal(size=(2, 300))
    y = x**2 + noise
    y[7] = 1e9
    assert codes({"x": x, "y": y}) == ["curvature", "outlier"]


def test_a_bend_after_a_long_flat_stretch_is_a_curve_and_a_missing_cell_an_interaction(draw):
    x, noise = draw.uniform(0, 10, 400), draw.normal(size=400)
    assert codes({"x": x, "y": 15 * np.maximum(x - 7, 0) + noise})[0] == "curvature"
    a, b = draw.uniform(size=(2, 400)) < 0.3
    assert codes({"a": 1.0 * a, "b": 1.0 * b, "y": 12.0 * (a & b) + noise}) == ["curvature"]


def test_the_top_rows_of_a_target_that_grows_by_multiples_call_for_its_log():
    x = np.arange(19.0)
    first, *_ = fitline.fit({"x": x, "y": np.exp(x - x**2 / 80 + np.sin(9 * x) / 20)}).findings
    assert (first.code, first.command) == ("curvature", "fitline.fit(data, 'log(y) ~ x')")


def test_the_long_tail_of_a_skewed_target_calls_for_its_log(draw):
    x, noise = draw.normal(size=(2, 300))
    first, *_ = fitline.fit({"x": x, "y": np.exp(x / 20 + noise)}).findings
    assert (first.code, first.command) == ("outlier", "fitline.fit(data, 'log(y) ~ x')")


def test_a_fit_that_wild_features_fool_is_sent_to_bisquare(draw):
    x, noise = draw.normal(size=(2, 200))
    data = {"x": x + 20 * (np.arange(200) < 20), "y": 2 * x + noise}
    for options in ({"loss": "huber"}, {"quantile": 0.5}, {"errors": "hc3", "folds": 5}):
        (finding,) = fitline.fit(data, **options).findings
        assert finding.command == "fitline.fit(data, 'y ~ x', loss='bisquare')"
    assert codes(data, loss="bisquare") == []


@pytest.mark.parametrize("name", ["store", "zip_code", "Store No", "branchId", "q7"])
def test_a_column_of_codes_is_made_a_label(draw, name):
    code, (x, noise) = draw.integers(1, 16, 600), draw.normal(size=(2, 600))
    data = {name: code, "x": x, "y": x + draw.normal(size=16)[code] + noise}
    (finding,) = fitline.fit(data).findings
    assert finding.code == "number-like-label" and "C(" in finding.command
    assert eval(finding.command, {"fitline": fitline, "data": data}).findings == []


@pytest.mark.parametrize("name", ["stores", "store_size", "sales_per_store", "n_store", "dose"])
def test_a_count_is_not_a_code_even_when_its_effect_is_curved(draw, name):
    count = draw.integers(1, 16, 600)
    assert codes({name: count, "y": np.sqrt(count) * 9 + draw.normal(size=600)}) == ["curvature"]


def test_checked_lists_only_the_checks_that_ran(draw, tmp_path):
    x, noise = draw.normal(size=(2, 100))
    data, of_errors = {"x": x, "y": x + noise}, {"influential", "curvature", "outlier", "unequal-spread"}
    model = fitline.fit(data, save=tmp_path / "m.json")
    assert of_errors <= set(model.checked) and "not-converged" not in model.checked
    assert fitline.load(tmp_path / "m.json").to_dict()["checked"] == model.checked
    fitline.summarize(data, save=tmp_path / "s.json")
    assert of_errors.isdisjoint(fitline.fit(tmp_path / "s.json").checked)
    assert of_errors.isdisjoint(fitline.fit(data | {"x": np.where(x > 1, -999, x)}).checked)
    assert "outlier" not in fitline.fit(data, loss="huber").checked
    assert of_errors.isdisjoint(fitline.fit({"x": x[:6], "y": (x + noise)[:6]}).checked)


def test_a_suggested_command_draws_the_same_files(draw, write, findings):
    x = draw.normal(size=200)
    found = findings("fit", write({"x": x, "y": x**2 + draw.normal(size=200)}), "--plot", "fit.svg", "--save", "m.json")
    assert found["curvature"]["command"].endswith('"y ~ x + x^2" --plot fit.svg')


def test_a_term_that_matters_is_not_dropped_for_repeating_another(draw):
    x, small, noise = draw.normal(size=(3, 2000))
    (finding,) = fitline.fit({"x": x, "z": x + small / 7, "y": 2 * x + small / 7 + noise}).findings
    assert (finding.code, finding.command) == ("collinear", None)


@pytest.mark.parametrize("fault", [f for f in ADVICE["FAULTS"] if "both" not in f.words], ids=lambda f: f.words)
def test_following_the_first_command_removes_the_fault_and_does_no_harm(fault):
    first, gone, _, no_worse, distance_left = ADVICE["rates"](fault, 10)
    assert min(first, gone, no_worse) >= 0.9
    assert distance_left <= 1 + 1e-9
