"""Looking at data before fitting it: `peek`, and the `sample` to try it on."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from fitline.api.data import as_summary, as_table, open_data, pool_for, read_options
from fitline.api.outputs import outputs
from fitline.api.reading_notes import note_reading
from fitline.arguments import one_of
from fitline.display.peek import ColumnView, Peek
from fitline.errors import CellError, FitlineError, UsageError
from fitline.files import PathLike
from fitline.scan.numbered import numbered
from fitline.scan.run import Pool, scan_sum
from fitline.scan.where import chosen
from fitline.sources.base import Column, Request, Source
from fitline.sources.pieces import in_sequence
from fitline.spec import spec_of, with_options
from fitline.summary.drawing import Drawing
from fitline.summary.overview import MOST_LABELS, Overview, overview_of
from fitline.words import defined

HEAD_ROWS, LABELS_SHOWN = 5, 5
SAMPLES = ("houses", "sales", "standards", "trial")


def sample(table: PathLike | None = None, out: PathLike | None = None) -> Path:
    """The path of a small synthetic table: "houses", "sales", "standards" or "trial". With `out`, it is copied there.

    A path may stand alone, as in `sample("houses.csv")` or `sample("sales.csv")`.
    """
    if out is None and table not in (None, *SAMPLES):
        table, out = Path(table).stem if Path(table).stem in SAMPLES else "houses", table
    original = Path(__file__).parents[1] / "data" / f"{one_of('sample', table or 'houses', SAMPLES)}.csv"
    if out is None:
        return original
    if Path(out).exists() and not (Path(out).is_file() and Path(out).read_bytes() == original.read_bytes()):
        raise FitlineError(f"{out} is already there.\nGive the sample another name with --out.")
    with outputs([], out=out) as files:
        files.write("out", lambda path: path.write_bytes(original.read_bytes()))
    return Path(out)


@with_options
def peek(data: Any, **options: Any) -> Peek:
    """The first rows, each column's type, range and gaps, and how the file was read.

    `plot` draws each column against `target`, which is by default the last that holds numbers.
    """
    spec = spec_of("peek", options)
    if as_summary(data) is not None:
        raise UsageError("peek needs the rows, and a summary holds none.\nTo print a summary, use fitline show.")
    with pool_for(data, spec) as pool:
        source, _ = open_data(as_table(data), None, {}, read_options(spec))
        with outputs(source.paths, plot=spec.plot) as files:
            result = _peek(pool, chosen(source, pool, spec.where))
            files.plot("peek", result, spec.target)
    note_reading(source)
    return result


def _peek(pool: Pool, source: Source) -> Peek:
    uses = Counter(column.name for column in source.columns)
    request, seen, problems = _overview(pool, source, [column for column in source.columns if uses[column.name] == 1])
    gaps = dict(zip(request.numbers + request.labels, seen.gaps.tolist(), strict=True))
    ends = dict(zip(request.numbers, zip(seen.low, seen.high, strict=True), strict=True))
    labels = dict(zip(request.labels, seen.labels, strict=True))
    views = []
    for name, kind, skip, *_ in source.columns:
        low, high = map(defined, ends.get(name, (math.nan, math.nan)))
        found = sorted(labels.get(name, ()))
        distinct = len(found) if name in labels and len(found) <= MOST_LABELS else None
        note = "It shares its name." if uses[name] > 1 else problems.get(name) or (skip and f"It {skip}.")
        views.append(ColumnView(name, kind, gaps.get(name), low, high, found[:LABELS_SHOWN], distinct, note))
    return Peek(source.name, seen.rows, views, _head(source), source.choices, seen.sample, seen.left_out)


def _overview(pool: Pool, source: Source, columns: Sequence[Column]) -> tuple[Request, Overview, dict[str, str]]:
    """A column with a bad cell is looked at again as text, since finding those is what peek is for."""
    problems: dict[str, str] = {}
    while True:
        numbers = tuple(c.name for c in columns if c.kind != "label" and c.name not in problems)
        request = Request(numbers, tuple(c.name for c in columns if c.name not in numbers))
        try:
            seen = scan_sum(pool, numbered(source, pool), request, partial(overview_of, request, Drawing(source.unit)))
            return request, seen, problems
        except CellError as error:
            if error.column not in numbers:
                raise
            problems[error.column] = str(error).replace("\n", " ")


def _head(source: Source) -> list[list[str]]:
    from fitline.sources.cells.arrow import python_values

    request = Request(carry=True)
    top = source.preview(request).carried
    if top is not None and not len(top):  # a condition may keep none of the first rows
        tables = in_sequence(source.partitions(request), lambda partition: partition.read().carried)
        top = next(filter(len, tables), top)
    assert top is not None
    columns = (column[:HEAD_ROWS] for column in top.columns)
    # Python would show a float32 5.1 as 5.099999904632568.
    columns = (column.cast("string") if column.type == "float32" else column for column in columns)
    cells = (["" if cell is None else str(cell) for cell in python_values(column)] for column in columns)
    return [list(row) for row in zip(*cells, strict=True)]
