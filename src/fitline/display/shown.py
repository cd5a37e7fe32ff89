"""What every result that users hold can do: print as its command does, and become a pandas or Polars table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any

from fitline.checks.finding import Finding
from fitline.display.layout import as_html, as_text
from fitline.errors import FitlineError
from fitline.sources.base import NOTHING_LEFT_OUT, LeftOut
from fitline.words import Line, Paragraph, counted


class Tabular:
    def table_columns(self) -> Mapping[str, Any]:
        """The result's main table, as columns of one length."""
        raise NotImplementedError

    def to_pandas(self) -> Any:
        return _library("pandas").DataFrame(dict(self.table_columns()))

    def to_polars(self) -> Any:
        # Polars would hold an array of Python's strings as opaque objects.
        columns = self.table_columns().items()
        plain = {name: list(c) if getattr(c, "dtype", None) == "object" else c for name, c in columns}
        return _library("polars").DataFrame(plain, nan_to_null=True, strict=False)


class Shown(Tabular):
    def paragraphs(self) -> list[Paragraph]:
        """What it says to a person, most important first."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.paragraphs())

    def _repr_html_(self) -> str:
        return as_html(self.paragraphs())


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise FitlineError(f"to_{name} needs {name}, which fitline does not.\nInstall it: pip install {name}") from None


def columns_of(names: Iterable[str], rows: Sequence[Sequence[Any]]) -> dict[str, list[Any]]:
    return {name: [row[place] for row in rows] for place, name in enumerate(names)}


def findings_of(findings: Sequence[Finding]) -> list[Paragraph]:
    return [
        [
            Line(f"! {finding.code}", "warning"),
            Line(finding.message, indent=2),
            *([Line(f"Try: {finding.command}", indent=2, wrap=False)] if finding.command else []),
        ]
        for finding in findings
    ]


def rows_in_words(used: int, dropped: int, left_out: LeftOut = NOTHING_LEFT_OUT) -> str:
    rows = counted(used, "row") + (f" used, {dropped:,} dropped" if dropped else "")
    return rows if left_out.where is None else f"{rows} (where {left_out.where}; {left_out.excluded:,} excluded)"


def rows_as_dict(used: int, dropped: int, left_out: LeftOut) -> dict[str, Any]:
    """The same for the JSON."""
    rows: dict[str, Any] = {"rows": {"used": used, "dropped": dropped, "excluded": left_out.excluded}}
    return rows if left_out.where is None else rows | {"where": left_out.where}
