"""Findings about what was done to the data, and about odd columns."""

import numpy as np
import pytest

import fitline

pytestmark = pytest.mark.filterwarnings("ignore::fitline.FitlineWarning", "error::RuntimeWarning")
B = {"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]}


def told(data, formula=None, **options):
    return {finding.code: finding for finding in fitline.fit(data, formula, **options).findings}


def noisy(draw, **columns):
    rows = len(next(iter(columns.values())))
    x = draw.normal(size=rows)
    return columns | {"x": x, "y": x + draw.normal(size=rows)}


def test_the_sample_of_houses_is_clean(command, findings):
    command("sample")
    assert findings("fit", "houses.csv") == {}


def test_dropped_rows_are_counted_by_column_and_a_weight_of_zero_is_one():
    data = {"x": [*B["x"], None, None, 9], "y": [*B["y"], 1, None, 100], "w": [1] * 7 + [0]}
    message = told(data, "y ~ x", weights="w")["rows-dropped"].message
    assert "3 of 8 rows" in message
    assert all(part in message for part in ("x 2", "y 1", "w 1", "weight of 0"))


def test_many_dropped_rows_rank_first_and_a_few_rank_last(draw):
    def order(gaps):
        return list(told(noisy(draw, z=[None] * gaps + list(draw.normal(size=200 - gaps)), c=[1] * 200)))

    assert order(60) == ["rows-dropped", "aliased"]
    assert order(2) == ["aliased", "rows-dropped"]


def test_a_skipped_column_is_named_with_the_reason(draw, write, findings):
    days = np.datetime64("2020-01-01") + np.arange(40)
    assert "day (it holds dates)" in findings("fit", write(noisy(draw, day=days)))["column-skipped"]["message"]


def test_labels_like_gaps_are_kept_until_one_is_called_missing(write, findings):
    file = write({"g": ["NA", "NA", "EU", "EU", "None", "None"], "y": [1, 3, 10, 12, 20, 24]})
    finding = findings("fit", file)["label-like-missing"]
    assert '"NA" in g' in finding["message"] and '"None" in g' in finding["message"]
    after = findings(finding["command"])
    assert "2 of 6 rows" in after["rows-dropped"]["message"]
    assert '"NA"' not in after["label-like-missing"]["message"]


@pytest.mark.parametrize(("labels", "formula"), [(["NA"] * 9 + ["a"], None), (["NA", "a", "b"], 'y ~ C(g, ref="NA")')])
def test_a_label_that_the_fit_cannot_do_without_is_not_offered_as_missing(draw, labels, formula):
    assert told(noisy(draw, g=labels * 10), formula)["label-like-missing"].command is None


@pytest.mark.parametrize(
    ("labels", "alike"),
    [
        (["north", "North"], True),
        (["New York", "new-york"], True),
        (["Zürich", "Zurich"], True),
        (["north", " north "], False),
        (["A", "A-", "A+"], False),
        (["r1-2", "r12"], False),
        (["か", "が"], False),
    ],
)
def test_labels_are_similar_only_when_they_differ_in_spelling(draw, labels, alike):
    assert ("similar-labels" in told(noisy(draw, g=[*labels, "other"] * 10))) == alike


@pytest.mark.parametrize(
    ("z", "reason"),
    [
        ([x + 0.1 for x in B["x"]], "z repeats x"),
        ([0.1 * x + 1.7e9 for x in B["x"]], "z repeats x"),
        ([7] * 5, "z is constant"),
        ([0] * 5, "z is always 0"),
    ],
)
def test_an_aliased_term_is_told_with_what_it_repeats(z, reason):
    found = told(B | {"z": z}, "y ~ x + z")
    assert list(found) == ["aliased"]
    assert reason in found["aliased"].message
    assert found["aliased"].command == "fitline.fit(data, 'y ~ x')"


def test_a_column_that_differs_by_a_billionth_is_collinear():
    z = [x + 1e-9 * step for x, step in zip(B["x"], [1, -2, 0, 3, 1], strict=True)]
    found = told(B | {"z": z}, "y ~ x + z")
    assert "aliased" not in found
    assert "z nearly repeats x" in found["collinear"].message


def test_the_inflation_is_that_of_the_textbook(draw):
    a, b, y = draw.normal(size=(3, 200))
    b = a + 0.1 * b
    factor = 1 / (1 - np.corrcoef(a, b)[0, 1] ** 2)
    assert f"(VIF {factor:.3g})" in told({"a": a, "b": b, "y": y})["collinear"].message


@pytest.mark.parametrize("formula", ["y ~ poly(year, 3) + x", "y ~ year * x", "y ~ year + log(year) + x"])
def test_terms_made_from_one_column_are_not_collinear(draw, formula):
    assert "collinear" not in told(noisy(draw, year=draw.uniform(1990, 2020, 200)), formula)


@pytest.mark.parametrize("rows", [1, 2])
def test_fewer_rows_than_terms(rows):
    found = told({"a": [1, 2][:rows], "b": [5, 3][:rows], "y": [2, 7][:rows]})
    assert list(found) == ["few-rows", "aliased"]


def test_counts_count_as_rows():
    data = {"x": [1, 2, 3], "y": [2, 5, 4], "n": [20, 30, 20]}
    assert "few-rows" in told(data, "y ~ x", weights="n")
    assert "few-rows" not in told(data, "y ~ x", counts="n")


def test_few_clusters_are_too_few(draw):
    assert "only 4 clusters" in told(noisy(draw, c=list("abcd") * 20), cluster="c")["few-rows"].message
    assert "few-rows" not in told(noisy(draw, c=list(range(40)) * 2), cluster="c")


@pytest.mark.parametrize(("y", "words"), [([4] * 5, "y is 4 in every row"), ([3, 5, 7, 9, 11], "y follows from x")])
def test_a_perfect_fit_is_all_that_is_said(y, words):
    found = told(B | {"y": y})
    assert list(found) == ["perfect-fit"]
    assert words in found["perfect-fit"].message


def test_a_total_that_was_rounded_to_cents_is_still_a_perfect_fit(draw):
    a, b = draw.uniform(0, 1e5, (2, 50))
    assert "beyond rounding" in told({"a": a, "b": b, "y": (a + b).round(2)})["perfect-fit"].message


@pytest.mark.parametrize(("code", "ties"), [(-200, 9), (9999, 1), (-1, 5), (999.9, 3), (-99, 150)])
@pytest.mark.parametrize("column", ["age", "y"])
def test_a_sentinel_is_the_only_finding(draw, code, ties, column):
    age = draw.integers(18, 80, 300).astype(float)
    data = {"age": age, "y": age + draw.normal(size=300)}
    data[column][:ties] = code
    found = told(data)
    assert list(found) == ["sentinel-value"]
    assert f"{code} in {column}" in found["sentinel-value"].message


@pytest.mark.parametrize(
    "values",
    [[0] * 50 + list(range(500, 550)), [1, 10, 100, 1000], [199, 499, 999], list(range(-1, 30)), list(range(60, 100))],
    ids=["none or some", "doses", "prices", "counts from -1", "up to 99"],
)
def test_honest_values_are_not_sentinels(draw, values):
    assert "sentinel-value" not in told(noisy(draw, z=values * 5))


def test_a_sentinel_that_is_real_elsewhere_comes_with_a_warning(draw):
    data = noisy(draw, flag=[0, 1, 1, 99] * 50, size=list(range(50, 150)) * 2)
    assert "also take it from size" in told(data)["sentinel-value"].message


@pytest.mark.parametrize(
    ("name", "values", "counter"),
    [
        ("x1", np.arange(100), True),
        ("CustomerID", np.arange(100) * 7 + 5000, True),
        ("id", np.arange(100) * 37 % 100, True),
        ("day", np.arange(100), False),
        ("when", np.arange(100) + 1900, False),
        ("no of rooms", np.arange(100) % 7, False),
        ("humidity", np.arange(100) * 37 % 100, False),
    ],
)
def test_a_row_counter_is_known_by_its_values_and_its_name(draw, name, values, counter):
    assert ("row-counter" in told(noisy(draw, **{name: values}))) == counter


def test_the_x_of_a_line_is_not_a_row_counter(draw):
    assert told({"x": np.arange(60), "y": np.arange(60) + draw.normal(size=60)}) == {}


def test_a_cap_is_counted_and_a_floor_is_too(draw):
    data = noisy(draw, z=draw.normal(size=400))
    high, low = np.count_nonzero(data["y"] >= 2), np.count_nonzero(data["y"] <= -2)
    cap, floor = (told(data | {"y": data["y"].clip(*ends)})["capped-target"] for ends in [(None, 2), (-2, None)])
    assert f"exactly 2, its highest value, in {high} rows" in cap.message
    assert f"exactly -2, its lowest value, in {low} rows" in floor.message


def test_a_cap_is_seen_in_one_row_with_a_large_count(draw):
    data = noisy(draw, n=np.full(100, 2))
    data["n"][data["y"].argmax()] = 40
    assert "capped-target" in told(data, counts="n")
    assert "capped-target" not in told(data, weights="n")


def test_ratings_and_small_counts_are_not_capped(draw):
    for y in (draw.choice([1, 2, 3, 4, 5], 2000, p=[0.02, 0.03, 0.05, 0.1, 0.8]), draw.geometric(0.3, 2000) - 1):
        assert "capped-target" not in told({"x": draw.normal(size=2000), "y": y})
