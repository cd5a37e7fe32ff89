"""The words in which the saved format is written down. A shape turns a value into JSON's own types, and back.

Reading checks as it goes: whatever does not have its shape raises one of `DAMAGE`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

DAMAGE = (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError, OverflowError)


class Shape(NamedTuple):
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]
    required: bool = True


def require(*conditions: Any) -> None:
    if not all(conditions):
        raise ValueError


def _only(saved: Any, *kinds: type) -> Any:
    require(type(saved) in kinds)
    return saved


def _finite(saved: Any) -> Any:
    require(math.isfinite(_only(saved, int, float)))
    return saved


def _nested_lists(array: Any) -> Any:
    if np.isfinite(array).all():
        return array.tolist()
    cells = array.astype(object)
    cells[~np.isfinite(array)] = None
    return cells.tolist()


TEXT = Shape(str, lambda saved: _only(saved, str))
FLAG = Shape(bool, lambda saved: _only(saved, bool))
WHOLE = Shape(int, lambda saved: _only(saved, int))
NUMBER = Shape(lambda value: value if type(value) is int else float(value), _finite)
ARRAY = Shape(_nested_lists, lambda saved: np.array(_only(saved, list), dtype=float))  # null is NaN
PLAIN = Shape(lambda value: value, lambda saved: saved)  # already in JSON's own types


def such_that(shape: Shape, holds: Callable[[Any], Any]) -> Shape:
    """A value of which more must be true than its shape says."""

    def read(saved: Any) -> Any:
        require(holds(value := shape.read(saved)))
        return value

    return shape._replace(read=read)


VECTOR = such_that(ARRAY, lambda array: array.ndim == 1)


def one_of(*words: str) -> Shape:
    return Shape(str, lambda saved: words[words.index(saved)])


def maybe(shape: Shape) -> Shape:
    """It may be null."""
    return Shape(lambda v: None if v is None else shape.write(v), lambda s: None if s is None else shape.read(s))


def optional(shape: Shape) -> Shape:
    """A key that a file may lack, which leaves the record its default."""
    return shape._replace(required=False)


def list_of(shape: Shape, into: Callable[[Any], Any] = list) -> Shape:
    return Shape(lambda values: list(map(shape.write, values)), lambda s: into(map(shape.read, _only(s, list))))


def tuple_of(shape: Shape) -> Shape:
    return list_of(shape, tuple)


def pair_of(first: Shape, second: Shape) -> Shape:
    def read(saved: Any) -> tuple[Any, Any]:
        one, other = _only(saved, list)
        return first.read(one), second.read(other)

    return Shape(lambda pair: [first.write(pair[0]), second.write(pair[1])], read)


def map_of(shape: Shape) -> Shape:
    """Names to values of one shape."""
    return Shape(
        lambda values: {name: shape.write(value) for name, value in values.items()},
        lambda saved: {name: shape.read(value) for name, value in saved.items()},
    )


def through(shape: Shape, out: Callable[[Any], Any], back: Callable[[Any], Any]) -> Shape:
    """A value that is saved as something else: `out` makes that of it, and `back` makes it again."""
    return Shape(lambda value: shape.write(out(value)), lambda saved: back(shape.read(saved)))


def record(make: Callable[..., Any], /, **keys: Shape) -> Shape:
    """An object with these keys. Each is the attribute of that name, and a keyword of `make`."""

    def read(saved: Any) -> Any:
        present = (key for key, shape in keys.items() if shape.required or key in saved)
        return make(**{key: keys[key].read(_only(saved, dict)[key]) for key in present})

    return Shape(lambda value: {key: shape.write(getattr(value, key)) for key, shape in keys.items()}, read)
