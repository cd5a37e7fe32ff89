"""`grade`: from a student's attempts to what can be said of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from numbers import Real

import numpy as np

from fitline.doubled import Array
from fitline.errors import UsageError
from fitline.grading.attempt import Attempt, Function, Vectors, attempt
from fitline.grading.cases import Case, Exercise, cases_for, spelled
from fitline.grading.slips import BROADCAST, KNOWN_SLIPS, PENALTY_SLIPS, SOLUTIONS, TRUNCATED, Slip, Slips

TOLERANCE = 1e-5  # wide enough for float32
MOST_SLIPS = 3  # that are recognised in one function

UNKNOWN = Slip("wrong-answer", "Its answer is wrong, by no slip that is known here. Work this case out by hand.")
ONE_FEATURE = Slip(
    "one-feature",
    "It is right with one feature, and not with more. If the exercise has only one, grade it with features=1.",
)
COLUMNS_ONLY = BROADCAST._replace(
    message=f"{BROADCAST.message} It is right when y and theta are both columns: "
    'if they always are, grade it with vectors="column".'
)


@dataclass(frozen=True)
class Mistake:
    function: Exercise
    code: str
    message: str  # the slip, then the smallest case that shows it

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True, repr=False)
class Grade:
    graded: tuple[Exercise, ...]
    findings: list[Mistake]
    notes: list[Mistake]  # what a right function should still beware of

    @property
    def passed(self) -> bool:
        return not self.findings

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = []
        for exercise in self.graded:
            is_wrong = any(finding.function == exercise for finding in self.findings)
            lines.append(f"{exercise}: {'not right yet' if is_wrong else 'right'}")
            for mistake in (*self.findings, *self.notes):
                if mistake.function == exercise:
                    lines.append("  " + mistake.message.replace("\n", "\n    "))
        return "\n".join(lines)


def grade(
    cost: Function | None = None,
    gradient: Function | None = None,
    descend: Function | None = None,
    *,
    regularize: float | None = None,
    vectors: Vectors | None = None,
    features: int | None = None,
) -> Grade:
    """Try your own `cost(X, y, theta)`, `gradient(X, y, theta)` and `descend(X, y, theta, alpha, steps)`.

    X's first column is the ones. With `regularize`, the slopes are penalised, and a function that has one more
    parameter is given that number. `vectors` ("flat" or "column") is the shape of y and theta, where only one will do;
    `features` is the most features that the functions must handle.
    """
    given: dict[Exercise, Function | None] = {"cost": cost, "gradient": gradient, "descend": descend}
    functions = {exercise: function for exercise, function in given.items() if function is not None}
    if not functions or not all(map(callable, functions.values())):
        raise UsageError("grade takes your functions themselves, uncalled, as in grade(cost=my_cost).")
    if regularize is not None and not (isinstance(regularize, Real) and 0 <= regularize < math.inf):
        raise UsageError(f"regularize takes a number from 0 up, not {regularize!r}.")
    if vectors not in (None, "flat", "column"):
        raise UsageError(f'vectors is "flat" or "column", not {vectors!r}.')
    if features is not None and not (isinstance(features, int) and features >= 1):
        raise UsageError(f"features takes a whole number from 1 up, not {features!r}.")
    findings, notes = [], []
    for exercise, function in functions.items():
        cases = [case for case in cases_for(exercise, regularize) if case.features <= (features or math.inf)]
        shape, mistakes = _in_its_own_shape(function, exercise, cases, vectors)
        findings += mistakes
        if not mistakes:
            notes += _with_integers(function, exercise, cases[0], shape)
    return Grade(tuple(functions), findings, notes)


def _in_its_own_shape(
    function: Function, exercise: Exercise, cases: Sequence[Case], vectors: Vectors | None
) -> tuple[Vectors, list[Mistake]]:
    """Flat vectors are tried first. A function that was written for columns is judged on columns."""
    attempts = [attempt(function, exercise, case, vectors or "flat") for case in cases]
    on_flat = _mistakes(exercise, attempts)
    if vectors or not on_flat:
        return vectors or "flat", on_flat
    on_columns = _mistakes(exercise, [attempt(function, exercise, case, "column") for case in cases])
    if on_flat[0].code == BROADCAST.code:
        return "flat", on_flat if on_columns else [_shown(exercise, COLUMNS_ONLY, attempts)]
    if _vagueness(on_columns) < _vagueness(on_flat):
        return "column", on_columns
    return "flat", on_flat


def _vagueness(mistakes: Sequence[Mistake]) -> int:
    ranks = {"exception": 4, "wrong-shape": 3, UNKNOWN.code: 2}
    return max((ranks.get(mistake.code, 1) for mistake in mistakes), default=0)


def _mistakes(exercise: Exercise, attempts: Sequence[Attempt]) -> list[Mistake]:
    mistakes = [_shown(exercise, slip, attempts) for slip in _slips_in(exercise, attempts)]
    for each in attempts:
        if each.changed:
            names = " and ".join(each.changed)
            message = f"It changes {names} in place, so the caller's own array is altered too.\nWith {each.case}"
            return [*mistakes, Mistake(exercise, "in-place", message)]
    return mistakes


def _slips_in(exercise: Exercise, attempts: Sequence[Attempt]) -> Slips:
    """The fewest slips that account for every answer."""
    if _explains(exercise, (), attempts):
        return ()
    simple = [each for each in attempts if each.case.features == 1]
    if _explains(exercise, (), simple):
        return (ONE_FEATURE,)
    for each in simple:
        if each.fault:
            return (each.fault,)
    known = KNOWN_SLIPS[exercise] + (PENALTY_SLIPS if attempts[0].case.penalty else ())
    for judged in (attempts, simple):
        for count in range(1, MOST_SLIPS + 1):
            for slips in combinations(known, count):
                if _explains(exercise, slips, judged):
                    return slips
    answers = np.hstack([np.ravel(each.answer) for each in simple if each.answer is not None])
    is_whole = np.isfinite(answers).all() and (answers == np.trunc(answers)).all()
    return (TRUNCATED if is_whole and np.ptp(answers) > 0 else UNKNOWN,)


def _explains(exercise: Exercise, slips: Slips, attempts: Sequence[Attempt]) -> bool:
    return all(_agree(each.answer, SOLUTIONS[exercise](each.case, slips)) for each in attempts)


def _agree(answer: Array | None, expected: Array) -> bool:
    return answer is not None and bool(np.abs(answer - expected).max() <= TOLERANCE * np.abs(expected).max())


def _shown(exercise: Exercise, slip: Slip, attempts: Sequence[Attempt]) -> Mistake:
    """The slip, with the smallest case on which the function is wrong."""
    wrong = next(each for each in attempts if not _explains(exercise, (), [each]))
    right = spelled(SOLUTIONS[exercise](wrong.case, ()))
    result = "the right answer is" if wrong.answer is None else f"yours gives {spelled(wrong.answer)}, and should give"
    return Mistake(exercise, slip.code, f"{slip.message}\nWith {wrong.case}\n{result} {right}.")


def _with_integers(function: Function, exercise: Exercise, case: Case, vectors: Vectors) -> list[Mistake]:
    """A function that is right on floats may still truncate when it is handed np.array([0, 0])."""
    tried = attempt(function, exercise, case, vectors, dtype=int)
    if tried.fault or _explains(exercise, (), [tried]):
        return []
    caution = "Beware: when its inputs are arrays of integers, such as np.array([0, 0]), it truncates to whole numbers."
    return [_shown(exercise, TRUNCATED._replace(message=caution), [tried])]
