"""Parquet, Arrow and workbooks."""

import datetime as dt
import gzip
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sources.reading import B_COLUMNS, batches, opened, read, scan

from fitline.errors import FitlineError, UsageError
from fitline.sources.base import Request
from fitline.sources.formats import columnar

COLUMNS = {"x": list(range(5000)), "g": ["a", None, "b", "a"] * 1250}


def save_ipc(opener, table, path, **options):
    with opener(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, 700)


WRITERS = {
    "parquet": lambda table, path: pq.write_table(table, path, row_group_size=700),
    "feather": lambda table, path: save_ipc(pa.ipc.new_file, table, path, compression="lz4"),
    "stream": lambda table, path: save_ipc(pa.ipc.new_stream, table, path),
}


@pytest.fixture(params=WRITERS)
def saved(request, tmp_path):
    def save(table):
        WRITERS[request.param](table, str(tmp_path / "data.bin"))
        return tmp_path / "data.bin"

    return save


def test_columnar_files_are_read_in_order(saved, monkeypatch):
    monkeypatch.setattr(columnar, "PARTITION_ROWS", 1000)
    found = scan(saved(pa.table(COLUMNS)))
    assert (found.columns, found.lines) == (COLUMNS, list(range(1, 5001)))
    assert len(found.batches) > 3
    assert found.batches[-1].where(found.batches[-1].rows - 1).endswith("data.bin, row 5000")


def test_a_stored_index_is_no_column(saved):
    frame = pd.DataFrame(B_COLUMNS, index=[9, 7, 8, 1, 3])
    assert read(saved(pa.Table.from_pandas(frame))) == B_COLUMNS


def test_a_file_without_rows_opens(saved):
    assert read(saved(pa.table(COLUMNS).slice(0, 0))) == {"x": [], "g": []}


def test_carried_columns_keep_their_types_and_repeated_names(saved):
    table = pa.table([[1, 2], ["a", "b"], [[1], [2, 3]]], names=["a", "a", "a.b"])
    (batch,) = batches(opened(saved(table)), Request(carry=True))
    assert [column.to_pylist() for column in batch.carried.columns] == [[1, 2], ["a", "b"], [[1], [2, 3]]]


def test_a_truncated_file_is_refused_by_name(saved):
    path = saved(pa.table(COLUMNS))
    path.write_bytes(path.read_bytes()[:-700])
    with pytest.raises(FitlineError, match=r"Cannot read .*data\.bin"):
        read(path)


def test_a_compressed_columnar_file_is_unpacked(saved, write):
    assert read(write(gzip.compress(saved(pa.table(COLUMNS)).read_bytes()))) == COLUMNS


def test_options_for_text_are_refused(saved):
    with pytest.raises(UsageError, match="--skip"):
        opened(saved(pa.table(COLUMNS)), skip=1)


def test_a_huge_row_group_is_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(columnar, "LARGEST_GROUP", 4000)
    pq.write_table(pa.table(COLUMNS), tmp_path / "one.parquet")
    source = opened(tmp_path / "one.parquet")
    here, on_workers = (batches(source, Request(("x",), ("g",), threads=threads)) for threads in (2, 0))
    assert [value for batch in here for value in batch.numbers["x"]] == COLUMNS["x"]
    assert ([batch.rows for batch in here], [batch.rows for batch in on_workers]) == ([1000] * 5, [5000])


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Notes"
    book.active.append(["Read me"])
    data = book.create_sheet("Data")
    for row in (
        ["Title"],
        [],
        ["day", "x", "y"],
        [dt.date(1970, 1, 3), 1.234, "2,5"],
        [],
        [None, "#N/A", 4],
        [None, 3, 5],
        [None, 4, 6],
    ):
        data.append([None, *row])
    other = book.create_sheet("Other")
    for row in (["z"], [1], [2], ["two"]):
        other.append(row)
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def test_the_first_sheet_with_a_table_is_read(workbook):
    found = scan(workbook)
    assert found.columns == {"day": [2, None, None, None], "x": [1.234, None, 3, 4], "y": [2.5, 4, 5, 6]}
    assert found.lines == [4, 6, 7, 8]


@pytest.mark.parametrize("sheet", ["other", "3", 3])
def test_a_sheet_is_chosen_by_name_or_number(workbook, sheet):
    with pytest.raises(FitlineError, match=r"book\.xlsx, sheet Other, row 4, column z"):
        read(workbook, sheet=sheet)


def test_an_unknown_sheet_lists_the_others(workbook):
    with pytest.raises(FitlineError, match="Notes, Data, Other"):
        opened(workbook, sheet="Sales")


def open_document(path, manifest=""):
    def row(*cells):
        return "<table:table-row>" + "".join(cells) + "</table:table-row>"

    word = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    sheet = f'<table:table table:name="S">{row(word("x"), word("y"))}{row(number(1), number(2.5))}</table:table>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", f"<manifest:manifest>{manifest}</manifest:manifest>")
        archive.writestr("content.xml", f"<office:document-content>{sheet}</office:document-content>")
    return path


def test_an_open_document_sheet_is_read(tmp_path):
    assert read(open_document(tmp_path / "book.ods")) == {"x": [1], "y": [2.5]}


def test_a_workbook_with_a_password_is_refused_by_name(tmp_path):
    locked = "<manifest:file-entry><manifest:encryption-data></manifest:encryption-data></manifest:file-entry>"
    with pytest.raises(FitlineError, match=r"(?s)book\.ods.*has a password"):
        opened(open_document(tmp_path / "book.ods", locked))


def test_a_damaged_or_locked_workbook_is_refused_by_name(workbook, write):
    for content in (workbook.read_bytes()[:2000], b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)):
        with pytest.raises(FitlineError, match=r"(?s)bad\.xlsx.*password"):
            opened(write(content, "bad.xlsx"))
