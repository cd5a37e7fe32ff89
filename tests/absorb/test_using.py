"""What a model with absorbed effects does after it is fitted, against the same model with dummies."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from panels import PANEL

import fitline


@pytest.fixture(scope="module")
def table():
    return pd.read_csv(PANEL).query("firm > 2").reset_index(drop=True)


def both(table, absorbed, **options):
    dummies = " + ".join(f"C({name})" for name in absorbed.split(" + "))
    return (
        fitline.fit(table, formula, **options)
        for formula in (f"y ~ x + size | {absorbed}", f"y ~ x + size + {dummies}")
    )


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"counts": "w"}, {"errors": "hc1", "counts": "w"}])
@pytest.mark.parametrize("absorbed", ["firm", "firm + year"])
def test_its_figures_and_rows_are_those_of_the_fit_with_dummies(table, absorbed, options):
    model, dummies = both(table, absorbed, **options)
    for figure in ("r2", "adj_r2", "sigma", "df_resid", "aic", "bic", "cost"):
        assert getattr(model, figure) == pytest.approx(getattr(dummies, figure), rel=1e-10), figure
    assert model.stderr == pytest.approx(dummies.stderr[1:4], rel=1e-10)
    assert model.predict(table) == pytest.approx(dummies.predict(table), abs=1e-9)
    assert model.score(table[:99]).rmse == pytest.approx(dummies.score(table[:99]).rmse, rel=1e-10)
    ours, theirs = model.rows(table), dummies.rows(table)
    for name in theirs:
        assert ours[name] == pytest.approx(theirs[name], abs=1e-9), name


def test_one_absorbed_term_has_hc3(table):
    model, dummies = both(table, "firm", errors="hc3", weights="w")
    assert model.stderr == pytest.approx(dummies.stderr[1:4], rel=1e-10)


def test_a_prediction_is_the_terms_and_one_effect_of_each_absorbed_term(table):
    model = fitline.fit(table, "y ~ x | firm + industry:year")
    firms, cells = (model.fixed_effects(name).to_pandas() for name in ("firm", "industry:year"))
    assert firms["firm"].tolist() == list(range(3, 49)) and firms["rows"].sum() == len(table)
    joined = table.merge(firms, "left", "firm").merge(cells, "left", ["industry", "year"])
    assert (joined["set_x"] == joined["set_y"]).all() and firms["set"].nunique() == 3
    assert model.predict(table) == pytest.approx(table["x"] * model.coef[0] + joined["effect_x"] + joined["effect_y"])
    shuffled = fitline.fit(table.sample(frac=1, random_state=0), model.formula).fixed_effects("firm")
    assert shuffled["effect"] == pytest.approx(firms["effect"]) and shuffled["set"].tolist() == firms["set"].tolist()


def test_levels_that_were_not_fitted_or_do_not_connect_get_no_prediction(table, tmp_path):
    data = pd.read_csv(PANEL)
    data["year"] += 100 * (data["firm"] > 24)
    fitline.fit(data, "y ~ x | firm + year", save=tmp_path / "model.json")
    new = {"x": [1.0] * 5, "firm": [3, 99, 1, 3, None], "year": [2001, 2001, 2003, 2101, 2001]}
    result = fitline.predict(tmp_path / "model.json", new).to_dict()
    assert [row["predicted"] is None for row in result["predictions"]] == [False, True, True, True, True]
    found = {finding["code"]: finding["message"] for finding in result["findings"]}
    assert "2 rows" in found["unseen-label"] and "3 with 2101" in found["unseen-label"] and "rows-dropped" in found


@pytest.mark.parametrize("formula", ["y ~ x | state:size + year", "y ~ 1 | firm", "y ~ x | firm | p ~ z1 + z3"])
def test_saved_and_pickled_models_say_and_predict_the_same(table, tmp_path, formula):
    model = fitline.fit(table, formula, cluster="firm", save=tmp_path / "model.json")
    for again in (fitline.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert again.to_dict() == model.to_dict() and str(again) == str(model)
        assert np.array_equal(again.predict(table), model.predict(table), equal_nan=True)
        assert again.score(table.drop(columns=["z1", "z3"])).rmse == model.score(table).rmse


def test_a_saved_model_grows_with_the_levels_and_damage_is_refused(tmp_path):
    random, path = np.random.default_rng(0), tmp_path / "model.json"
    fitline.fit(
        {"g": np.arange(40_000) % 4000, "x": random.random(40_000), "y": random.random(40_000)}, "y ~ x | g", save=path
    )
    assert path.stat().st_size < 60 * 4000
    saved = json.loads(path.read_text())
    saved["method"]["effects"]["values"][0].pop()
    path.write_text(json.dumps(saved))
    with pytest.raises(fitline.FitlineError, match="damaged"):
        fitline.load(path)


def test_singletons_are_dropped_until_none_is_left():
    chain = {"a": [0, 1, 1, 2, 2, 3, 3, 3, 4, 4], "b": [0, 0, 1, 1, 2, 2, 3, 4, 3, 4]}
    x, y = np.random.default_rng(0).random((2, 10))
    model = fitline.fit(chain | {"y": y}, "y ~ 1 | a + b")
    assert model.to_dict()["rows"]["singletons"] == 6 and model.absorbed == {"a": 2, "b": 2}
    assert model.rows(chain | {"y": y})["line"].tolist() == [7, 8, 9, 10]
    with pytest.raises(fitline.FitlineError, match="Every row is alone in its level of a or b"):
        fitline.fit({name: values[:6] for name, values in (chain | {"x": x, "y": y}).items()}, "y ~ x | a + b")
    assert fitline.fit(chain | {"y": y, "n": [2] + [1] * 9}, "y ~ 1 | a + b", counts="n").singletons == 0


def test_spellings_of_one_label_are_one_level(table, tmp_path):
    typed = table.assign(
        industry=[name.title() if row % 7 == 0 else name for row, name in enumerate(table["industry"])]
    )
    model, clean = (fitline.fit(data, "y ~ x | firm + industry:year", cluster="industry") for data in (typed, table))
    assert model.absorbed == clean.absorbed and model.stderr == pytest.approx(clean.stderr, rel=1e-10)
    assert clean.predict(typed) == pytest.approx(clean.predict(table))
    (tmp_path / "codes.csv").write_text("g,x,y\n007,1,2\n007,2,3\n7,3,1\n7,5,9\n")
    with pytest.raises(fitline.FitlineError, match="two spellings of one number"):
        fitline.fit(tmp_path / "codes.csv", "y ~ x | g")


def test_each_group_and_each_condition_gets_its_own_fit(table):
    formula = "y ~ x | firm + year | p ~ z1"
    steel = fitline.fit(table.query("industry == 'steel'"), formula, cluster="firm")
    kept = fitline.fit(table, formula, cluster="firm", where="industry == 'steel'")
    for model in (kept, fitline.fit(table, formula, cluster="firm", by="industry")["steel"]):
        assert [*model.coef, *model.stderr] == pytest.approx([*steel.coef, *steel.stderr], rel=1e-10)


def test_newey_west_errors_are_those_of_the_fit_with_dummies(table):
    model, dummies = both(table, "firm + year", time="year", unit="firm", errors="hac", lags=2)
    assert model.stderr == pytest.approx(dummies.stderr[1:4], rel=1e-10)


@pytest.mark.parametrize("scheduler", [None, "local"])
def test_many_files_give_the_answer_of_one_table(tmp_path, scheduler):
    random, rows = np.random.default_rng(2), 60_000
    data = pd.DataFrame({"a": random.integers(0, 25_000, rows), "t": random.integers(0, 6, rows)})
    data = data.assign(x=random.normal(size=rows), y=random.normal(size=rows), b=data["a"] // 9, own=data["a"] % 5 / 3)
    data["a"] = "firm " + data["a"].astype(str)
    data.loc[::997, "x"] = np.nan
    for part in range(3):
        data[part::3].to_parquet(tmp_path / f"{part}.parquet")
    formula = "y ~ x + own | a + t"
    whole, parts = (
        fitline.fit(data, formula, cluster="b"),
        fitline.fit(tmp_path, formula, cluster="b", scheduler=scheduler),
    )
    assert parts.to_dict()["rows"] == whole.to_dict()["rows"] and parts.aliased == ["own"]
    assert [parts.coef[0], parts.stderr[0], parts.r2] == pytest.approx(
        [whole.coef[0], whole.stderr[0], whole.r2], rel=1e-10
    )


@pytest.mark.parametrize(
    ("formula", "options", "said"),
    [
        ("y ~ x | firm", {"ridge": 1}, "--ridge and absorbed effects cannot"),
        ("y ~ x | p ~ z1", {"loss": "huber"}, "--loss and instruments cannot"),
        ("y ~ x | firm", {"folds": 5}, "--folds and absorbed effects cannot"),
        ("y ~ x | firm + year", {"errors": "hc3"}, "several absorbed terms cannot"),
    ],
)
def test_what_does_not_go_with_them_is_refused_by_name(formula, options, said):
    with pytest.raises(fitline.FitlineError, match=said):
        fitline.fit(PANEL, formula, **options)


@pytest.mark.parametrize("command", ["summarize", "compare", "descend", "cost"])
def test_other_commands_refuse_absorbed_effects(command):
    with pytest.raises(fitline.FitlineError, match=f"{command} does not take a formula with absorbed effects"):
        getattr(fitline, command)(PANEL, "y ~ x | firm")
