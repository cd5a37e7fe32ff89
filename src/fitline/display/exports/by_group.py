"""The fits of `--by` for use elsewhere: one SQL expression that picks each row's fit, or their long table."""

from __future__ import annotations

import io

from fitline.arguments import one_of
from fitline.display.exports import exported
from fitline.display.exports.dialects import DIALECTS, Portable
from fitline.display.exports.sql import Sql
from fitline.display.table_file import packed, write_table
from fitline.errors import FitlineError, UsageError
from fitline.groups.record import Grouped
from fitline.groups.tables import long_table

MOST_IN_SQL = 10_000


def exported_groups(grouped: Grouped, to: str, original_scale: bool, dialect: str | None) -> str:
    if to == "csv" and not original_scale and dialect is None:
        write_table([packed("csv", None, long_table(grouped))], "csv", text := io.BytesIO())
        return text.getvalue().decode().removesuffix("\n")
    if to != "sql":
        raise UsageError(
            "The fits of --by export as --to sql, or as a table with --to csv alone.\n"
            "For another format, fit one group with --where."
        )
    if len(grouped) > MOST_IN_SQL:
        raise FitlineError(
            f"{len(grouped):,} groups are too many for one SQL expression, which takes up to {MOST_IN_SQL:,}.\n"
            "Export them with --to csv, and join that table to the rows."
        )
    language = Sql(grouped.first, DIALECTS[one_of("--dialect", dialect, tuple(DIALECTS))]() if dialect else Portable())
    cases = []
    for group, labels in enumerate(grouped.groups.of_groups()):
        tests = (language.among(name, [label]) for name, label in zip(grouped.groups.by, labels, strict=True))
        cases.append(f"WHEN {' AND '.join(tests)} THEN {exported(grouped.result(group), to, original_scale, dialect)}")
    return "\n".join(["CASE", *cases, "END"])
