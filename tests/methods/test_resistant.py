"""Huber, bisquare and quantile fits: exact at any size, on awkward rows, and of a piece with the rest."""

import csv
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog

import fitline
from fitline import plots

pytestmark = pytest.mark.filterwarnings("ignore::fitline.FitlineWarning", "error::RuntimeWarning")
METHODS = {"huber": {"loss": "huber"}, "bisquare": {"loss": "bisquare"}, "median": {"quantile": 0.5}}
each_method = pytest.mark.parametrize("options", METHODS.values(), ids=METHODS)


def table(kind, count, seed=0):
    draw = np.random.default_rng(seed)
    x, z = draw.normal(size=(2, count))
    noise = draw.standard_t(3, count)
    if kind == "ties":
        x, z = draw.integers(0, 3, (2, count))
        return {"x": x, "z": z, "y": x + np.round(2 * noise)}
    if kind == "rare labels":
        level = np.minimum(draw.geometric(0.5, count), 12)
        wild = 1e6 * (level == 11) * (draw.uniform(size=count) < 0.2)
        return {"x": x, "g": np.char.add("g", level.astype(str)), "y": x + 3 * level + noise + wild}
    y = {"sorted": np.sort(noise), "zeros": np.exp(noise.clip(-3, 3)) * (z > 0.5)}.get(kind, 1 + x + z + noise)
    if kind == "absurd":
        x[: count // 10] += 50
        y[5], z[7] = 1e15, 1e12
    return {"x": x, "z": z, "y": y}


def write(columns, name="data.csv"):
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return name


@pytest.mark.parametrize("kind", ["plain", "ties", "zeros"])
@pytest.mark.parametrize("quantile", [0.02, 0.5, 0.8])
@pytest.mark.parametrize("count", [7, 120])
def test_a_quantile_is_the_minimum_of_its_linear_programme(kind, quantile, count):
    data = table(kind, count)
    x, y = np.column_stack([np.ones(count), data["x"], data["z"]]), data["y"]
    least = -linprog(-y, A_eq=x.T, b_eq=np.zeros(3), bounds=(quantile - 1, quantile)).fun
    residuals = y - x @ fitline.fit(data, quantile=quantile).coef
    assert residuals @ (quantile - (residuals < 0)) == pytest.approx(least, rel=1e-9, abs=1e-12)


@each_method
@pytest.mark.parametrize("kind", ["ties", "zeros", "rare labels", "absurd", "sorted"])
def test_passes_in_little_memory_give_the_answer_of_holding_every_row(monkeypatch, options, kind):
    data = table(kind, 20_000)
    held = fitline.fit(data, **options)
    monkeypatch.setattr("fitline.solve.resistant.frame.HELD_ROWS", 0)
    monkeypatch.setattr("fitline.solve.resistant.frame.BLOCK_CELLS", 0)
    monkeypatch.setattr("fitline.inference.resistant.HELD_CELLS", 0)
    monkeypatch.setattr("fitline.solve.resistant.band.BAND_ROWS", 0)
    monkeypatch.setattr("fitline.solve.resistant.band.UNHELD", 2)
    passed = fitline.fit(data, **options)
    assert passed.coef == pytest.approx(held.coef, rel=1e-7, abs=1e-8)
    assert passed.stderr == pytest.approx(held.stderr, rel=1e-5, nan_ok=True)


@each_method
def test_neither_threads_nor_the_order_of_the_rows_change_the_answer(options):
    data = table("plain", 250_000)
    one, three = (fitline.fit(data, threads=count, **options) for count in (1, 3))
    assert (one.coef == three.coef).all() and (one.stderr == three.stderr).all()
    few = table("ties", 60)
    backwards = {name: column[::-1] for name, column in few.items()}
    assert fitline.fit(backwards, **options).coef == pytest.approx(fitline.fit(few, **options).coef, abs=1e-8)


@each_method
def test_units_and_offsets_change_nothing(options):
    data = table("plain", 301)
    moved = {"x": data["x"] * 1e-9, "z": data["z"] + 2.0**20, "y": data["y"] * 1e7 + 2.0**40}
    model, other = fitline.fit(data, **options), fitline.fit(moved, **options)
    assert other.coef[1:] == pytest.approx(model.coef[1:] * [1e16, 1e7], rel=1e-7)


@each_method
def test_epoch_nanoseconds_keep_their_last_digits(options):
    data = table("plain", 301)
    small = data | {"y": np.round(5 * data["y"]).astype(np.int64)}
    large = small | {"y": small["y"] + 1_700_000_000_000_000_123}
    model, other = fitline.fit(small, **options), fitline.fit(large, **options)
    assert [*other.coef[1:], *other.stderr] == pytest.approx([*model.coef[1:], *model.stderr], rel=1e-8)
    assert other.rows(large)["residual"] == pytest.approx(model.rows(small)["residual"], abs=1e-7)
    assert [finding.code for finding in other.findings] == [finding.code for finding in model.findings]


def test_bisquare_is_not_fooled_by_a_third_of_the_rows_far_away():
    data = table("plain", 600)
    data["y"] += 4 * data["x"]
    data["x"][:200] += 30
    assert fitline.fit(data, loss="bisquare").coef == pytest.approx([1, 5, 1], abs=0.2)
    assert fitline.fit(data).coef[1] < 0.1


@each_method
def test_a_scale_of_zero_is_told_and_gives_no_errors(options):
    x = np.arange(40.0)
    model = fitline.fit({"x": x, "y": 0.1 * x + 3 + 9 * np.sin(x) * (x % 5 == 0)}, **options)
    assert model.coef == pytest.approx([3, 0.1], rel=1e-10)
    assert np.isnan(model.stderr).all()
    assert "the scale of the errors is 0" in model.findings[0].message


@each_method
def test_an_aliased_term_and_rows_with_gaps_are_left_out(options):
    data = table("plain", 101)
    gappy = {name: np.append(column, 0) for name, column in data.items()} | {"z": np.append(data["z"], np.nan)}
    model = fitline.fit(gappy, "y ~ x + I(2 * x) + z", **options)
    assert model.aliased == ["I(2 * x)"]
    assert model.coef[[0, 1, 3]] == pytest.approx(fitline.fit(data, **options).coef, rel=1e-8)


@each_method
def test_nothing_is_shown_that_has_no_meaning(command, options):
    model = fitline.fit(write(table("plain", 80)), save="m.json", report="r.html", **options)
    assert [model.to_dict()[key] for key in ("r2", "adj_r2", "aic", "bic", "loglik")] == [None] * 5
    assert not any(word in text for word in ("R²", "AIC") for text in (repr(model), Path("r.html").read_text()))
    assert np.isnan(fitline.predict("m.json", at={"x": 0, "z": 0}).low).all()
    sure = fitline.predict("m.json", at={"x": 0, "z": 0}, interval="confidence")
    assert (sure.low[0], sure.high[0]) == pytest.approx((model.low[0], model.high[0]))
    assert "--interval confidence" in command("predict", "m.json", "data.csv", "--interval", "prediction").stderr
    assert fitline.load("m.json").to_dict() == model.to_dict()


@each_method
def test_groups_and_conditions_fit_just_their_rows(options):
    data = table("plain", 202) | {"g": np.arange(202) % 2}
    alone = fitline.fit({name: column[1::2] for name, column in data.items()}, "y ~ x + z", **options)
    assert fitline.fit(data, "y ~ x + z", where="g == 1", **options).coef == pytest.approx(alone.coef)
    assert fitline.fit(data, "y ~ x + z", by="g", **options)["1"].stderr == pytest.approx(alone.stderr)


def test_the_figure_has_least_squares_beside_the_fit_and_marks_the_rows_set_aside():
    x = np.arange(30.0)
    y = x + np.sin(x) - 60 * (x > 26)
    (axes,) = plots.line(fitline.fit({"x": x, "y": y}, loss="bisquare")).axes
    (crosses,), (dashed,) = ([line for line in axes.lines if test(line)] for test in (_is_cross, _is_dashed))
    assert crosses.get_xdata().tolist() == [27, 28, 29]
    assert dashed.get_ydata() == pytest.approx(np.polyval(np.polyfit(x, y, 1), dashed.get_xdata()))


def _is_cross(line):
    return line.get_marker() == "x"


def _is_dashed(line):
    return line.get_linestyle() == "--"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--loss", "huber", "--folds", "3"], "--loss and --folds cannot go together"),
        (["--quantile", "0.5", "--errors", "hc3"], "use hc1"),
        (["y ~ x | z", "--loss", "huber"], "absorbed"),
        (["y ~ poly(x, 8)", "--loss", "bisquare"], "more rows than terms"),
        (["--quantile", "0.2,0.8", "--anova"], "several quantiles"),
        (["--quantile", "50"], "between 0 and 1"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(command, words, said):
    result = command("fit", write(table("plain", 9)), *words)
    assert result.exit_code and said in result.stderr


def test_a_fit_that_does_not_converge_is_an_error(monkeypatch):
    monkeypatch.setattr("fitline.solve.resistant.newton.MOST_STEPS", 1)
    with pytest.raises(fitline.FitlineError, match="did not converge"):
        fitline.fit(table("plain", 100), loss="bisquare")


def test_several_quantiles_are_the_single_fits_in_one_table_file_and_figure(command):
    data, quantiles = table("plain", 151), (0.1, 0.5, 0.9)
    outputs = ["--save", "m.json", "--report", "r.html", "--rows", "rows.csv"]
    printed = command("fit", write(data), "--quantile", "0.9,0.1,0.5", *outputs).stdout
    singles = [fitline.fit(data, quantile=quantile) for quantile in quantiles]
    assert printed.count("estimate  std error") == 1 and printed.count("Intercept") == 3
    assert command("show", "m.json").stdout == printed
    fits = fitline.load("m.json")
    assert fits.to_pandas()["estimate"].to_numpy() == pytest.approx(np.ravel([one.coef for one in singles]))
    assert [fit["quantile"] for fit in json.loads(command("show", "m.json", "--json").stdout)["fits"]] == [*quantiles]

    wanted = np.column_stack([one.predict(data) for one in singles])
    assert fits.predict(data) == pytest.approx(wanted)
    predicted = list(csv.DictReader(command("predict", "m.json", "data.csv").stdout.splitlines()))
    assert [float(row["predicted 0.9"]) for row in predicted] == pytest.approx(wanted[:, 2])
    first = next(csv.DictReader(Path("rows.csv").read_text().splitlines()))
    assert float(first["fitted 0.1"]) == pytest.approx(wanted[0, 0])
    query = f"SELECT {fitline.export(fits, 'sql')} FROM (SELECT ? AS x, ? AS z)"
    with closing(sqlite3.connect(":memory:")) as database:
        assert database.execute(query, (data["x"][0], data["z"][0])).fetchone() == pytest.approx(wanted[0])
    assert fitline.export(fits, "markdown").count("\n") == 10
    assert len(plots.quantiles(fits).axes[0].lines) == 4


def test_several_quantiles_of_several_groups(tmp_path):
    data = table("plain", 202) | {"g": np.arange(202) % 2}
    fitline.fit(data, "y ~ x", quantile=[0.25, 0.75], by="g", save=tmp_path / "m.json")
    fits, alone = fitline.load(tmp_path / "m.json"), fitline.fit(data, "y ~ x", quantile=0.75, where="g == 1")
    assert fits[0.75]["1"].coef == pytest.approx(alone.coef)
    assert fits.predict(data)[1::2, 1] == pytest.approx(alone.predict(data)[1::2])
    assert len(fits.to_pandas()) == 8
