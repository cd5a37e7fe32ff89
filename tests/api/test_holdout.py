"""`fit --holdout`, against fits made here of the rows that it kept."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import fitline

ROWS = 200
X, NOISE, W = np.random.default_rng(0).uniform(0.5, 3, size=(3, ROWS))
DATA = pd.DataFrame({"x": X, "w": W, "g": [f"g{row % 20}" for row in range(ROWS)], "y": 1 + 2 * X + NOISE})


def kept(tmp_path, data=DATA, **options):
    """Which rows were fitted."""
    fitline.fit(data, "y ~ x", rows=tmp_path / "rows.csv", **options)
    return np.isin(data["x"].round(9), pd.read_csv(tmp_path / "rows.csv")["x"].round(9))


def test_the_courses_validation_file(reference, command):
    train, validation = (reference / f"course/dam_{part}.csv" for part in ("train", "validation"))
    result = json.loads(command("fit", train, "--holdout", validation, "--save", "m.json", "--json").stdout)
    (x, y), (new_x, new_y) = (pd.read_csv(path).to_numpy().T for path in (train, validation))
    errors = np.polyval(np.polyfit(x, y, 1), new_x) - new_y
    assert result["holdout"]["cost"] == approx(np.mean(errors**2) / 2, rel=1e-12)
    assert result["holdout"] == json.loads(command("score", "m.json", validation, "--json").stdout)
    assert "21 rows held out" in command("show", "m.json").stdout


@pytest.mark.parametrize(
    "method", [{}, {"ridge": 3}, {"lasso": "cv"}, {"loss": "huber"}, {"quantile": 0.3}, {"weights": "w"}]
)
def test_a_share_is_fitting_the_others_and_scoring_it(method, tmp_path):
    training = kept(tmp_path, holdout=0.3)
    assert training.sum() == 140
    model, alone = (
        fitline.fit(rows, "y ~ scale(x)", **method, **more)
        for rows, more in [(DATA, {"holdout": 0.3}), (DATA[training], {})]
    )
    assert model.coef == approx(alone.coef, rel=1e-9)
    weights = (W if "weights" in method else np.ones(ROWS))[~training]
    squares = weights @ (alone.predict(DATA[~training]) - DATA["y"][~training]) ** 2
    assert [model.holdout.rmse, model.holdout.cost] == approx(
        [(squares / weights.sum()) ** 0.5, squares / 120], rel=1e-9
    )


def test_the_split_follows_the_seed_and_not_the_format(tmp_path):
    DATA.to_parquet(tmp_path / "data.parquet", row_group_size=17)
    DATA.to_csv(tmp_path / "data.csv", index=False)
    sources = (DATA, tmp_path / "data.parquet", tmp_path / "data.csv")
    errors = [fitline.fit(source, "y ~ x", holdout=0.2).holdout.rmse for source in sources]
    assert errors == approx([errors[0]] * 3, rel=1e-12)
    assert (kept(tmp_path, holdout=0.2) != kept(tmp_path, holdout=0.2, seed=1)).any()


def test_clusters_are_set_aside_whole(tmp_path):
    training = kept(tmp_path, holdout=0.25, cluster="g")
    assert DATA["g"][~training].nunique() == 5
    assert not set(DATA["g"][training]) & set(DATA["g"][~training])


def test_where_chooses_among_both_sets_of_rows():
    chosen = DATA[DATA["x"] > 1]
    for holdout, same in [(0.2, 0.2), (DATA, chosen)]:
        filtered = fitline.fit(DATA, "y ~ x", where="x > 1", holdout=holdout)
        assert filtered.holdout.rmse == approx(fitline.fit(chosen, "y ~ x", holdout=same).holdout.rmse, rel=1e-12)


def test_arrays_take_a_pair():
    model = fitline.fit(X[:150], NOISE[:150], holdout=(X[150:], NOISE[150:]))
    assert model.holdout.rmse == model.score(X[150:], NOISE[150:]).rmse
    assert "holdout=holdout" in str(model.call)


@pytest.mark.parametrize(
    ("share", "message"),
    [(20, "between 0 and 1"), ("20%", "between 0 and 1"), (1e-5, "no row aside"), (0.99999, "no row to fit")],
)
def test_a_share_that_splits_nothing_is_refused(share, message):
    with pytest.raises(fitline.FitlineError, match=message):
        fitline.fit(DATA[:20], "y ~ x", holdout=share)


def test_the_other_file_is_never_overwritten(tmp_path):
    DATA.to_csv(tmp_path / "test.csv")
    with pytest.raises(fitline.FitlineError, match="would overwrite"):
        fitline.fit(DATA, "y ~ x", holdout=tmp_path / "test.csv", rows=tmp_path / "test.csv")


@pytest.mark.parametrize("columns", [slice(None), slice(1, 4), slice(None, None, 2), slice(None, None, -1)])
def test_the_layout_of_an_array_changes_nothing(columns):
    features = np.random.default_rng(1).normal(size=(ROWS, 5))[:, columns]
    strided, packed = (fitline.fit(each, NOISE, holdout=0.2) for each in (features, np.asfortranarray(features)))
    assert [*strided.coef, strided.holdout.rmse] == approx([*packed.coef, packed.holdout.rmse], rel=1e-12)
