"""Gradient descent: find the lowest cost by walking downhill.

The cost J(theta) says how badly the parameters theta fit the rows. Its gradient lists, for each parameter, how fast J
rises as that parameter grows, so it points uphill. Descent takes a small step the other way,

    theta := theta - learning_rate × gradient

and does so again and again. The ground flattens towards the minimum, so the steps shorten by themselves.

This file is the whole method. `cost.py` works out J and its gradient, `settings.py` chooses a learning rate for
those who give none, and `history.py` keeps the record of a run.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fitline.doubled import Array
from fitline.solve.cost import CostFunction


@dataclass(frozen=True)
class GradientDescent:
    cost: CostFunction
    learning_rate: float
    momentum: float = 0.0

    def step(self, theta: Array, last_move: Array) -> Array:
        """How far to move each parameter.

        Without momentum, that is a short way against the gradient. Momentum adds a share of the last move, as a rolling
        ball would: moves to and fro across a narrow valley cancel, and those along it add up.
        """
        return -self.learning_rate * self.cost.gradient(theta) + self.momentum * last_move

    def walk(self, theta: Array) -> Iterator[Array]:
        """The parameters after each step, for as long as the caller goes on asking."""
        move = np.zeros_like(theta)
        while True:
            move = self.step(theta, move)
            # All the parameters move at once. Were one moved first, the next one's gradient would be taken elsewhere.
            theta = theta + move
            yield theta

    @property
    def stable_below(self) -> float:
        """The learning rate at which descent starts to diverge.

        Picture J as a parabola with curvature c. At a distance d from the bottom its gradient is c × d, so one step
        turns d into (1 - learning_rate × c) × d. Then

            learning_rate × c < 1    each step goes part of the way down
            learning_rate × c = 1    one step lands at the bottom
            learning_rate × c < 2    each step overshoots, but lands lower than it began
            learning_rate × c > 2    each step lands higher on the other side, for ever

        With several parameters J has a curvature in each direction, and the steepest sets the limit. The flattest then
        sets the pace, which is why features on very different scales make descent slow. Momentum raises the limit,
        since the share that it keeps of one overshoot works against the next.
        """
        steepest = float(self.cost.curvatures[0])
        return 2 * (1 + self.momentum) / steepest
