"""The groups' findings, gathered so that each code is told once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from fitline.checks.few_rows import SPARE_ROWS
from fitline.checks.finding import Finding
from fitline.groups.record import Grouped
from fitline.sources.cells.names import like_gaps, names_at
from fitline.words import agreeing, counted, in_quotes, listing

MOST_NAMED = 5


def gathered_findings(grouped: Grouped) -> list[Finding]:
    if grouped.saved_findings is not None:
        return list(grouped.saved_findings)
    return [*_failures(grouped), *_by_code(grouped), *_of_the_table(grouped)]


def _some(names: Sequence[str], count: int) -> str:
    """The first few names of `count`."""
    return listing(names) if count <= len(names) <= 4 else f"{', '.join(names[:3])} and {count - 3:,} more"


def _failures(grouped: Grouped) -> Iterator[Finding]:
    if count := len(grouped.failed):
        names = grouped.failed.named(slice(MOST_NAMED))
        yield Finding(
            "group-failed",
            f"{counted(count, 'group')} of {count + len(grouped):,} {agreeing(count, 'has', 'have')} no fit: "
            f"{_some(names, count)}. {f'Take {names[0]}. ' if count > 1 else ''}{grouped.reasons[0]}",
        )


def _by_code(grouped: Grouped) -> Iterator[Finding]:
    groups: dict[str, set[int]] = {}
    if (stack := grouped.stack) is not None:  # these two are known of every group without making its result
        slopes = stack.estimable.sum(axis=1) - stack.design.intercept
        few = ~(stack.df_resid >= SPARE_ROWS * np.maximum(slopes, 1))
        for code, places in (("few-rows", few), ("aliased", ~stack.estimable.all(axis=1))):
            groups[code] = set(grouped.stacked[places].tolist())
    examples: dict[str, tuple[int, Finding]] = {}
    rank: dict[str, int] = {}
    messages: dict[str, set[str]] = {}
    for group in sorted({*grouped.checked, *grouped.others, *(min(each) for each in groups.values() if each)}):
        for place, finding in enumerate(grouped.result(group).findings):
            groups.setdefault(finding.code, set()).add(group)
            examples.setdefault(finding.code, (group, finding))
            messages.setdefault(finding.code, set()).add(finding.message)
            rank[finding.code] = max(place, rank.get(finding.code, 0))
    for code in sorted(examples.keys() - {"rows-dropped"}, key=lambda code: (rank[code], code)):
        (group, finding), count = examples[code], len(groups[code])
        (name,) = grouped.groups.named([group])
        if count == len(grouped) and len(messages[code]) == 1:
            yield finding
        elif count == 1:
            yield finding._replace(message=f"In {name}: {finding.message}")
        else:
            names = _some(grouped.groups.named(sorted(groups[code])[:MOST_NAMED]), count)
            where = "every group" if count == len(grouped) else f"{count:,} of the {len(grouped):,} groups ({names})"
            yield finding._replace(message=f"In {where}. In {name}, for example: {finding.message}")


def _of_the_table(grouped: Grouped) -> Iterator[Finding]:
    call = grouped.first.call
    for name, variants in grouped.variants.items():
        pairs = listing(f"{in_quotes(spelled)} as {in_quotes(label)}" for spelled, label in variants.items())
        command = str(call.changed(type=(*_given(call.options.get("type")), f"{name}=text"))) if call else None
        yield Finding("similar-labels", f"Groups of {name} that are spelled alike were taken as one: {pairs}.", command)
    for name, labels in zip(grouped.groups.by, grouped.groups.labels, strict=True):
        if odd := names_at(labels, like_gaps(labels)):
            command = str(call.changed(missing=(*_given(call.options.get("missing")), *odd))) if call else None
            message = f"{name} has {listing(map(in_quotes, odd))} among its groups, which may stand for a gap."
            yield Finding("label-like-missing", message, command)
    if grouped.dropped:
        gaps = ", ".join(f"{name} {count:,}" for name, count in grouped.gaps.items())
        were = agreeing(grouped.dropped, "was", "were")
        yield Finding("rows-dropped", f"{counted(grouped.dropped, 'row')} {were} dropped for gaps (by column: {gaps}).")


def _given(option: object) -> tuple[object, ...]:
    return option if isinstance(option, tuple) else () if option is None else (option,)
