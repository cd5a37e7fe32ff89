"""What least squares would give without the wild rows, and the command that does without them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fitline.checks.faults import faults_of
from fitline.checks.finding import Evidence
from fitline.checks.sampled import Sampled
from fitline.checks.wild_rows import columns_of, has_common_value, level_of, middle_of, target_of
from fitline.doubled import Array
from fitline.solve.solution import unshifted
from fitline.words import listing, rough

FEW = 3  # so many rows are left out by their lines; more call for a resistant fit
MOST_LISTED = 20  # where the fit cannot be a resistant one
MOST_WORK = 2e9  # rows times the square of the terms
SMALLEST_SHARE = 0.05  # of the squared error, that wild rows must cause
CLEAR = 4  # a move that is judged from a sample must be so many times that sample's error


class Move(NamedTuple):
    """Of the coefficient that moves most."""

    name: str
    before: float
    after: float
    errors: float  # in its standard errors


class Without(NamedTuple):
    share: float  # of the squared error that goes with them
    sigma: float
    move: Move | None


def without_wild(rows: Sampled) -> Without:
    """Call it as `rows.once(without_wild)`. With every row in the sample, its figures are those of the fit itself."""
    fit, chosen = rows.fit, rows.once(faults_of).wild.chosen
    weights = rows.stands_for * rows.weights / rows.counts
    residual, move = rows.results.residual, None
    before = float(weights @ residual**2)
    weights = weights * ~chosen
    if rows.batch.rows * len(fit.coef) ** 2 <= MOST_WORK and not fit.method.absorbed_df:
        (x, basis), target = rows.once(columns_of), rows.once(target_of)
        sizes, axes = np.linalg.eigh((x * weights) @ x.T)
        held = sizes > 1e-11 * sizes[-1]
        root = axes[:, held] / np.sqrt(sizes[held])
        middle = middle_of(rows, target)
        step = root @ (root.T @ (x @ (weights * (target - middle))))
        residual, local = target - middle - step @ x, basis @ step
        local[0] += middle + level_of(rows)
        if held.all():
            move = _move(rows, local, basis @ root, float(np.std(residual[~chosen])))
    after = float(weights @ residual**2)
    spare = rows.stands_for[~chosen].sum() - fit.rank - fit.method.absorbed_df
    return Without(1 - after / before, (after / spare) ** 0.5 if spare > 0 else np.nan, move)


def _move(rows: Sampled, local: Array, root: Array, deviation: float) -> Move | None:
    fit = rows.fit
    first = int(fit.design.intercept and fit.rank > 1)  # a slope says more than the intercept
    after = unshifted(local, fit.solution.origin)
    moves = np.abs(after - fit.coef) * root.any(axis=1)
    if not rows.complete:
        moves *= moves > CLEAR * deviation * np.linalg.norm(root, axis=1) * np.sqrt(rows.stands_for.max())
    in_errors = np.nan_to_num(moves / np.linalg.norm(fit.true_root, axis=1) / fit.sigma)
    j = first + int(in_errors[first:].argmax())
    return Move(fit.names[j], fit.coef[j], after[j], in_errors[j]) if in_errors[j] else None


def code_for(rows: Sampled) -> str | None:
    """The wild rows are told of once: as `influential` if their features are unusual and they move a slope."""
    wild = rows.once(faults_of).wild
    if not wild.chosen.any():
        return None
    without = rows.once(without_wild)
    moving = (rows.results.cooks_distance[wild.chosen] >= 0.5).any() or (without.move and without.move.errors >= 2)
    if wild.chiefly_far and moving:
        return "influential"
    # Rows that are wild only from a curve that the formula lacks may have smaller errors than the rest.
    usual_share = float(np.average(wild.chosen, weights=rows.stands_for))
    return "outlier" if without.share >= max(SMALLEST_SHARE, usual_share) else None


def places(rows: Sampled) -> str:
    """All of them if they are few, or else the furthest off."""
    wild = rows.once(faults_of).wild
    count = int(np.count_nonzero(wild.chosen))
    worst = np.argsort(-np.abs(wild.errors) * wild.chosen, kind="stable")[: count if count <= 4 else 3].tolist()
    worst = worst if count > len(worst) else sorted(worst, key=rows.batch.lines().__getitem__)
    named = listing(map(rows.batch.where, worst), between=", " if len(rows.sample.spans) == 1 else "; ")
    return f"chiefly {named}" if count > len(worst) else named


def effect(evidence: Evidence, rows: Sampled, subject: str) -> str:
    """`subject` is the rows, in words."""
    without, about = rows.once(without_wild), "" if rows.complete else "about "
    whose = "the" if evidence.fit is rows.fit else "least squares'"
    figures = []
    if move := without.move:
        digits = int(np.clip(2.5 + np.log10(abs(move.before / (move.after - move.before)) + 1e-9), 2, 15))
        figures.append((f"coefficient of {move.name}", move.after, move.before, max(digits, 4 * rows.complete)))
    if np.isfinite(without.sigma) and not rows.fit.design.weights and not rows.fit.method.absorbed_df:
        figures.append(("typical error", without.sigma, rows.fit.sigma, 3))
    changes = [
        f"{whose} {what} would be {about}{rough(after, digits)} instead of {rough(before, digits)}"
        for what, after, before, digits in figures
    ]
    return f"without {subject}, {', and '.join(changes)}" if changes else ""


def cure(evidence: Evidence, rows: Sampled, chosen: Array, all_known: bool = False) -> str | None:
    """A sample may show only some of the wild rows, and then a list of lines would not do."""
    fit, count = evidence.fit, int(np.count_nonzero(chosen))
    by_line = (rows.complete or all_known) and len(rows.sample.spans) == 1
    # Whoever asked for a penalty or a descent wants to keep it, if a list of lines will do.
    if by_line and count <= (FEW if fit.has_errors and not fit.design.absorbed else MOST_LISTED):
        lines = ", ".join(map(str, sorted(rows.batch.lines()[chosen].tolist())))
        return evidence.reread(where=(*evidence.given("where"), f"line() not in ({lines})"))
    if fit.design.absorbed or fit.rank > 500 or rows.once(has_common_value):
        return evidence.by_row()
    return evidence.instead(loss="bisquare")
