"""The saved form of the fits of `--by`."""

from __future__ import annotations

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from fitline.checks.finding import Verdict
from fitline.groups.findings import gathered_findings
from fitline.groups.labels import GroupLabels
from fitline.groups.record import Grouped
from fitline.groups.stack import Stack
from fitline.shapes import (
    ARRAY,
    NUMBER,
    TEXT,
    WHOLE,
    Shape,
    list_of,
    map_of,
    maybe,
    pair_of,
    record,
    require,
    through,
    tuple_of,
)
from fitline.storage.schema import AVERAGES, CHOICES, DESIGN, FINDING, LABEL_COLUMN, LEFT_OUT

WHOLE_ARRAY = through(ARRAY, np.asarray, lambda values: values.astype(np.int64))
GROUPS = record(GroupLabels, columns=tuple_of(LABEL_COLUMN), labels=tuple_of(list_of(TEXT)), places=WHOLE_ARRAY)
STACK = record(
    Stack,
    design=DESIGN,
    **dict.fromkeys(("tallies", "weight", "means", "squares", "low", "high"), ARRAY),
    **dict.fromkeys(("origin", "local", "root", "squared_error"), ARRAY),
    errors=TEXT,
    meat=maybe(ARRAY),
    clusters=maybe(WHOLE_ARRAY),
)
ORIGIN = record(dict, level=NUMBER, reading=map_of(TEXT), choices=CHOICES, positions=tuple_of(TEXT))
VERDICT = record(Verdict, findings=tuple_of(FINDING), checked=tuple_of(TEXT))


def by_group(shape: Shape) -> Shape:
    return through(list_of(pair_of(WHOLE, shape)), lambda mapping: mapping.items(), dict)


def grouped_shape(model: Shape) -> Shape:
    """`model` is the shape of a fit that is saved by itself."""
    keys = record(
        Grouped,
        groups=GROUPS,
        stack=maybe(STACK),
        others=by_group(model),
        origin=through(ORIGIN, lambda origin: SimpleNamespace(**origin), dict),
        failed=GROUPS,
        reasons=list_of(TEXT),
        failed_rows=WHOLE,
        dropped=WHOLE,
        gaps=map_of(WHOLE),
        left_out=LEFT_OUT,
        verdicts=by_group(VERDICT),
        averages=by_group(AVERAGES),
        saved_findings=tuple_of(FINDING),
    )
    return through(keys, lambda grouped: grouped.without_rows(tuple(gathered_findings(grouped))), _checked)


def _checked(grouped: Grouped) -> Grouped:
    stacked = len(grouped.stack) if grouped.stack else 0
    require(len(grouped) == stacked + len(grouped.others), len(grouped.failed) == len(grouped.reasons))
    return replace(grouped, others={g: replace(fit, by=grouped.groups.by) for g, fit in grouped.others.items()})
