"""Where a table starts among rows of cells, what its columns are called, and what lies above its values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from fitline.errors import FitlineError
from fitline.sources.base import ReadOptions
from fitline.sources.passed import Passed
from fitline.sources.text.bottom import find_end
from fitline.sources.text.header import Search
from fitline.sources.text.rows import Row, filled, is_comment, is_names, is_value, opening, without_remark
from fitline.sources.text.shape import LONG_WITH_NAMES, Shape, first_long_run, shape_of

MOST_COLUMNS = 50_000
_TITLES = 12  # how far down the names are looked for, in a table that has no values to show where it starts


class Top(NamedTuple):
    names: dict[int, str]  # by position, without the empty columns at either edge
    shape: Shape
    first: int  # the index of the first row of data
    header: int | None  # its line
    units: list[int]  # the lines of units below the header
    passed: tuple[Passed, ...]

    def choices(self, unit: str) -> dict[str, str]:
        header = {"header": f"{unit} {self.header}" if self.header else "none"}
        return header | ({"units": " and ".join(f"{unit} {line}" for line in self.units)} if self.units else {})


def find_top(rows: Sequence[Row], options: ReadOptions, place: str, aligned: bool = False) -> Top:
    """`rows` are the first that are not blank. `place` starts a message: "houses.csv, line"."""
    rows = _without_remarks(rows) if aligned else rows
    run = first_long_run(rows)
    width, start = len(run[0].cells), rows.index(run[0])
    if width > MOST_COLUMNS:
        raise FitlineError(
            f"{place} {rows[0].line}: the table has {width:,} columns, and the limit is {MOST_COLUMNS:,}.\n"
            "Save the columns that you need, or save it as Parquet."
        )
    shape = shape_of(run, options.missing, aligned)
    search = Search(rows, [row for row in rows[start:] if len(row.cells) == width], shape, options, place)
    above = _above_values(rows, start, shape) if options.skip is None else range(1)
    data = min(above.stop, len(rows) - 1) if options.skip is None and shape.kinds else 0
    header = None if options.header is False else search.header(above, data)
    if header is None:
        first = 0 if options.skip is not None else _below_titles(rows, above, shape)
        used = _used([""] * width, rows[first:])
        names = {i: f"x{number}" for number, i in enumerate(used, 1)} | {used[-1]: "y"}
        return Top(names, shape, first, None, [], tuple(_passed_above(rows[:first], shape)))

    first = _below_details(search, header)
    written, between = search.names(header), rows[header + 1 : first]
    if between:
        written = _told_apart(written, search.names(header + 1))
    passed, units = list(_passed_above(rows[:header], shape)), [row.line for row in between if search.is_units(row)]
    if len(units) < len(between):
        passed.append(Passed("between", between[0].line, between[-1].line, opening(between[0])))
    names = {i: written[i] for i in _used(written, rows[first:])}
    return Top(names, shape._replace(names=rows[header].cells), first, rows[header].line, units, tuple(passed))


def _without_remarks(rows: Sequence[Row]) -> Sequence[Row]:
    """Even most rows of an aligned table may end in a remark, if its names and some rows show where that starts."""
    run = first_long_run(rows)
    start = rows.index(run[0])
    for width in {len(row.cells) for row in rows[:start] if is_names(row.cells)} - {len(run[0].cells)}:
        plain = any(len(row.cells) == width and is_value(row.cells[0]) for row in rows)
        if plain and all(len(without_remark(row.cells, width)) == width for row in run):
            return [*rows[:start], *(row._replace(cells=without_remark(row.cells, width)) for row in rows[start:])]
    return rows


def _first_sound(rows: Sequence[Row], start: int, shape: Shape) -> int:
    return next((at for at in range(start, len(rows)) if shape.is_sound(rows[at].cells)), len(rows))


def _above_values(rows: Sequence[Row], run: int, shape: Shape) -> range:
    """The rows above the first sound one, and below any scrap of a table that has the same shape."""
    floor, data = 0, _first_sound(rows, 0, shape)
    while data < run:
        scrap = shape._replace(names=rows[data - 1].cells if data else ())
        end = find_end(rows[data : run + 1], range(1, run + 1 - data), scrap)
        if not end or end.table is None or end.row >= LONG_WITH_NAMES:
            break
        floor, data = data + end.row, _first_sound(rows, data + end.table, shape)
    if data == len(rows):
        data = min(data, _TITLES + next((at for at, row in enumerate(rows) if not is_comment(row.cells)), 0))
    return range(floor, data)


def _below_titles(rows: Sequence[Row], above: range, shape: Shape) -> int:
    """The first row of a table that has no names. A row that could be data is never passed over."""

    def is_title(row: Row) -> bool:
        short = shape.aligned or len(filled(row.cells)) < shape.width
        return is_comment(row.cells) or (short and shape.is_note(row._replace(apart=True)))

    return next((at for at in above if not is_title(rows[at])), min(above.stop, len(rows) - 1))


def _below_details(search: Search, header: int) -> int:
    """The first row of a table that has names: the one after the last row of units or details."""
    rows, shape, first = search.rows, search.shape, header + 1
    data = _first_sound(rows, first, shape)
    for at in range(first, min(data, len(rows) - 1)):
        cells = rows[at].cells
        remark = (shape.aligned or is_comment(cells) or len(filled(cells)) == 1) and shape.is_note(rows[at])
        aside = remark or search.is_details(at, alone=data == header + 2)
        if search.is_units(rows[at]) or (aside and data < len(rows)):
            first = at + 1
        elif not shape.tally(cells[:1])[1] and (shape.holds(cells) or not shape.tally(cells)[1]):
            break  # not at `Multiplier,1,1`, where a word stands for the date: more details may follow it
    return first


def _told_apart(names: list[str], under: list[str]) -> list[str]:
    """Names that repeat are joined with the row under them, if that makes them differ: `Close ABC`, `Close XYZ`."""
    pairs, uses = list(zip(names, under, strict=False)), Counter(names)
    if len(set(pairs)) < len(names):
        return names
    return [f"{name} {more}".strip() if name and uses[name] > 1 else name for name, more in pairs]


def _used(names: Sequence[str], rows: Sequence[Row]) -> range:
    used = [i for i, name in enumerate(names) if name or any(filled(row.cells[i : i + 1]) for row in rows)] or [0]
    return range(used[0], used[-1] + 1)


def _passed_above(rows: Sequence[Row], shape: Shape) -> Iterator[Passed]:
    """Titles and comments are not worth a word, but whatever looks like data is."""
    tables = [
        row.line
        for row, under in pairwise(rows)
        if is_names(row.cells) and len(row.cells) == len(under.cells) and sum(map(is_value, under.cells)) > 1
    ]
    cells = [row.cells for row in rows if not is_comment(row.cells)]
    with_values = sum(1 < len(filled(each)) <= 2 * sum(map(is_value, each)) for each in cells)
    if tables or with_values >= LONG_WITH_NAMES or any(map(shape.holds, cells)):
        yield Passed("above", rows[0].line, rows[-1].line, opening(rows[0]), next(iter(tables), None))
