"""What the databases share. A query runs once, and a temporary file keeps its rows for every pass."""

from __future__ import annotations

import pickle
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import IO, Any

import numpy as np

from fitline.errors import FitlineError, UsageError
from fitline.sources.base import clean_name
from fitline.sources.bytestream import File, temporary
from fitline.sources.cells.values import typed
from fitline.sources.pieces import HEAD_ROWS, Piece, Plan, Raw, Reader, Values, cut, rows_at

READ_ONLY = "Check the query. It must be one statement, and may only read."
_MOST_LISTED = 30


def statement(name: str, query: str | None, tables: Sequence[tuple[str, ...]]) -> str:
    """The SQL for `--query`, which may be just a table's name. Each table comes after its schema, if it has one."""
    if query is None:
        chosen = tables
    elif not isinstance(query, str) or not query.strip():
        raise UsageError('--query is a table\'s name, or SQL such as "SELECT * FROM sales".')
    else:
        chosen = _called(query.strip(), tables, str) or _called(query.strip(), tables, str.casefold)
        if not chosen and re.search(r"[\s(*]", query.strip()):
            return query
    if len(chosen) == 1:
        return "SELECT * FROM " + ".".join('"' + part.replace('"', '""') + '"' for part in chosen[0])
    if not tables:
        raise FitlineError(f"{name} has no tables.")
    names = [".".join(table).removeprefix("public.") for table in chosen or tables]
    listed = ", ".join(names[:_MOST_LISTED]) + (", ..." if len(names) > _MOST_LISTED else "")
    problem = f"has {len(chosen):,} tables:" if chosen else f"has no table {query}. Its tables are"
    raise FitlineError(f"{name} {problem} {listed}.\nGive --query with a table's name, or with SQL.")


def _called(wanted: str, tables: Sequence[tuple[str, ...]], key: Any) -> list[tuple[str, ...]]:
    return [table for table in tables if key(wanted) in (key(table[-1]), key(".".join(table)))]


def column_from(cells: Sequence[Any]) -> Values:
    """Python's values as a column: numbers as an array, text as a list, and a mixture as a sheet has it, in a tuple."""
    values = typed(cells)
    if isinstance(values, np.ndarray):
        return values
    return list(cells) if set(map(type, cells)) <= {str, type(None)} else tuple(cells)


def kept(name: str, names: Sequence[str], chunks: Iterable[Sequence[Values]]) -> Reader:
    """Each chunk has a column for each name. A column's type may change from one to the next."""
    if not names:
        raise FitlineError(f"The query gives no columns of {name}.\nGive one that starts with SELECT.")
    top: Sequence[Values] = [[] for _ in names]
    sizes: list[int] = []

    def write(out: IO[bytes]) -> None:
        nonlocal top
        for columns in chunks:
            if len(columns[0]):
                top = top if sizes else [values[:HEAD_ROWS] for values in columns]
                sizes.append(len(columns[0]))
                pickle.dump(columns, out, pickle.HIGHEST_PROTOCOL)

    file, rows = temporary(name, write), len(top[0])
    head = Raw(dict(enumerate(top)), rows_at(name, 0, rows))
    cleaned = dict(enumerate(map(clean_name, names)))
    return Reader(name, cleaned, head, partial(_pieces, file, sizes), sum(sizes), whole=rows == sum(sizes))


def _pieces(file: File, sizes: list[int], plan: Plan) -> Iterator[Piece]:
    start, total = 0, sum(sizes)
    with file.open() as stream:
        for rows in sizes:
            columns = pickle.load(stream)  # this process wrote it, and only its user can open it
            yield from cut(dict(enumerate(columns)), file.name, start, rows, total, plan)
            start += rows
