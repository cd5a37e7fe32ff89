"""No data row is lost to the search for the table's end, and its size and packing change nothing."""

import gzip
import re
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sources.reading import batches, opened, read

from fitline.errors import FitlineError
from fitline.sources.base import Request
from fitline.sources.text import reader

FIRST_CELLS = {
    "count": str,
    "day": lambda i: f"{1900 + i // 28}-03-{i % 28 + 1:02}",
    "name": lambda i: f"{['North', 'Old South', 'East'][i % 3]}{'abcdefg'[i % 7] * (i // 7 % 9)}",
}
FOOTERS = {
    "none": [],
    "source": ["Source: an office"],
    "padded": ["", "Figures are not yet final||", "Last updated: in May||"],
    "long": ["", *["Note: there is more to be said of this"] * 60],
    "total": ["Total|{x}|{y}"],
    "total and note": ["Total|{x}|{y}", "Average|1.5|2", "", "Copyright 2020 Someone"],
    "table": ["", "Yearly changes", "key|x|y", *["2020|1.5|2"] * 90, "", "(c) Someone"],
    "padded table": ["Changes, by year:||", "when|a|b", *["2020|1.5|2"] * 90],
}
DAMAGE = {
    "a field too few": lambda cells: [cells[:2]],
    "a field too many": lambda cells: [[*cells, "7"]],
    "a word": lambda cells: [[cells[0], "oops", cells[2]]],
    "words": lambda cells: [[cells[0], "oops", "again"]],
    "a note": lambda cells: [cells, ["Note: the meter was changed here"]],
    "a note with commas": lambda cells: [cells, [""], ["Here the meter was changed", "by us", "for good"]],
    "the header again": lambda cells: [cells, ["key", "x", "y"]],
    "two rows in one": lambda cells: [cells + cells],
}
TABLES = {
    "first": st.sampled_from(list(FIRST_CELLS)),
    "count": st.sampled_from([5, 9, 25, 41, 70, 200]),
    "sep": st.sampled_from(",;\t"),
    "ending": st.sampled_from(["\n", "\r\n"]),
    "size": st.sampled_from([64, 300, 1000, 1 << 20]),
    "zipped": st.booleans(),
}


def table(first, count):
    return [[FIRST_CELLS[first](i), f"{i % 17}.5", str(100 + i)] for i in range(count)]


def outcome(folder, rows, footer, sep, ending, size, zipped, last_ending=True):
    """The y of each row and the lines that were passed over. The head is kept short, so that small files outrun it."""
    lines = [sep.join(cells) for cells in [["key", "x", "y"], *rows]] + [line.replace("|", sep) for line in footer]
    content = (ending.join(lines) + ending * last_ending).encode()
    path = folder / "damaged.csv"
    path.write_bytes(gzip.compress(content) if zipped else content)
    with mock.patch.object(reader, "PARTITION_BYTES", size), mock.patch("fitline.sources.text.layout.HEAD_ROWS", 45):
        source = opened(path)
        found = batches(source, Request(("x", "y")))
    return [y for batch in found for y in batch.numbers["y"].tolist()], [(p.first, p.last) for p in source.passed]


def footer_for(name, rows):
    sums = {"x": sum(float(cells[1]) for cells in rows), "y": sum(int(cells[2]) for cells in rows)}
    return [line.format(**sums).replace(",", "") for line in FOOTERS[name]]


@settings(max_examples=150)
@given(footer=st.sampled_from(list(FOOTERS)), **TABLES)
def test_every_row_is_read_and_nothing_below_them(tmp_path_factory, footer, first, count, **form):
    rows = table(first, count)
    lines = footer_for(footer, rows)
    found, passed = outcome(tmp_path_factory.getbasetemp(), rows, lines, **form)
    assert found == list(range(100, 100 + count))
    assert passed == ([(count + 2 + (lines[0] == ""), count + 1 + len(lines))] if lines else [])


@settings(max_examples=200)
@given(damage=st.sampled_from(list(DAMAGE)), place=st.floats(0, 1), footer=st.sampled_from(list(FOOTERS)), **TABLES)
def test_a_bad_row_with_more_below_is_an_error_at_its_line(
    tmp_path_factory, damage, place, footer, first, count, **form
):
    rows = table(first, count)
    lines, at = footer_for(footer, rows), 1 + round(place * (count - 3))
    bad = DAMAGE[damage](rows[at])
    rows[at : at + 1] = bad
    with pytest.raises(FitlineError, match=rf"line {at + 1 + len(bad)}\b"):
        outcome(tmp_path_factory.getbasetemp(), rows, lines, **form)


@settings(max_examples=100)
@given(kept=st.floats(0, 1), last_ending=st.booleans(), **TABLES)
def test_a_last_row_that_was_cut_short_is_an_error(tmp_path_factory, kept, last_ending, first, count, **form):
    rows = table(first, count)
    start = "|".join(rows[-1][:2])
    rows[-1] = start[: 1 + round(kept * (len(start) - 1))].split("|")
    with pytest.raises(FitlineError, match=rf"line {count + 1}: \d fields?, but"):
        outcome(tmp_path_factory.getbasetemp(), rows, [], last_ending=last_ending, **form)


@pytest.mark.parametrize("above", [3, 60_000])
@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("filler", [b"a", b"\0"])
def test_a_row_past_the_limit_is_refused_by_its_name(write, above, zipped, filler):
    content = (
        b"x,g\n"
        + b"1,a\n" * above
        + (b"2," + filler * (33 << 20) + b"\n3,a\n" if filler == b"a" else filler * (40 << 20))
    )
    path = write(gzip.compress(content, 1) if zipped else content)
    with pytest.raises(FitlineError, match=re.escape(f"line {above + 2}: this row is longer than the limit of 32 MB")):
        read(path, ["x"])
    path.unlink()


@pytest.mark.parametrize("at", [6, 7])
def test_a_row_of_words_does_not_make_a_later_table_the_one_that_is_read(write, at):
    rows = [
        f"{name},{number}.5,east" for number, name in enumerate(["Ann", "Bob", "Cy", "Di", "Ed", "Flo", "Gus", "Hal"])
    ]
    rows[at] = "Ivy,oops,east"
    lines = ["name,x,region", *rows, "", "Yearly figures:", "p,q,r", "1,2,3", "4,5,6", "7,8,9", ""]
    with pytest.raises(FitlineError, match=rf"line {at + 2}.*oops"):
        read(write("\n".join(lines).encode()), ["x"])
