"""Stata, SPSS and SAS."""

import datetime as dt

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from sources.reading import kinds, opened, read, scan

import fitline
from fitline.errors import FitlineError
from fitline.sources.formats import statistical

WRITERS = {
    "dta": pyreadstat.write_dta,
    "sav": lambda *given, **options: pyreadstat.write_sav(*given, row_compress=True, **options),
    "zsav": lambda *given, **options: pyreadstat.write_sav(*given, compress=True, **options),
    "xpt": pyreadstat.write_xport,
}
GRADES = {1: "poor", 2: "fair", 3: "good"}


@pytest.fixture
def save(tmp_path):
    def saved(kind, columns, **options):
        WRITERS[kind](pd.DataFrame(columns), str(tmp_path / "data.bin"), **options)
        return tmp_path / "data.bin"

    return saved


def days(*date):
    return (dt.date(*date) - dt.date(1970, 1, 1)).days


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("rows", [2400, 2501])
def test_every_row_is_read_once_across_chunks(save, kind, rows, monkeypatch):
    monkeypatch.setattr(statistical, "CHUNK_CELLS", 600)
    columns = {"x": [None, *np.arange(1.0, rows)], "g": ["a", "b"] * (rows // 2) + ["c"] * (rows % 2)}
    found = scan(save(kind, columns))
    assert (found.columns, found.lines) == (columns, list(range(1, rows + 1)))
    assert len(found.batches) > 3


@pytest.mark.parametrize("kind", ["dta", "sav", "zsav"])
def test_a_file_that_was_cut_short_is_refused(save, kind):
    path = save(kind, {"x": np.random.default_rng(0).random(3000)})
    path.write_bytes(path.read_bytes()[:-4000])
    with pytest.raises(FitlineError, match="cut short"):
        read(path)


@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_a_column_whose_values_all_have_labels_is_those_labels_in_order(save, kind):
    columns = {"grade": [3, 1, 2, 1, 3, 2], "age": [20, 30, 99, 40, 50, 60], "y": [9, 1, 4, 3, 11, 6]}
    path = save(kind, columns, variable_value_labels={"grade": GRADES, "age": {99: "99 or more"}})
    model = fitline.fit(path, "y ~ grade")
    assert list(model.names) == ["Intercept", "grade[T.fair]", "grade[T.good]"]
    assert model.coef == pytest.approx([2, 3, 8], rel=1e-13)
    assert read(path, type=["grade=number"]) == columns
    assert read(path, labels=["age"], type=["age=text"])["age"][1:3] == ["30", "99 or more"]


def test_a_late_code_with_no_label_is_never_a_label_or_a_gap_in_silence(save, monkeypatch):
    path = save("dta", {"grade": [1, 2, 3] * 500 + [7]}, variable_value_labels={"grade": GRADES})
    assert kinds(path) == {"grade": "number"}
    monkeypatch.setattr(statistical, "CHUNK_CELLS", 1200)
    with pytest.raises(FitlineError, match=r"(?s)row 1501, column grade: the code 7.*--type grade=number"):
        read(path)


def test_missing_codes_are_gaps(save):
    labels = {"grade": GRADES | {9: "refused"}}
    codes = {"grade": [9], "pay": [{"lo": -9, "hi": -1}]}
    path = save("sav", {"grade": [1, 9, 3], "pay": [-8, 5, 6]}, variable_value_labels=labels, missing_ranges=codes)
    assert read(path) == {"grade": ["poor", None, "good"], "pay": [None, 5, 6]}
    labels = {"grade": GRADES | {"a": "refused"}}
    path = save("dta", {"grade": [1, "a", 3]}, variable_value_labels=labels, missing_user_values={"grade": ["a"]})
    assert read(path) == {"grade": ["poor", None, "good"]}


@pytest.mark.parametrize("kind", WRITERS)
def test_dates_are_dates(save, kind):
    columns = {"day": [dt.date(1959, 3, 4), None], "moment": [dt.datetime(2020, 1, 31, 12), None]}
    path = save(kind, columns)
    assert kinds(path) == {"day": "date", "moment": "date"}
    assert read(path) == {"day": [days(1959, 3, 4), None], "moment": [days(2020, 1, 31) + 0.5, None]}


@pytest.mark.parametrize("version", [114, 117, 118])
def test_statas_periods_are_the_days_on_which_they_start(tmp_path, version):
    starts = {"tw": (7, 2), "tm": (7, 1), "tq": (7, 1), "th": (7, 1), "td": (7, 4), "tc": (7, 4)}
    frame = pd.DataFrame({unit: pd.to_datetime(["1957-07-04", "2021-07-04", None]) for unit in starts})
    frame.to_stata(
        tmp_path / "a.dta", convert_dates={unit: unit for unit in starts}, version=version, write_index=False
    )
    assert read(tmp_path / "a.dta") == {
        unit: [days(1957, *start), days(2021, *start), None] for unit, start in starts.items()
    }
    assert opened(tmp_path / "a.dta").choices["format"] == "Stata"
