"""Models and summaries as versioned JSON. docs/format.md describes it; a change here needs a new format number."""

from __future__ import annotations

import json
import math
import re
from dataclasses import fields, replace
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from fitline.checks.finding import Finding
from fitline.design.bind import Design
from fitline.design.encoding import encode
from fitline.doubled import Array, Doubled
from fitline.errors import FitlineError
from fitline.files import PathLike, write_text
from fitline.formula.parse import parse_expression
from fitline.formula.terms import Term, factor_of
from fitline.inference.fit import CrossValidation, Penalty, Profile, Sandwich
from fitline.model import Model
from fitline.solve.descent import Descent
from fitline.solve.grid import Grid
from fitline.solve.solution import Solution
from fitline.summary.record import Summary

FORMAT = 1
LONGEST_HISTORY = 10_000  # a longer one can grow with the rows, and is not saved
OPTIONAL_PARTS = {"sandwich": Sandwich, "cv": CrossValidation, "penalty": Penalty, "descent": Descent, "grid": Grid}


def save(result: Model | Summary, path: PathLike) -> None:
    write_text(path, dumps(result))


def dumps(result: Model | Summary) -> str:
    body = _model_fields(result) if isinstance(result, Model) else _summary_fields(result)
    parts = {
        "fitline": type(result).__name__.lower(),
        "format": FORMAT,
        "design": _design_fields(result.design),
        **body,
    }
    lines = (f' "{name}": {json.dumps(_plain(part), allow_nan=False)}' for name, part in parts.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def load(path: PathLike) -> Model | Summary:
    try:
        with Path(path).expanduser().open("rb") as file:
            start = file.read(4096)  # so that a large table given by mistake is never read
            text = start + file.read() if re.match(rb"(\xef\xbb\xbf)?\s*\{", start) else b""
    except OSError as error:
        raise FitlineError(f"Cannot read {path}: {error.strerror}.\nMake a model with fitline fit --save.") from None
    if b'"fitline"' not in text:
        raise FitlineError(f"{path} is not a model or summary saved by fitline.\nMake one with fitline fit --save.")
    try:
        saved = json.loads(text)
        if saved["format"] <= FORMAT:
            design = _design(saved["design"])
            return _model(saved, design) if saved["fitline"] == "model" else _summary(saved, design)
    except (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError, OverflowError):
        raise FitlineError(f"{path} is damaged: part of it is missing or changed.\nSave it again.") from None
    raise FitlineError(
        f"{path} has format {saved['format']}, from a newer fitline; this one reads up to {FORMAT}.\nUpgrade fitline."
    )


def _plain(value: Any) -> Any:
    """Lists, dicts and finite numbers. What is undefined becomes null."""
    if isinstance(value, np.ndarray):
        return (value if np.isfinite(value).all() else np.where(np.isfinite(value), value, None)).tolist()  # type: ignore[call-overload]
    if hasattr(value, "_asdict"):
        return _plain(value._asdict())
    if hasattr(value, "__dataclass_fields__"):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _read(kind: Any, value: Any) -> Any:
    """The inverse of `_plain`, by the declared type. A value of any other type raises."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return None if value is None and NoneType in inner else _read(inner[0], value)
    if kind == Array:
        _require(isinstance(value, list))
        return np.array(value, dtype=float)
    if origin is dict:
        return {name: _read(inner[1], part) for name, part in value.items()}
    if origin in (list, tuple):
        _require(isinstance(value, list))
        kinds = inner[:1] * len(value) if origin is list or inner[-1] is ... else inner
        return origin(_read(*pair) for pair in zip(kinds, value, strict=True))
    if origin is Literal:
        _require(value in inner)
    elif kind is float:
        _require(math.isfinite(value))
    elif kind in (int, str, bool):
        _require(type(value) is kind)
    else:
        return _record(kind, value)
    return value


def _record(kind: Any, saved: dict[str, Any], **given: Any) -> Any:
    declared = get_type_hints(kind)
    return kind(**given, **{name: _read(declared[name], saved[name]) for name in declared if name not in given})


def _require(*conditions: Any) -> None:
    if not all(conditions):
        raise ValueError


def _design_fields(design: Design) -> dict[str, Any]:
    terms = [{"factors": [factor.code for factor in term.factors], "group": term.group} for term in design.terms]
    return {field.name: getattr(design, field.name) for field in fields(design)} | {
        "target": design.target.code,
        "terms": terms,
    }


def _design(saved: dict[str, Any]) -> Design:
    target = factor_of(parse_expression(saved["target"]))
    terms = tuple(
        _record(Term, term, factors=tuple(factor_of(parse_expression(code)) for code in term["factors"]))
        for term in saved["terms"]
    )
    return _record(Design, saved, target=target, terms=terms)


def _model_fields(model: Model) -> dict[str, Any]:
    parts = {name: getattr(model, name) for name in ("solution", "profile", "level", *OPTIONAL_PARTS)}
    if model.descent and model.descent.steps > LONGEST_HISTORY:
        parts["descent"] = replace(model.descent, history=np.zeros(0), path=model.descent.path[[0, -1]])
    reading = {"reading": dict(model.reading), "missing": model.missing, "positions": model.positions}
    return {"labels": dict(model.encoding.levels), "names": model.names, **parts, **reading, "findings": model.findings}


def _model(saved: dict[str, Any], design: Design) -> Model:
    model = Model(
        encode(design, _read(dict[str, list[str]], saved["labels"])),
        _record(Solution, saved["solution"]),
        _record(Profile, saved["profile"]),
        _read(float, saved["level"]),
        **{name: _read(kind | None, saved[name]) for name, kind in OPTIONAL_PARTS.items()},
        reading=_read(dict[str, str], saved["reading"]),
        missing=_read(tuple[str, ...], saved["missing"]),
        positions=_read(tuple[str, ...], saved["positions"]),
        saved_findings=_read(tuple[Finding, ...], saved["findings"]),
    )
    _require(model.names == saved["names"])
    _check_parts_agree(model)
    return model


def _check_parts_agree(model: Model) -> None:
    solution, profile, size, rank = model.solution, model.profile, len(model.names), model.rank
    vectors = [solution.coef, solution.origin, solution.local, *(alias.relation for alias in solution.aliased)]
    vectors += [search.exact_coef for search in (model.descent, model.grid) if search]
    _require(
        all(vector.shape == (size,) and np.isfinite(vector).all() for vector in vectors),
        all(0 <= alias.column < size for alias in solution.aliased),
        solution.root is None or solution.root.shape == (size, rank),
        solution.intercept_root is None or solution.intercept_root.shape == (rank,),
        model.sandwich is None or (model.exact and model.sandwich.meat.shape == (rank, rank)),
        profile.means.shape == profile.squares.shape == (size + 1 - model.design.intercept,),
        set(model.design.inputs) <= set(profile.ranges),
        profile.observations > 0 and profile.weight > 0 and solution.squared_error >= 0 and 0 < model.level < 1,
    )


def _summary_fields(summary: Summary) -> dict[str, Any]:
    parts = {field.name: getattr(summary, field.name) for field in fields(summary)}
    del parts["design"], parts["sample"]
    return parts | {"sums": {"high": summary.sums.hi, "low": summary.sums.lo}}


def _summary(saved: dict[str, Any], design: Design) -> Summary:
    sums = Doubled(_read(Array, saved["sums"]["high"]), _read(Array, saved["sums"]["low"]))
    summary = _record(
        Summary,
        saved,
        design=design,
        sums=sums,
        fold_rows=np.array(_read(list[int], saved["fold_rows"]), dtype=np.int64),
        # With no rows there is no range.
        low=np.nan_to_num(_read(Array, saved["low"]), nan=np.inf),
        high=np.nan_to_num(_read(Array, saved["high"]), nan=-np.inf),
        gaps=_read(dict[str, int], saved["gaps"]),
        sample=None,
    )
    size = 1 + len(design.products) + len(summary.cells)
    _require(
        sums.hi.shape == sums.lo.shape == (len(summary.fold_rows), size, size),
        summary.shift.shape == summary.low.shape == summary.high.shape == (len(design.products),),
        all(np.isfinite(part).all() for part in (sums.hi, sums.lo, summary.shift)),
    )
    return summary
