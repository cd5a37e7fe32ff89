"""Two-stage least squares against the textbook's matrices."""

import numpy as np
import pandas as pd
import pytest
from panels import PANEL
from scipy import stats

import fitline

FORMULA = "y ~ x | p ~ z1 + z3"


@pytest.fixture(scope="module")
def table():
    return pd.read_csv(PANEL)


def matrices(table):
    X, Z = (np.column_stack([np.ones(len(table)), table[names]]) for names in (["x", "p"], ["x", "z1", "z3"]))
    predicted = Z @ np.linalg.lstsq(Z, X)[0]
    return X, Z, predicted, table["y"].to_numpy() - X @ np.linalg.lstsq(predicted, table["y"])[0]


@pytest.mark.parametrize("power", [0, 2, 3])
def test_robust_errors_are_the_sandwich_of_the_second_stage(table, power):
    _, _, predicted, residual = matrices(table)
    moves = np.linalg.pinv(predicted)
    errors = residual / (1 - np.einsum("ij,ji->i", predicted, moves)) ** (max(power - 1, 0) / 2)
    model = fitline.fit(table, FORMULA, errors=f"hc{power}")
    assert model.stderr == pytest.approx(np.linalg.norm(moves * errors, axis=1), rel=1e-10)


def test_with_robust_errors_the_tests_are_hansens_and_the_control_functions(table):
    X, Z, predicted, residual = matrices(table)
    weight, y = np.linalg.inv((Z.T * residual**2) @ Z), table["y"].to_numpy()
    moments = Z.T @ (y - X @ np.linalg.solve(X.T @ Z @ weight @ Z.T @ X, X.T @ Z @ weight @ Z.T @ y))
    model = fitline.fit(table, FORMULA, errors="hc0")
    assert model.overid["chi2"] == pytest.approx(moments @ weight @ moments, rel=1e-9)
    assert model.overid["p"] == pytest.approx(stats.chi2.sf(model.overid["chi2"], 1))
    control = fitline.fit(table.assign(v=X[:, 2] - predicted[:, 2]), "y ~ x + p + v", errors="hc0")
    assert model.endogeneity["p"] == pytest.approx(control.term("v").p, rel=1e-9)


def test_a_first_stage_has_the_models_newey_west_errors(table):
    options = {"time": "year", "unit": "firm", "errors": "hac", "lags": 2}
    (stage,) = fitline.fit(table, "y ~ x | p ~ z1", **options).first_stage
    assert stage["f"] == pytest.approx(fitline.fit(table, "p ~ x + z1", **options).term("z1").t ** 2, rel=1e-9)


@pytest.mark.parametrize("rows", [300, 30_000])
def test_units_and_offsets_change_nothing(rows):
    x, z, u, v = np.random.default_rng(0).integers(-999, 999, (4, rows)) / 1024
    data = {"x": x, "z": z, "p": z / 8 + u + x, "y": 2 * u + v + z}
    moved = {"x": x + 2**30, "z": (z - 2**20) * 2.0**-70, "p": (data["p"] + 2**25) * 2.0**60, "y": data["y"] + 2**31}
    plain, model = (fitline.fit(each, "y ~ x | p ~ z") for each in (data, moved))
    assert model.coef[1:] * [1, 2.0**60] == pytest.approx(plain.coef[1:], rel=1e-9)
    assert model.t[1:] == pytest.approx(plain.t[1:], rel=1e-9)
    assert model.endogeneity["f"] == pytest.approx(plain.endogeneity["f"], rel=1e-8)


@pytest.mark.parametrize("summed", [FORMULA, "y ~ x + p + z1 + z3"])
def test_a_saved_summary_is_enough(table, tmp_path, summed):
    fitline.summarize(table, summed, save=tmp_path / "sums.json")
    model, whole = fitline.fit(tmp_path / "sums.json", None if "|" in summed else FORMULA), fitline.fit(table, FORMULA)
    assert [*model.coef, *model.stderr] == pytest.approx([*whole.coef, *whole.stderr], rel=1e-12)


def test_a_row_with_no_instrument_is_dropped_but_can_be_predicted(table, tmp_path):
    model = fitline.fit(table, "y ~ x | p ~ z2", rows=tmp_path / "rows.csv")
    assert model.gaps == {"z2": 2} and len(pd.read_csv(tmp_path / "rows.csv")) == len(table) - 2
    assert np.isfinite(model.predict(table[["x", "p"]])).all()


@pytest.mark.parametrize(
    ("formula", "said"),
    [
        ("y ~ x | p + q ~ z1", "p and q need at least 2 instruments, and the formula has 1"),
        ("y ~ x | size ~ z1", "need at least 2 instruments"),
        ("y ~ x | p ~ x", "The instrument x repeats a term"),
        ("y ~ x | p ~ p", "The instrument p repeats a term"),
        ("y ~ x | p ~ z1 + I(2 * x + 1)", r"The instrument I\(2 \* x \+ 1\) repeats x"),
        ("y ~ x | firm | p ~ I(firm / 7)", "is explained by the absorbed effects"),
        ("y ~ x | firm | I(firm / 7) ~ z1", "The instruments predict nothing of I"),
        ("y ~ x | I(3 * x) ~ z1", "The instruments predict nothing of I"),
    ],
)
def test_instruments_that_cannot_work_get_a_message(formula, said):
    with pytest.raises(fitline.FitlineError, match=said):
        fitline.fit(PANEL, formula)
