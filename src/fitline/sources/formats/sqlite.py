"""SQLite files, through Python's own driver.

SQLite gives each cell its own type. ADBC's driver wants one for a column: it fails at the first 1.5 below a thousand
whole numbers, and rounds every number to 7 digits where one cell is empty text.
"""

from __future__ import annotations

import sqlite3
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from fitline.sources.base import ReadOptions
from fitline.sources.bytestream import File, on_disk, reading
from fitline.sources.formats.kept import CHUNK_CELLS, column_from, kept
from fitline.sources.formats.queries import READ_ONLY, statement
from fitline.sources.pieces import HEAD_ROWS, Reader, Values

_TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name"


def open_sqlite(file: File, options: ReadOptions) -> Reader:
    file = on_disk(file)
    with reading(file.name), closing(sqlite3.connect(f"{Path(file.path).as_uri()}?mode=ro", uri=True)) as database:
        database.set_authorizer(_no_other_file)
        database.set_progress_handler(lambda: None, 1_000_000)  # so that Ctrl-C can end a slow query
        query = statement(file.name, options.query, database.execute(_TABLES).fetchall())
        with reading(file.name, READ_ONLY):
            cursor = database.execute(query)
            names = [column[0] for column in cursor.description or ()]
            fetch = partial(cursor.fetchmany, max(HEAD_ROWS, CHUNK_CELLS // max(1, len(names))))
            return kept(file.name, names, map(_columns, iter(fetch, [])))


def _columns(rows: list[tuple[Any, ...]]) -> list[Values]:
    cells, width = list(chain.from_iterable(rows)), len(rows[0])
    return [column_from(cells[i::width]) for i in range(width)]


def _no_other_file(action: int, *_: object) -> int:
    """ATTACH and VACUUM INTO could write elsewhere, even from a database that is opened only to be read."""
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK
