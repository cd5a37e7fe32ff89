"""What a careful reader would want to know about a fit: one finding a file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from fitline.call import Call
from fitline.checks.finding import Evidence, Finding, Verdict
from fitline.inference.estimate import Estimate
from fitline.questions.predict import Doubt, DoubtKey


def check_fit(evidence: Evidence) -> Verdict:
    from fitline.checks.ranking import verdict_on  # late: a fit whose findings are never read loads no check

    return verdict_on(evidence)


def check_predictions(fit: Estimate, doubts: Mapping[DoubtKey, Doubt], call: Call | None) -> list[Finding]:
    """The findings about new rows. `call` is the one that made the model, if that is known."""
    from fitline.checks import extrapolation, rows_dropped, unseen_label

    by_reason: dict[str, dict[str, Doubt]] = defaultdict(dict)
    for (reason, column), doubt in doubts.items():
        by_reason[reason][column] = doubt
    found = [
        unseen_label.check(fit, by_reason["unseen"], call, by_reason["unfitted"], by_reason["apart"]),
        rows_dropped.check_new_rows({column: doubt.rows for column, doubt in by_reason["gap"].items()}),
        extrapolation.check(fit, by_reason["outside"], by_reason["unrelated"]),
    ]
    return [finding for finding in found if finding]
