import json
import pickle

import duckdb
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from rational import exact_fit

import fitline
from fitline.errors import FitlineError, UsageError
from fitline.summary import by_group

FORMULA = "y ~ x + z"


def stores(rows=600, groups=6, seed=0):
    random = np.random.default_rng(seed)
    store = random.integers(0, groups, rows)
    x, z = random.normal(size=rows) + 1e6 * store, random.uniform(1, 2, rows)
    y = store + (1 + store % 2) * (x - 1e6 * store) - z + random.normal(size=rows) * z
    other = {"w": random.integers(1, 4, rows), "firm": random.integers(0, 15, rows)}
    other["kind"] = random.choice(["new", "old", "used"], rows)
    return pd.DataFrame({"store": [f"s{each}" for each in store], "x": x, "z": z, **other, "y": y})


def same_fit(got, wanted):
    assert got.names == wanted.names and got.aliased == wanted.aliased
    assert (got.profile.rows, got.profile.dropped, got.gaps) == (
        wanted.profile.rows,
        wanted.profile.dropped,
        wanted.gaps,
    )
    for figure in ("coef", "stderr", "p", "r2", "sigma", "f", "aic"):
        expected = np.array(getattr(wanted, figure), float)
        assert np.array(getattr(got, figure), float) == approx(expected, rel=1e-8, abs=1e-12, nan_ok=True), figure


@pytest.mark.parametrize("compiled", [False, True])
def test_each_group_gets_its_exact_fit(compiled, monkeypatch):
    monkeypatch.setattr("fitline.groups.together.COMPILED_FROM", 1 if compiled else 10**9)
    monkeypatch.setattr("fitline.groups.together.PARTITION_ROWS", 700)
    data = stores(2000, 3)
    fits = fitline.fit(data, FORMULA, by="store")
    assert list(fits) == ["s0", "s1", "s2"] and not fits.grouped.others
    assert not compiled or by_group.add_rows.code_for(*by_group._example()) is not None
    for label, rows in data.groupby("store"):
        exact = exact_fit([rows.x.to_numpy(), rows.z.to_numpy()], rows.y.to_numpy())
        assert fits[label].coef == approx(exact[0], rel=1e-10)
        assert fits[label].stderr == approx(exact[1], rel=1e-10)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        (FORMULA, {"weights": "w"}),
        (FORMULA, {"counts": "w", "errors": "hc1"}),
        (FORMULA, {"weights": "1 / z^2", "errors": "hc3"}),
        (FORMULA, {"counts": "w", "errors": "hc2"}),
        (FORMULA, {"cluster": "firm", "weights": "w", "level": 0.9}),
        (FORMULA, {"cluster": "firm,kind"}),
        (FORMULA, {"where": "z > 1.2 and kind != 'old'"}),
        ("y ~ 0 + z + log(z)", {}),
        ("y ~ z + offset(x) + I(kind == 'old')", {}),
        ("y ~ x + kind", {"errors": "hc1"}),
        ("y ~ spline(z, 3)", {}),
        ("y ~ x + z | firm", {}),
        (FORMULA, {"ridge": "cv"}),
        (FORMULA, {"lasso": 0.1, "folds": 4}),
        (FORMULA, {"loss": "huber"}),
        ("y ~ x + lag(z)", {"time": "line()", "errors": "hac", "lags": 2}),
    ],
)
def test_a_group_is_fitted_predicted_and_saved_as_its_rows_alone_would_be(formula, options, tmp_path):
    data = stores().sort_values("store", ignore_index=True) if "time" in options else stores()
    data.loc[[3, 50], "z"] = np.nan
    fits = fitline.fit(data, formula, by="store", save=tmp_path / "fits.json", **options)
    loaded = fitline.load(tmp_path / "fits.json")
    assert (loaded.to_dict(), repr(loaded)) == (fits.to_dict(), repr(fits))
    found = None if "time" in options else fitline.predict(loaded, data)
    for label, rows in data.groupby("store"):
        alone = fitline.fit(rows, formula, **options)
        if "where" not in options:
            same_fit(fits[label], alone)
        assert fits[label].coef == approx(alone.coef, rel=1e-8)
        if found:
            wanted = fitline.predict(alone, rows)
            assert found.predicted[rows.index] == approx(wanted.predicted, rel=1e-8, abs=1e-8, nan_ok=True)
            assert found.high[rows.index] == approx(wanted.high, rel=1e-8, abs=1e-8, nan_ok=True)


def test_awkward_groups_never_stop_the_rest_and_are_all_told():
    data = stores()
    data.loc[data.store == "s1", "z"] = 1.5
    data.loc[data.store == "s2", "z"] = 3 * data.x
    data.loc[data.store == "s3", "y"] = 2 * data.z
    data.loc[:1, "store"], data.loc[2, "store"] = "tiny", None
    with pytest.warns(fitline.FitlineWarning, match="no fit for 1 group"):
        fits = fitline.fit(data, FORMULA, by="store")
    assert list(fits.failed) == ["tiny"] and "2 usable rows" in fits.failed["tiny"]
    for label in ("s1", "s2", "s3", "s4"):
        same_fit(fits[label], fitline.fit(data[data.store == label], FORMULA))
    told = {finding.code: finding.message for finding in fits.findings}
    assert len(told) == len(fits.findings)
    assert "tiny" in told["group-failed"] and "s1 and s2" in told["aliased"] and "In s3" in told["perfect-fit"]
    assert fits.to_dict()["rows"] == {"used": 597, "dropped": 1, "excluded": 0}


@pytest.mark.parametrize("formula", [FORMULA, "y ~ x + kind"])
def test_a_group_has_one_identity_however_it_is_spelled(formula, tmp_path):
    data = stores(groups=2)
    data["store"] = data.store.map({"s0": "north", "s1": "south"})
    clean = fitline.fit(data, formula, by="store")
    data.loc[(data.store == "south") & (data.index % 5 == 0), "store"] = "South"
    fits = fitline.fit(data, formula, by="store")
    assert list(fits) == ["north", "south"] and "similar-labels" in [finding.code for finding in fits.findings]
    same_fit(fits["south"], clean["south"])
    assert np.isfinite(fits.predict(data)).all()
    data.assign(store=np.where(data.store == "north", "007", "7")).to_csv(tmp_path / "ids.csv", index=False)
    with pytest.raises(FitlineError, match="--type"):
        fitline.fit(tmp_path / "ids.csv", formula, by="store")


def test_several_columns_in_their_labels_order_from_any_number_of_partitions(tmp_path, monkeypatch):
    monkeypatch.setattr("fitline.sources.text.reader.PARTITION_BYTES", 20_000)
    monkeypatch.setattr("fitline.groups.spool.TOGETHER", 700)
    data = stores(3000, 2).assign(firm=lambda rows: rows.firm % 3 * 5)
    data.to_csv(tmp_path / "rows.csv", index=False)
    for formula in (FORMULA, "y ~ x + kind"):
        fits = fitline.fit(tmp_path / "rows.csv", formula, by="store,firm", rows=tmp_path / "each.csv")
        assert list(fits) == [(store, firm) for store in ("s0", "s1") for firm in ("0", "5", "10")]
        rows = data[(data.store == "s1") & (data.firm == 10)]
        same_fit(fits["s1", 10], alone := fitline.fit(rows, formula))
        each = pd.read_csv(tmp_path / "each.csv").loc[rows.index]
        assert each.line.tolist() == (rows.index + 2).tolist()
        assert each.cooks_distance.to_numpy() == approx(alone.rows(rows)["cooks_distance"], rel=1e-6)


def test_whether_groups_differ_is_the_f_test_of_their_interaction():
    data = stores().assign(x=lambda rows: rows.z**2)

    def squared_error(columns):
        return np.linalg.lstsq(np.column_stack(columns), data.y)[1][0]

    dummies = [(data.store == label).to_numpy(float) for label in sorted(set(data.store))]
    apart = squared_error([dummy * column for dummy in dummies for column in (1, data.x, data.z)])
    wanted = [
        (squared_error(common) - apart) / df / (apart / (600 - 18))
        for common, df in (([np.ones(600), data.x, data.z], 15), ([*dummies, data.x, data.z], 10))
    ]
    tests = fitline.fit(data, FORMULA, by="store").to_dict()["differences"]
    assert [(test["f"], test["df"]) for test in tests] == [(approx(wanted[0]), 15), (approx(wanted[1]), 10)]


def test_groups_that_are_alike_seldom_get_a_finding_or_are_said_to_differ():
    alarms = differing = 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        data = {"g": np.arange(1200) % 20, "x": random.normal(size=1200)}
        fits = fitline.fit(data | {"y": data["x"] + random.normal(size=1200)}, "y ~ x", by="g", errors="hc3")
        alarms, differing = alarms + bool(fits.findings), differing + (fits.to_dict()["differences"][0]["p"] < 0.05)
    assert alarms <= 2 and differing <= 3


def test_rows_of_an_unknown_group_get_no_prediction_and_no_part_in_a_score():
    data = stores()
    fits = fitline.fit(data, FORMULA, by="store")
    errors = (data.y - fits.predict(data)).to_numpy()[1:]
    data.loc[0, "store"] = "new"
    found = fitline.predict(fits, data)
    assert np.isnan(found.predicted[0]) and [finding.code for finding in found.findings] == ["unseen-label"]
    score = fits.score(data)
    assert (score.rows, score.dropped, score.rmse) == (599, 1, approx(np.sqrt(np.mean(errors**2))))


def test_the_sql_predicts_what_the_fits_do():
    rows = stores().replace({"store": {"s1": "it's"}})
    fits = fitline.fit(rows[rows.store != "s5"], "y ~ z + kind", by="store")
    got = duckdb.sql(f"SELECT {fitline.export(fits, 'sql')} AS got FROM rows").df().got
    assert got.to_numpy() == approx(fits.predict(rows), rel=1e-12, nan_ok=True)


def test_the_command_prints_a_line_a_group_and_writes_every_file(command):
    fitline.sample("sales", out="sales.csv")
    files = ["--out", "t.csv", "--plot", "p.png", "--report", "r.html", "--save", "m.json"]
    printed = command("fit", "sales.csv", "sales ~ price", "--by", "store", *files).stdout
    assert sum(line.startswith(("Ashby ", "Oxley ")) for line in printed.splitlines()) == 2
    assert command("show", "m.json", "--plot", "again.png").stdout == printed
    table, result = pd.read_csv("t.csv"), json.loads(command("show", "m.json", "--json").stdout)
    assert table.stderr.tolist() == approx([term["stderr"] for fit in result["fits"] for term in fit["terms"]])
    assert (result["by"], result["fits"][0]["group"], result["failed"]) == (["store"], "Ashby", [])
    assert "Oxley" in open("r.html").read()  # noqa: SIM115
    assert command("predict", "m.json", "--at", "price=5,store=Ashby").exit_code == 0
    assert "needs a value for store" in command("predict", "m.json", "--at", "price=5").stderr


def test_each_store_gets_its_own_forecast():
    sales = pd.read_csv(fitline.sample(table="sales"))
    ahead = fitline.predict(fitline.fit(sales, "sales ~ week", by="store", time="week"), ahead=2).predicted
    alone = fitline.fit(sales[sales.store == "Brook"], "sales ~ week", time="week")
    assert len(ahead) == 24 and ahead[2:4] == approx(fitline.predict(alone, ahead=2).predicted)


@pytest.mark.parametrize("formula", [FORMULA, "y ~ x + kind"])
def test_a_pickle_holds_no_row(formula):
    data = stores()
    fits = fitline.fit(data, formula, by="store")
    pickled = pickle.dumps(fits)
    assert sum(value.tobytes() in pickled for value in data.y.to_numpy()) <= 3 * len(fits)  # ends, and one more
    assert pickle.loads(pickled).to_dict() == fits.to_dict()


def test_too_many_groups_are_refused_by_the_limit(monkeypatch):
    monkeypatch.setattr("fitline.groups.fitting.MOST_SUMS", 16 * 5)
    with pytest.raises(FitlineError, match="more than 5 groups"):
        fitline.fit(stores(), FORMULA, by="store")
    with pytest.raises(UsageError, match="--holdout"):
        fitline.fit(stores(), FORMULA, by="store", holdout="other.csv")


def test_a_score_keeps_every_digit_of_epoch_nanoseconds():
    random = np.random.default_rng(0)
    sent = 1_700_000_000_000_000_000 + random.integers(0, 10**12, 200)
    data = pd.DataFrame({"sent": sent, "got": sent + random.integers(-5, 6, 200), "link": ["a", "b"] * 100})
    fits = fitline.fit(data, "got ~ sent", by="link")
    squares = sum(model.sigma**2 * model.df_resid for model in fits.values())
    assert fits.score(data).rmse == approx((squares / 200) ** 0.5, rel=1e-3)


@pytest.mark.parametrize("options", [{"errors": "hc1"}, {"errors": "hc3"}, {"cluster": "firm"}])
def test_groups_too_small_for_errors_are_not_fitted_one_by_one(options, tmp_path):
    data = stores(40, 2).assign(store=["a"] * 34 + ["b"] * 3 + ["c"] * 3, firm=[*range(37), 0, 0, 0])
    fits = fitline.fit(data, "y ~ w + z", by="store", **options)
    assert not fits.grouped.others and list(fits.failed) == (["c"] if "cluster" in options else [])
    fits.save(tmp_path / "fits.json")
    for each in (fits, fitline.load(tmp_path / "fits.json")):
        assert each["b"].coef == approx(fitline.fit(data[34:37], "y ~ w + z", **options).coef)
        assert np.isnan(each["b"].stderr).all() and np.isfinite(each["a"].stderr).all()
        assert "nan" not in str(each) + str(each["b"])


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"counts": "w"}])
def test_the_rows_of_stacked_groups_are_described_as_they_would_be_alone(options, tmp_path):
    data = stores(60, 2).assign(x=lambda rows: np.where(rows.index == 7, np.nan, rows.x % 1))
    data.loc[[0, 1], "store"] = "pair"
    fits = fitline.fit(data, "y ~ x + offset(z)", by="store", rows=tmp_path / "all.csv", **options)
    assert not fits.grouped.others
    together, figures = pd.read_csv(tmp_path / "all.csv"), ["fitted", "leverage", "cooks_distance", "studentized"]
    for label, rows in data.groupby("store"):
        fitline.fit(rows, "y ~ x + offset(z)", rows=tmp_path / "one.csv", **options)
        alone = pd.read_csv(tmp_path / "one.csv")[figures].to_numpy()
        assert together[together.store == label][figures].to_numpy() == approx(alone, rel=1e-8, nan_ok=True)


@pytest.mark.parametrize("formula", ["y ~ w + z", "y ~ w + z + kind"])
def test_the_gaps_of_a_group_that_is_too_small_are_counted(formula):
    data = stores(40, 2).assign(store=["a"] * 35 + ["b"] * 5, kind=["new", "old"] * 20)
    data.loc[37:, "z"] = np.nan
    fits = fitline.fit(data, formula, by="store")
    assert (list(fits.failed), fits.to_dict()["rows"]["dropped"]) == (["b"], 3)
