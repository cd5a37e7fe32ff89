"""Rows whose errors are far larger than chance gives, and large enough to matter."""

from __future__ import annotations

import numpy as np

from fitline.checks.faults import faults_of
from fitline.checks.finding import Evidence, Finding
from fitline.checks.sampled import Sampled
from fitline.checks.without import code_for, cure, effect, places, without_wild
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
    sentences.append("Look for a mistake in the data, or for something that the formula lacks.")
    if count >= MANY and not 0.2 < above < 0.8:
        sentences.append("If they are real, a resistant fit describes the usual row, and least squares the mean.")
    return rows.finding("outlier", " ".join(sentences), cure(evidence, rows, wild.chosen))
