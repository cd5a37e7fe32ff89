import os
from datetime import UTC, date, datetime
from pathlib import Path

import openpyxl
import pyarrow as pa
import pytest

import fitline
from fitline.errors import FitlineError


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return fitline.fit({"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]})


def columns_in(path):
    sheet = openpyxl.load_workbook(path).active
    assert all(cell.data_type != "f" and cell.hyperlink is None for row in sheet.rows for cell in row)
    return {name: list(cells) for name, *cells in sheet.iter_cols(values_only=True)}


def test_a_text_file_gives_numbers_as_numbers_and_text_as_text(model):
    lines = ["x,code,=note,y,long", "1,007,=1+1,2.5,1234567890123456789", "NA,12,<r>a&b</r>,NA,1", "3,5,mailto:a,-4,2"]
    Path("new.csv").write_text("\n".join(lines))
    fitline.predict(model, "new.csv", out="out.xlsx")
    columns = columns_in("out.xlsx")
    assert columns["x"] == [1, None, 3] and columns["y"] == [2.5, "NA", -4]
    assert columns["code"] == ["007", "12", "5"] and columns["long"][0] == "1234567890123456789"
    assert columns["=note"] == ["=1+1", "<r>a&b</r>", "mailto:a"]
    assert columns["predicted"] == [pytest.approx(2.8), None, pytest.approx(4)]


def test_a_typed_table_keeps_its_types_as_far_as_a_sheet_can(model):
    columns = {
        "x": [1, 2],
        "zip": ["12345", "54321"],
        "flag": [True, None],
        "day": [date(2024, 2, 29), date(1850, 1, 1)],
        "zoned": [datetime(2024, 1, 1, tzinfo=UTC), None],
        "id": [2**60 + 1, 7],
        "odd": [float("inf"), float("nan")],
    }
    fitline.predict(model, pa.table(columns), out="out.xlsx")
    as_a_sheet_can = {
        "day": [datetime(2024, 2, 29), "1850-01-01"],
        "zoned": ["2024-01-01 00:00:00+00:00", None],
        "id": [str(2**60 + 1), 7],
        "odd": ["inf", None],
    }
    written = columns_in("out.xlsx")
    assert {name: written[name] for name in columns} == columns | as_a_sheet_can


def test_every_table_of_rows_can_be_a_workbook(command):
    command("sample", "sales")
    command("fit", "sales.csv", "sales ~ price", "--by", "region", "--rows", "rows.xlsx", "--out", "terms.xlsx")
    assert len(columns_in("rows.xlsx")["residual"]) == 1248
    assert columns_in("terms.xlsx")["region"] == ["east", "east", "north", "north", "south", "south"]
    command("fit", "sales.csv", "sales ~ week", "--time", "week", "--where", "store == 'Ashby'", "--save", "m.json")
    command("predict", "m.json", "--ahead", 2, "--out", "ahead.xlsx")
    assert columns_in("ahead.xlsx")["week"] == [datetime(2024, 12, 30), datetime(2025, 1, 6)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (lambda: {"x": range(1_048_576)}, "holds 1,048,575 rows"),
        (lambda: {"x": [1], "note": ["a" * 32_768]}, "one in row 2 has 32,768"),
    ],
)
def test_what_no_sheet_holds_is_refused_and_nothing_is_left(model, rows, message):
    with pytest.raises(FitlineError, match=message):
        fitline.predict(model, rows(), out="out.xlsx")
    assert not os.listdir()
