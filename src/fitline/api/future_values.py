"""What a forecast is told of the future: a table, or values typed in --at."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from fitline.api.data import pool_for
from fitline.api.new_rows import open_new_table
from fitline.arguments import assignments, listed
from fitline.design.bind import name_matcher
from fitline.design.derived import derivations, underlying
from fitline.errors import FitlineError, UsageError
from fitline.options import OPTIONS
from fitline.questions.ahead import Given, Use, target_uses, unknowns
from fitline.result import Result
from fitline.rows.renamed import renamed
from fitline.rows.whole import whole
from fitline.series.source import read_all
from fitline.sources.base import Request, Source
from fitline.spec import READ, Spec
from fitline.words import counted, listing


class Told(NamedTuple):
    future: Given | None
    history: Given | None  # which a saved model lacks
    paths: Sequence[str] = ()  # the files that were read


def told(model: Result, data: Any, spec: Spec) -> Told:
    needed = unknowns(model, spec.ahead)
    if data is None:
        for name in spec.some(*READ).keys() - ({"decimal", "date_order"} if spec.at else set()):
            raise UsageError(f"{OPTIONS[name].flag} is for reading a file of future values, and none is given.")
        if needed and spec.at is None:
            raise _lacking(_names(needed), spec.ahead, "Give")
        return Told(None if spec.at is None else _typed(model, spec, needed), None)
    if spec.at is not None and spec.plot is None:
        raise UsageError("The future values come from a file or from --at. Give one, unless the file is for --plot.")
    source = open_new_table(model, data, spec)
    if spec.at is None:
        given = _read(model, source, source.name, spec, needed, data)
        return Told(given, given, source.paths)
    future = _typed(model, spec.changed(**dict.fromkeys(READ)), needed)
    return Told(future, _read(model, source, source.name, spec, [], data), source.paths)


def _typed(model: Result, spec: Spec, needed: Sequence[Use]) -> Given:
    columns = _names(needed)
    rows = [assignments("--at", row, f"{(columns or ['price'])[0]}=5") for row in listed(spec.at)]
    source = open_new_table(model, rows, spec.changed(decimal=spec.decimal or "."))
    given = _read(model, source, "--at", spec, needed, rows)
    used = _spellings([*given.batch.numbers, *given.batch.labels], source).values()
    if unused := [column.name for column in source.columns if column.name not in used]:
        takes = f"It takes {listing(columns, 8)}." if columns else "It needs no future values."
        raise UsageError(f"--at gives {listing(unused)}, which this forecast with --ahead does not use.\n{takes}")
    return replace(given, constant=len(rows) == 1 and given.time is None)


def _read(model: Result, source: Source, name: str, spec: Spec, needed: Sequence[Use], data: Any) -> Given:
    """The `needed` columns, and whichever it has of the time, the units, the weights and the target."""
    timeline, kinds = model.timeline, {column.name: column.kind for column in source.columns}
    assert timeline is not None
    uses = [*needed, *(target_uses(model) if timeline.history is None and spec.plot else ())]
    weights = underlying(derivations(model.design, kinds), Request(tuple(filter(None, [model.design.weights]))))
    numbers = [*(use.column for use in uses if not use.is_label), timeline.time, *weights.numbers]
    labels = [*(use.column for use in uses if use.is_label), *timeline.units]
    spelled = _spellings([*numbers, *labels], source)
    if lacking := [column for column in _names(needed) if column not in spelled]:
        raise _lacking(lacking, spec.ahead, f"{name} has none. Give")
    time = timeline.time if timeline.time in spelled else None
    if time and (kinds[spelled[time]] == "date") != timeline.dated:
        wanted = "dates such as 2024-01-31" if timeline.dated else "numbers"
        raise FitlineError(f"{name}, column {spelled[time]}: the model's times are {wanted}, and these are not.")

    def present(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(each for each in dict.fromkeys(names) if each in spelled)

    with pool_for(data, spec) as pool:
        batches = list(read_all(pool, renamed(source, spelled, None), Request(present(numbers), present(labels))))
    return Given(whole(batches), name, time, present(timeline.units), timeline.dated)


def _names(uses: Sequence[Use]) -> list[str]:
    return list(dict.fromkeys(use.column for use in uses))


def _spellings(wanted: Sequence[str], source: Source) -> dict[str, str]:
    """The table's name for each of these columns that it has."""
    match, spelled = name_matcher([column.name for column in source.columns]), {}
    for name in wanted:
        try:
            spelled[name] = match(name)
        except FitlineError:
            continue
    return spelled


def _lacking(columns: Sequence[str], ahead: int, give: str) -> UsageError:
    return UsageError(
        f"A forecast of {counted(ahead, 'period')} needs the future values of {listing(columns, 8)}.\n"
        f"{give} a file with a row for each period, or hold them fixed with --at {'=...,'.join(columns)}=..."
    )
