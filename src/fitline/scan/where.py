"""`--where`: a source with only the rows for which some conditions hold."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial, reduce
from operator import attrgetter
from typing import Any

import numpy as np

from fitline.design.bind import Design
from fitline.design.bounds import fails_throughout
from fitline.design.conditions import Condition, bind_condition
from fitline.design.evaluator import Truth
from fitline.errors import FitlineError, UsageError
from fitline.formula.tree import Operation, Text, as_labels, pointing_at, shown
from fitline.rows.mapped import Mapped
from fitline.rows.taken import taken
from fitline.scan.numbered import numbered
from fitline.scan.run import Pool, scan_each, scan_sum
from fitline.sources.base import Batch, LeftOut, Request, Source
from fitline.sources.cells.names import names_at
from fitline.words import counted, listing

LINE = "line()"
MOST_CELLS = 1 << 22  # of a partition in memory, since its kept rows are copied
MOST_LABELS = 100_000  # among which the nearest to a mistyped one are looked for


def chosen(source: Source, pool: Pool, texts: Sequence[str] | None) -> Source:
    """For rows that are not fitted, and so have no order in time."""
    if not texts:
        return source
    conditions = [bind_condition(text, source.columns) for text in texts]
    supplied = {name for condition in conditions for name in condition.supplied}
    for name in supplied - {LINE}:
        raise UsageError(f"{name} needs --time, so it can choose rows only where they are fitted.")
    source = with_lines(source, pool) if supplied else source
    check_conditions(source, pool, conditions, skipping=True)
    return filtered(source, conditions, skipping=True)


def chosen_apart_from_time(source: Source, pool: Pool, texts: Sequence[str] | None) -> Source:
    """By those of the conditions that need no lag."""
    timeless = [text for text in texts or () if bind_condition(text, source.columns).supplied.keys() <= {LINE}]
    return chosen(source, pool, timeless)


def with_lines(source: Source, pool: Pool) -> Source:
    """With `line()` among its columns of numbers."""
    return Mapped(numbered(source, pool), _without_line, _with_line)


def check_conditions(source: Source, pool: Pool, conditions: Sequence[Condition], skipping: bool) -> None:
    """Refuse a mistyped label, and conditions that keep no row."""
    for condition in conditions:
        for named in condition.named_labels():
            _check_label(source, pool, named, skipping)
    kept = filtered(source, conditions, skipping)
    if not has_a_row(kept, pool):
        left_out = scan_sum(pool, kept, Request(), attrgetter("left_out"))
        gaps = f", and a gap leaves it unknown in {left_out.unknown:,}" if left_out.unknown else ""
        raise FitlineError(
            f'No row of {source.name} meets --where "{left_out.conditions[0]}": it fails in '
            f"{counted(left_out.excluded, 'row')}{gaps}.\nSee the columns' values with fitline peek."
        )


def check_formula_labels(source: Source, pool: Pool, design: Design) -> None:
    """Refuse a mistyped label in a term such as `I(region == 'Nort')`."""
    for node in design.derived.values():
        for named in Condition(design.formula, node).named_labels():
            _check_label(source, pool, named, skipping=True)


def filtered(source: Source, conditions: Sequence[Condition], skipping: bool) -> Source:
    """With `skipping`, the parts of a file in which no row can match are not read."""
    return Mapped(source, partial(_needs, conditions, skipping), partial(_kept, conditions))


def _without_line(request: Request) -> Request:
    return request._replace(numbers=tuple(name for name in request.numbers if name != LINE))


def _with_line(_: Request, batch: Batch) -> Batch:
    return batch._replace(numbers={**batch.numbers, LINE: batch.lines()})


def _needs(conditions: Sequence[Condition], skipping: bool, request: Request) -> Request:
    wanted = [request, *(condition.request for condition in conditions)]
    return request._replace(
        numbers=tuple(dict.fromkeys(name for each in wanted for name in each.numbers)),
        labels=tuple(dict.fromkeys(name for each in wanted for name in each.labels)),
        uncoded=tuple(name for name in request.uncoded if not any(name in each.labels for each in wanted[1:])),
        cells=min(request.cells, MOST_CELLS),
        forgiving=True,
        hopeless=partial(_hopeless, conditions) if skipping else None,
    )


def _hopeless(conditions: Sequence[Condition], ends: Batch) -> bool:
    return any(fails_throughout(condition.node, ends) for condition in conditions)


def _kept(conditions: Sequence[Condition], request: Request, batch: Batch) -> Batch:
    holds, fails = reduce(Truth.both, (condition.truth(batch) for condition in conditions))
    for rows, refuse in batch.faults:  # a cell that cannot be read matters only in a row that might be kept
        for row in rows[~fails[rows]][:1]:
            refuse(int(row))
    rows, excluded = np.flatnonzero(holds), int(np.count_nonzero(fails))
    unknown, gaps = batch.rows - len(rows) - excluded, {}
    if unknown:
        gaps = _blame(conditions, taken(batch, np.flatnonzero(~(holds | fails))))
    left_out = LeftOut((_together(conditions),), excluded + batch.left_out.excluded, unknown, gaps)
    if len(rows) < batch.rows:
        batch = taken(batch, rows, request)
    labels = {name: batch.labels[name] for name in request.labels}  # a gap in any other must not drop the row
    numbers = {name: batch.numbers[name] for name in request.numbers}
    return batch._replace(numbers=numbers, labels=labels, left_out=left_out, faults=())


def _together(conditions: Sequence[Condition]) -> str:
    texts = [condition.text.strip() for condition in conditions]
    return texts[0] if len(texts) == 1 else " and ".join(f"({text})" for text in texts)


def _blame(conditions: Sequence[Condition], unknown: Batch) -> dict[str, int]:
    """How many of these rows have a gap in each column. With none, as in log(-1), the condition is named."""
    gaps: dict[str, Any] = {}
    for request in (condition.request for condition in conditions):
        gaps |= {name: np.isnan(unknown.numbers[name]) for name in request.numbers}
        gaps |= {name: unknown.labels[name].codes < 0 for name in request.labels}
    gaps[_together(conditions)] = ~reduce(np.logical_or, gaps.values(), np.zeros(unknown.rows, bool))
    return {name: int(np.count_nonzero(rows)) for name, rows in gaps.items() if rows.any()}


def has_a_row(source: Source, pool: Pool) -> bool:
    """The first rows usually tell. If not, only the conditions' columns are read, and only as far as a kept row."""
    if source.preview(Request()).rows:
        return True
    with closing(scan_each(pool, source, Request(), attrgetter("rows"))) as counts:  # type: ignore[type-var]
        return any(counts)


def _check_label(source: Source, pool: Pool, named: Condition, skipping: bool) -> None:
    """A label that no row has is a slip. One that is only left out may be absent, unless another is much like it."""
    assert isinstance(named.node, Operation)
    (sign,), (subject, typed) = named.node.operators, named.node.operands
    assert isinstance(typed, Text)
    column, label, wanted, request = shown(as_labels(subject) or subject), typed.value, sign == "==", named.request
    equal = replace(named, node=replace(named.node, operators=("==",)))
    if has_a_row(filtered(source, [equal], skipping), pool):
        return
    error = partial(pointing_at, named.text, typed.at)
    labels: set[str] = set()
    for some in scan_each(pool, source, request, partial(_labels_of, column)):
        labels.update(some if len(labels) < MOST_LABELS else ())
    by_spelling = {each.casefold(): each for each in sorted(labels)}
    close = difflib.get_close_matches(label.casefold(), by_spelling, 3, 0.5 if wanted else 0.85)
    if near := [f"'{by_spelling[each]}'" for each in close]:
        raise error(f"No row has the {column} '{label}'. Did you mean {' or '.join(near)}?")
    if wanted:
        known = listing((f"'{each}'" for each in sorted(labels)), 10) if labels else "all gaps"
        raise error(f"No row has the {column} '{label}'. Its labels are {known}.")


def _labels_of(column: str, batch: Batch) -> list[str]:
    codes, names = batch.labels[column]
    return names_at(names, np.unique(codes[codes >= 0])[:MOST_LABELS])
