import numpy as np
import pytest

import fitline

pytestmark = pytest.mark.filterwarnings("ignore::fitline.FitlineWarning")
B = {"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]}


def test_only_values_beyond_the_fitted_range_are_extrapolation():
    model = fitline.fit(B)
    assert fitline.predict(model, {"x": [1, 2.5, 5]}).findings == []
    (finding,) = fitline.predict(model, {"x": [3, 6, 0]}).findings
    assert finding.code == "extrapolation"
    assert "x in 2 rows, such as 6 (fitted from 1 to 5)" in finding.message


def test_dates_beyond_the_range_are_told_as_dates():
    model = fitline.fit({"day": np.datetime64("2020-01-01") + np.arange(5), "y": B["y"]}, "y ~ day")
    (finding,) = fitline.predict(model, at="day=2021-03-04").findings
    assert "day is 2021-03-04 (fitted from 2020-01-01 to 2020-01-05)" in finding.message


def test_breaking_an_aliased_relation_is_extrapolation():
    model = fitline.fit(B | {"z": [2, 4, 6, 8, 10]}, "y ~ x + z")
    assert fitline.predict(model, at="x=2,z=4").findings == []
    (finding,) = fitline.predict(model, at="x=2,z=9").findings
    assert finding.code == "extrapolation"
    assert "z in 1 row" in finding.message


def test_a_gap_and_an_unseen_label_each_explain_an_empty_prediction(write, command, findings):
    command("fit", write(B | {"g": list("ababa")}), "y ~ x + g", "--save", "model.json")
    found = findings("predict", "model.json", write({"x": [2, "", 3], "g": ["a", "b", "zed"]}, "new.csv"))
    assert list(found) == ["unseen-label", "rows-dropped"]
    assert 'g is "zed" in 1 row' in found["unseen-label"]["message"]
    assert "x 1" in found["rows-dropped"]["message"]
    assert all("stays in the output, with an empty prediction" in finding["message"] for finding in found.values())
