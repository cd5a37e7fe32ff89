"""Delta Lake tables, and the others that keep their deleted rows."""

import datetime as dt
import json
import string
import struct

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sources.reading import B_COLUMNS, kinds, opened, read

import fitline
from fitline.errors import FitlineError


def rows_of(columns):
    return sorted(zip(*columns.values(), strict=True), key=repr)


def test_a_delta_table_is_read_without_its_deleted_files(tmp_path):
    table = tmp_path / "lake/my table"
    deltalake.write_deltalake(table, pa.table({"x": [9, 8], "y": [0, 0]}))
    deltalake.write_deltalake(table, pa.table(B_COLUMNS), mode="overwrite")
    parts = sorted(table.glob("*.parquet"))
    for given in (table, table.parent, f"{table}/*.parquet", parts):
        assert read(given) == B_COLUMNS
    assert (opened(table).name, opened(table).choices["format"]) == (str(table), "Delta Lake")
    assert sorted(len(read(part)["x"]) for part in parts) == [2, 5]  # a file that is named alone is just that file


def test_partitions_and_later_columns_come_from_the_log(tmp_path):
    day = dt.date(1970, 1, 3)
    first = pa.table({"x": [1, 2, 3], "town": ["a b", "é/%", None], "day": [day] * 3})
    deltalake.write_deltalake(tmp_path, first, partition_by=["town", "day"])
    later = pa.table({"x": [4], "town": ["a b"], "day": [day], "y": [7.5]})
    deltalake.write_deltalake(tmp_path, later, mode="append", schema_mode="merge")
    deltalake.DeltaTable(tmp_path).delete("x = 1")
    assert kinds(tmp_path) == {"x": "number", "town": "label", "day": "date", "y": "number"}
    assert list(kinds(tmp_path)) == ["x", "town", "day", "y"]
    expected = {"x": [2, 3, 4], "day": [2, 2, 2], "y": [None, None, 7.5], "town": ["é/%", None, "a b"]}
    assert rows_of(read(tmp_path)) == rows_of(expected)
    assert read(tmp_path / "town=a%20b", ["x"]) == {"x": [4]}


@pytest.mark.parametrize("feature", [{"delta.enableDeletionVectors": "true"}, {"delta.columnMapping.mode": "name"}])
def test_a_table_whose_files_need_the_log_goes_through_the_library(tmp_path, feature):
    more = {name: [*values, 99] for name, values in B_COLUMNS.items()}
    deltalake.write_deltalake(tmp_path, pa.table(more), configuration=feature)
    deltalake.DeltaTable(tmp_path).delete("x = 99")
    assert fitline.fit(tmp_path, "y ~ x").coef == pytest.approx([2.2, 0.6], rel=1e-13)
    with pytest.raises(FitlineError, match="Give the table's folder"):
        opened(f"{tmp_path}/**/*.parquet")


def deletion_vector(row):
    """One row's, inline, as the protocol lays it out: a Roaring bitmap, padded and written in Z85."""
    bitmap = struct.pack("<IQIIIHHIH", 1681511377, 1, 0, 12346, 1, 0, 0, 16, row)
    digits = string.digits + string.ascii_letters + ".-:+=^!/*?&<>()[]{}@%$#"
    words = struct.unpack(">9I", bitmap + b"\0\0")
    text = "".join(digits[word // 85**power % 85] for word in words for power in (4, 3, 2, 1, 0))
    return {"storageType": "i", "pathOrInlineDv": text, "sizeInBytes": len(bitmap), "cardinality": 1}


def test_a_row_that_was_deleted_within_a_file_is_left_out(tmp_path):
    deltalake.write_deltalake(tmp_path, pa.table(B_COLUMNS), configuration={"delta.enableDeletionVectors": "true"})
    (log,) = (tmp_path / "_delta_log").glob("*.json")
    actions = [json.loads(line) for line in log.read_text().splitlines()]
    next(action["add"] for action in actions if "add" in action)["deletionVector"] = deletion_vector(2)
    log.write_text("\n".join(map(json.dumps, actions)))
    assert read(tmp_path)["x"] == [1, 2, 4, 5]


def test_a_delta_table_that_lacks_a_current_file_is_refused(tmp_path):
    for _ in range(2):
        deltalake.write_deltalake(tmp_path, pa.table(B_COLUMNS), mode="append")
    next(tmp_path.glob("*.parquet")).unlink()
    with pytest.raises(FitlineError, match="Cannot read"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("marker", "name"), [("metadata/00001-a.metadata.json", "Iceberg"), (".hoodie/hoodie.properties", "Hudi")]
)
def test_iceberg_and_hudi_are_refused_by_name(write, tmp_path, marker, name):
    write("{}", marker)
    for part in "ab":
        pq.write_table(pa.table(B_COLUMNS), write("", f"data/{part}.parquet"))
    for given in (tmp_path, tmp_path / "data", f"{tmp_path}/**/*.parquet"):
        with pytest.raises(FitlineError, match=f"{name} table, whose files also hold deleted rows"):
            opened(given)
