"""The saved form of the fits of several quantiles."""

from __future__ import annotations

from fitline.groups.fan import Fan
from fitline.result import Result
from fitline.shapes import NUMBER, Shape, record, require, through, tuple_of


def fan_shape(model: Shape, groups: Shape) -> Shape:
    """Each fit has the shape that it would have by itself."""
    fit = Shape(
        lambda fit: (model if isinstance(fit, Result) else groups).write(fit),
        lambda saved: (groups if "groups" in saved else model).read(saved),
    )
    return through(record(Fan, quantiles=tuple_of(NUMBER), fits=tuple_of(fit)), lambda fan: fan, _checked)


def _checked(fan: Fan) -> Fan:
    require(0 < len(fan.fits) == len(fan.quantiles))
    return fan
