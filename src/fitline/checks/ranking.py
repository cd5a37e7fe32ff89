"""Which checks there are, which fits each suits, and in what order their findings are told.

A check is the file named after its code, with a function `check` that gives a `Finding` or None, and one line below.
If it also has `is_urgent`, with the same arguments, a fault that touches many rows moves up to follow `URGENT_AFTER`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Literal, NamedTuple

import numpy as np

from fitline.checks.finding import Evidence, Finding, Verdict
from fitline.checks.sampled import FALSE_ALARMS, Sampled
from fitline.checks.short_panel import first_lag
from fitline.inference.estimate import Estimate
from fitline.inference.resistant import Resistant
from fitline.methods.least_squares import exact_estimate
from fitline.solve.eliminate import Imprecise
from fitline.solve.grid import Grid
from fitline.solve.history import Descent

SERIAL, SPREAD = "serial-correlation", "unequal-spread"
URGENT_AFTER = "perfect-fit"
MOST_TERMS = 1000  # beyond so many, least squares is too costly to solve just to check another method


class Check(NamedTuple):
    """What it `needs` decides how it is called, and it does not run where that cannot be had.

    fit: `check(evidence)`. rows: `check(evidence, rows)`, with the sample, which a saved summary lacks.
    errors: the same, but `rows.fit` is the formula's least-squares fit, whichever method made `evidence.fit`.
    """

    code: str
    needs: Literal["fit", "rows", "errors"] = "fit"
    suits: Callable[[Estimate], object] = lambda _: True
    silences: tuple[str, ...] = ()  # later checks, by code or by need, that would only repeat its finding
    file: str = ""  # where two checks share a code
    spare: int = 0  # with fewer rows beyond the terms, it could miss a plain fault, and its silence means nothing
    any_errors: bool = False  # it can also judge the errors of a fit with instruments, which has no least-squares twin


def _unpenalised(fit: Estimate) -> bool:
    return fit.has_errors or fit.details(Descent) is not None


def _has_errors(fit: Estimate) -> bool:
    return fit.has_errors


def _is_solved(fit: Estimate) -> bool:
    return not (fit.details(Descent) or fit.details(Grid))


def _assumes_one_spread(fit: Estimate) -> bool:
    return fit.sandwich is None or fit.sandwich.kind == "classical"


def _unclustered(fit: Estimate) -> bool:
    has_groups = bool(fit.design.absorbed or fit.encoding.levels)
    return has_groups and fit.has_errors and not (fit.sandwich and fit.sandwich.kind in ("cluster", "hac"))


CHECKS = (
    # The numbers mean little.
    Check("not-converged", suits=lambda fit: fit.details(Descent)),
    Check("grid-edge", suits=lambda fit: fit.details(Grid)),
    Check("sentinel-value", "rows", silences=("errors", "capped-target", "collinear", "grouped-errors")),
    Check("few-rows", suits=_unpenalised),
    Check("perfect-fit", silences=("errors", "capped-target", "grouped-errors")),
    # The coefficients may be off.
    Check("weak-instrument", suits=lambda fit: fit.design.instruments),
    Check("short-panel", suits=lambda fit: fit.method.least_squares and first_lag(fit) is not None),
    Check("row-counter", "rows"),
    Check(
        "serial-correlation", "errors", suits=_is_solved, silences=("errors",), file="missed_season", any_errors=True
    ),
    Check("spurious-trend", "errors", suits=_is_solved, silences=("errors",), any_errors=True),
    Check(
        "grouped-errors", "rows", suits=lambda fit: _unclustered(fit) and not fit.timeline, silences=(SERIAL, SPREAD)
    ),
    Check(SERIAL, "errors", suits=_has_errors, silences=("grouped-errors",), any_errors=True),
    Check("grouped-errors", "rows", suits=lambda fit: _unclustered(fit) and fit.timeline, silences=(SPREAD,)),
    Check("number-like-label", "errors", silences=("curvature",)),
    Check("influential", "errors", spare=8),
    Check("curvature", "errors", spare=8),
    Check("capped-target", "rows"),
    # Their errors may be.
    Check("outlier", "errors", suits=lambda fit: not fit.details(Resistant), spare=8),
    Check("unequal-spread", "errors", suits=_assumes_one_spread, spare=12),
    Check("collinear", suits=lambda fit: fit.method.least_squares),
    # What was done to the data.
    Check("many-labels", suits=lambda fit: fit.has_errors and fit.encoding.levels),
    Check("aliased", suits=_has_errors),
    Check("similar-labels"),
    Check("label-like-missing"),
    Check("rows-dropped"),
    Check("column-skipped"),
)


def verdict_on(evidence: Evidence) -> Verdict:
    given = _arguments(evidence)
    findings: list[Finding] = []
    checked: list[str] = []
    silenced: set[str] = set()
    urgent: set[str] = set()
    with np.errstate(all="ignore"):  # what is undefined on a degenerate fit is NaN, which passes no threshold
        for check in CHECKS:
            needs = "rows" if check.any_errors and evidence.fit.design.instruments else check.needs
            if needs in given and check.suits(evidence.fit) and silenced.isdisjoint((check.code, check.needs)):
                module = import_module(f"fitline.checks.{check.file or check.code.replace('-', '_')}")
                finding = module.check(*given[needs])
                if finding or not check.spare or evidence.fit.profile.rows - evidence.fit.rank >= check.spare:
                    checked.append(check.code)
                if finding:
                    findings.append(finding)
                    silenced.update(check.silences)
                    if hasattr(module, "is_urgent") and module.is_urgent(*given[needs]):
                        urgent.add(check.code)
    codes = [check.code for check in CHECKS]
    first = [finding for finding in findings if codes.index(finding.code) <= codes.index(URGENT_AFTER)]
    # Among those that move up, what was done to the data comes before what was then seen in it.
    first += [finding for finding in reversed(findings) if finding.code in urgent and finding not in first]
    findings = first + [finding for finding in findings if finding not in first]
    return Verdict(tuple(findings), tuple(dict.fromkeys(checked)))


def _arguments(evidence: Evidence) -> dict[str, tuple[Evidence] | tuple[Evidence, Sampled]]:
    """For each need that can be met."""
    sample = evidence.summary.sample
    if sample is None:
        return {"fit": (evidence,)}
    rows = Sampled(evidence.fit, sample, FALSE_ALARMS / evidence.fits, evidence.glimpse)
    ordinary = _least_squares(evidence)
    if ordinary is None or not ordinary.rank or ordinary.profile.rows <= ordinary.rank + 1:
        return {"fit": (evidence,), "rows": (evidence, rows)}
    errors = rows if ordinary is evidence.fit else Sampled(ordinary, sample, rows.false_alarms, rows.glimpse)
    return {"fit": (evidence,), "rows": (evidence, rows), "errors": (evidence, errors)}


def _least_squares(evidence: Evidence) -> Estimate | None:
    """The faults of a formula show in its own errors, and not in those that a penalty or an early stop adds."""
    fit, summary = evidence.fit, evidence.summary
    if fit.method.least_squares:
        return fit
    if fit.design.absorbed or fit.design.instruments or len(fit.coef) > min(fit.profile.rows - 2, MOST_TERMS):
        return None
    try:
        return replace(exact_estimate(summary, summary.gram_of(fit.encoding)), timeline=fit.timeline)
    except Imprecise:
        return None
