"""Settling each column's decimal mark or date order."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from fitline.sources.base import Kind, ReadOptions
from fitline.sources.cells.grammar import customary, evidence, looks_grouped
from fitline.sources.cells.kinds import is_plain
from fitline.sources.cells.wide import has_wide
from fitline.sources.pieces import Field, Reader


def with_forms(
    kind: Kind, fields: Sequence[Field], cells: Mapping[int, Collection[Any]], reader: Reader, options: ReadOptions
) -> list[Field]:
    """A column's own cells settle its form. Failing that, the other columns' do, or else an earlier file's."""
    given = options.decimal if kind == "number" else options.date_order
    found = [evidence(cells[field.position], kind) for field in fields]
    forms = {each.form for each in found if each.form}
    # In a file of two forms, the option is for the columns that need it.
    mixed = any(each.form == given or (each.doubts and not each.form) for each in found)
    settled = []
    for field, (own, doubts) in zip(fields, found, strict=True):
        form = given if given and (doubts or not mixed) else own or given
        saved = _saved_form(field, reader, options)
        if kind == "number" and not form:
            field = field._replace(grouped=looks_grouped(cells[field.position], doubts), saved=saved)
            form = customary(doubts, reader.head.point and not forms and not field.grouped and saved != ",")
        if not form and len(forms) == 1:
            form = _borrowed(field, doubts, *forms)
        plain = kind == "number" and not field.grouped and is_plain(cells[field.position], form, options.missing)
        plain = plain and (form is not None or saved != ",")  # else the parser would take a later 1.200 for a fraction
        plain = plain and not has_wide(cells[field.position])
        settled.append(field._replace(form=form, saved=saved, doubtful=bool(doubts and not form), plain=plain))
    return settled


def _borrowed(field: Field, doubts: Sequence[str], form: str) -> str | None:
    """The other columns' form, unless it would make fractions of what look like thousands."""
    return None if field.grouped and form in doubts[0] else form


def _saved_form(field: Field, reader: Reader, options: ReadOptions) -> str | None:
    saved = options.saved
    if field.kind == "date":
        return saved.date_orders.get(field.name) or saved.date_order
    mark = saved.decimals.get(field.name) or saved.decimal
    # A change to commas between the fields shows a program that writes decimal points; to semicolons, the opposite.
    separator = reader.choices.get("separator")
    other_custom = separator != saved.separator and (mark, separator) in ((",", "comma"), (".", "semicolon"))
    return None if other_custom else mark
