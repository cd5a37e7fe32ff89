"""Putting the questions of `--test`, `--anova`, `--effects` and `--pairs` to a model."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from fitline.design.bind import labels_of
from fitline.display.answers import Anova, Answer, Effects, Means, Pairs, Tests
from fitline.errors import FitlineError, UsageError
from fitline.questions.anova import TermTest, anova_of, whole_name
from fitline.questions.claims import claim_of
from fitline.questions.effects import effects_of
from fitline.questions.inputs import places_by_input
from fitline.questions.pairs import label_column, means_of, pairs_of
from fitline.result import Result
from fitline.spec import Spec
from fitline.words import figure, listing

R = TypeVar("R", bound=Result)


def questions_in(spec: Spec) -> list[Callable[[Result], Answer]]:
    questions: list[tuple[object, Callable[[Result], Answer]]] = [
        (spec.test, partial(tests, claims=spec.test)),
        (spec.anova, partial(anova, kind=spec.anova_type or 2)),
        (spec.effects, effects),
        (spec.pairs is not None, partial(pairs, column=spec.pairs)),
    ]
    return [question for is_asked, question in questions if is_asked]


def asked(model: R, spec: Spec) -> R:
    """The model with the answers to the call's questions."""
    return replace(model, answers=tuple(question(model) for question in questions_in(spec)))


def asked_of_each(models: Iterable[Result], spec: Spec) -> list[list[Answer | str]]:
    """For each question, each model's answer or why it has none: one group may lack a term that the others have."""
    questions = questions_in(spec)
    answers: list[list[Answer | str]] = [[] for _ in questions]
    errors: dict[int, FitlineError] = {}
    for model in models:
        for place, question in enumerate(questions):
            try:
                answers[place].append(question(model))
            except FitlineError as error:
                errors.setdefault(place, error)
                reason = re.split(r"\.(?:\s|$)", str(error))[0]
                answers[place].append(reason[0].lower() + reason[1:])
    for place, first in errors.items():
        if all(isinstance(answer, str) for answer in answers[place]):
            raise first
    return answers


def tests(model: Result, claims: Sequence[str]) -> Tests:
    _need_errors(model, "--test")
    return Tests([claim_of(model, text) for text in claims], model.design.outcome.name, model.level)


def anova(model: Result, kind: int) -> Anova:
    _need_errors(model, "--anova")
    squares = model.solution.squared_error if model.method.least_squares and model.sandwich is None else None
    return Anova(anova_of(model, kind), model.design.outcome.name, model.level, kind, model.df_resid, squares)


def effects(model: Result) -> Effects:
    averages = model.averages
    inputs = zip(places_by_input(model.encoding), averages.inputs, strict=True)
    sampled = [each.name for each, averaged in inputs if averaged.sampled]
    return Effects(effects_of(model, averages), model.design.outcome.name, model.level, sampled, averages.rows)


def pairs(model: Result, column: str) -> Pairs:
    _need_errors(model, "--pairs")
    name, averages, target = label_column(model, column), model.averages, model.design.outcome.name
    centres = {number: centre for number, centre in averages.centres.items() if number != name}
    held = [
        f"{number} at {'its mean' if number in model.design.dates else figure(centre, 4)}"
        for number, centre in centres.items()
    ]
    if others := [other for other in model.encoding.levels if other != name]:
        held.append(f"the labels of {listing(others)} counting equally")
    if model.design.absorbed:
        held.append("the absorbed effects at their average")
    means = Means(means_of(model, averages, name), target, model.level, name, held)
    return Pairs(pairs_of(model, averages, name), target, model.level, means, _interactions(model, name))


def _interactions(model: Result, name: str) -> list[TermTest]:
    """The tests of the terms that let this column's differences depend on another."""
    terms = (term for term in model.design.terms if len(term.factors) > 1 and name in labels_of(term))
    names = {whole_name(model, term) for term in terms}
    return anova_of(model, 2, names.__contains__)


def _need_errors(model: Result, flag: str) -> None:
    if not model.has_errors:
        raise UsageError(
            f"{flag} needs standard errors, and this model ({model.method.title}) has none.\n"
            "--effects gives its estimates. For tests, fit it with fitline fit and no penalty."
        )
