"""Numbers with marks, periods, and columns of unusual types."""

import datetime as dt
import subprocess
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sources.reading import kinds, read

import fitline
from fitline.errors import FitlineError


@pytest.fixture(params=[2, 3000], ids=["top", "deep"])
def above(request):
    return request.param


def days(iso):
    return (dt.date.fromisoformat(iso) - dt.date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("cell", "start"),
    [
        ("2002 Jan", "2002-01-01"),
        ("Mar 2002", "2002-03-01"),
        ("2002M11", "2002-11-01"),
        ("2002Q1", "2002-01-01"),
        ("2002 Q4", "2002-10-01"),
        ("Q2 2002", "2002-04-01"),
        ("2002-W05", "2002-01-28"),
        ("2020 W53", "2020-12-28"),
        ("2002-W01-2", "2002-01-01"),
    ],
)
def test_a_period_is_the_day_on_which_it_starts(write, cell, start):
    assert read(write(f"t,y\n{cell},1\n{cell},2\n"))["t"] == [days(start)] * 2


@pytest.mark.parametrize("cell", ["2002-W53", "2002Q5", "4417Q2", "2002 Ford"])
def test_what_only_looks_like_a_period_is_a_label(write, cell):
    assert kinds(write(f"t,y\n{cell},1\n{cell},2\n"))["t"] == "label"


def test_digits_are_dates_when_the_type_says_so(write):
    expected = [days("2002-03-15"), days("2002-03-01"), days("2002-01-01")]
    assert read(write("t,y\n20020315,1\n200203,2\n2002,3\n"), type=["t=date"])["t"] == expected
    assert read({"t": [20020315, 200203, 2002]}, type=["t=date"])["t"] == expected


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "B", "D", "h", "min", "s"])
def test_a_pandas_period_is_a_date(frequency):
    periods = pd.Series(pd.PeriodIndex(["1965-05-13", None, "2020-01-01"], freq=frequency))
    expected = read(pd.DataFrame({"t": periods.dt.start_time}))
    assert read(pd.DataFrame({"t": periods})) == read(pa.table(pd.DataFrame({"t": periods}))) == expected


def test_periods_in_parquet_are_dates_without_pandas(tmp_path):
    pd.DataFrame({"t": pd.period_range("1970-01", periods=3, freq="M"), "y": [0, 31, 59]}).to_parquet(tmp_path / "p")
    script = f"import fitline; print(*fitline.fit({str(tmp_path / 'p')!r}, 'y ~ t').coef)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "0.0 1.0\n"


def test_k_means_thousands_beside_numbers(write, small_partitions, above):
    path = write("x,y\n" + "9800,1\n" * (above + 1) + "10.3k,2\n$21k,3\n5kr,4\n")
    assert read(path)["x"][-3:] == [10_300, 21_000, 5]
    assert kinds(write("race,y\n5k,1\n10k,2\n5k,3\n"))["race"] == "label"


@pytest.mark.parametrize(("cell", "mark", "spelled"), [("44.5#", "#", "'#'"), ("44.5 b", "b", "b")])
def test_a_mark_after_a_number_names_strip(write, small_partitions, above, cell, mark, spelled):
    path = write("x,y\n" + "1.5,1\n" * (above + 2) + f"{cell},2\n: {mark},3\n")
    with pytest.raises(FitlineError, match=f'(?s)line {above + 4}, column x: "{cell}".*--strip {spelled}'):
        read(path)
    assert read(path, strip=[mark])["x"][-2:] == [44.5, None]


def test_a_column_of_marked_numbers_is_quoted_and_can_be_stripped(write):
    path = write("g,x,y\nclub,1,2 b\npub,2,4 b\nclub,3,6\n")
    for formula in (None, "y ~ x", "x ~ log(y)"):
        with pytest.raises(FitlineError, match=r'holds text.*line 2 has "2 b".*--strip b'):
            fitline.fit(path, formula)
    assert read(path, strip=["b"]) == {"g": ["club", "pub", "club"], "x": [1, 2, 3], "y": [2, 4, 6]}


@pytest.mark.parametrize("cell", ["-nan", "-NaN", "+nan", "-nan(ind)"])
def test_a_signed_nan_is_a_gap_in_files_of_any_length(write, small_partitions, above, cell):
    assert read(write("x,y\n" + "1.5,1\n" * (above + 1) + f"{cell},2\n"))["x"][-1] is None


@pytest.mark.parametrize("rows", [4, 3000])
@pytest.mark.parametrize("held", ["polars", "parquet", "arrow", "pandas"])
def test_an_unused_column_of_any_type_does_no_harm(held, rows, tmp_path):
    x = list(range(rows))
    data = pl.DataFrame({"x": x, "y": [2 * n for n in x], "list": [[n] for n in x], "record": [{"a": n} for n in x]})
    data = data.with_columns(array=pl.col("list").cast(pl.Array(pl.Int64, 1)), time=dt.time(1), nothing=None)
    if held == "polars":
        data = data.with_columns(wide=pl.col("x").cast(pl.Int128), raw=b"\xff")
    if held == "parquet":
        data.write_parquet(data := tmp_path / "t.parquet")
    elif held == "arrow":
        lists = pa.DictionaryArray.from_arrays(pa.array([0] * rows), pa.array([[1]]))
        data = (
            data.to_arrow()
            .append_column("coded", lists)
            .append_column("map", pa.array([[("a", 1)]] * rows, pa.map_(pa.string(), pa.int8())))
        )
    elif held == "pandas":
        data = data.to_pandas().assign(
            lists=pd.array([[1]] * rows, pd.ArrowDtype(pa.list_(pa.int8()))),
            bins=pd.cut(x, 2),
            sets=[{1}] * rows,
            pairs=pd.Categorical([(1, 2)] * rows),
            sparse=pd.arrays.SparseArray(x),
            complex=1j,
        )
    assert fitline.fit(data, "y ~ x").coef == pytest.approx([0, 2], abs=1e-9)
