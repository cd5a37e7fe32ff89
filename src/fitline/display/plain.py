"""A model as the plain object that `--json` prints. What is undefined is None."""

from __future__ import annotations

from typing import Any

from fitline.display.shown import rows_as_dict
from fitline.inference.estimate import Estimate
from fitline.questions.overlap import inflation, standardized
from fitline.questions.tables import group_tests, kept_terms, statistics, term_table
from fitline.result import Result
from fitline.words import defined


def model_dict(model: Result) -> dict[str, Any]:
    verdict = {"findings": [finding._asdict() for finding in model.findings], "checked": model.checked}
    sheet = {"sheet": model.reading["sheet"].partition(" (the others: ")[0]} if "sheet" in model.reading else {}
    holdout = {"holdout": model.holdout.to_dict()} if model.holdout else {}
    answers = {key: rows for answer in model.answers for key, rows in answer.to_dict().items()}
    return heading_of(model) | sheet | {"terms": term_dicts(model)} | figures_of(model) | holdout | answers | verdict


def heading_of(model: Estimate) -> dict[str, Any]:
    profile = model.profile
    rows = rows_as_dict(profile.rows, profile.dropped, profile.left_out)
    if model.design.absorbed:
        rows["rows"]["singletons"] = model.method.facts(model)["singletons"]
    return {"formula": model.formula, **rows, "gaps": dict(profile.gaps)}


def term_dicts(model: Estimate) -> list[dict[str, Any]]:
    scaled, vif = standardized(model), inflation(model)
    return [
        row._asdict() | {"standardized": defined(scaled[j]), "vif": defined(vif[j])}
        for j, row in zip(kept_terms(model), term_table(model), strict=True)
    ]


def figures_of(model: Estimate) -> dict[str, Any]:
    """Those of the fit as a whole."""
    figures = {"aliased": model.aliased, **statistics(model)._asdict()}
    figures["r2_about"] = "mean" if model.design.has_constant else "zero"
    if model.has_errors:
        figures |= {"groups": [test._asdict() for test in group_tests(model)], "level": model.level}
        figures |= {"errors": model.sandwich.kind if model.sandwich else "classical", "digits": model.solution.digits}
    if model.timeline:
        figures |= model.timeline.facts()
    if model.sandwich:
        figures |= model.sandwich.facts
    if cv := model.cv:
        figures |= {"cv_rmse": cv.rmse, "cv_r2": cv.r2, "cv_baseline_rmse": cv.baseline_rmse}
        figures["folds"] = cv.folds or "loo"
    if model.design.dates:
        figures["dates"] = dict.fromkeys(model.design.dates, "days since 1970-01-01")
    return figures | model.method.facts(model)
