"""Tables in memory."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sources.reading import batches, kinds, opened, read

from fitline.errors import FitlineError, UsageError
from fitline.sources.base import Request

CELLS = {
    "whole": [1, None, -200],
    "real": [2020.0, 2.5, None],
    "flag": [True, None, False],
    "g": [" a", None, "NA"],
    "price": [Decimal("0.10"), None, Decimal("1234.56")],
    "day": [dt.date(1970, 1, 3), None, dt.date(1969, 12, 31)],
    "moment": [dt.datetime(1970, 1, 2, 12), None, dt.datetime(1970, 1, 1)],
    "spelled": ["1.5", "n/a", None],
}
MAKERS = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "nullable": lambda cells: pd.DataFrame(cells).convert_dtypes(),
    "objects": lambda cells: pd.DataFrame(cells, dtype=object),
    "polars": pl.DataFrame,
    "arrow": pa.table,
}


@pytest.mark.parametrize("times", [1, 1000])
@pytest.mark.parametrize("maker", MAKERS)
def test_every_library_gives_the_same_values(maker, times):
    frame = MAKERS[maker]({name: cells * times for name, cells in CELLS.items()})
    numbers = {
        "whole": [1, None, None],
        "real": [2020, 2.5, None],
        "flag": [1, None, 0],
        "g": ["a", None, "NA"],
        "price": [0.1, None, 1234.56],
        "day": [2, None, -1],
        "moment": [1.5, None, 0],
        "spelled": [1.5, None, None],
    }
    labels = {
        "whole": ["1", None, None],
        "real": ["2020", "2.5", None],
        "flag": ["True", None, "False"],
        "price": ["0.1", None, "1234.56"],
        "day": ["1970-01-03", None, "1969-12-31"],
        "moment": ["1970-01-02 12:00:00", None, "1970-01-01"],
    }
    assert list(kinds(frame).values()) == ["number", "number", "boolean", "label", "number", "date", "date", "number"]
    assert read(frame, missing=["-200"]) == {name: values * times for name, values in numbers.items()}
    assert read(frame, labels=list(labels), missing=["-200"]) == {name: each * times for name, each in labels.items()}
    (batch,) = batches(opened(frame), Request(carry=True))
    assert (batch.carried.column_names, batch.carried["g"].to_pylist()) == (list(CELLS), CELLS["g"] * times)


def test_text_gives_the_labels_that_a_frame_gives(write):
    path = write("real,day\n2020.0,3 Jan 1970\n2.5,1970-01-02T12:00\n")
    assert read(path, labels=["real", "day"]) == {"real": ["2020", "2.5"], "day": ["1970-01-03", "1970-01-02 12:00:00"]}
    assert read({"x": np.array([0.1, 3], np.float32)}, labels=["x"]) == {"x": ["0.1", "3"]}


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"g": pd.Categorical([2, None, 10])}),
        pl.DataFrame({"g": pl.Series(["2", None, "10"], dtype=pl.Categorical)}),
        pa.table({"g": pa.array([2, None, 10]).dictionary_encode()}),
    ],
)
def test_categoricals_are_labels_whatever_they_look_like(frame):
    assert read(frame) == {"g": ["2", None, "10"]}


def test_zones_durations_and_periods_are_understood():
    frame = pd.DataFrame(
        {
            "at": pd.to_datetime(["1970-01-02 13:00+01:00"]),
            "for": pd.to_timedelta(["36h"]),
            "in": pd.period_range("2020Q1", periods=1, freq="Q"),
        }
    )
    assert read(frame) == {"at": [1.5], "for": [1.5], "in": [18262]}


def test_the_index_is_never_a_column_and_names_become_text():
    frame = pd.DataFrame({0: [3, 1, 2], 1: [6, 4, 5]}).sort_values(0)
    assert read(frame) == read(pa.Table.from_pandas(frame)) == {"0": [1, 2, 3], "1": [4, 5, 6]}


@pytest.mark.parametrize("maker", ["dict", "pandas", "polars", "arrow"])
def test_numeric_columns_are_not_copied(maker):
    frame = MAKERS[maker]({"x": np.arange(5000.0)})
    parts = [part.read() for part in opened(frame).partitions(Request(("x",), cells=2000))]
    assert [(batch.position, batch.rows) for batch in parts] == [(0, 2000), (2000, 2000), (4000, 1000)]
    assert np.shares_memory(parts[1].numbers["x"], np.asarray(frame["x"]))


def test_a_word_in_an_object_column_is_reported_with_its_row():
    with pytest.raises(FitlineError, match='row 2001, column x: "lots" is not a number'):
        batches(opened({"x": [1.5] * 2000 + ["lots"]}), Request(("x",), cells=300))


def test_masked_values_are_gaps():
    assert read({"x": np.ma.array([1, 2], mask=[0, 1])}) == {"x": [1, None]}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": [1, 2], "y": [1]}, "x has 2 values and y has 1"),
        ({"x": 3}, "not a list"),
        ({"x": np.eye(2)}, "not a list"),
        ({}, "no columns"),
        (42, "Cannot read data"),
        (pl.LazyFrame({"x": [1]}), "Cannot read data"),
    ],
)
def test_what_is_no_table_is_refused(data, message):
    with pytest.raises(FitlineError, match=message):
        opened(data)


def test_options_for_text_are_refused():
    with pytest.raises(UsageError, match="--sep is for a text file"):
        opened({"x": [1]}, sep=";")
