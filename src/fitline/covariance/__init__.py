"""Standard errors other than the classical, one kind a file.

Each file has `sandwich(dataset, estimate, spec) -> Sandwich`: a further pass, over any method's scores.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module

from fitline.inference.estimate import Estimate
from fitline.inference.records import Sandwich
from fitline.scan.dataset import Dataset
from fitline.spec import Spec

# Each file's name, and when it is the one.
KINDS: dict[str, Callable[[Spec], object]] = {
    "cluster": lambda spec: spec.cluster is not None,
    "hac": lambda spec: spec.errors == "hac",
    "robust": lambda spec: spec.errors in ("hc0", "hc1", "hc2", "hc3"),
}


def sandwich_for(dataset: Dataset, estimate: Estimate, spec: Spec) -> Sandwich | None:
    """The errors that were asked for. If none were, the method's own stand."""
    name = next((name for name, applies in KINDS.items() if applies(spec)), None)
    if name is None or not estimate.has_errors:
        return estimate.sandwich
    errors_of = partial(import_module(f"{__name__}.{name}").sandwich, dataset, spec=spec)
    sandwich = errors_of(estimate)
    return replace(sandwich, facts={**sandwich.facts, **estimate.method.retested(estimate, errors_of)})
