"""Features that the others all but repeat."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from fitline.checks.finding import Evidence, Finding
from fitline.checks.rewrite import without
from fitline.doubled import Array
from fitline.formula.terms import columns_in
from fitline.inference.distributions import f_tail
from fitline.inference.estimate import Estimate
from fitline.questions.tables import kept_terms
from fitline.words import listing, rough

HIGH, SEVERE = 10, 20  # variance inflation factors
CLEAR = 3  # between those two, a coefficient that is still this many standard errors from 0 has come to no harm
MATTERS = 2  # a term that is so many standard errors from 0 cannot be left out
BY_CHANCE = 0.001
MOST_EXAMINED, MOST_DROPPED, MOST_KIN = 20, 4, 100


def check(evidence: Evidence) -> Finding | None:
    fit = evidence.fit
    root = fit.solution.root
    if root is None or fit.df_resid < 1 or fit.rank < 2 + fit.design.intercept:
        return None
    columns = fit.encoding.columns
    squares = _squares(fit, root)
    factors = squares * np.einsum("ij,ij->i", root, root)
    # A label's columns overlap whenever its baseline is rare, and an interaction overlaps with its parts.
    plain = (j for j in np.argsort(-factors).tolist() if factors[j] >= HIGH and not columns[j].cell)
    suspects = [j for j in plain if len(columns[j].product) == 1][:MOST_EXAMINED]
    if not suspects:
        return None
    t = np.nan_to_num(np.abs(fit.coef) / fit.stderr).round(3).tolist()
    made_from = [columns_in(column.term) for column in columns]
    # So does x with x^2, by design, and that harms nothing: each is judged in a model without its own kin.
    kin = {j: {k for k, names in enumerate(made_from) if k != j and names & made_from[j]} for j in suspects}

    def inflation(j: int, left_out: Collection[int] = ()) -> float:
        """0 if it does no harm."""
        factor = float(squares[j] * np.sum(_row_without(fit, j, kin[j].union(left_out)) ** 2))
        others, df = max(fit.rank - 1 - fit.design.intercept, 1), fit.df_resid + 1
        harmful = factor >= SEVERE or (factor >= HIGH and t[j] < CLEAR)
        return factor if harmful and f_tail((factor - 1) * df / others, others, df) * others < BY_CHANCE else 0.0

    inflated = {j: factor for j in suspects if len(kin[j]) <= MOST_KIN and (factor := inflation(j))}
    if not inflated:
        return None
    dropped: list[int] = []
    for j in sorted(inflated, key=lambda j: (len(kin[j]), t[j], -j)):
        if len(dropped) < MOST_DROPPED and inflation(j, dropped):
            dropped.append(j)
    first, names = dropped[0], fit.encoding.names
    pulls = np.abs(root @ _row_without(fit, first, kin[first])) * np.sqrt(squares)
    pulls[first] = 0
    partners = [k for k in np.argsort(-pulls)[:3].tolist() if pulls[k] >= 0.25 * pulls.max()]
    rest = [names[j] for j in inflated if j != first and j not in partners]
    remark, command = "", evidence.refit(without(fit.design, filter(None, (columns[j].term for j in dropped))))
    if t[first] >= MATTERS:
        remark = " Each still adds something, so keep them: leaving one out would bias the others."
        command = None
    return Finding(
        "collinear",
        f"{names[first]} nearly repeats {listing(names[k] for k in partners)}, which makes its standard error "
        f"{rough(inflated[first] ** 0.5, 2)} times as large (VIF {rough(inflated[first], 3)}). "
        + (f"Other terms also nearly repeat {listing(rest)}. " if rest else "")
        + f"That does not harm predictions, but the data can hardly tell these terms' effects apart.{remark}",
        command,
    )


def _squares(fit: Estimate, root: Array) -> Array:
    """Each column's sum of squares within the labels and absorbed levels. To overlap with those is a control's job."""
    squares = np.concatenate([[0.0] * fit.design.intercept, fit.profile.squares[:-1]])
    if fit.encoding.levels or fit.design.absorbed:
        columns = fit.encoding.columns
        numbers = [j for j in kept_terms(fit) if columns[j].term and not columns[j].cell]
        inverse = np.linalg.inv(np.linalg.qr(root[numbers].T, mode="r"))
        squares[:] = 0
        squares[numbers] = np.einsum("ij,ij->i", inverse, inverse)
    return squares


def _row_without(fit: Estimate, j: int, left_out: Collection[int]) -> Array:
    """Row j of `root` as it would be without some columns. Its squared length is the coefficient's variance."""
    root = fit.solution.root
    assert root is not None
    others = root[sorted(left_out)]
    basis = np.linalg.qr(others[others.any(axis=1)].T)[0]
    return root[j] - basis @ (root[j] @ basis)
