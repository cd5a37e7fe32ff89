"""Every figure against R: on Boston, and on the data that fixtures/references.R makes."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from rational import B

import fitline

FIXTURES = Path(__file__).parents[1] / "fixtures"
PLOTS = FIXTURES / "plots.csv"
ROLES = {"": {}, "weights": {"weights": "w"}, "counts": {"counts": "k"}}
REFERENCES = {}
for line in (FIXTURES / "references.tsv").read_text().splitlines():
    formula, role, name, values = line.split("\t")
    REFERENCES.setdefault((formula, role), {})[name] = [float(value.replace("NA", "0")) for value in values.split()]


def column(model, name):
    return [term[name] for term in model.to_dict()["terms"]]


@pytest.mark.parametrize("role", ROLES)
def test_the_short_cut_for_many_labels_gives_what_r_gives(monkeypatch, role):
    monkeypatch.setattr("fitline.inference.estimate.MANY_LABELS", 0)
    for formula in ("y ~ x + z + g", "y ~ x * g"):
        assert fitline.fit(PLOTS, formula, **ROLES[role]).sparse
        assert_as_in_r(formula, role)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_many_labels_with_lone_rows_gaps_and_an_aliased_column(monkeypatch, offset):
    rng = np.random.default_rng(3)
    g, x, w = np.append(rng.integers(0, 40, 400), [40, 41]), rng.normal(size=402), rng.uniform(0.5, 2, 402)
    data = {"g": g, "x": x + offset, "z": g % 2, "w": w, "y": x + rng.normal(size=402)}
    data["x"][5], w[6] = np.nan, 0

    def figures():
        model = fitline.fit(data, "y ~ z + C(g) * x", weights="w", errors="hc3")
        return model.sparse, np.concatenate([model.stderr, model.rows(data)["leverage"]])

    sparse, found = figures()
    assert sparse == (offset == 0)
    monkeypatch.setattr("fitline.inference.estimate.MANY_LABELS", 10**6)
    np.testing.assert_allclose(found, figures()[1], rtol=1e-9)


@pytest.mark.parametrize(("formula", "role"), REFERENCES)
def test_formulas_are_coded_and_fitted_as_in_r(every_path, formula, role):
    assert_as_in_r(formula, role)


def assert_as_in_r(formula, role):
    def fit(**options):
        return fitline.fit(PLOTS, formula, **ROLES[role], **options)

    model = fit()
    result = model.to_dict()
    figures = {
        "estimate": lambda: model.coef,
        "stderr": lambda: column(model, "stderr"),
        "statistics": lambda: [result[name] for name in ("r2", "adj_r2", "sigma", "loglik", "aic", "bic")],
        "f": lambda: [result["f"]],
        "low": lambda: column(fit(level=0.9), "low"),
        "cluster": lambda: fit(cluster="farm").stderr,
        "last_group": lambda: [result["groups"][-1]["f"]],
    }
    for name, expected in REFERENCES[formula, role].items():
        if name in figures:
            got = figures[name]()
        elif name.startswith("hc"):
            got = fit(errors=name).stderr
        elif name in ("confidence", "prediction"):
            got = fitline.predict(model, PLOTS, interval=name).low[:3]
        else:
            got = model.rows(PLOTS)[name][:3]
        assert got == approx(expected, rel=1e-9), name


@pytest.mark.parametrize(("case", "weights"), [("plain", None), ("weighted_by_RM", "RM")])
def test_boston(reference, case, weights):
    answers = json.loads((reference / "course/boston_expected.json").read_text())
    data, names, expected = reference / "course/boston_housing.data", answers["names"], answers[case]

    def fit(**options):
        return fitline.fit(data, answers["formula"], names=names, weights=weights, **options)

    def same(got, wanted):
        assert got == approx(list(wanted.values()) if isinstance(wanted, dict) else wanted, rel=1e-8, abs=0)

    model = fit()
    for name in ("estimate", "stderr", "t", "p", "low", "high"):
        same(column(model, name), expected[name])
    for name in ("r2", "adj_r2", "sigma", "f", "loglik", "aic", "bic"):
        same(model.to_dict()[name], expected[name])
    for kind in ("hc0", "hc1", "hc2", "hc3"):
        same(fit(errors=kind).stderr, expected[f"stderr_{kind}"])
    same(fit(cluster=answers["cluster"]).stderr, expected["stderr_cluster"])
    for name, wanted in expected["first_five_rows"].items():
        if name in ("confidence", "prediction"):
            predictions = fitline.predict(model, data, names=names, interval=name)
            same(np.column_stack([predictions.low, predictions.high])[:5], np.array(wanted)[:, -2:])
        else:
            same(model.rows(data, names=names)[name][:5], wanted)
    if not weights:
        same(column(model, "vif")[1:], answers["vif"])
        same(fit(folds="loo").cv.rmse, answers["leave_one_out_rmse"])


def test_standardised_coefficients_are_those_of_standardised_columns():
    table = np.random.default_rng(0).normal(3, [1, 5, 9], (40, 3))
    standardised = (table - table.mean(axis=0)) / table.std(axis=0)
    expected = np.linalg.lstsq(standardised[:, :2], standardised[:, 2])[0]
    assert column(fitline.fit(table), "standardized")[1:] == approx(expected, rel=1e-11)


@pytest.mark.parametrize(("role", "error"), [("weights", 0.3557291243), ("counts", 0.2328793770)])
def test_weights_and_counts_differ_only_in_their_errors(role, error):
    model = fitline.fit(B, **{role: [1, 2, 3, 2, 1]})
    assert [*model.coef, model.stderr[1]] == approx([2.7222222222, 0.5, error], rel=1e-9)


def test_a_row_of_weight_zero_is_not_there():
    model = fitline.fit({"x": [*B["x"], 9], "w": [1, 1, 1, 1, 1, 0], "y": [*B["y"], 100]}, weights="w")
    assert [*model.coef, *model.stderr, model.df_resid] == approx([2.2, 0.6, 0.93808315196, 0.28284271247, 3])


def test_clusters_follow_the_rows_that_are_kept():
    model = fitline.fit({"x": [*B["x"], 6, None], "y": [*B["y"], 8, 1]}, cluster=[0, 0, 1, 1, 2, 2, 2])
    assert [*model.coef, *model.stderr] == approx([1.4666666667, 0.9142857143, 0.3584041221, 0.1121607601], rel=1e-9)
    slope = model.to_dict()["terms"][1]
    assert slope["p"] == approx(1 - slope["t"] / (2 + slope["t"] ** 2) ** 0.5)  # t's tail on 2 degrees of freedom


def test_a_row_of_leverage_one_leaves_only_its_own_error_undefined():
    model = fitline.fit({"x": [*B["x"], 6], "flag": [0, 0, 0, 0, 0, 1], "y": [*B["y"], 20]}, errors="hc3")
    assert column(model, "stderr") == [approx(1.6892366347), approx(0.4297602559), None]
    assert any("leverage" in finding.message for finding in model.findings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, 1, -1, 1, 1]}, "row 3, column weights: the weight -1 is negative"),
        ({"weights": [1, 1]}, "2 values"),
        ({"cluster": ["a"] * 5}, "one cluster"),
        ({"level": 95}, "between 0 and 1"),
        ({"errors": "hc9"}, "hc3 or hac"),
        ({"weights": [1] * 5, "counts": [1] * 5}, "cannot go together"),
        ({"folds": 6}, "more folds than there are rows"),
        ({"ridge": -1}, "0 or more"),
        ({"wieghts": "x"}, "no option wieghts"),
    ],
)
def test_a_wrong_option_is_explained(options, message):
    with pytest.raises(fitline.FitlineError, match=message):
        fitline.fit(B, **options)
