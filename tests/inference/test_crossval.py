import numpy as np
import pyarrow.csv
import pytest
from pytest import approx

import fitline


def houses(rows, seed=0):
    random = np.random.default_rng(seed)
    x, group = random.uniform(0, 3, rows), random.choice(list("abc"), rows)
    y = 1 + x + 2 * x**2 + (group == "b") + random.normal(size=rows)
    return {"x": x, "noise": random.normal(size=rows), "g": group, "farm": random.integers(0, 9, rows), "y": y}


def folds_of(data, formula, tmp_path, **options):
    model = fitline.fit(data, formula, rows=tmp_path / "rows.csv", **options)
    return model, pyarrow.csv.read_csv(tmp_path / "rows.csv")["fold"].to_numpy()


def refitted_rmse(matrix, y, folds, weights):
    errors, root = np.empty(len(y)), np.sqrt(weights)
    for fold in np.unique(folds):
        seen = folds != fold
        coef = np.linalg.lstsq((matrix * root[:, None])[seen], (y * root)[seen])[0]
        errors[~seen] = y[~seen] - matrix[~seen] @ coef
    return np.sqrt(np.average(errors**2, weights=weights))


@pytest.mark.parametrize("weighted", [False, True])
def test_folds_from_summaries_equal_refitting_also_with_a_label_in_one_row(every_path, tmp_path, weighted):
    data = houses(203)
    data["g"][17] = "z"
    weights = np.random.default_rng(1).uniform(0.5, 2, 203) if weighted else np.ones(203)
    model, folds = folds_of(data, "y ~ x + g", tmp_path, folds=5, seed=3, weights=weights if weighted else None)
    matrix = np.column_stack([np.ones(203), data["x"], *(data["g"] == label for label in "bcz")])
    assert model.cv.rmse == approx(refitted_rmse(matrix, data["y"], folds, weights), rel=1e-10)
    assert model.cv.baseline_rmse == approx(refitted_rmse(matrix[:, :1], data["y"], folds, weights), rel=1e-10)
    spread = np.average((data["y"] - np.average(data["y"], weights=weights)) ** 2, weights=weights)
    assert model.cv.r2 == approx(1 - model.cv.rmse**2 / spread, rel=1e-10)
    assert sorted(np.bincount(folds)[1:]) == [40, 40, 41, 41, 41]


def test_large_data_has_the_same_result_as_refitting(tmp_path):
    data = houses(700_001)
    model, folds = folds_of(data, "y ~ x + noise", tmp_path, folds=3)
    matrix = np.column_stack([np.ones(len(folds)), data["x"], data["noise"]])
    assert model.cv.rmse == approx(refitted_rmse(matrix, data["y"], folds, np.ones(len(folds))), rel=1e-10)


def test_leaving_one_out_equals_refitting():
    data = houses(30)
    expected = refitted_rmse(np.column_stack([np.ones(30), data["x"]]), data["y"], np.arange(30), np.ones(30))
    assert fitline.fit(data, "y ~ x", folds="loo").cv.rmse == approx(expected, rel=1e-10)
    assert fitline.fit(data, "y ~ x", folds=30).cv.rmse == approx(expected, rel=1e-10)


def test_the_seed_sets_the_folds_and_a_cluster_stays_in_one(tmp_path):
    data = houses(100)
    first, again, other = (folds_of(data, "y ~ x", tmp_path, folds=4, seed=seed)[1] for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    folds = folds_of(data, "y ~ x", tmp_path, folds=4, cluster="farm")[1]
    assert len(set(zip(data["farm"], folds, strict=True))) == 9 and len(set(folds)) == 4


def test_compare_ranks_formulas_on_the_same_rows_and_folds():
    data = houses(300)
    data["noise"][:20] = np.nan
    formulas = ["y ~ x", "y ~ poly(x, 2) + g + noise", "y ~ poly(x, 2) + g"]
    result = fitline.compare(data, *formulas, folds=5).to_dict()
    assert result["models"][-1]["formula"] == "y ~ x"
    assert [model["within_noise"] for model in result["models"]] == [False, True, False]

    data["y"][:20] = np.nan
    fits = {formula: fitline.fit(data, formula, folds=5).to_dict() for formula in formulas}
    for model in result["models"]:
        for name in ("cv_rmse", "cv_r2", "r2", "aic"):
            assert model[name] == approx(fits[model["formula"]][name], rel=1e-10)
    test, added = result["nested"][-1], fits[formulas[1]]["terms"][-1]
    assert (test["smaller"], test["f"], test["p"]) == (formulas[2], approx(added["t"] ** 2), approx(added["p"]))


def test_different_targets_are_not_ranked_together():
    with pytest.raises(fitline.FitlineError, match="different targets"):
        fitline.compare(fitline.sample(), "price ~ size", "log(price) ~ size")
