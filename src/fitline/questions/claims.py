"""Tests of claims about the coefficients, and estimates of what is worked out from them, by the delta method."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitline.design.bind import name_matcher
from fitline.design.derived import value_of
from fitline.design.slopes import slopes
from fitline.doubled import Array
from fitline.errors import FitlineError, UsageError
from fitline.formula.functions import FUNCTIONS
from fitline.formula.parse import parse_expression
from fitline.formula.terms import factor_of
from fitline.formula.tokens import tokens_of
from fitline.formula.tree import (
    PLAIN_NAME,
    Call,
    Name,
    Node,
    Number,
    Operation,
    is_condition,
    names_in,
    pointing_at,
    quoted,
    shown,
    with_children,
    written,
)
from fitline.inference.estimate import Estimate
from fitline.questions.combinations import (
    CANCELLED,
    are_settled,
    estimated,
    f_test,
    surprises,
    values_and_directions,
    why_unsettled,
    why_untested,
)
from fitline.questions.inputs import one_row
from fitline.words import listing

LIKE_A_LABEL = rf"{PLAIN_NAME}\[[^\]`]*\]"  # one that is mistyped gets the nearest names
USAGE = 'Write a claim, as in "a = b" or "a = 0, b = 0", or one expression to estimate, as in "a / b".'


class Claim(NamedTuple):
    hypothesis: str
    f: float | None = None
    df: int | None = None
    p: float | None = None
    # For one restriction, of its left side less its right.
    estimate: float | None = None
    stderr: float | None = None
    low: float | None = None
    high: float | None = None
    note: str | None = None  # why there is no answer


def claim_of(fit: Estimate, text: str) -> Claim:
    """An expression with no `=` is tested against 0."""
    claims = [[_parsed(side, fit) for side in _split(claim, "==")] for claim in _split(_ticked(text, fit.names), ",")]
    if len(claims) > 1 and any(len(sides) == 1 for sides in claims):
        raise UsageError(f'In --test "{text}", each part needs an "=". {USAGE}')
    pairs = [pair for sides in claims for pair in pairwise(sides)] or [(claims[0][0], Number(0.0))]
    if not any(name for pair in pairs for side in pair for name in names_in(side)):
        raise UsageError(f'--test "{text}" names no term. {USAGE}')
    gaps, sizes, gradients = _linearised(fit, pairs)

    if unsettled := [row for row in gradients if np.isfinite(row).all() and not are_settled(fit, row[None])[0]]:
        return Claim(text, note=why_unsettled(fit, unsettled[0]))
    named = (name.text for pair in pairs for side in pair for name in names_in(side))
    if not (np.isfinite(gaps).all() and np.isfinite(gradients).all()):
        aliased = [name for name in named if name in fit.aliased]
        return Claim(
            text, note=f"{aliased[0]} has no estimate" if aliased else "it has no finite value at the estimates"
        )
    kept = _independent(fit, gaps, sizes, gradients)
    if kept is None:
        return Claim(text, note="its restrictions contradict each other" if len(pairs) > 1 else "it can never hold")
    if not kept:
        return Claim(text, note="it does not depend on the coefficients")

    values, directions = values_and_directions(fit, gradients[kept])
    f, p = f_test(fit, surprises(fit, gaps[kept], directions))
    figures: list[float | None] = [None] * 4
    if len(pairs) == 1:
        _, stderr, _, low, high = estimated(fit, gradients, gaps - values).rows()[0]
        figures = [float(gaps[0]), stderr, low, high]
    return Claim(text, f, len(kept), p, *figures, note=None if f is not None else why_untested(fit, directions))  # type: ignore[misc, arg-type]


def _ticked(text: str, names: Sequence[str]) -> str:
    """With backticks around any term's name that lacks them, so that `x^2` is that term wherever there is one."""
    odd = sorted((name for name in names if name in text and not re.fullmatch(PLAIN_NAME, name)), key=len, reverse=True)
    odd = [name for name in odd if not re.fullmatch(r"[\d.e+-]+", name)]  # a number stays a number
    choices = "|".join([*map(re.escape, odd), LIKE_A_LABEL])
    pattern = rf"`(?:[^`]|``)*`|(?<![\w.])({choices})(?![\w.\[])"
    return re.sub(pattern, lambda found: quoted(found[1]) if found[1] else found[0], text)


def _split(text: str, sign: str) -> list[str]:
    """At each such sign that is outside all brackets."""
    parts, start, depth = [], 0, 0
    for token in tokens_of(text):
        depth += (token.kind in ("(", "[")) - (token.kind in (")", "]"))
        if token.kind == "end" or (token.operator == sign and not depth):
            parts.append(text[start : token.at].strip())
            start = token.at + len(token.text)
    return parts


def _parsed(text: str, fit: Estimate) -> Node:
    if not text:
        raise UsageError(f"Part of a --test is empty. {USAGE}")
    match, known = name_matcher(fit.names, "term"), set(fit.names)

    def resolved(node: Node) -> Node:
        is_term = isinstance(node, Operation) and node.operators[0] == ":"
        if isinstance(node, Name) or is_term or (isinstance(node, Call | Operation) and shown(node) in known):
            try:
                return Name(match(shown(node)))
            except FitlineError as error:
                raise pointing_at(text, node.at, _as_several(fit, shown(node)) or str(error), UsageError) from None
        function = FUNCTIONS[node.function] if isinstance(node, Call) else None
        is_smooth = function and function.slope and not function.settings
        if is_condition(node) or not (is_smooth or isinstance(node, Number | Operation)):
            raise pointing_at(text, node.at, f"{written(node)} is neither a term nor arithmetic. {USAGE}", UsageError)
        return with_children(node, resolved)

    return resolved(parse_expression(text, "test"))


def _as_several(fit: Estimate, name: str) -> str | None:
    """What to say of a column of labels that is named where one of its coefficients should be."""
    own = [quoted(column.name) for column in fit.encoding.columns if column.term and column.term.group == name]
    stands_for = "several terms" if len(own) > 1 else "a term"
    return f"{name} stands for {stands_for}: {listing(own)}. Name one, or test it whole with --anova." if own else None


def _linearised(fit: Estimate, pairs: Sequence[tuple[Node, Node]]) -> tuple[Array, Array, Array]:
    """Each left side less its right, at the estimates; how large the two sides are; and that difference's gradient."""
    places = {name: place for place, name in enumerate(fit.names)}
    estimates = one_row(dict(zip(fit.names, fit.coef, strict=True)))
    sides = np.array([[value_of(side, estimates)[0] for side in pair] for pair in pairs])
    gradients = np.zeros((len(pairs), len(places)))
    for gradient, pair in zip(gradients, pairs, strict=True):
        gap = factor_of(Operation(("-",), pair))
        for name in {name.text for name in names_in(gap.node)}:
            gradient[places[name]] = slopes([(gap,)], name, estimates)[0][0]
    with np.errstate(invalid="ignore"):
        return sides[:, 0] - sides[:, 1], np.abs(sides).sum(axis=1), gradients


def _independent(fit: Estimate, gaps: Array, sizes: Array, gradients: Array) -> list[int] | None:
    """The restrictions that do not follow from earlier ones, by elimination. None if one contradicts those."""
    table = np.column_stack([gradients, gaps])
    parts = np.column_stack(
        [np.abs(gradients), sizes + np.abs(gradients) @ np.abs(fit.coef)]
    )  # what may have cancelled
    kept = []
    for place, row in enumerate(table):
        row[np.abs(row) <= CANCELLED * parts[place]] = 0
        if not row[:-1].any():
            if row[-1]:
                return None
            continue
        kept.append(place)
        pivot = np.abs(row[:-1]).argmax()
        multiples = table[place + 1 :, pivot] / row[pivot]
        table[place + 1 :] -= np.outer(multiples, row)
        parts[place + 1 :] += np.outer(np.abs(multiples), parts[place])
    return kept
