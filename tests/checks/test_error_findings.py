"""Findings that come from the residuals."""

import json
import re

import numpy as np
import pytest

import fitline

pytestmark = pytest.mark.filterwarnings("ignore::fitline.FitlineWarning", "error::RuntimeWarning")


def messages(data, formula=None, **options):
    return {finding.code: finding.message for finding in fitline.fit(data, formula, **options).findings}


def test_a_curve_is_named_once_with_its_share_of_the_error(draw):
    x, z, noise = draw.normal(size=(3, 600))
    y = x + z + 2 * x**2 + noise
    line, curve = (np.linalg.lstsq(np.transpose([x**0, x, z, *more]), y)[1][0] for more in ([], [x**2]))
    found = messages({"x": x, "z": z, "y": y})
    assert list(found) == ["curvature"]
    assert f"curve in x. That pattern is {1 - curve / line:.0%} of" in found["curvature"]


@pytest.mark.parametrize(
    ("shape", "formula", "better"),
    [
        (lambda x, on, e: (x - 5) ** 3 + e, "y ~ x + on", "y ~ x + on + x^2 + x^3"),
        (lambda x, on, e: 20 * np.log(x) + e, "y ~ x + on", "y ~ x + on + log(x)"),
        (lambda x, on, e: x * (1 + on) + e, "y ~ x + on", "y ~ x + on + x:on"),
        (lambda x, on, e: np.exp(x / 3 + on + e / 10), "y ~ x + on", "log(y) ~ x + on"),
        (lambda x, on, e: 10 + x + e, "y ~ 0 + x", "y ~ 0 + x + 1"),
    ],
)
def test_the_suggested_formula_is_the_one_that_made_the_data(draw, shape, formula, better):
    x, on = draw.uniform(0.1, 10, 400), draw.integers(0, 2, 400)
    data = {"x": x, "on": on, "y": shape(x, on, draw.normal(size=400))}
    (finding,) = (finding for finding in fitline.fit(data, formula).findings if finding.code == "curvature")
    assert finding.command == f"fitline.fit(data, {better!r})"
    assert "curvature" not in messages(data, better)


def test_an_obvious_curve_is_seen_in_a_dozen_rows_whatever_their_offset(draw):
    x = np.arange(12.0)
    assert "curvature" in messages({"x": x + 1.7e9, "y": x**2 + draw.normal(size=12)})


def test_faults_that_are_significant_but_tiny_raise_no_alarm(draw):
    x, z, noise = draw.normal(size=(3, 300_000))
    noise[1234] = 9
    assert messages({"x": x, "z": z, "y": x + 0.05 * x**2 + (1 + 0.05 * np.tanh(z)) * noise}) == {}


def test_unequal_spread_is_settled_by_robust_errors_or_the_right_weights(draw):
    x = draw.uniform(1, 10, 500)
    data = {"x": x, "y": x + x * draw.normal(size=500), "w": x**-2, "c": np.arange(500) % 50}
    assert list(messages(data, "y ~ x")) == ["unequal-spread"]
    for remedy in ({"errors": "hc0"}, {"errors": "hc3"}, {"cluster": "c"}, {"weights": "w"}):
        assert messages(data, "y ~ x", **remedy) == {}


def test_spread_that_depends_on_a_label_names_the_labels(draw):
    g, x = draw.choice(["calm", "mild", "wild"], 600), draw.normal(size=600)
    y = 5 * x + draw.normal(size=600) * np.select([g == "calm", g == "wild"], [1, 4], 2)
    message = messages({"g": g, "x": x, "y": y})["unequal-spread"]
    assert 'where it is "wild" as where it is "calm"' in message


def test_an_outlier_is_given_by_its_line_and_not_by_its_values(draw, write, findings):
    x = draw.uniform(size=100)
    y = x + draw.normal(size=100)
    y[41] = 31.4159
    found = findings("fit", write({"x": x, "y": y}))
    assert list(found) == ["outlier"]
    assert "line 43." in found["outlier"]["message"]
    assert "31.4" not in found["outlier"]["message"]


def test_a_row_with_little_weight_may_be_far_off(draw):
    x, noise = draw.normal(size=(2, 100))
    weights = np.ones(100)
    noise[7], weights[7] = 30, 1e-3
    data = {"x": x, "y": x + noise, "w": weights}
    assert "outlier" in messages(data, "y ~ x")
    assert messages(data, "y ~ x", weights="w") == {}


def test_the_rarer_answer_of_a_yes_or_no_target_is_not_an_outlier(draw):
    assert "outlier" not in messages({"x": draw.normal(size=1000), "y": 1.0 * (draw.uniform(size=1000) < 0.02)})


@pytest.mark.parametrize("weighted", [False, True])
def test_an_influential_row_is_told_with_the_fit_without_it(draw, weighted):
    x = draw.normal(size=80)
    y, w = 2 * x + draw.normal(size=80), draw.uniform(1, 3, 80) if weighted else np.ones(80)
    x[9] = 15
    found = messages({"x": x, "y": y, "w": w}, "y ~ x", weights="w")
    slope = np.polyfit(np.delete(x, 9), np.delete(y, 9), 1, w=np.sqrt(np.delete(w, 9)))[0]
    assert list(found) == ["influential"]
    assert f"without row 10, the coefficient of x would be {slope:.4g} " in found["influential"]


@pytest.mark.parametrize("rows", [1000, 30_000])
def test_far_rows_that_hide_each_other_are_influential_together(draw, rows):
    x, noise = draw.normal(size=(2, rows))
    y = x + noise
    x[::100] += 15
    found = messages({"x": x, "y": y})
    assert list(found) == ["influential"]
    assert "rows with unusual features pull the fit" in found["influential"]


def test_the_long_tail_of_a_curve_is_a_curve(draw):
    x = draw.lognormal(size=5000)
    assert next(iter(messages({"x": x, "y": 9 * np.log(x) + draw.normal(size=5000)}))) == "curvature"


def test_a_far_row_that_agrees_with_the_others_is_not_influential(draw):
    x = np.append(draw.normal(size=80), 15)
    assert messages({"x": x, "y": 2 * x + draw.normal(size=81)}) == {}


def test_a_null_robust_error_has_its_reason(write, findings):
    file = write({"x": [1, 2, 3, 4, 5, 6], "flag": [0, 0, 0, 0, 0, 1], "y": [2, 4, 5, 4, 5, 20]})
    finding = findings("fit", file, "--errors", "hc3")["influential"]
    assert "flag rests on one row of leverage 1" in finding["message"]
    assert finding["command"] == 'fitline fit data.csv "y ~ x" --errors hc3'


def test_findings_from_a_sample_say_so_and_estimate_the_rows(draw):
    x, noise = draw.normal(size=(2, 60_000))
    noise[draw.choice(60_000, 1200, replace=False)] = 10
    message = messages({"x": x, "y": x + noise})["outlier"]
    assert 1000 <= int(re.match(r"About ([\d,]+) rows", message)[1].replace(",", "")) <= 1400
    assert "of the 60,000 rows" in message
    assert "sample" not in messages({"x": x[:3000], "y": (x + noise)[:3000]})["outlier"]


def test_one_wild_row_among_many_is_seen_though_it_was_not_drawn(draw):
    x, noise = draw.normal(size=(2, 200_000))
    noise[123_456] = 500
    assert "row 123457" in messages({"x": x, "y": x + noise})["outlier"]


def test_boston_is_capped_curved_and_uneven(reference, findings):
    names = json.loads((reference / "course/boston_expected.json").read_text())["names"]
    found = findings("fit", reference / "course/boston_housing.data", "--names", names)
    assert {"capped-target", "curvature", "unequal-spread"} <= set(found)
    assert "MEDV is exactly 50, its highest value, in 16 rows" in found["capped-target"]["message"]


def test_air_quality_has_a_sentinel(reference, findings):
    formula = "`CO(GT)` ~ `PT08.S1(CO)` + `C6H6(GT)` + RH + AH"
    found = findings("fit", reference / "real/AirQualityUCI.csv", formula)
    assert list(found) == ["sentinel-value"]
    assert "2,013 of 9,357 rows" in findings(found["sentinel-value"]["command"])["rows-dropped"]["message"]


def test_insurance_lacks_its_known_interaction(reference, findings):
    assert "smoker:bmi" in findings("fit", reference / "real/insurance.csv")["curvature"]["command"]
