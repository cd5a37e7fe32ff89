"""Rows whose errors are far larger than chance gives, and large enough to matter."""

from __future__ import annotations

import numpy as np

from fitline.checks.bends import Space
from fitline.checks.curves import in_logs
from fitline.checks.faults import faults_of
from fitline.checks.finding import Evidence, Finding
from fitline.checks.rewrite import can_log_target, with_log_target
from fitline.checks.sampled import Sampled
from fitline.checks.wild_rows import wild_among
from fitline.checks.without import code_for, cure, effect, places, without_wild
from fitline.doubled import Array
from fitline.words import agreeing, percentage

MANY = 10  # so many rows, all on one side, may be the long tail of a skewed target


def check(evidence: Evidence, rows: Sampled) -> Finding | None:
    if code_for(rows) != "outlier":
        return None
    wild = rows.once(faults_of).wild
    errors = wild.errors[wild.chosen]
    count, above = len(errors), np.mean(errors > 0)
    side = "above" if above == 1 else "below" if above == 0 else "from"
    share, change = percentage(rows.once(without_wild).share), effect(evidence, rows, agreeing(count, "it", "them"))
    sentences = [
        f"{rows.how_many(wild.chosen).capitalize()} {agreeing(count, 'lies', 'lie')} far {side} the fit that the "
        f"others follow: {places(rows)}.",
        f"{agreeing(count, 'It causes', 'They cause')} {share} of the squared error{': ' if change else ''}{change}.",
    ]
    if count > 1 and above == 1 and _is_tame_in_logs(rows, wild.chosen):
        target = rows.fit.design.target.name
        sentences.append(f"In log({target}) no row is far, and the others fit better too, so it may just be skewed.")
        return rows.finding("outlier", " ".join(sentences), evidence.reread(with_log_target(rows.fit.design)))
    sentences.append("Look for a mistake in the data, or for something that the formula lacks.")
    if count >= MANY and not 0.2 < above < 0.8:
        sentences.append("If they are real, a resistant fit describes the usual row, and least squares the mean.")
    return rows.finding("outlier", " ".join(sentences), cure(evidence, rows, wild.chosen))


def _is_tame_in_logs(rows: Sampled, chosen: Array) -> bool:
    """A log shrinks any high value, so the other rows must prefer it too."""
    if not can_log_target(rows.fit) or rows.fit.design.absorbed or not (others := Space(rows, chosen)).whole:
        return False
    logs, _, gain = in_logs(rows, others)
    if not gain > 0:
        return False
    return not wild_among(rows, logs, Space(rows, np.zeros_like(chosen)).leftover(logs)).chosen.any()
