"""Text in many partitions: no row is lost, and every line number is true."""

import gzip
import os
import subprocess
import sys
from unittest import mock

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sources.reading import batches, opened, read, scan

from fitline.errors import FitlineError
from fitline.sources.base import Request
from fitline.sources.text import reader as text

PACKINGS = {
    "plain": str.encode,
    "gzip": lambda content: gzip.compress(content.encode()),
    "zstd": lambda content: pa.compress(content.encode(), "zstd", asbytes=True),
    "utf-16": lambda content: content.encode("utf-16"),
}


def rows(start, stop, note="a"):
    return "".join(f"{i},{note}\n" for i in range(start, stop))


@pytest.fixture(params=[4, 3000], ids=["top", "deep"])
def above(request, small_partitions):
    return request.param


def test_a_quote_inside_a_cell_is_just_text(write, above):
    path = write("x,note\n" + rows(0, above) + rows(0, 1, '3" pipe') + rows(1, 3) + rows(3, 4, '3" pipe'))
    assert read(path, ["x"])["x"] == [*range(above), 0, 1, 2, 3]


@pytest.mark.parametrize(
    ("bad", "problem"),
    [
        ('7,"open\n', "a quote opens and never closes"),
        ('7,"open\n8,a\n9,"again\n', "a quote opens and never closes"),
        ("7,a,b\n", "3 fields, but the table has 2"),
        ("7\n", "1 field, but the table has 2"),
    ],
)
@pytest.mark.parametrize("below", [0, 1500])
def test_a_malformed_row_is_an_error_at_its_line(write, above, bad, problem, below):
    with pytest.raises(FitlineError, match=f"data.csv, line {above + 2}: {problem}"):
        read(write("x,note\n" + rows(0, above) + bad + rows(0, below)), ["x"])


def test_a_value_beyond_the_last_name_is_an_error(write):
    with pytest.raises(FitlineError, match="line 3002: a value in field 3"):
        read(write("x,y,\n" + "1,2,\n" * 3000 + "1,2,5\n"))


@pytest.mark.parametrize("packing", PACKINGS)
def test_quoted_line_breaks_that_look_like_rows_stay_in_their_field(write, small_partitions, packing):
    note = '"' + "9,z\n" * 30 + '"'
    content = "Title\nx,note\n" + rows(0, 2000) + rows(2000, 2200, note) + "\n"
    found = scan(write(PACKINGS[packing](content)), ["x"])
    assert found.columns["x"] == list(range(2200))
    assert found.lines == [*range(3, 2003), *range(2003, 2003 + 200 * 31, 31)]
    with pytest.raises(FitlineError, match=f"line {2004 + 200 * 31}, column x"):
        read(write(PACKINGS[packing](content + "oops,a\n")))


def test_a_field_may_be_longer_than_a_partition(write, small_partitions):
    assert read(write("x,note\n" + rows(0, 2000) + rows(0, 2, "z" * 10_000)), ["x"])["x"][-3:] == [1999, 0, 1]


def test_blank_rows_do_not_exist_but_rows_of_gaps_do(write, above):
    found = scan(write("x,note\n" + rows(0, above) + '\n,\n  \n"",""\n,b\nNA,\n'), ["x"])
    assert found.columns["x"][above:] == [None, None]
    assert found.lines[above:] == [above + 6, above + 7]


def test_rows_have_distinct_positions_and_the_shares_add_up(write, small_partitions):
    source = opened(write("x,note\n" + rows(0, 5000)))
    found = batches(source, Request(("x",)))
    assert len({batch.position + row for batch in found for row in range(batch.rows)}) == 5000
    assert sum(partition.share for partition in source.partitions(Request(("x",)))) == pytest.approx(1)
    assert source.preview(Request(("x",))).numbers["x"].tolist() == list(range(1000))


@pytest.mark.parametrize("packing", ["plain", "utf-16"])
def test_the_size_is_exact_for_a_short_file_and_estimated_for_a_long_one(write, packing):
    assert opened(write(PACKINGS[packing]("x,note\n" + rows(0, 900) + "\n,\n"))).size == 900
    longer = opened(write(PACKINGS[packing]("x,note\n" + rows(10_000, 60_000))))
    assert longer.size == pytest.approx(50_000, rel=0.01)


@pytest.mark.parametrize("count", [2, 3000])
@pytest.mark.parametrize("numbers", [(), ("x",)])
def test_carried_columns_are_the_text_as_written(write, count, numbers):
    path = write(("x;a;a\n" + '1,50;"é;";NA\n' * count).encode("cp1252"))
    (batch,) = batches(opened(path), Request(numbers, carry=True))
    assert batch.carried.column_names == ["x", "a", "a"]
    assert [column.to_pylist() for column in batch.carried.columns] == [
        ["1,50"] * count,
        ["é;"] * count,
        ["NA"] * count,
    ]


def test_a_file_that_changes_or_vanishes_is_an_error(write):
    path = write("x,note\n" + rows(0, 3000))
    (partition,) = opened(path).partitions(Request(("x",)))
    os.utime(path, (0, 0))
    with pytest.raises(FitlineError, match="changed while"):
        partition.read()
    path.unlink()
    with pytest.raises(FitlineError, match="every worker must see it"):
        partition.read()


@pytest.mark.parametrize("packing", ["gzip", "zstd"])
def test_a_truncated_archive_is_an_error(write, packing):
    with pytest.raises(FitlineError, match=r"Cannot read .*data\.csv"):
        read(write(PACKINGS[packing]("x,note\n" + rows(0, 60_000))[:-20]))


def test_small_files_are_read_without_the_slow_imports(write):
    import pyarrow.parquet as pq

    short, longer, parquet = write("x,g\n1,a\n"), write("x,g\n" + rows(0, 3000), "b.csv"), write("", "c.parquet")
    pq.write_table(pa.table({"x": [1, None], "g": ["a", "b"]}), parquet)
    script = """
import sys
from fitline.sources import open_source
from fitline.sources.base import ReadOptions, Request
for data in [{"x": [1], "g": ["a"]}, *sys.argv[1:]]:
    [part.read() for part in open_source(data, ReadOptions()).partitions(Request(("x",), ("g",)))]
    print(*(name for name in ("pandas", "pyarrow", "pyarrow.compute", "charset_normalizer") if name in sys.modules))
"""
    run = subprocess.run([sys.executable, "-c", script, short, longer, parquet], capture_output=True, text=True)
    assert run.stdout.splitlines() == ["", "", "pyarrow", "pyarrow"], run.stderr


@settings(max_examples=120)
@given(
    st.lists(st.sampled_from(["1", "a", ",", ",", '"', '"', " ", "\n", "\r\n", "\r", "\n2,b\n"]), max_size=14),
    st.integers(3, 30),
)
def test_cutting_a_file_changes_neither_its_rows_nor_its_errors(tmp_path_factory, tokens, size):
    """The awkward text is read once by the head's own splitting, and once, far down, by pyarrow in tiny blocks."""

    def outcome(count, size):
        path = tmp_path_factory.getbasetemp() / "cut.csv"
        path.write_bytes(("x,g\n" + "1,a\n" * count + "".join(tokens)).encode())
        try:
            with (
                mock.patch.object(text, "PARTITION_BYTES", size),
                mock.patch("fitline.sources.text.layout.HEAD_ROWS", 30),
            ):
                found = scan(path, labels=["x", "g"], sep=",", skip=0)
        except FitlineError:
            return None
        return found.columns["x"][count:], found.columns["g"][count:], [line - count for line in found.lines[count:]]

    assert outcome(32, size) == outcome(32, 1 << 20) == outcome(16, 1 << 20)
