"""From `--query` to SQL, for any database."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from fitline.errors import FitlineError, UsageError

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
