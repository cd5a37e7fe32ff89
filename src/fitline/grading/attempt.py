"""One call of a student's function, and what came of it."""

from __future__ import annotations

import inspect
import io
import re
import traceback
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fitline.doubled import Array
from fitline.grading.cases import Case, Exercise
from fitline.grading.slips import BROADCAST, Slip

Vectors = Literal["flat", "column"]
Function = Callable[..., Any]

PENALTY_NAME = re.compile(r"lam|lmb|lmd|λ|reg|pen|ridge|l2|^l$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Attempt:
    case: Case
    answer: Array | None  # None when there was a fault
    fault: Slip | None
    changed: tuple[str, ...]  # the inputs that it wrote to


def attempt(function: Function, exercise: Exercise, case: Case, vectors: Vectors, dtype: type = float) -> Attempt:
    shape = (-1, 1) if vectors == "column" else (-1,)
    originals = {"X": case.X, "y": case.y.reshape(shape), "theta": case.theta.reshape(shape)}
    inputs: dict[str, Array] = {name: values.astype(dtype) for name, values in originals.items()}
    arguments = [*inputs.values(), case.alpha, case.steps] if exercise == "descend" else [*inputs.values()]
    answer = fault = None
    try:
        with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            returned = _call(function, arguments, case.penalty)
    except Exception as error:
        fault = _raised(error, function, case)
    else:
        answer, fault = _read(returned, exercise, case)
    changed = tuple(name for name in inputs if not np.array_equal(inputs[name], originals[name]))
    return Attempt(case, answer, fault, changed)


def _call(function: Function, arguments: list[Any], penalty: float | None) -> Any:
    """The penalty is handed over if the function has a parameter for it. Otherwise it has its own."""
    if penalty is None:
        return function(*arguments)
    spare = list(inspect.signature(function).parameters.values())[len(arguments) :]
    for parameter in spare:
        is_starred = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if not is_starred and PENALTY_NAME.search(parameter.name):
            return function(*arguments, **{parameter.name: penalty})
    if spare and spare[0].kind is spare[0].POSITIONAL_OR_KEYWORD and not isinstance(spare[0].default, bool):
        return function(*arguments, penalty)
    return function(*arguments)


def _raised(error: Exception, function: Function, case: Case) -> Slip:
    rows, parameters = case.X.shape
    if re.search(rf"broadcast.*\(({rows},{rows}|{parameters},\) \({parameters},{rows})\)", str(error)):
        return BROADCAST
    file = getattr(getattr(function, "__code__", None), "co_filename", None)
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    place = f" at line {own[-1].lineno}, in {own[-1].name}" if own else ""
    return Slip("exception", f"It raised {type(error).__name__}{place}: {str(error).strip().rstrip('.')}.")


def _read(returned: Any, exercise: Exercise, case: Case) -> tuple[Array | None, Slip | None]:
    """The answer, flat, from whatever form it came in; or else what is wrong with its form."""
    if returned is None:
        return None, Slip("no-result", "It returns None. Is a return statement missing?")
    rows, parameters = case.X.shape
    size = 1 if exercise == "cost" else parameters
    # A function may also hand back more than was asked: (theta, history), or (J, gradient).
    parts = list(returned) if isinstance(returned, tuple | list) else []
    whole = _numbers(returned)
    if whole is not None and whole.size == len(parts):  # a list of single numbers is one answer
        parts = []
    found = [values for values in (*map(_numbers, parts), whole) if values is not None]
    for values in found:
        if values.size == size and np.squeeze(values).ndim <= 1:
            return values.reshape(() if exercise == "cost" else -1), None
    if not found:
        return None, Slip("wrong-shape", f"It returns a {type(returned).__name__}, where numbers are needed.")
    if found[0].shape in ((parameters, rows), (rows, rows)) and exercise != "cost":
        return None, BROADCAST
    wanted = "one number" if exercise == "cost" else f"{size} numbers, one for each parameter"
    given = f"an array of shape {found[0].shape}" if found[0].ndim else "one number"
    return None, Slip("wrong-shape", f"Its result has the wrong shape: it is {given}, and should be {wanted}.")


def _numbers(value: Any) -> Array | None:
    try:
        return None if isinstance(value, str) else np.array(value, dtype=float)
    except (TypeError, ValueError):
        return None
