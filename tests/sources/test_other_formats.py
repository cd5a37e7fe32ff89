"""Compression, Parquet's corners, zips, JSON, and the formats that are refused by name."""

import bz2
import datetime as dt
import gzip
import io
import json
import lzma
import pickle
import struct
import sys
import tarfile
import zipfile

import numpy as np
import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sources.reading import B_COLUMNS, B, kinds, opened, read, scan

import fitline
from fitline.errors import FitlineError
from fitline.sources.formats import json_records, zips

CSV = ("x,y\n" + B).encode()
RECORDS = [{"x": x, "y": y} for x, y in zip(*B_COLUMNS.values(), strict=True)]


@pytest.mark.parametrize("level", [1, 5, 9])
def test_bzip2_is_read_at_every_level(write, level):
    assert read(write(bz2.compress(CSV, level))) == B_COLUMNS


@pytest.mark.parametrize("kind", [0, 15])
def test_zstd_may_open_with_a_frame_to_skip(write, kind):
    skipped = struct.pack("<II", 0x184D2A50 + kind, 4) + b"size"
    assert read(write(skipped + pa.compress(CSV, "zstd", asbytes=True))) == B_COLUMNS


def test_empty_parts_and_folder_markers_are_passed_over(write, tmp_path):
    parts = [write(b"", "0.csv"), write(CSV, "1.csv"), write(gzip.compress(b""), "2.csv.gz")]
    write(b"\0", "year_$folder$")
    assert read(tmp_path) == read(f"{tmp_path}/*") == read(parts) == B_COLUMNS
    with pytest.raises(FitlineError, match=r"0\.csv is empty"):
        read(parts[0])


@pytest.mark.parametrize("where", [None, "x > 2"])
def test_int96_timestamps_keep_their_year_also_through_predict(tmp_path, where):
    days = [dt.datetime(year, 12, 31) for year in (1, 1500, 2020, 2300, 9999)]
    path, out = tmp_path / "spark.parquet", tmp_path / "out.parquet"
    table = pa.table({"day": days, **B_COLUMNS})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False, row_group_size=2)
    assert read(path)["day"] == [(day - dt.datetime(1970, 1, 1)).days for day in days]
    fitline.predict(fitline.fit(path, "y ~ x"), path, out=out, where=where)
    assert pq.read_table(out)["day"].to_pylist() == (days[2:] if where else days)


@pytest.mark.parametrize("files", [1, 3])
def test_a_page_that_fails_its_checksum_is_refused(tmp_path, files):
    for number in range(files):
        path = tmp_path / f"{number}.parquet"
        table = pa.table({"x": [1.0, 2.5, 4.0]})
        pq.write_table(table, path, compression="none", use_dictionary=False, write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(struct.pack("<d", 2.5), struct.pack("<d", 3.5)))
    with pytest.raises(FitlineError, match=rf"{files - 1}\.parquet.*checksum"):
        read(tmp_path)


def test_a_column_of_128_bit_integers_does_not_stop_a_parquet_file(tmp_path):
    wide, size = pl.Series([1, 2, 3, 4, 2**100], dtype=pl.Int128), pl.Series(list("sllsl"), dtype=pl.Enum(["s", "l"]))
    pl.DataFrame({"id": wide, "size": size, **B_COLUMNS}).write_parquet(tmp_path / "wide.parquet")
    assert fitline.fit(tmp_path / "wide.parquet", "y ~ x").coef == pytest.approx([2.2, 0.6], rel=1e-13)
    assert opened(tmp_path / "wide.parquet").columns[1].order == ("s", "l")
    assert read(tmp_path / "wide.parquet", labels=["id"])["id"][-1] == str(2**100)


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def test_a_zip_gives_its_one_table(write):
    path = write(zipped({"d/": "", "d/a.csv": CSV, "README.txt": "Hello", "__MACOSX/d/._a.csv": "junk"}), "data.zip")
    assert (read(path), opened(path).name, opened(path).paths) == (B_COLUMNS, f"{path}/d/a.csv", [str(path)])


def test_a_zip_of_several_tables_lists_them_and_one_can_be_named(write):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["z"], [7], [8]):
        book.active.append(row)
    book.save(saved)
    path = write(zipped({"a.csv": CSV, "sub/b [1].xlsx": saved.getvalue()}), "data.zip")
    with pytest.raises(FitlineError, match=r"(?s)holds 2 files: a\.csv, sub/b \[1\]\.xlsx.*data\.zip/a\.csv"):
        opened(path)
    assert (read(path / "a.csv"), read(path / "sub/b [1].xlsx")) == (B_COLUMNS, {"z": [7, 8]})
    with pytest.raises(FitlineError, match=r"has no c\.csv\. It holds a\.csv"):
        opened(path / "c.csv")
    with pytest.raises(FitlineError, match="neither a folder nor a zip"):
        opened(write(CSV) / "a.csv")


def test_a_zip_that_swells_or_nests_or_is_damaged_is_refused(write, monkeypatch):
    monkeypatch.setattr(zips, "ALWAYS_UNPACKED", 1000)
    whole = zipped({"a.csv": CSV})
    wrong_sum = whole.replace(struct.pack("<I", zipfile.crc32(CSV)), b"oops")
    cases = {
        "limit is 200 times": zipped({"a.csv": "x,y\n" + "1,2\n" * 100_000}),
        "zip inside a zip": zipped({"inner.zip": whole}),
        "no table": zipped({}),
        "cut short": whole[:-30],
        "CRC": wrong_sum,
    }
    for message, content in cases.items():
        with pytest.raises(FitlineError, match=message):
            opened(write(content, "bad.zip"))


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


JSON = {
    "lines": as_lines(RECORDS),
    "lines from Windows": "\ufeff" + as_lines(RECORDS).replace("\n", "\r\n").rstrip(),
    "lines in UTF-16": as_lines(RECORDS).encode("utf-16"),
    "packed lines": gzip.compress(as_lines(RECORDS).encode()),
    "a list": json.dumps(RECORDS),
    "an indented list": json.dumps(RECORDS, indent=2).encode("utf-16"),
    "a list under a key": json.dumps({"count": 5, "data": RECORDS}),
}


@pytest.mark.parametrize("form", JSON)
def test_json_records_are_a_table(write, form):
    assert read(write(JSON[form])) == B_COLUMNS


@pytest.mark.parametrize("spelled", [as_lines, json.dumps])
def test_json_cells_follow_the_rules_of_other_files(write, spelled):
    records = [
        {"id": 2**60 + 1, "x": "NA", "at": {"day": "1970-01-03", "town": "Ayr"}, "tags": [1]},
        {"x": 2.5, "id": 2**60 + 2, "at": None, "ok": True},
        {"id": 2**60 + 3, "x": "3", "at": {"town": "Ayr"}, "ok": False},
    ]
    path = write(spelled(records))
    assert list(kinds(path)) == ["id", "x", "at.day", "at.town", "tags", "ok"]
    assert read(path, ["id", "x", "at.day", "ok"], ["at.town"]) == {
        "id": [2**60 + 1, 2**60 + 2, 2**60 + 3],
        "x": [None, 2.5, 3],
        "at.day": [2, None, None],
        "ok": [None, 1, 0],
        "at.town": ["Ayr", None, "Ayr"],
    }


def test_json_lines_keep_their_lines_across_blocks(write, monkeypatch):
    monkeypatch.setattr(json_records, "BLOCK_BYTES", 4096)
    lines = [json.dumps({"x": number, "g": "ab"[number % 2]}) for number in range(3000)]
    lines[1500], lines[2000] = "", '{"x": 0.5}'
    found = scan(write("\n".join(lines)))
    assert found.columns["x"] == [*range(1500), *range(1501, 2000), 0.5, *range(2001, 3000)]
    assert found.lines == [*range(1, 1501), *range(1502, 3001)]
    for bad, message in {'{"x": "many"}': ", column x", '{"x": 1': ": this is not valid JSON", "[1]": ": this"}.items():
        lines[2500] = bad
        with pytest.raises(FitlineError, match=f"line 2501{message}"):
            read(write("\n".join(lines)))


def tarred():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    return packed.getvalue()


def as_npy():
    np.save(saved := io.BytesIO(), np.eye(3))
    return saved.getvalue()


REFUSED = {
    "RDS.*\n.*readRDS": gzip.compress(b"X\n\0\0\0\3\0\4\5\0\0\3\5\0"),
    "RData": bz2.compress(b"RDX3\nX\n\0\0\0\3"),
    "ARFF": b"% Iris\n%\n\n@RELATION iris\n@ATTRIBUTE x REAL\n@DATA\n1\n2\n",
    "HDF5": b"\x89HDF\r\n\x1a\n" + bytes(50),
    "pickle": pickle.dumps(B_COLUMNS),
    "PDF": b"%PDF-1.7\n1 0 obj\n",
    "NumPy": as_npy(),
    "xz": lzma.compress(CSV),
    "tar": tarred(),
    "web page": b"\n<!DOCTYPE html>\n<html>",
    r"web page \(": "<html><body>1,2</body></html>".encode("utf-16"),
    "XML": b'<?xml version="1.0"?><rows/>',
    "line 1: this is not valid JSON": b'```json\n[{"x": 1, "y": 2}]\n```',
    "no records": b"[[1, 2], [3, 4]]",
    "not one list of records": b'{"x": {"0": 1, "1": 2}, "y": {"0": 2, "1": 4}}',
}


@pytest.mark.parametrize("what", REFUSED)
def test_other_formats_are_refused_by_name(write, what):
    with pytest.raises(FitlineError, match=what):
        opened(write(REFUSED[what]))


@pytest.mark.parametrize("header", ["ORC,y", "[x],[y]", "{x},y", "CDF,y", "BZh1,y", "<x>,y", "PARENT,y"])
def test_a_header_that_starts_like_a_format_is_still_text(write, header):
    assert list(read(write(f"{header}\n{B}")).values()) == list(B_COLUMNS.values())


def test_a_missing_library_gets_its_install_command(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(FitlineError, match=r"is a Stata file.*\n.*pip install pyreadstat"):
        opened(write(b"<stata_dta><header>"))
