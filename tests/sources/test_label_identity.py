"""A label is the same label in every file, summary and prediction, however the rows are ordered or cut."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fitline
from fitline.errors import FitlineError, UsageError
from fitline.sources.base import Column
from fitline.sources.cells.identity import identify
from fitline.sources.cells.names import Names


def text(labels, values=None):
    return "g,y\n" + "".join(f"{g},{y}\n" for g, y in zip(labels, values or itertools.count(1), strict=False))


def levels(model):
    return list(model.encoding.levels["g"])


def finding(model, code):
    return next((found.message for found in model.findings if found.code == code), None)


@pytest.mark.parametrize("pair", [("1.1", "1.10"), ("7", "007"), ("1e3", "1000")])
@pytest.mark.parametrize("above", [0, 3000])
def test_two_spellings_of_one_number_stop_the_fit_until_the_type_is_given(write, small_partitions, above, pair):
    path = write(text([pair[0], "2"] * (above + 2) + [pair[1]] * 2))
    with pytest.raises(FitlineError, match="--type g=text, or make them one label with --type g=number"):
        fitline.fit(path, "y ~ C(g)")
    assert set(levels(fitline.fit(path, "y ~ g", type="g=text"))) == {*pair, "2"}
    assert len(levels(fitline.fit(path, "y ~ C(g)", type={"g": "number"}))) == 2


def test_whole_numbers_with_and_without_decimals_are_one_label(write):
    assert levels(fitline.fit(write(text(["1", "1.0", "2.50", "1.00", "2.50"])), "y ~ C(g)")) == ["1", "2.5"]
    assert levels(fitline.fit(write(text(["1", "1.0", "a", "b", "a", "b"])), "y ~ g")) == ["1", "a", "b"]


def test_text_in_a_frame_stays_text():
    frame = pd.DataFrame({"g": ["1.1", "1.10", "1.2"] * 2, "y": [1, 5, 9, 3, 7, 11]})
    for formula in ("y ~ g", "y ~ C(g)"):
        model = fitline.fit(frame, formula)
        assert model.predict({"g": ["1.10", "1.1"]}) == pytest.approx([6, 2])
    assert levels(fitline.fit({"g": ["007", "08"] * 2, "y": [1, 2, 3, 5]}, "y ~ g")) == ["007", "08"]


def test_numbers_that_were_turned_into_text_are_labels_unless_nothing_was_parsed():
    frame = pd.DataFrame({"g": [2020, 2021, 2022] * 2, "y": [1, 5, 9, 3, 7, 11]})
    assert levels(fitline.fit(frame.astype({"g": str}), "y ~ g")) == ["2020", "2021", "2022"]
    assert fitline.fit(frame.astype(str), "y ~ g").coef[1] == pytest.approx(4)
    with pytest.raises(FitlineError, match="--type g=number"):
        fitline.fit(frame.astype({"g": str}), "g ~ y")


def test_summaries_and_folders_agree_with_one_file(tmp_path):
    (tmp_path / "a.csv").write_text(text(["01", "x", "z", "x", "z"], [1, 2, 3, 4, 5]))
    (tmp_path / "b.csv").write_text(text(["01", "02", "02"], [3, 7, 9]))
    first = fitline.summarize(tmp_path / "a.csv", "y ~ g")
    for whole in (fitline.fit(tmp_path, "y ~ g"), fitline.fit(fitline.summarize(tmp_path / "b.csv", add=first))):
        assert dict(zip(levels(whole), whole.coef, strict=True)) == pytest.approx({"01": 2, "02": 6, "x": 1, "z": 2})
    pl.DataFrame({"g": [1, 2], "y": [1, 2]}).write_parquet(tmp_path / "c.parquet")
    parts = [fitline.summarize(tmp_path / name, "y ~ C(g)") for name in ("b.csv", "c.parquet")]
    for data in (sum(parts), sum(parts[::-1]), [tmp_path / "c.parquet", tmp_path / "b.csv"]):
        with pytest.raises(FitlineError, match="--type"):
            fitline.fit(data, "y ~ C(g)")


def test_predictions_know_a_number_by_its_spelling_or_its_value(write, tmp_path):
    path = write(text(["1.10", "1.2", "1.10", "1.2"], [1, 5, 3, 7]))
    fitline.fit(path, "y ~ C(g)", save=tmp_path / "m.json")
    model = fitline.load(tmp_path / "m.json")
    assert model.predict(path) == pytest.approx([2, 6, 2, 6])
    assert model.predict(pd.read_csv(path)) == pytest.approx([2, 6, 2, 6])
    (other := tmp_path / "other.csv").write_text(text(["1.1"]))
    with pytest.raises(FitlineError, match="--type"):
        model.predict(other)
    assert model.predict(other, type="g=number") == pytest.approx([2])
    assert fitline.predict(fitline.fit(path, "y ~ g", type="g=text"), other).findings[0].code == "unseen-label"


SOUTH = ["South", "south", "SOUTH", "south.", "ｓｏｕｔｈ", "South", "north", "north", "North"]


@pytest.mark.parametrize("formula", ["y ~ g", "y ~ x:g", "y ~ g * x"])
def test_variants_give_the_clean_fit_in_any_order_and_any_parts(formula, tmp_path):
    random = np.random.default_rng(0)
    messy = pd.DataFrame({"g": SOUTH * 4, "x": random.normal(size=36), "y": random.normal(size=36)})
    clean = fitline.fit(messy.assign(g=(["South"] * 6 + ["north"] * 3) * 4), formula, errors="hc3")
    for _ in range(3):
        rows = messy.iloc[random.permutation(36)]
        model = fitline.fit(rows, formula, errors="hc3")
        assert model.stderr == pytest.approx(clean.stderr, rel=1e-10)
        sum(fitline.summarize(rows[start : start + 6], formula) for start in range(0, 36, 6)).save(tmp_path / "s.json")
        for each in (model, fitline.fit(tmp_path / "s.json")):
            assert (each.names, list(each.coef)) == (clean.names, pytest.approx(clean.coef, rel=1e-10))
    assert '"North" as "north" in g' in finding(model, "similar-labels")
    assert model.predict({"g": ["NORTH!"], "x": [1]}) == pytest.approx(clean.predict({"g": ["north"], "x": [1]}))


@pytest.mark.parametrize(
    "labels",
    [
        ["AA", "Aa", "aa"],
        ["AABB", "Aabb", "aabb"],
        ["AaBb", "aabb", "south", "South"],
        ["xKqZ", "XkqZ", "abcd", "ABCD"],
        ["BBB", "BBB+", "BBB-"],
    ],
)
def test_codes_stay_apart(labels):
    assert levels(fitline.fit({"g": labels * 2, "y": range(2 * len(labels))}, "y ~ g")) == sorted(labels)


def test_names_with_inner_capitals_are_words_and_type_text_keeps_any_apart():
    data = {"g": ["McDonald", "McDonald", "MCDONALD", "iPhone", "iphone", "iPhone"], "y": range(6)}
    assert levels(fitline.fit(data, "y ~ g")) == ["McDonald", "iPhone"]
    model = fitline.fit(data, "y ~ g", type="g=text")
    assert (len(levels(model)), finding(model, "similar-labels")) == (4, None)


def test_many_labels_are_brought_together_as_few_are():
    names = [f"firm {n}" for n in range(3000)] + ["Firm 5", "ＦＩＲＭ 6", "firm 7.", "3", "3.0"]
    column, rows = Column("g", "label", spelling="written"), np.arange(len(names))
    many, few = (identify(column, each, rows) for each in (Names(pa.array(names)), names))
    assert (list(many.names), list(many.codes)) == (list(few.names), list(few.codes))
    assert many.variants == {"firm 5": "Firm 5", "firm 6": "ＦＩＲＭ 6", "firm 7": "firm 7."}
    with pytest.raises(FitlineError, match='"3" and "003"'):
        identify(column, Names(pa.array([*names, "003"])), np.ones(len(names) + 1))


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_an_ordered_column_keeps_its_order(library, stored, tmp_path):
    order, cells, y = ["none", "low", "mid", "high"], ["high", "mid", "low"] * 2, [9, 5, 1, 11, 7, 3]
    if library == "pandas":
        data = pd.DataFrame({"g": pd.Categorical(cells, order, ordered=True), "y": y})
    else:
        data = pl.DataFrame({"g": pl.Series(cells, dtype=pl.Enum(order)), "y": y})
    if stored:
        (data.to_parquet if library == "pandas" else data.write_parquet)(data := tmp_path / "t.parquet")
    fitline.summarize(data, "y ~ g", save=tmp_path / "s.json")
    fitline.fit(tmp_path / "s.json", save=tmp_path / "m.json")
    model = fitline.load(tmp_path / "m.json")
    assert (model.names, list(model.coef)) == (["Intercept", "g[T.mid]", "g[T.high]"], pytest.approx([2, 4, 8]))


@pytest.mark.parametrize(
    "order",
    [["Jan", "Feb", "Sept", "Dec"], ["march", "april", "NA"], ["Monday", "Friday", "Sunday"], ["Tues", "Thurs"]],
)
def test_months_and_weekdays_come_in_calendar_order(order):
    assert levels(fitline.fit({"g": sorted(order) * 2, "y": range(2 * len(order))}, "y ~ g")) == order


def test_a_gap_among_clusters_is_pointed_out():
    data = {"g": ["a", "b", "NA", "c"] * 5, "x": range(20), "y": np.sin(range(20))}
    assert '"NA" in g' in finding(fitline.fit(data, "y ~ x", cluster="g"), "label-like-missing")


def test_clusters_have_the_identity_that_features_have(write):
    x, y = np.arange(18), np.sin(np.arange(18))
    messy = fitline.fit({"g": [*SOUTH[:-1], "east"] * 2, "x": x, "y": y}, "y ~ x", cluster="g")
    clean = fitline.fit({"g": [*"ssssssnne"] * 2, "x": x, "y": y}, "y ~ x", cluster="g")
    assert messy.stderr == pytest.approx(clean.stderr, rel=1e-10)
    assert finding(messy, "similar-labels")
    path = write("g,x,y\n7,1,2\n007,2,1\n8,3,5\n8,4,4\n9,5,7\n")
    with pytest.raises(FitlineError, match="--type g=text"):
        fitline.fit(path, "y ~ x", cluster="g")
    assert fitline.fit(path, "y ~ x", cluster="g", type="g=text").to_dict()["clusters"] == 4


@pytest.mark.parametrize(
    ("given", "message"), [("g=word", "COLUMN=text"), ("h=text", "no such column"), (["g=text", "g=date"], "two types")]
)
def test_a_bad_type_is_refused(write, given, message):
    with pytest.raises(UsageError, match=message):
        fitline.fit(write(text("abab")), type=given)
