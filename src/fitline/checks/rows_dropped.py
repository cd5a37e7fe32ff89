"""Rows that a fit left out, and new rows that have no prediction, for want of a value."""

from __future__ import annotations

from collections.abc import Mapping

from fitline.checks.finding import Evidence, Finding
from fitline.checks.rewrite import terms_using, without
from fitline.formula.tree import Call, Derived, Node, children
from fitline.inference.estimate import Estimate
from fitline.words import agreeing, counted, listing, percentage

COSTLY = 0.05  # a feature whose gaps take this share of the rows may not be worth them
MANY = 0.1


def share_dropped(fit: Estimate) -> float:
    return fit.profile.dropped / (fit.profile.rows + fit.profile.dropped)


def is_urgent(evidence: Evidence) -> bool:
    return share_dropped(evidence.fit) >= MANY and not _only_at_the_start(evidence.fit)


def _only_at_the_start(fit: Estimate) -> bool:
    """Whether lags alone dropped rows, and no more than the first few of each series, as they must."""
    lags = fit.design.supplied
    if fit.timeline is None or not set(fit.profile.gaps) <= set(lags):
        return False
    return fit.profile.dropped <= len(fit.timeline.last) * max(map(_steps_back, lags.values()), default=0)


def _steps_back(node: Node) -> int:
    own = int(node.option or 1) if isinstance(node, Call) and node.function in ("lag", "diff") else 0
    inside = [node.node] if isinstance(node, Derived) else children(node)
    return own + max(map(_steps_back, inside), default=0)


def check(evidence: Evidence) -> Finding | None:
    design, profile = evidence.fit.design, evidence.fit.profile
    if not profile.dropped:
        return None
    total, share = profile.rows + profile.dropped, share_dropped(evidence.fit)
    if _only_at_the_start(evidence.fit):
        return Finding(
            "rows-dropped",
            f"{profile.dropped:,} of {counted(total, 'row')} {agreeing(profile.dropped, 'was', 'were')} dropped for "
            f"having no earlier value for {listing(profile.gaps)}, as the first rows of a series must be.",
        )
    why = "gaps, or for a weight of 0" if design.weighting in profile.gaps else "gaps"
    message = (
        f"{profile.dropped:,} of {counted(total, 'row')} ({percentage(share)}) "
        f"{agreeing(profile.dropped, 'was', 'were')} dropped for {why} (by column: {_by_column(profile.gaps)})."
    )
    if share < COSTLY:
        return Finding("rows-dropped", message)
    message += " If those rows differ from the rest, the fit does not speak for them."
    features = {*design.features.numbers, *design.features.labels}
    needed = max((count for name, count in profile.gaps.items() if name not in features), default=0)
    bar = max(needed + COSTLY * total, profile.dropped / 5)
    costly = [name for name, count in profile.gaps.items() if name in features and count >= bar]
    formula = without(design, terms_using(design, costly))
    if command := formula and evidence.reread(formula):
        message += f" Leaving out {listing(costly)} brings rows back."
    return Finding("rows-dropped", message, command)


def check_new_rows(gaps: Mapping[str, int]) -> Finding | None:
    if not gaps:
        return None
    return Finding(
        "rows-dropped",
        f"There are gaps in the new rows (by column: {_by_column(gaps)}). "
        "A row with a gap stays in the output, with an empty prediction.",
    )


def _by_column(gaps: Mapping[str, int]) -> str:
    return listing((f"{name} {gaps[name]:,}" for name in sorted(gaps, key=lambda name: -gaps[name])), most=8)
