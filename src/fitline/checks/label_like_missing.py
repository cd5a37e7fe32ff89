"""Labels such as NA and None, which may be real (North America, no garage) or may be gaps."""

from __future__ import annotations

import numpy as np

from fitline.checks.finding import Evidence, Finding
from fitline.sources.base import MISSING_SPELLINGS
from fitline.words import agreeing, in_quotes, listing


def check(evidence: Evidence) -> Finding | None:
    columns: dict[str, list[str]] = {}
    for name, labels in evidence.fit.encoding.levels.items():
        for label in labels:
            if label.casefold() in MISSING_SPELLINGS:
                columns.setdefault(label, []).append(name)
    for name, tally in sorted(evidence.summary.gap_like.items()):
        for label in sorted(tally.rows):
            columns.setdefault(label, []).append(name)
    if not columns:
        return None
    suspects = sorted(columns, key=lambda label: label.casefold() == "none")  # the likeliest to be real comes last
    places = listing((f"{in_quotes(label)} in {listing(columns[label])}" for label in suspects), between="; ")
    message = (
        f"{agreeing(len(suspects), 'A label that looks like a gap was', 'Labels that look like gaps were')} "
        f'fitted like any other: {places}. That is right for "there is none", and wrong for "not known".'
    )
    if evidence.summary.sample is None:
        return Finding("label-like-missing", message)
    if not _can_be_dropped(evidence, suspects[0]):
        return Finding("label-like-missing", f"{message} Too much of the fit rests on those rows to drop them all.")
    return Finding("label-like-missing", message, evidence.as_missing(suspects[0]))


def _can_be_dropped(evidence: Evidence, label: str) -> bool:
    """--missing acts on every column at once, and would take away a baseline that the formula names."""
    assert evidence.summary.sample is not None
    batch = evidence.summary.sample.batch
    lost = np.zeros(batch.rows, bool)
    for codes, names in batch.labels.values():
        if label in names:
            lost |= codes == names.index(label)
    baselines = {factor.baseline.casefold() for factor in evidence.fit.design.label_factors if factor.baseline}
    return 2 * int(lost.sum()) <= batch.rows and label.casefold() not in baselines
