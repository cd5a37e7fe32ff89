"""Models and summaries as versioned JSON. A change to `schema.py` needs a new format number and a migration."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from fitline.checks.finding import Verdict
from fitline.errors import FitlineError
from fitline.files import PathLike
from fitline.result import Result
from fitline.shapes import DAMAGE, Shape, require
from fitline.storage.migrations import MIGRATIONS
from fitline.storage.schema import FORMAT, MODEL, SUMMARY
from fitline.summary.record import Summary


def dumps(saved: Any) -> str:
    if isinstance(saved, Result | Summary):
        kind, shape = ("model", MODEL) if isinstance(saved, Result) else ("summary", SUMMARY)
    else:
        kind, shape = ("quantiles", _fan_shape()) if hasattr(saved, "quantiles") else ("groups", _groups_shape())
    parts = {"fitline": kind, "format": FORMAT, **shape.write(saved)}
    lines = ",\n".join(f' "{name}": {json.dumps(part, allow_nan=False)}' for name, part in parts.items())
    checksum = _checksum("{" + lines + "}")
    return f'{{\n{lines},\n "checksum": "{checksum}"\n}}\n'


def _checksum(text: str | bytes) -> str:
    """Of what the file says, however it is laid out, and whether or not a whole number ends in `.0`."""
    content = json.loads(text, parse_int=float)
    content.pop("checksum", None)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def load(path: PathLike) -> Any:
    """A `Result`, a `Summary`, the `Grouped` fits of --by, or a `Fan` of quantiles."""
    text = _text_of(path)
    try:
        saved = json.loads(text)
        if saved["format"] <= FORMAT:
            if saved["format"] > 1 or "checksum" in saved:
                require(saved["checksum"] == _checksum(text))
            for version in range(saved["format"], FORMAT):
                saved = MIGRATIONS[version](saved)
            return READERS[saved["fitline"]](saved)
    except DAMAGE:
        raise FitlineError(f"{path} is damaged: part of it is missing or changed.\nSave it again.") from None
    raise FitlineError(
        f"{path} has format {saved['format']}, from a newer fitline; this one reads up to {FORMAT}.\nUpgrade fitline."
    )


def _text_of(path: PathLike) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            start = file.read(4096)  # so that a large table given by mistake is never read
            text = start + file.read() if re.match(rb"(\xef\xbb\xbf)?\s*\{", start) else b""
    except OSError as error:
        raise FitlineError(f"Cannot read {path}: {error.strerror}.\nMake a model with fitline fit --save.") from None
    if b'"fitline"' not in text:
        raise FitlineError(f"{path} is not a model or summary saved by fitline.\nMake one with fitline fit --save.")
    return text


def _model(saved: dict[str, Any]) -> Result:
    parts = MODEL.read(saved)
    names, verdict = parts.pop("names"), Verdict(parts.pop("findings"), parts.pop("checked", ()))
    averages = parts.pop("averages", None)
    model = Result(**parts, saved_verdict=verdict, saved_averages=averages)
    solution, profile, size, rank = model.solution, model.profile, len(names), model.rank
    vectors = [solution.coef, solution.origin, solution.local, *(alias.relation for alias in solution.aliased)]
    require(
        model.names == names,
        all(v.shape == (size,) and np.isfinite(v).all() for v in (*vectors, *model.method.beside().values())),
        all(0 <= alias.column < size for alias in solution.aliased),
        solution.root.shape == (size, rank) if model.has_errors else not model.method.least_squares,  # type: ignore[union-attr]
        solution.intercept_root is None or solution.intercept_root.shape == (rank,),
        model.sandwich is None or (model.has_errors and model.sandwich.meat.shape == (rank, rank)),
        profile.means.shape == profile.squares.shape == (size + 1 - model.design.intercept,),
        averages is None or averages.suit(model.encoding),
        set(model.design.inputs) <= set(profile.ranges),
        profile.observations > 0 and profile.weight > 0 and solution.squared_error >= 0 and 0 < model.level < 1,
    )
    return model


def _summary(saved: dict[str, Any]) -> Summary:
    summary = SUMMARY.read(saved)
    sums, products = summary.sums, len(summary.design.products)
    size = 1 + products + len(summary.cells)
    require(
        sums.hi.shape == sums.lo.shape == (len(summary.fold_rows), size, size),
        summary.shift.shape == summary.low.shape == summary.high.shape == (products,),
        all(np.isfinite(part).all() for part in (sums.hi, sums.lo, summary.shift)),
    )
    return summary


def _groups_shape() -> Shape:
    from fitline.storage.groups import grouped_shape  # late, since it needs all that fits groups

    return grouped_shape(Shape(MODEL.write, _model))


def _fan_shape() -> Shape:
    from fitline.storage.fan import fan_shape

    return fan_shape(Shape(MODEL.write, _model), _groups_shape())


READERS: dict[str, Callable[[dict[str, Any]], Any]] = {
    "model": _model,
    "summary": _summary,
    "groups": lambda saved: _groups_shape().read(saved),
    "quantiles": lambda saved: _fan_shape().read(saved),
}
