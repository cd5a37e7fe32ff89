"""What a Python user can take out of a result, and what must not be in it."""

import pickle
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import fitline

PLOTS = Path(__file__).parents[1] / "fixtures" / "plots.csv"
DOCS = "".join(page.read_text(encoding="utf-8") for page in (Path(__file__).parents[2] / "docs").glob("*.md"))


@pytest.fixture(scope="module")
def model():
    return fitline.fit(PLOTS, "y ~ x + I(2 * x) + g", folds=3, cluster="farm")


def test_every_figure_in_the_json_is_an_attribute(model):
    figures = model.to_dict()
    for name in figures.keys() - {"rows", "findings"}:
        assert getattr(model, name) == figures[name], name
    for term in figures["terms"]:
        assert vars(model.term(term["name"])) == term
        place = model.names.index(term["name"])
        assert (model.p[place], model.low[place], model.high[place]) == (term["p"], term["low"], term["high"])
    assert np.isnan(model.p[model.names.index("I(2 * x)")])
    with pytest.raises(fitline.FitlineError, match="no estimate"):
        model.term("I(2 * x)")


def test_every_result_that_is_a_table_goes_to_pandas_and_to_polars(model):
    results = {
        "p": model,
        "leverage": model.rows(PLOTS),
        "rmse": model.score(PLOTS),
        "predicted": fitline.predict(model, PLOTS),
        "gaps": fitline.peek(PLOTS),
        "cv_rmse": fitline.compare(PLOTS, "y ~ x", "y ~ x + g"),
        "highest": fitline.summarize(PLOTS, "y ~ x"),
        "estimate": fitline.fit(PLOTS, "y ~ x", by="g"),
    }
    for column, result in results.items():
        one, other = result.to_pandas(), result.to_polars()
        assert list(one.columns) == other.columns and len(one)
        assert one[column].tolist() == other[column].to_list()
    assert model.to_pandas().p.tolist() == [term["p"] for term in model.to_dict()["terms"]]


def test_dir_lists_only_what_the_docs_name(model):
    assert {"coef", "p", "aic", "term", "to_pandas", "predict"} <= set(dir(model))
    assert [name for name in dir(model) if f"`{name}`" not in DOCS and f".{name}" not in DOCS] == []


@pytest.mark.parametrize(
    ("name", "ours"), [("params", "coef"), ("pvalues", r"model\.p"), ("summary", "print"), ("coef_", "coef")]
)
def test_another_library_s_word_gets_ours(model, name, ours):
    with pytest.raises(AttributeError, match=ours):
        getattr(model, name)


def test_another_library_s_keyword_gets_ours():
    with pytest.raises(fitline.FitlineError, match="y ~ 0 "):
        fitline.fit(PLOTS, "y ~ x", fit_intercept=False)
    with pytest.raises(fitline.FitlineError, match=r'errors="hc1".*loss="bisquare"'):
        fitline.fit(PLOTS, "y ~ x", robust=True)


def test_a_pandas_row_is_named_by_its_index_too():
    frame = pd.DataFrame({"x": np.arange(40.0) % 9}, index=[f"plot {n}" for n in range(100, 140)])
    frame["y"] = frame.x + np.sin(np.arange(40) * 5.0)
    frame.loc["plot 111", "y"], frame.loc["plot 100", "x"] = 60, np.nan
    model = fitline.fit(frame)
    assert 'row 12 (index "plot 111")' in model.findings[0].message
    rows = model.rows(frame)
    assert rows["index"][np.abs(rows["residual"]).argmax()] == "plot 111"


def test_the_rows_file_carries_the_input_s_columns(tmp_path):
    fitline.fit(PLOTS, "y ~ x + z", rows=tmp_path / "rows.csv")
    given, written = pd.read_csv(PLOTS).dropna(subset="z").reset_index(drop=True), pd.read_csv(tmp_path / "rows.csv")
    assert written[given.columns].equals(given)
    assert (written.fitted + written.residual).tolist() == approx(given.y.tolist())


def test_a_label_s_vif_is_the_generalised_one_whatever_its_baseline():
    by_car = {
        "x": 1.06267686520706,
        "g": 1.10669643128890,
        "z": 1.06434777512716,
        "h": 1.04434914923086,
    }  # R's car::vif
    for label in ("g", 'C(g, ref="west")'):
        terms = fitline.fit(PLOTS, f"y ~ poly(x, 2) + {label} + z + h").terms[1:]
        assert [term["vif"] for term in terms] == approx([by_car[term["name"][0]] for term in terms], rel=1e-12)


def test_r2_with_no_intercept_says_that_it_is_about_zero():
    through_zero, usual = (fitline.fit(PLOTS, formula) for formula in ("y ~ 0 + g", "y ~ g"))
    assert "R² about zero" in repr(through_zero) and "about zero" not in repr(usual)
    assert (through_zero.r2_about, usual.r2_about) == ("zero", "mean")


@pytest.mark.parametrize(
    "make",
    [
        fitline.fit,
        fitline.summarize,
        fitline.descend,
        lambda data, formula: fitline.fit(data, formula, loss="bisquare"),
        lambda data, formula: fitline.fit(data, formula, quantile=[0.3, 0.6]),
        lambda data, formula: fitline.fit(data, formula, lasso="cv", holdout=0.2),
        lambda data, formula: fitline.fit(data, formula, time="line()", effects=True),
        lambda data, formula: fitline.fit(data, f"{formula} | team"),
        lambda data, formula: fitline.compare(data, formula, "salary ~ 1"),
    ],
)
def test_a_pickle_holds_the_findings_and_no_row(make):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"team": np.arange(50) % 3, "years": random.uniform(1, 9, 50)})
    data["salary"] = 1000 * data.years**3 + random.normal(size=50)
    result = make(data, "salary ~ years")
    pickled = pickle.dumps(result)
    held = [salary for salary in data.salary if any(struct.pack(order, salary) in pickled for order in ("<d", ">d"))]
    assert len(held) <= 3  # the lowest, the highest, and the one that the sums are about
    assert pickle.loads(pickled).to_dict() == result.to_dict()
