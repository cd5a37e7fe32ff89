"""New rows with a label that the fit never saw."""

from __future__ import annotations

from collections.abc import Mapping

from fitline.call import Call
from fitline.checks.finding import Finding, with_formula
from fitline.checks.rewrite import terms_using, without
from fitline.inference.estimate import Estimate
from fitline.questions.predict import Doubt
from fitline.words import counted, in_quotes, listing


def check(fit: Estimate, unseen: Mapping[str, Doubt], call: Call | None) -> Finding | None:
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
