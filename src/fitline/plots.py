"""Figures of data, models and costs. Each function returns a matplotlib figure, and accepts `axes` to draw on.

fitline.plots.residuals(model).savefig("residuals.png")
"""

from fitline.display.figures import *  # noqa: F403
from fitline.display.figures import __all__ as __all__
