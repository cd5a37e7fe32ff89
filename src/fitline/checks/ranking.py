"""Which checks run, and in what order their findings are told."""

from __future__ import annotations

from fitline.checks import (
    aliased,
    column_skipped,
    few_rows,
    grid_edge,
    label_like_missing,
    not_converged,
    perfect_fit,
    rows_dropped,
    similar_labels,
)
from fitline.checks.finding import Evidence, Finding


def ranked_findings(evidence: Evidence) -> list[Finding]:
    checks = (
        not_converged,
        grid_edge,
        few_rows,
        perfect_fit,
        aliased,
        similar_labels,
        label_like_missing,
        rows_dropped,
        column_skipped,
    )
    return [finding for module in checks if (finding := module.check(evidence))]
