"""New rows with a label that the fit never saw."""

from __future__ import annotations

from collections.abc import Mapping

from fitline.call import Call
from fitline.checks.finding import Finding, with_formula
from fitline.checks.rewrite import terms_using, without
from fitline.inference.estimate import Estimate
from fitline.questions.predict import Doubt
from fitline.words import counted, in_quotes, listing


def check(
    fit: Estimate,
    unseen: Mapping[str, Doubt],
    call: Call | None,
    unfitted: Mapping[str, Doubt],
    apart: Mapping[str, Doubt],
) -> Finding | None:
    """`unfitted` and `apart` are about absorbed levels. A code is told once, so the messages are joined."""
    of_labels, about_levels = _of_labels(fit, unseen, call), _about_levels(unfitted, apart)
    if not about_levels:
        return of_labels
    return Finding("unseen-label", f"{of_labels.message} {about_levels}" if of_labels else about_levels)


def _about_levels(unfitted: Mapping[str, Doubt], apart: Mapping[str, Doubt]) -> str:
    def places(doubts: Mapping[str, Doubt], other: str) -> str:
        cases = (
            f"{name} is {in_quotes(doubt.example)}{other * (doubt.rows > 1)} in {counted(doubt.rows, 'row')}"
            for name, doubt in doubts.items()
        )
        return listing(cases, between="; ")

    sentences = []
    if unfitted:
        sentences.append(
            f"Some absorbed levels have no effect in the fit: {places(unfitted, ' or another such')}. "
            "Such a level was not in the fitted rows, or its only row was dropped."
        )
    if apart:
        sentences.append(
            f"Some rows pair levels that no fitted rows connect: {places(apart, ' or another such pair')}. "
            "The data does not say what their effects add up to."
        )
    return " ".join([*sentences, "Those rows stay in the output, with an empty prediction."]) if sentences else ""


def _of_labels(fit: Estimate, unseen: Mapping[str, Doubt], call: Call | None) -> Finding | None:
    if not unseen:
        return None
    places = (
        f"{name} is {in_quotes(doubt.example)}{' or another new label' * (doubt.rows > 1)} in "
        f"{counted(doubt.rows, 'row')} (the fit knows {listing(map(in_quotes, fit.encoding.levels[name]))})"
        for name, doubt in unseen.items()
    )
    command = with_formula(call, without(fit.design, terms_using(fit.design, unseen)))
    return Finding(
        "unseen-label",
        f"Some labels were not in the fitted rows: {listing(places, between='; ')}. "
        "A row with such a label stays in the output, with an empty prediction. "
        "Correct the label, or fit again without that column.",
        command,
    )
