"""Rows written as CSV and Parquet, and read back by other programs. The model is y = 2.2 + 0.6 x."""

import csv
import datetime as dt
import io
import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fitline
from fitline.display.spreadsheet import as_text_cell
from fitline.errors import FitlineError, UsageError

RESULTS = ["predicted", "low", "high"]


@pytest.fixture(scope="module")
def model():
    return fitline.fit({"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def as_csv(model, data):
    out = io.BytesIO()
    fitline.predict(model, data, out=out)
    return list(csv.reader(io.StringIO(out.getvalue().decode(), newline="")))


def as_parquet(model, data):
    fitline.predict(model, data, out="out.parquet")
    return pq.read_table("out.parquet")


def parts(folder, *notes):
    """A folder of Parquet files, each with its own type of `note`."""
    (folder / "parts").mkdir()
    for number, note in enumerate(notes):
        pq.write_table(pa.table({"note": note, "x": [float(number)] * len(note)}), folder / f"parts/{number}.parquet")
    return "parts"


def test_many_partitions_are_written_in_the_inputs_order(model, folder, monkeypatch):
    monkeypatch.setattr("fitline.sources.text.reader.PARTITION_BYTES", 1000)
    (folder / "new.csv").write_text("id,x\n" + "".join(f"{row:05},{row}\n" for row in range(3000)))
    ids, expected = [f"{row:05}" for row in range(3000)], pytest.approx([2.2 + 0.6 * row for row in range(3000)])
    header, *rows = as_csv(model, "new.csv")
    assert (header, [row[0] for row in rows]) == (["id", "x", *RESULTS], ids)
    assert [float(row[2]) for row in rows] == expected
    table = as_parquet(model, "new.csv").to_pydict()
    assert (table["id"], table["x"], table["predicted"]) == (ids, list(range(3000)), expected)


def test_numbers_keep_every_digit_and_a_gap_is_empty(model):
    _, first, second = as_csv(model, {"x": [6, None]})
    assert float(first[1]) == model.predict({"x": [6]})[0]
    assert list(map(float, first)) == pytest.approx([6, 5.8, 1.6750781418, 9.9249218582])
    assert second == [""] * 4
    assert as_parquet(model, {"x": [6, None]})["predicted"].null_count == 1


def test_formulas_stay_text_and_signed_numbers_stay_numbers(model):
    risky, safe = ["=1+1", "+A1", "-E1", "-1-2", "@SUM(A1)", "\t=1", "=é"], ["-5", "-1.5e-7", "+3", "a=b", "5-", ""]
    data = {"=note": risky + safe, "x": [1] * 13}
    assert [row[0] for row in as_csv(model, data)] == ["'=note", *(f"'{cell}" for cell in risky), *safe]
    assert as_parquet(model, data)["=note"].to_pylist() == risky + safe


@settings(max_examples=150)
@given(st.lists(st.text('-+=@.19e,"\n\r\t é', max_size=4), min_size=2, max_size=5), st.integers(0, 1))
def test_any_text_comes_back_as_its_harmless_form(model, cells, start):
    table = pa.table({"note": cells, "x": [1] * len(cells)}).slice(start)
    assert [row[0] for row in as_csv(model, table)[1:]] == [as_text_cell(cell) for cell in cells[start:]]


def test_a_tsv_file_quotes_its_tabs(model, folder):
    fitline.predict(model, {'a "b"\tc': ["d\te", "f,g"], "x": [1, 2]}, out="out.tsv")
    rows = csv.reader((folder / "out.tsv").read_text().splitlines(), delimiter="\t")
    assert [row[0] for row in rows] == ['a "b"\tc', "d\te", "f,g"]


def test_an_input_column_gives_way_to_a_result_of_its_name(model):
    data = {"x": [6], "low": ["a"], "low (input)": ["b"]}
    names = ["x", "low (input) (input)", "low (input)", *RESULTS]
    assert as_csv(model, data)[0] == as_parquet(model, data).column_names == names


def test_no_rows_give_just_the_names(model, folder):
    (folder / "new.csv").write_text("note,x\n")
    assert as_csv(model, "new.csv") == [["note", "x", *RESULTS]]
    assert as_parquet(model, "new.csv").shape == (0, 5)


def test_nested_and_binary_cells_are_written(model):
    table = pa.table({"list": [[1, 2]], "bytes": [b"\xff"], "day": [dt.date(2020, 3, 4)], "x": [1]})
    assert as_csv(model, table)[1][:3] == ["[1, 2]", r"b'\xff'", "2020-03-04"]
    assert as_parquet(model, table).select(range(4)) == table


def test_a_date_feature_is_not_written_as_a_count_of_days(folder):
    (folder / "days.csv").write_text("day,y\n2020-01-01,1\n2020-01-02,3\n2020-01-03,4\n")
    assert as_parquet(fitline.fit("days.csv", "y ~ day"), "days.csv")["day"][0].as_py() == "2020-01-01"


@pytest.mark.parametrize(
    ("notes", "expected"),
    [
        ([[None], ["a"], [None]], [None, "a", None]),
        ([[1], [2.5], [3]], [1, 2.5, 3]),
        ([[7], [0.5], ["007"]], ["7", "0.5", "007"]),
        ([pa.array(["a"]).dictionary_encode(), ["b"], [[1]]], ["a", "b", "[1]"]),
    ],
)
def test_a_column_whose_type_differs_between_files_loses_nothing(model, folder, notes, expected):
    table = as_parquet(model, parts(folder, *notes))
    assert (table["note"].to_pylist(), table["x"].to_pylist()) == (expected, [0, 1, 2])
    assert sorted(os.listdir()) == ["out.parquet", "parts"]


def test_a_value_that_the_wider_type_would_round_is_refused(model, folder):
    with pytest.raises(FitlineError, match="Column note has several types"):
        as_parquet(model, parts(folder, [2**60 + 1], [0.5]))
    assert os.listdir() == ["parts"]


def test_other_formats_are_refused(model):
    with pytest.raises(UsageError, match=r"not \.ods"):
        fitline.predict(model, {"x": [1]}, out="out.ods")
    assert not os.listdir()


def test_writing_rows_does_not_import_pandas(model, folder):
    model.save("model.json")
    (folder / "new.csv").write_text("note,x\n=a,1\n")
    script = """import sys, fitline
for out in ("out.csv", "out.parquet"): fitline.predict("model.json", "new.csv", out=out)
sys.exit("pandas" in sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)
