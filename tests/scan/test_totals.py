"""A row that adds up the others never gets into a fit, and honest rows are never taken for one."""

import json

import numpy as np
import pandas as pd
import pytest

import fitline
from fitline.errors import FitlineError, FitlineWarning

pytestmark = pytest.mark.filterwarnings("ignore::fitline.FitlineWarning")


def table(rows, signs=False, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(0 if signs else 50, 10, rows).round(2)
    return pd.DataFrame({"x": x, "y": (2 * x + random.normal(0 if signs else 50, 5, rows)).round(2)})


def with_total(frame, at=None):
    at = len(frame) if at is None else at
    return pd.concat([frame[:at], frame.sum().round(2).to_frame().T, frame[at:]], ignore_index=True)


@pytest.mark.parametrize("signs", [False, True])
@pytest.mark.parametrize("rows", [12, 300, 150_000])
@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
def test_a_row_of_totals_is_refused_at_any_size(tmp_path, form, rows, signs):
    data = frame = with_total(table(rows, signs))
    if form != "frame":
        getattr(frame, f"to_{form}")(data := tmp_path / f"data.{form}", index=False)
    place = f"line {rows + 2}" if form == "csv" else f"row {rows + 1}"
    with pytest.raises(FitlineError, match=f"{place}: this row holds totals"):
        fitline.fit(data, "y ~ x")


@pytest.mark.parametrize(
    "call",
    [
        lambda data: fitline.fit(data, "y ~ x", ridge=1),
        lambda data: fitline.fit(data, "y ~ x", lasso="cv"),
        lambda data: fitline.fit(data, "log(y) ~ log(x)"),
        lambda data: fitline.fit(data, "y ~ 1", weights="x"),
        lambda data: fitline.fit(data, "y ~ x", weights=np.arange(1, 202)),
        lambda data: fitline.fit(data, "y ~ x", where="x > 55"),
        lambda data: fitline.descend(data, "y ~ x"),
        lambda data: fitline.descend(data, "y ~ x", batch=10, epochs=1),
        lambda data: fitline.summarize(data, "y ~ x"),
        lambda data: fitline.compare(data, "y ~ x", "y ~ 1"),
        lambda data: fitline.fit(data.assign(g=["a", "b", "c"] * 67), "y ~ x", by="g"),
        lambda data: fitline.fit(data.assign(g=["a", "b", "c"] * 67), "y ~ x", by="g", loss="huber"),
        lambda data: fitline.fit(data, "y ~ x", holdout=0.2),
        lambda data: fitline.fit(data, "y ~ x", holdout=0.9),
        lambda data: fitline.score(fitline.fit(table(50)), data),
        lambda data: fitline.cost(data, "y ~ x"),
    ],
)
def test_every_method_refuses_it_wherever_it_stands(call):
    with pytest.raises(FitlineError, match="row 51: this row holds totals"):
        call(with_total(table(200), at=50))


def test_the_advice_gives_the_clean_fit():
    with pytest.raises(FitlineError, match=r'--where "line\(\) != 201"'):
        fitline.fit(with_total(table(200)))
    kept = fitline.fit(with_total(table(200)), where="line() != 201")
    assert kept.coef == pytest.approx(np.polyfit(table(200).x, table(200).y, 1)[::-1], rel=1e-10)


@pytest.mark.parametrize("signs", [False, True])
def test_gaps_do_not_hide_it(signs):
    frame = table(2000, signs)
    frame.loc[::3, "x"] = np.nan
    with pytest.raises(FitlineError, match="row 2001: this row holds totals"):
        fitline.fit(with_total(frame))


def test_it_need_not_add_up_in_every_column():
    frame = with_total(table(200))
    frame.loc[200, "x"] = 50.0  # an average
    with pytest.raises(FitlineError, match="row 201: this row holds totals"):
        fitline.fit(frame)


def test_small_totals_must_add_up_in_every_column():
    x, y = [1, 2, 3, 4, 5] * 2, [2, 4, 5, 4, 5] * 2
    with pytest.raises(FitlineError, match="row 11: this row holds totals"):
        fitline.fit({"x": [*x, 30], "y": [*y, 40]})
    assert fitline.fit({"x": [*x, 30], "y": [*y, 41]}).profile.rows == 11


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([1, 2, 3], [2, 4, 6]),
        (range(-3, 5), range(-6, 10, 2)),
        (range(41), [2**k for k in range(41)]),
        ([1, *(2**k for k in range(30))], [3, *(3 * 2**k for k in range(30))]),
        ([*range(1, 20), 1e6], [*range(2, 40, 2), 2e6]),
        ([0] * 20 + [1, 1], [0] * 20 + [5, 5]),
    ],
)
def test_honest_rows_are_fitted(x, y):
    assert fitline.fit({"x": list(x), "y": list(y)}).profile.rows == len(x)


def test_chance_makes_no_totals():
    random = np.random.default_rng(1)
    for _ in range(300):
        rows = int(random.integers(7, 40))
        small, heavy = random.integers(-3, 4, (2, rows)), random.pareto(0.7, (2, rows)).round()
        for x, y in (small, heavy, (heavy[0], 2 * heavy[0] + small[0])):
            assert fitline.summarize({"x": x, "y": y}).rows == rows


@pytest.mark.parametrize("signs", [False, True])
def test_a_labelled_total_in_a_large_file_is_passed_over(tmp_path, signs):
    frame, path = table(300_000, signs), tmp_path / "data.csv"
    with_total(frame).assign(g=["north", "south"] * 150_000 + ["Total"])[["g", "x", "y"]].to_csv(path, index=False)
    with pytest.warns(FitlineWarning, match="line 300002"):
        model = fitline.fit(path, "y ~ x")
    assert model.coef == pytest.approx(np.polyfit(frame.x, frame.y, 1)[::-1], rel=1e-8)
    assert model.findings[0].code == "lines-skipped"


@pytest.mark.parametrize("name", ["fit", "descend", "cost", "summarize", "compare", "peek", "score", "predict"])
def test_every_command_tells_of_skipped_lines_once(tmp_path, command, name):
    path, saved = tmp_path / "data.csv", tmp_path / "model.json"
    path.write_text(table(20).to_csv(index=False) + "\nSource: an office\nLast updated: in May\n")
    fitline.fit(table(20), save=saved)
    arguments = {"score": [saved, path], "predict": [saved, path], "peek": [path]}.get(name, [path, "y ~ x"])
    printed, as_json = (command(name, *arguments, *more) for more in ([], ["--json"]))
    assert printed.output.count("lines 23 to 24") == 1
    assert [found["code"] for found in json.loads(as_json.stdout)["findings"]].count("lines-skipped") == 1


@pytest.mark.parametrize("options", [{}, {"by": "g"}, {"by": "g", "ridge": 1}, {"by": "g", "time": "t"}])
def test_a_row_that_only_looks_like_totals_can_be_kept(options):
    frame = with_total(table(60)).assign(g=["a", "b", "c"] * 20 + ["a"], t=range(61))
    with pytest.raises(FitlineError, match=r"row 61: this row holds totals.*\n.*--keep-totals"):
        fitline.fit(frame, "y ~ x", **options)
    assert fitline.fit(frame, "y ~ x", where="line() != 61", **options).to_dict()["rows"]["used"] == 60
    kept = fitline.fit(frame, "y ~ x", keep_totals=True, **options)
    assert kept.to_dict()["rows"]["used"] == 61
    assert kept.score(frame, keep_totals=True).rows == 61


def test_no_line_is_named_to_leave_out_of_a_folder(tmp_path):
    frame = with_total(table(60))
    frame[:30].to_csv(tmp_path / "a.csv", index=False)
    frame[30:].to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(FitlineError, match=r"b\.csv, line 32: this row holds totals.*\n.*with --where\. "):
        fitline.fit(tmp_path, "y ~ x")


def test_a_total_is_refused_with_absorbed_effects_in_a_large_table(monkeypatch):
    monkeypatch.setattr("fitline.absorb.passes.SMALL_ROWS", 0)
    with pytest.raises(FitlineError, match="row 301: this row holds totals"):
        fitline.fit(with_total(table(300)).assign(g=np.arange(301) % 7), "y ~ x | g")


def with_subtotals(each, label="{} Total", above=False):
    parts = []
    for seed, region in enumerate(["East", "North", "South"]):
        rows = table(each, seed=seed)
        total = rows.sum().round(2).to_frame().T.assign(region=label.format(region))
        parts += [total, rows.assign(region=region)] if above else [rows.assign(region=region), total]
    frame = pd.concat(parts, ignore_index=True)
    return frame.assign(shop=np.arange(len(frame)) % 2)[["region", "shop", "x", "y"]]


@pytest.mark.parametrize("each", [4, 3000])
@pytest.mark.parametrize("above", [False, True])
@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
def test_labelled_subtotals_are_refused(tmp_path, monkeypatch, form, above, each):
    monkeypatch.setattr("fitline.sources.text.reader.PARTITION_BYTES", 30_000)
    data = frame = with_subtotals(each, above=above)
    if form != "frame":
        getattr(frame, f"to_{form}")(data := tmp_path / f"data.{form}", index=False)
    place = (0 if above else each) + 1 + (form == "csv")
    with pytest.raises(FitlineError, match=f' {place}: "East Total" holds subtotals'):
        fitline.fit(data, "y ~ x")
    assert fitline.fit(data, "y ~ x", where="region in ('East', 'North', 'South')").profile.rows == 3 * each


@pytest.mark.parametrize("options", [{"by": "shop"}, {"time": "line()"}, {"holdout": 0.2}, {"where": "x > 0"}])
def test_subtotals_are_refused_under_any_choice_of_rows(options):
    frame = with_subtotals(20, "Subtotal")
    with pytest.raises(FitlineError, match='row 21: "Subtotal"'):
        fitline.fit(frame, "y ~ x", **options)
    assert fitline.fit(frame, "y ~ x", keep_totals=True, **options)


def test_rows_that_are_called_total_are_kept_unless_they_add_up_unseen():
    companies = table(60).assign(company=["Shell", "BP", "Total"] * 20)
    assert fitline.fit(companies, "y ~ x").profile.rows == 60
    sexes = with_subtotals(5, "Total")
    assert "region[T.Total]" in fitline.fit(sexes, "y ~ region").names
    with pytest.raises(FitlineError, match="holds subtotals"):
        fitline.fit(sexes, "y ~ x + region")
    assert "Total" in fitline.fit(sexes, "y ~ x", by="region")
