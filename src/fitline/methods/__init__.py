"""The ways to find coefficients, one a file.

Each file has `fit(dataset, spec) -> Fitted`, a subclass of `Method`, and `SAVED`, the shape in which that is saved.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

from fitline.design.bind import Design
from fitline.inference.estimate import Fitted
from fitline.scan.dataset import Dataset
from fitline.spec import Spec

# Each file's name, and when it is the one. The first that applies is used, and only that one is imported.
METHODS: dict[str, Callable[[Spec, Design], object]] = {
    "descent": lambda spec, _: spec.command == "descend",
    "grid": lambda spec, _: spec.command == "grid",
    "huber": lambda spec, _: spec.loss == "huber",
    "bisquare": lambda spec, _: spec.loss == "bisquare",
    "quantile": lambda spec, _: spec.quantile,
    "penalised": lambda spec, _: spec.some("ridge", "lasso"),
    "instrumented": lambda _, design: design.instruments,
    "absorbed": lambda _, design: design.absorbed,
    "least_squares": lambda _spec, _design: True,
}


def method_module(name: str) -> Any:
    if name not in METHODS:  # it may come from a file
        raise KeyError(name)
    return import_module(f"{__name__}.{name}")


def fit_by_method(dataset: Dataset, spec: Spec) -> Fitted:
    name = next(name for name, applies in METHODS.items() if applies(spec, dataset.design))
    return method_module(name).fit(dataset, spec)
