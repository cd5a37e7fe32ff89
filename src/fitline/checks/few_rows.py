"""Too few rows for the terms, or too few clusters for clustered errors."""

from __future__ import annotations

from fitline.checks.finding import Evidence, Finding
from fitline.words import counted

SPARE_ROWS = 3  # wanted for each slope, beyond the one row that each coefficient uses up
FEWEST_CLUSTERS = 10
UNSUITED = ("penalised", "grid")
FEWEST_TO_TUNE = 10  # rows, for cross-validation to choose a penalty


def check(evidence: Evidence) -> Finding | None:
    fit = evidence.fit
    if fit.method.name in UNSUITED:
        return None
    slopes = fit.rank - fit.design.intercept
    if fit.df_resid < SPARE_ROWS * max(slopes, 1):
        rows = counted(fit.profile.observations, "observation" if fit.design.counts else "row")
        harm = (
            "No row is left to measure the error by, so the fit says nothing about new rows."
            if fit.df_resid <= 0
            else "With so few, a fit follows the noise, and R² promises more than it will do on new rows."
        )
        command = None
        if (
            fit.method.least_squares
            and slopes > 1
            and fit.profile.rows >= FEWEST_TO_TUNE
            and not (fit.design.clusters or fit.design.absorbed)
        ):
            command = evidence.reread(ridge="cv", errors=None, level=None, folds=None)
        advice = (
            "Add rows, use fewer terms, or shrink them with a penalty." if command else "Add rows, or use fewer terms."
        )
        return Finding(
            "few-rows", f"The fit has only {rows} for {counted(len(fit.coef), 'term')}. {harm} {advice}", command
        )
    clusters = fit.sandwich.facts.get("clusters") if fit.sandwich else None
    if clusters and clusters < FEWEST_CLUSTERS:
        counts = fit.sandwich.facts.get("clusters_by") if fit.sandwich else None
        name = min(counts, key=counts.get) if counts else fit.design.clusters[0]
        return Finding(
            "few-rows",
            f"{name} makes only {clusters} clusters. Clustered errors count each cluster "
            "as one piece of evidence, and from so few they tend to be too small.",
        )
    return None
