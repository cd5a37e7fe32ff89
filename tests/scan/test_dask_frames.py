"""A Dask DataFrame, on threads and on a cluster."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from scan.support import ROWS, least_squares

import fitline
from fitline.errors import FitlineError, UsageError


@pytest.fixture(params=["threads", "cluster"])
def where(request):
    return {"scheduler": request.getfixturevalue("client")} if request.param == "cluster" else {}


@pytest.fixture
def frame(columns):
    return pd.DataFrame(columns)


def test_a_frame_gives_the_fit_and_the_rows_of_pandas(frame, columns, where, tmp_path):
    spread = dd.from_pandas(frame, npartitions=4)
    assert fitline.fit(spread, "y ~ a + b", **where).coef == pytest.approx(least_squares(columns), rel=1e-10)
    model = fitline.fit(spread, "y ~ a + g", errors="hc1", **where)
    expected = fitline.fit(frame, "y ~ a + g", errors="hc1")
    assert model.names == expected.names
    assert [*model.coef, *model.stderr] == pytest.approx([*expected.coef, *expected.stderr], rel=1e-12)
    assert model.rows(spread, **where)["line"].tolist() == list(range(1, ROWS + 1))
    fitline.predict(model, spread, out=tmp_path / "new.parquet", **where)
    written = pq.read_table(tmp_path / "new.parquet")
    assert written["g"].to_pylist() == columns["g"].tolist()
    assert written["predicted"].to_numpy() == pytest.approx(expected.predict(frame), rel=1e-10)


def test_empty_partitions_and_the_index_are_passed_over(frame, where):
    kept = frame.loc[12_000:, ["a", "b", "y"]]
    spread = dd.from_pandas(frame[["a", "b", "y"]], npartitions=4).map_partitions(lambda part: part.loc[12_000:])
    assert fitline.fit(spread, **where).coef == pytest.approx(least_squares(kept), rel=1e-10)


def test_a_bad_cell_is_placed_by_partition_and_row(where):
    cells = pd.DataFrame({"x": [*map(str, range(7)), "3+"], "y": np.arange(8)})
    with pytest.raises(FitlineError, match=r'partition 1, row 4, column x: "3\+" is not a number'):
        fitline.fit(dd.from_pandas(cells, npartitions=2), "y ~ x", **where)


def test_the_current_client_is_used_and_rows_stay_on_its_workers(frame, columns, client):
    def only_on_a_worker(part):
        from distributed import get_worker

        return get_worker() and part

    spread = dd.from_pandas(frame, npartitions=3)
    spread = spread.map_partitions(only_on_a_worker, meta=spread.dtypes.to_dict())
    with client.as_current():
        assert fitline.fit(spread, "y ~ a + b").coef == pytest.approx(least_squares(columns), rel=1e-10)


def test_no_rows_and_no_table_are_refused(frame):
    spread = dd.from_pandas(frame[["a", "y"]], npartitions=2)
    with pytest.raises(FitlineError, match="no rows"):
        fitline.fit(spread[spread.a < 0])
    for other in (spread.a.rename(None), spread.to_dask_array()):
        with pytest.raises(UsageError, match="Give a Dask DataFrame"):
            fitline.fit(other)


def test_a_pandas_column_may_be_called_dask():
    assert fitline.fit(pd.DataFrame({"dask": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]})).coef == pytest.approx([2.2, 0.6])
