"""The saved format, key by key. docs/format.md says what each key means.

It is written here, apart from the classes, so that changing a class cannot change the format. The part that is a
method's own is written the same way, as `SAVED` in that method's file.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from fitline.checks.finding import Finding
from fitline.design.bind import Design
from fitline.design.encoding import encode
from fitline.doubled import Doubled
from fitline.formula.parse import parse_expression
from fitline.formula.terms import Term, factor_of
from fitline.inference.estimate import Method
from fitline.inference.records import CrossValidation, Profile, Sandwich, Scored
from fitline.methods import method_module
from fitline.questions.averages import Averaged, Averages
from fitline.series import timeline
from fitline.shapes import (
    ARRAY,
    FLAG,
    NUMBER,
    PLAIN,
    TEXT,
    VECTOR,
    WHOLE,
    Shape,
    list_of,
    map_of,
    maybe,
    one_of,
    optional,
    pair_of,
    record,
    through,
    tuple_of,
)
from fitline.solve.solution import Alias, Solution
from fitline.sources.base import Choices, Column, LeftOut
from fitline.sources.cells.identity import Tally
from fitline.summary.record import Summary

FORMAT = 2

MATRIX = through(ARRAY, np.asarray, lambda rows: rows if len(rows) else rows.reshape(0, 0))  # a fit may have no terms
FACTOR = through(TEXT, lambda factor: factor.code, lambda code: factor_of(parse_expression(code)))
TERM = record(Term, factors=tuple_of(FACTOR), group=TEXT)
DESIGN = record(
    Design,
    formula=TEXT,
    target=FACTOR,
    terms=tuple_of(TERM),
    intercept=FLAG,
    weights=maybe(TEXT),
    counts=maybe(TEXT),
    clusters=tuple_of(TEXT),
    dates=tuple_of(TEXT),
    skipped=tuple_of(pair_of(TEXT, TEXT)),
    absorbed=optional(tuple_of(TERM)),
    endogenous=optional(tuple_of(TERM)),
    instruments=optional(tuple_of(TERM)),
    time=optional(maybe(TEXT)),
    units=optional(tuple_of(TEXT)),
)
LABEL_COLUMN = record(
    partial(Column, kind="label"),
    name=TEXT,
    spelling=one_of("number", "written", "text", "exact"),
    order=tuple_of(TEXT),
)
LABELS = map_of(record(Tally, column=LABEL_COLUMN, rows=map_of(WHOLE)))
ENCODING = record(lambda design, labels: encode(design, labels), design=DESIGN, labels=LABELS)
DECIMAL, DATE_ORDER = one_of(".", ","), one_of("dmy", "mdy")
CHOICES = record(
    Choices,
    missing=tuple_of(TEXT),
    strip=optional(tuple_of(TEXT)),
    types=optional(map_of(one_of("text", "number", "date", "local"))),
    decimal=optional(maybe(DECIMAL)),
    decimals=optional(map_of(DECIMAL)),
    date_order=optional(maybe(DATE_ORDER)),
    date_orders=optional(map_of(DATE_ORDER)),
    separator=optional(maybe(TEXT)),
    header_names=optional(tuple_of(TEXT)),
    names=optional(maybe(tuple_of(TEXT))),
    sheet=optional(maybe(TEXT)),
    sep=optional(maybe(TEXT)),
    encoding=optional(maybe(TEXT)),
    skip=optional(maybe(WHOLE)),
    header=optional(maybe(FLAG)),
)
SOLUTION = record(
    Solution,
    coef=ARRAY,
    squared_error=NUMBER,
    outcome=one_of("exact", "converged", "stopped", "diverged"),
    origin=ARRAY,
    local=ARRAY,
    root=maybe(MATRIX),
    aliased=list_of(record(Alias, column=WHOLE, repeats=list_of(WHOLE), relation=ARRAY, slack=NUMBER)),
    digits=WHOLE,
    intercept_root=maybe(ARRAY),
    remainder=optional(NUMBER),
)
LEFT_OUT = optional(record(LeftOut, conditions=tuple_of(TEXT), excluded=WHOLE))
PROFILE = record(
    Profile,
    rows=WHOLE,
    dropped=WHOLE,
    gaps=map_of(WHOLE),
    observations=NUMBER,
    weight=NUMBER,
    log_weight=NUMBER,
    means=ARRAY,
    squares=ARRAY,
    ranges=map_of(pair_of(NUMBER, NUMBER)),
    left_out=LEFT_OUT,
)
SANDWICH = record(
    Sandwich, kind=TEXT, about=TEXT, meat=MATRIX, df=maybe(NUMBER), undefined=list_of(WHOLE), facts=map_of(PLAIN)
)
CV = record(
    CrossValidation, folds=maybe(WHOLE), rmse=NUMBER, r2=maybe(NUMBER), baseline_rmse=NUMBER, fold_errors=VECTOR
)
SCORED = record(
    Scored,
    target=TEXT,
    rows=WHOLE,
    dropped=WHOLE,
    rmse=NUMBER,
    mae=NUMBER,
    r2=maybe(NUMBER),
    cost=NUMBER,
    left_out=LEFT_OUT,
)
AVERAGED = record(Averaged, means=ARRAY, sampled=FLAG, strength=maybe(NUMBER))
AVERAGES = record(Averages, inputs=list_of(AVERAGED), centres=map_of(NUMBER), spreads=map_of(NUMBER), rows=WHOLE)
FINDING = record(Finding, code=TEXT, message=TEXT, command=maybe(TEXT))


def _write_method(method: Method) -> dict[str, Any]:
    return {"name": method.name, **method_module(method.name).SAVED.write(method)}


METHOD = Shape(_write_method, lambda saved: method_module(saved["name"]).SAVED.read(saved))
MODEL = record(
    dict,
    encoding=ENCODING,
    names=list_of(TEXT),
    method=METHOD,
    solution=SOLUTION,
    profile=PROFILE,
    level=NUMBER,
    sandwich=maybe(SANDWICH),
    cv=maybe(CV),
    timeline=optional(maybe(timeline.SAVED)),
    holdout=optional(maybe(SCORED)),
    reading=map_of(TEXT),
    choices=CHOICES,
    positions=tuple_of(TEXT),
    averages=optional(AVERAGES),
    findings=tuple_of(FINDING),
    checked=optional(tuple_of(TEXT)),
)

SUMMARY = record(
    Summary,
    design=DESIGN,
    cells=tuple_of(pair_of(tuple_of(pair_of(TEXT, TEXT)), WHOLE)),
    shift=ARRAY,
    sums=record(Doubled, hi=ARRAY, lo=ARRAY),
    noise=NUMBER,
    fold_rows=list_of(WHOLE, lambda counts: np.fromiter(counts, np.int64)),
    # With no rows there is no range.
    low=through(ARRAY, np.asarray, lambda ends: np.nan_to_num(ends, nan=np.inf)),
    high=through(ARRAY, np.asarray, lambda ends: np.nan_to_num(ends, nan=-np.inf)),
    dropped=WHOLE,
    gaps=map_of(WHOLE),
    log_weight=NUMBER,
    labels=LABELS,
    exact=optional(through(list_of(WHOLE), sorted, frozenset)),
    choices=optional(CHOICES),
    left_out=LEFT_OUT,
)
