"""Putting the questions of `--test`, `--anova`, `--effects` and `--pairs` to a model."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from fitline.display.answers import Answer, Effects
from fitline.questions.effects import effects_of
from fitline.questions.inputs import places_by_input
from fitline.result import Result
from fitline.spec import Spec

R = TypeVar("R", bound=Result)


def effects(model: Result) -> Effects:
    averages = model.averages
    inputs = zip(places_by_input(model.encoding), averages.inputs, strict=True)
    sampled = [each.name for each, averaged in inputs if averaged.sampled]
    return Effects(effects_of(model, averages), model.design.outcome.name, model.level, sampled, averages.rows)


def asked(model: R, spec: Spec) -> R:
    """The model with the answers to the call's questions."""
    answers: list[Answer] = [effects(model)] if spec.effects else []
    return replace(model, answers=tuple(answers))
