import json
import sqlite3
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pytest import approx

import fitline
from fitline.errors import FitlineError
from fitline.sources.formats import columnar


def people(rows=3000):
    random = np.random.default_rng(0)
    x, age = random.normal(size=rows), random.integers(10, 70, rows).astype(float)
    age[::97] = np.nan
    columns = {"n": np.arange(rows), "day": [date(2020, 1, 1) + timedelta(n // 10) for n in range(rows)], "age": age}
    region = np.sort(random.choice(["east", "north", "south"], rows))
    return pd.DataFrame({**columns, "region": region, "x": x, "y": 2 * x + random.normal(size=rows)})


@pytest.fixture(params=["frame", "csv", "parquet", "parquet folders", "csv folders"])
def data(request, tmp_path, monkeypatch):
    monkeypatch.setattr("fitline.sources.text.reader.PARTITION_BYTES", 30_000)
    frame, path = people(), tmp_path / "people"
    if request.param == "frame":
        return frame
    parts = frame.groupby("region") if "folders" in request.param else [(None, frame)]
    for region, part in parts:
        file = path / f"region={region}" / "part" if region else path
        file.parent.mkdir(parents=True, exist_ok=True)
        part = part.drop(columns="region") if region else part
        if request.param.startswith("csv"):
            part.to_csv(file, index=False)
        else:
            pq.write_table(pa.Table.from_pandas(part, preserve_index=False), file, row_group_size=250)
    return path


@pytest.mark.parametrize(
    "condition",
    [
        "age >= 18 and region in ('north', 'east')",
        "not (n < 2600) or age = 20",
        "region != 'east' and -5 < n and n <= 1500",
        "day >= '2020-09-01' and n not in (2999, 2500)",
        "region = 'south' or n > 2000 and n < 2010",
    ],
)
def test_the_rows_are_those_that_sql_would_keep(data, condition):
    with sqlite3.connect(":memory:") as database:
        people().astype({"day": str}).to_sql("people", database)
        kept = pd.read_sql(f"SELECT * FROM people WHERE {condition}", database)
        ((excluded,),) = database.execute(f"SELECT count(*) FROM people WHERE NOT ({condition})")
    model = fitline.fit(data, "y ~ x", where=condition, folds=3)
    assert model.to_dict()["rows"] == {"used": len(kept), "dropped": 3000 - len(kept) - excluded, "excluded": excluded}
    assert model.coef == approx(np.polyfit(kept.x, kept.y, 1)[::-1], rel=1e-10)
    assert model.cv.rmse == approx(fitline.fit(kept, "y ~ x", folds=3).cv.rmse, rel=1e-10)


def test_row_groups_that_cannot_match_are_not_read(tmp_path, monkeypatch):
    pq.write_table(pa.Table.from_pandas(people()), tmp_path / "p.parquet", row_group_size=250)
    read, load = set(), columnar._load
    monkeypatch.setattr(columnar, "_load", lambda file, groups, *rest: read.update(groups) or load(file, groups, *rest))
    model = fitline.fit(
        tmp_path / "p.parquet", "y ~ x", where=["day >= '2020-08-01'", "n < 2400"], rows=tmp_path / "r.csv"
    )
    assert (read, model.profile.rows) == ({8, 9}, 270)
    assert pd.read_csv(tmp_path / "r.csv").line.tolist() == list(range(2131, 2401))


def test_cells_of_excluded_rows_are_not_judged_but_those_of_kept_rows_are(command):
    lines = [f"{n % 2},{n + 1},{n * n % 7}" for n in range(40)]
    Path("t.csv").write_text("\n".join(["keep,x,y", *lines, "0,about 3,1", "0,-1,1", "1,4,2"]))
    assert (
        "21 rows (where keep == 1; 22 excluded)" in command("fit", "t.csv", "y ~ log(x)", "--where", "keep == 1").stdout
    )
    assert 'line 42, column x: "about 3"' in command("fit", "t.csv", "y ~ x", "--where", "keep == 0").stderr
    assert command("fit", "t.csv", "y ~ log(x)", "--where", "line() not in (42, 43)").exit_code == 0


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("region == 'Nort'", "Did you mean 'north'"),
        ("region in ('east', 'suoth')", "Did you mean 'south'"),
        ("region != 'soutth'", "Did you mean 'south'"),
        ("region == 'xyz'", "labels are 'east', 'north' and 'south'"),
        ("age > 200", "fails in 2,969 rows, and a gap leaves it unknown in 31"),
        ("agee > 2", "Did you mean age"),
        ("__import__('os')", "not a function"),
    ],
)
def test_a_slip_in_a_condition_is_named(condition, message):
    with pytest.raises(FitlineError, match=message):
        fitline.fit(people(), "y ~ x", where=condition)


def test_every_command_that_reads_data_takes_a_condition(command):
    people().to_csv("p.csv", index=False)
    pd.read_csv("p.csv").query("n >= 2900").to_csv("kept.csv", index=False)
    command("fit", "p.csv", "y ~ x", "--where", "n < 100", "--save", "m.json", "--report", "r.html")
    assert "where n &lt; 100; 2,900 excluded" in Path("r.html").read_text()
    assert json.loads(command("show", "m.json", "--json").stdout)["where"] == "n < 100"
    assert len(command("predict", "m.json", "p.csv").stdout.splitlines()) == 3001  # the model's own is not applied
    for key, *words in [
        ("head", "peek", "{}"),
        ("cost", "cost", "{}", "y ~ x"),
        ("terms", "descend", "{}", "y ~ x"),
        ("terms", "grid", "{}", "y ~ 0 + x", "--range", "x=0:3:0.01"),
        ("models", "compare", "{}", "y ~ x", "y ~ 1"),
        ("ranges", "summarize", "{}", "y ~ x"),
        ("rmse", "score", "m.json", "{}"),
        ("predictions", "predict", "m.json", "{}"),
    ]:
        chosen = command(*(word.format("p.csv") for word in words), "--where", "n >= 2900", "--json")
        whole = command(*(word.format("kept.csv") for word in words), "--json")
        got, wanted = (json.loads(run.stdout, parse_float=lambda text: f"{float(text):.9g}") for run in (chosen, whole))
        assert key == "head" or got[key] == wanted[key]
        assert key != "head" or (got["rows"], got["head"][0][0]) == (100, "2900")


def test_summaries_of_different_conditions_add():
    one, other = (fitline.summarize(people(), "y ~ x", where=where) for where in ("n < 1000", "n >= 2500"))
    model, rows = fitline.fit(one + other), people().query("n < 1000 or n >= 2500")
    assert model.coef == approx(np.polyfit(rows.x, rows.y, 1)[::-1], rel=1e-10)
    assert model.to_dict()["where"] == "n < 1000; and also n >= 2500"


def test_row_groups_that_are_kept_whole_mix_with_those_that_are_cut(tmp_path):
    people().to_parquet(tmp_path / "people", row_group_size=50)
    model = fitline.fit(tmp_path / "people", "y ~ x", where="n < 275")
    assert model.to_dict()["rows"]["used"] == 275


@pytest.mark.parametrize("form", ["frame", "csv", "parquet"])
def test_long_whole_numbers_are_compared_by_all_their_digits(tmp_path, form):
    start = 1_700_000_000_000_000_000
    frame = data = people(600).assign(stamp=np.array([start + n for n in range(600)]))
    if form != "frame":
        data = tmp_path / "people"
        frame.to_csv(data, index=False) if form == "csv" else frame.to_parquet(data, row_group_size=50)
    for condition, kept in ((f"stamp >= {start + 301}", 299), (f"stamp - {start + 7} < 70", 77)):
        assert fitline.fit(data, "y ~ x", where=condition).to_dict()["rows"]["used"] == kept


def test_nan_is_missing_whatever_a_row_group_says(tmp_path):
    frame = people(600)
    flag = pa.array(np.where(frame.n % 6, 1.0, np.nan), from_pandas=False)
    pq.write_table(pa.table({"flag": flag, "x": frame.x, "y": frame.y}), tmp_path / "people", row_group_size=50)
    assert fitline.fit(tmp_path / "people", "y ~ x", where="missing(flag)").to_dict()["rows"]["used"] == 100


def test_a_condition_that_is_undefined_is_named_for_the_rows_that_it_drops():
    frame = people()
    with pytest.warns(fitline.FitlineWarning):
        model = fitline.fit(frame, "y ~ n", where="log(x) > 0")
    assert f"log(x) > 0 {(frame.x < 0).sum():,}" in str(model)


@pytest.mark.parametrize("options", [{}, {"by": "region"}])
def test_a_mistyped_label_in_a_term_gets_the_nearest(options):
    with pytest.raises(FitlineError, match=r"Did you mean 'north'.*\n.*\n {24}\^"):
        fitline.fit(people(), "y ~ x + I(region ==   'Nort')", **options)


def test_a_part_that_is_summarized_may_lack_a_label():
    parts = [fitline.summarize(part, "y ~ I(region == 'north')") for _, part in people().groupby("region")]
    whole = fitline.fit(people(), "y ~ I(region == 'north')")
    assert fitline.fit(parts[0] + parts[1] + parts[2]).coef == approx(whole.coef)


def test_a_condition_keeps_codes_apart_where_a_fit_does():
    frame = people(600).assign(genes=["AaBb", "aabb", "AABB"] * 200, side=["left", "Left", "right"] * 200)
    assert fitline.fit(frame, "y ~ x", where="genes == 'aabb'").profile.rows == 200
    assert fitline.fit(frame, "y ~ x", where="side == 'left'").profile.rows == 400
