"""`table`: saved models, or several formulas on one table, side by side."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import PurePath
from typing import Any

from fitline.api.data import paths_in
from fitline.api.fitting import fit
from fitline.api.outputs import outputs
from fitline.api.using import load
from fitline.arguments import one_of
from fitline.display.exports.side_by_side import WRITERS, ModelTable, as_html, write_workbook
from fitline.display.shown import Shown, columns_of
from fitline.errors import FitlineError, UsageError
from fitline.options import OPTIONS
from fitline.questions.side_by_side import side_by_side
from fitline.questions.tables import TermRow, term_table
from fitline.result import Result
from fitline.spec import Spec, spec_of, with_options
from fitline.words import listing

MOST_MODELS = 100
OF_THE_TABLE = ("to", "out", "digits", "no_stars")  # the other options are those of the fits
SUFFIXES = {".txt": "text", ".md": "markdown", ".tex": "latex", ".html": "html", ".csv": "csv", ".xlsx": "xlsx"}


@with_options
def table(*models: Any, **options: Any) -> ModelTable:
    """Models side by side, as a journal prints them: `table(first, second)` or `table(data, "y ~ a", "y ~ a + b")`.

    A model may be a saved file, or the fits of `by`. A dict of models gives each a title. The result is text, which for
    `to="xlsx"` is the plain table.
    """
    spec = spec_of("table", options)
    to = _format_of(spec)
    with outputs([path for given in models for path in paths_in(given)], out=spec.out) as files:
        titles, fits = zip(*_models_in(models, spec), strict=True)
        sides = side_by_side(fits, titles, stars=not spec.no_stars)
        text = ModelTable(WRITERS.get(to, WRITERS["text"])(sides, spec.digits))
        if to == "xlsx":
            files.write("out", lambda path: write_workbook(sides, spec.digits, path))
        else:
            files.write("out", lambda path: path.write_text(text + "\n", encoding="utf-8"))
    terms = [(number, *term) for number, model in enumerate(fits, 1) for term in term_table(model)]
    text.page, text.columns = as_html(sides, spec.digits), columns_of(("model", *TermRow._fields), terms)
    text.remarks = [
        f"Model ({number}) has findings, which fit and show explain: {listing(codes, 8)}."
        for number, model in enumerate(fits, 1)
        if (codes := [finding.code for finding in model.findings])
    ]
    return text


def _format_of(spec: Spec) -> str:
    """The one that is asked for, or else the one that the file's name implies."""
    suffix = PurePath(spec.out).suffix.lower() if paths_in([spec.out]) else ""
    if spec.to is None:
        if suffix and suffix not in SUFFIXES:
            raise UsageError(f"A table is written as {', '.join(SUFFIXES)}.\nFor a {suffix} file, choose with --to.")
        return SUFFIXES.get(suffix, "text")
    to = one_of("--to", spec.to, tuple(SUFFIXES.values()))
    if to == "xlsx" and suffix != ".xlsx":
        raise UsageError("--to xlsx writes a workbook, so it needs a file, as in --out table.xlsx.")
    if to != "xlsx" and suffix == ".xlsx":
        raise UsageError(f"--to {to} writes text, which no spreadsheet opens as {spec.out}.\nLeave out --to.")
    return to


def _models_in(given: Sequence[Any], spec: Spec) -> list[tuple[str, Result]]:
    """Each with its title."""
    of_fits = {name: value for name, value in spec.given.items() if name not in OF_THE_TABLE}
    rest = [each for one in given[1:] for each in (one if isinstance(one, list | tuple) else [one])]
    if rest and all(map(_is_formula, rest)):
        _refuse_too_many(rest)
        return [("", fit(given[0], formula, **of_fits)) for formula in rest]
    if any(map(_is_formula, (*given[:1], *rest))):
        raise UsageError('table takes saved models, or the data and then its formulas, as in data.csv "y ~ a" "y ~ b".')
    for name in of_fits:
        raise UsageError(
            f"{OPTIONS[name].flag} shapes a fit, and these models are already fitted.\n"
            "Fit them again with it, or give table the data and formulas."
        )
    found = list(islice(_titled(given, ""), MOST_MODELS + 1))
    if not found:
        raise UsageError("table needs models, or data and formulas.")
    _refuse_too_many(found)
    return found


def _is_formula(given: Any) -> bool:
    return isinstance(given, str) and "~" in given[1:] and not os.path.exists(os.path.expanduser(given))


def _refuse_too_many(models: Sequence[Any]) -> None:
    if len(models) > MOST_MODELS:
        raise UsageError(f"A table holds up to {MOST_MODELS} models.\nFor many groups, use export --to csv.")


def _titled(given: Any, title: str) -> Iterator[tuple[str, Result]]:
    if isinstance(given, Result):
        yield title, given
    elif isinstance(given, list | tuple):
        for each in given:
            yield from _titled(each, title)
    elif isinstance(given, Mapping):
        for key, each in given.items():
            names = map(str, key if isinstance(key, tuple) else [key])
            yield from _titled(each, ", ".join(filter(None, [title, *names])))
    elif isinstance(given, Shown):
        raise FitlineError("That is no model, and a table is of models.\nFor a summary, put formulas after it.")
    elif paths_in([given]) and PurePath(given).suffix.lower() in (".csv", ".tsv", ".parquet", ".xlsx"):
        raise UsageError(f'{given} is data, so formulas must follow it, as in "y ~ a" "y ~ a + b".')
    else:
        yield from _titled(load(given), title)
