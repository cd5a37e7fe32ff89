"""Results as the plain objects that `--json` prints. What is undefined is None."""

from __future__ import annotations

from typing import Any

from fitline.inference.tables import defined, group_tests, statistics, term_table
from fitline.model import Model
from fitline.summary.record import Summary


def as_dict(result: Any) -> dict[str, Any]:
    if isinstance(result, Summary):
        ranges = {name: list(map(defined, ends)) for name, ends in result.ranges.items()}
        return {"formula": result.formula, **_rows(result.rows, result.dropped, result.gaps), "ranges": ranges}
    return {"cost": result} if isinstance(result, float) else result.to_dict()


def model_dict(model: Model) -> dict[str, Any]:
    result = _heading(model)
    if model.descent or model.grid:
        result["terms"] = [{"name": row.name, "estimate": row.estimate} for row in term_table(model)]
        result |= {"cost": model.cost, "r2": defined(model.r2)}
    else:
        result |= {"terms": [row._asdict() for row in term_table(model)], "aliased": model.aliased}
        result |= statistics(model)._asdict()
    if model.exact:
        result |= {"groups": [test._asdict() for test in group_tests(model)], "level": model.level}
        result |= {"errors": model.sandwich.kind if model.sandwich else "classical", "digits": model.solution.digits}
    if model.sandwich and model.sandwich.clusters:
        result["clusters"] = model.sandwich.clusters
    if cv := model.cv:
        result |= {"cv_rmse": cv.rmse, "cv_r2": cv.r2, "cv_baseline_rmse": cv.baseline_rmse, "folds": cv.folds or "loo"}
    if penalty := model.penalty:
        result["penalty"] = {name: getattr(penalty, name) for name in ("kind", "alpha", "l1_ratio", "chosen")}
    if model.descent:
        result["descent"] = _descent(model)
    if grid := model.grid:
        exact = dict(zip(model.names, grid.exact_coef.tolist(), strict=True))
        result["grid"] = {"points": grid.points, "exact": exact, "exact_cost": grid.exact_cost}
    if model.design.dates:
        result["dates"] = dict.fromkeys(model.design.dates, "days since 1970-01-01")
    return result | {"findings": [finding._asdict() for finding in model.findings]}


def diverged_dict(model: Model) -> dict[str, Any]:
    return _heading(model) | {"terms": [], "cost": None, "descent": _descent(model), "findings": []}


def _heading(model: Model) -> dict[str, Any]:
    return {"formula": model.formula, **_rows(model.profile.rows, model.profile.dropped, model.profile.gaps)}


def _rows(used: int, dropped: int, gaps: Any) -> dict[str, Any]:
    return {"rows": {"used": used, "dropped": dropped}, "gaps": dict(gaps)}


def _descent(model: Model) -> dict[str, Any]:
    run = model.descent
    assert run is not None
    names = (
        "outcome",
        "steps",
        "learning_rate",
        "stable_below",
        "start_cost",
        "exact_cost",
        "momentum",
        "scaling",
        "batch",
    )
    return {name: getattr(run, name) for name in names} | {
        "distance": defined(run.distance),
        "history": run.history.tolist(),
    }
