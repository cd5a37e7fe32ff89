"""What the user says about a file's columns, and what is remembered of one file for reading the next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from fitline.errors import FitlineError, UsageError
from fitline.sources.base import Choices, Kind, ReadOptions
from fitline.sources.options import types_of
from fitline.sources.pieces import Field, Reader

_LAYOUT = ("sheet", "sep", "skip", "header")


def given_names(reader: Reader, options: ReadOptions) -> Sequence[str] | None:
    """`--names`, or those that were given for an earlier file with the same columns."""
    alike = tuple(reader.names.values()) == options.saved.header_names
    return options.saved.names if options.names is None and alike else options.names


def names_of(reader: Reader, options: ReadOptions) -> dict[int, str]:
    own = list(reader.names.values())
    given = given_names(reader, options)
    if given is not None and len(given) == len(own) - 1 and own[0] == "":
        given = ("", *given)  # row names need none
    if given is not None and len(given) != len(own):
        raise UsageError(f"--names must name each of the {len(own)} columns of {reader.name}, and gives {len(given)}.")
    return {i: name or f"column {i + 1}" for i, name in zip(reader.names, given or own, strict=True)}


def declared_types(names: Collection[str], source: str, options: ReadOptions) -> dict[str, str]:
    """`--type` by the columns' own names. A saved type for a column that is not here is no error."""

    if not options.type and not options.saved.types:
        return {}

    def matches(typed: str) -> list[str]:
        return [typed] if typed in names else [name for name in names if name.casefold() == typed.casefold()]

    types = {name: kind for typed, kind in options.saved.types.items() for name in matches(typed)}
    for typed, kind in types_of(options.type).items():
        if len(found := matches(typed.strip("`"))) != 1:
            raise UsageError(
                f"--type names {typed}, and {source} has no such column.\nIts columns are {', '.join(names)}."
            )
        types[found[0]] = kind
    return types


def choices_of(fields: Sequence[Field], types: dict[str, str], reader: Reader, options: ReadOptions) -> Choices:
    saved = options.saved
    decimal, decimals = _forms(fields, "number", options.decimal, saved.decimal)
    date_order, date_orders = _forms(fields, "date", options.date_order, saved.date_order)
    layout = {name: getattr(options, name) for name in _LAYOUT}
    layout["sheet"] = None if options.sheet is None else str(options.sheet)
    names = given_names(reader, options)
    laid_out = names is not None or any(value is not None for value in layout.values())
    return Choices(
        tuple(options.missing),
        tuple(options.strip),
        types,
        decimal,
        decimals,
        date_order,
        date_orders,
        reader.choices.get("separator"),
        tuple(reader.names.values()) if laid_out else (),
        None if names is None else tuple(names),
        encoding=options.encoding or saved.encoding,
        zoned=tuple(field.name for field in fields if field.zone),
        **layout,
    )


def _forms(
    fields: Sequence[Field], kind: Kind, given: str | None, saved: str | None
) -> tuple[str | None, dict[str, str]]:
    """The form of most columns of this kind, and those of the others."""
    forms = {field.name: field.form for field in fields if field.kind == kind and field.form}
    usual = given or (Counter(forms.values()).most_common(1)[0][0] if forms else saved)
    return usual, {name: form for name, form in forms.items() if form != usual}


def opened_as_before(open_with: Callable[[ReadOptions], Reader], options: ReadOptions) -> Reader:
    """Use an earlier file's layout options if they find the same header here, or if nothing else reads the file."""
    saved = options.saved
    layout = {name: getattr(saved, name) for name in _LAYOUT if getattr(options, name) is None}
    alike = None
    if any(value is not None for value in layout.values()):
        with suppress(FitlineError):
            reader = open_with(replace(options, **layout))
            alike = reader if tuple(reader.names.values()) == saved.header_names else None
    if alike is not None and alike.named:
        return alike
    try:
        return open_with(options)
    except FitlineError:
        if alike is None:
            raise
        return alike
