"""Folds and the sample depend on the rows and the seed, and on nothing else."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import fitline
from fitline.summary.folds import Folds
from fitline.summary.lottery import rows_under, tickets_of


def test_rows_sorted_by_firm_do_not_put_a_firm_in_one_fold():
    random = np.random.default_rng(0)
    firm, x = np.arange(120_000) // 400, random.normal(size=120_000)
    data = {"g": firm, "x": x, "y": x + random.normal(0, 1.4, 300)[firm] + random.normal(size=len(x))}
    best = fitline.compare(data, "y ~ x", "y ~ x + C(g)").to_dict()["models"][0]
    assert (best["formula"], best["cv_rmse"]) == ("y ~ x + C(g)", approx(1, abs=0.01))


def test_the_folds_and_the_sample_are_the_same_from_every_source(tmp_path, monkeypatch):
    import dask.dataframe as dd

    monkeypatch.setattr("fitline.sources.text.reader.PARTITION_BYTES", 50_000)
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 999, (40_000, 3)).astype(float), columns=["unused", "x", "y"])
    frame.loc[:19_000, "x"] = np.nan  # a column that began to be kept half way through
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.rename(columns={"unused": "not_used"}).to_csv(tmp_path / "b.csv", index=False)
    frame.to_parquet(tmp_path / "c.parquet", row_group_size=7000)
    (tmp_path / "parts").mkdir()
    for name, part in (("1.csv", frame[:25_001]), ("2.csv", frame[25_001:])):
        part.to_csv(tmp_path / "parts" / name, index=False)
    sources = [frame, dd.from_pandas(frame, npartitions=3), *tmp_path.iterdir()]
    first, *others = (fitline.fit(source, "y ~ x", folds=7, seed=2) for source in sources)
    assert first.first_pass.sample.random.sum() == 10_000
    for other in others:
        assert other.cv.rmse == approx(first.cv.rmse, rel=1e-12)
        assert np.array_equal(other.first_pass.sample.batch.numbers["y"], first.first_pass.sample.batch.numbers["y"])


@pytest.mark.parametrize("gaps", [0, 9])
@pytest.mark.parametrize("cluster", [None, "id"])
def test_ten_folds_of_ten_rows_leave_one_out(tmp_path, gaps, cluster):
    x, y = np.random.default_rng(0).normal(size=(2, 10)).tolist()
    lines = [f"{i},{x[i]},{y[i]}\n" + f"{i + 10},,1\n" * (i < gaps) for i in range(10)]
    (tmp_path / "a.csv").write_text("id,x,y\n" + "".join(lines))
    model = fitline.fit(tmp_path / "a.csv", "y ~ x", folds=10, cluster=cluster, rows=tmp_path / "rows.csv")
    left_out = [y[i] - np.polyval(np.polyfit(np.delete(x, i), np.delete(y, i), 1), x[i]) for i in range(10)]
    assert (model.cv.folds, model.cv.rmse) == (10, approx(np.sqrt(np.mean(np.square(left_out))), rel=1e-12))
    assert sorted(pd.read_csv(tmp_path / "rows.csv")["fold"]) == list(range(1, 11))
    with pytest.raises(fitline.FitlineError, match=r"more folds than there are (rows|clusters) \(10\)"):
        fitline.fit(tmp_path / "a.csv", "y ~ x", folds=11, cluster=cluster)


@pytest.mark.parametrize("period", [2, 7, 10, 12, 20, 256, 4096])
def test_no_period_in_the_rows_lines_up_with_a_fold_or_the_sample(period):
    rows = np.arange(1_000_000)
    for group, count in ((Folds(10).dealt(0, len(rows)), 10), ((tickets_of(rows) * 10).astype(int), 10)):
        table = np.bincount(rows % period * count + group, minlength=period * count)
        assert np.abs(table - table.mean()).max() < 6 * np.sqrt(table.mean())


def test_the_listed_rows_are_those_with_low_tickets():
    for bar, first, rows in ((0.013, 5, 50_000), (1e-5, 2**40 + 9, 900_000), (0.9, 4000, 200), (0.5, 7, 0)):
        tickets, listed = tickets_of(first + np.arange(rows)), rows_under(bar, first, rows)
        assert set(np.flatnonzero(tickets <= bar)) <= set(listed) <= set(np.flatnonzero(tickets <= bar + 1 / 4096))
