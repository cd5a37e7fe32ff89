"""Minimising a robust loss: Newton's steps where they go downhill, and reweighted least squares where they do not.

Reweighting always lowers the loss, but needs dozens of steps, and each may be a pass over a file. Newton's method needs
three or four, but only from nearby. So the two are mixed, and the mix follows how the last step went.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array

MOST_STEPS = 500
MOST_STALLS = 8  # steps in a row that change nothing: the loss is flat there, and they are only rounding
UNHELD = 1e-13
LEAST_CAUTION = 1e-6  # keeps a step finite where the loss is flat


class Local(NamedTuple):
    """What the loss looks like at one point. Every field is a sum over rows."""

    loss: float
    downhill: Array  # minus its gradient
    curvature: Array  # its second derivatives
    reweighted: Array  # X'WX with each row's robust weight, which curves at least as much as the loss ever does


def step_from(here: Local, caution: float) -> Array:
    """A caution of 1 gives the reweighted step, and 0 Newton's."""
    sizes, axes = np.linalg.eigh(here.reweighted)
    held = sizes > UNHELD * sizes[-1]  # no row with any weight has a say in the other directions
    unit = (axes[:, held] / np.sqrt(sizes[held])).T
    shares, axes = np.linalg.eigh(unit @ here.curvature @ unit.T)
    axes = axes.T @ unit
    return (axes @ here.downhill / (caution + (1 - caution) * np.abs(shares))) @ axes


def next_caution(caution: float, went_down: bool) -> float:
    return max(caution / 10, LEAST_CAUTION) if went_down else min(max(caution * 10, 0.1), 1)


def is_lower(loss: float, before: float) -> bool:
    return loss <= before + 1e-13 * abs(before)


def minimise(local_at: Callable[[Array], Local], coef: Array, tolerance: float, caution: float) -> Array | None:
    """Stops after a step shorter than `tolerance`. None if that never comes."""
    here, stalls = local_at(coef), 0
    for _ in range(MOST_STEPS):
        step = step_from(here, caution)
        if np.linalg.norm(step) <= tolerance or stalls == MOST_STALLS:
            return coef + step
        there = local_at(coef + step)
        stalls = stalls + 1 if is_lower(there.loss, here.loss) and is_lower(here.loss, there.loss) else 0
        went_down = caution == 1 or is_lower(there.loss, here.loss)
        if went_down:
            coef, here = coef + step, there
        caution = next_caution(caution, went_down)
    return None
