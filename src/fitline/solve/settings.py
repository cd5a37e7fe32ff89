"""The scaling, learning rate and momentum of a descent, where the user has not given them."""

from __future__ import annotations

import math

from fitline.solve.cost import CostFunction
from fitline.solve.descent import GradientDescent

# A valley is as narrow as its steepest curvature over its flattest. Descent takes about that many steps for each digit,
# or with momentum its square root.
NARROW = 100
TOO_NARROW, TOO_NARROW_WITH_MOMENTUM = 1e3, 1e6


def settled(
    cost: CostFunction, learning_rate: float | None, momentum: float | None, standardize: bool
) -> GradientDescent:
    """A given rate is used just as given. With none, the choice is one that will converge."""
    # A penalty is on the slopes as the user has them, so their scale is kept where it can be.
    if standardize or (learning_rate is None and not cost.regularize):
        cost = cost.standardized()
    if learning_rate is not None:
        return GradientDescent(cost, learning_rate, momentum or 0.0)

    steepest, flattest = cost.curvatures[[0, -1]].tolist()
    hopeless = TOO_NARROW_WITH_MOMENTUM if momentum is None else TOO_NARROW
    if steepest > hopeless * flattest and not standardize:
        return GradientDescent(cost.whitened(), 0.5, momentum or 0.0)
    learning_rate = 0.5 / steepest
    if momentum is None and steepest > NARROW * flattest:
        # With any more than this, the flattest direction would swing past the minimum and back.
        momentum = (1 - math.sqrt(learning_rate * flattest)) ** 2
    return GradientDescent(cost, learning_rate, momentum or 0.0)
