"""Simple laws for how the errors' size depends on one number, each with the weights that would undo it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fitline.checks.sampled import Sampled
from fitline.checks.wild_rows import MOST_TERMS, Wild, columns_of, fitted_to
from fitline.doubled import Array
from fitline.solve.resistant.rows import Rows
from fitline.words import rough

MOST_ROWS = 1000
WITHIN = 8  # times the mean size of an error


class Law(NamedTuple):
    weights: str  # as --weights takes them
    of_rows: Array  # each row's size of error, in any unit


def likeliest_law(rows: Sampled, wild: Wild, name: str, values: Array, used: Array) -> tuple[Law, Array]:
    """Also gives the errors' sizes in the fit with its weights, since an unweighted fit blurs the smallest."""
    laws = list(_laws(name, values))
    sizes, factor = np.abs(wild.errors), np.sqrt(rows.weights / rows.counts)
    in_use = np.isin(np.arange(len(sizes)), used)
    for _ in range(4):
        some = np.flatnonzero(in_use)[:: len(used) // MOST_ROWS + 1]
        misfits = np.array([misfit(law.of_rows[some], sizes[some]) for law in laws]) * len(some)
        law = laws[int(np.argmax(misfits <= np.nanmin(misfits) + 1))]  # a later law must be clearly better
        if rows.fit.rank > MOST_TERMS:
            break
        scaled = factor / law.of_rows
        table = Rows(rows.once(columns_of)[0] * scaled, wild.residual * scaled, rows.counts, rows.counts)
        left, leverage = fitted_to(table, in_use)
        errors = np.abs(left) / np.sqrt(np.where(in_use, np.maximum(1 - leverage, 1e-3), 1 + leverage))
        in_use |= rows.random & rows.free & (errors < WITHIN * errors[in_use].mean())  # wild only by the wrong spread
        sizes = errors * law.of_rows
    return law, sizes


def _laws(name: str, values: Array) -> Iterator[Law]:
    """The simplest first."""
    low, width = float(values.min()), float(np.std(values))
    if low > 0:
        for power in (2, 1, 1.5, 3, 4):
            raised = name if power == 1 else f"{name}^{power}"
            yield Law(f"1 / {raised}", (values / low) ** (power / 2))
            yield Law(raised, (values / low) ** (-power / 2))
    for share in (1, 0.5, 0.2, 0.1, 0.03, 0.01, 0.003):
        shift = float(rough(share * width - low, 2))
        if low + shift > share * width / 2:
            yield Law(f"1 / ({name} {'+' if shift >= 0 else '-'} {rough(abs(shift), 2)})^2", values + shift)
    middle = float(rough(values.mean(), 4)) if abs(values.mean()) > 10 * width else 0.0
    centred = f"({name} {'-' if middle > 0 else '+'} {rough(abs(middle), 4)})" if middle else name
    for steepness in (0.4, 0.6, 0.8, 1, 1.25, 1.5, 2, 2.5, 3, 4):
        for rate in (float(rough(sign * steepness / width, 2)) for sign in (1, -1)):
            if abs(rate) * np.ptp(values) < 30:
                yield Law(f"exp({rough(-rate, 2)} * {centred})", np.exp(rate * (values - values.mean()) / 2))
    yield Law("1", np.ones(len(values)))


def misfit(spreads: Array, sizes: Array) -> float:
    """Minus the mean log-likelihood, for errors with long tails."""
    return float(np.log(spreads).mean() + np.log((sizes / spreads).mean()))
