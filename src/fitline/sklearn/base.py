"""What all the estimators share: their tags, and the shapes of their coefficients."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from sklearn import get_config

from fitline.doubled import Array
from fitline.errors import UsageError
from fitline.sklearn.rows import Rows


class Estimator:
    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        """scikit-learn inspects `__init__` at every fit, which is a good part of a small one."""
        return super()._get_param_names()  # type: ignore[misc]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse, tags.array_api_support = True, False
        return tags


def is_routing() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def refuse_unrouted(estimator: Any, params: dict[str, Any]) -> None:
    if params and not is_routing():
        raise UsageError(
            f"Passing extra keyword arguments to {type(estimator).__name__}.fit is only supported if "
            f"enable_metadata_routing=True, which you can set using sklearn.set_config. It got: {', '.join(params)}."
        )


def set_coefficients(estimator: Any, rows: Rows, coefs: Sequence[Array], flatten: bool = True) -> None:
    """From each target's parameters. With `flatten`, a y of one column has slopes of one dimension."""
    table = np.array(coefs, rows.dtype)
    estimator.coef_ = table[0 if flatten and len(table) == 1 else slice(None), rows.intercept :].copy()
    estimator.intercept_ = table[0 if rows.y.ndim == 1 else slice(None), 0].copy() if rows.intercept else 0.0
