"""The names of scikit-learn's that have no public equal. They are why its version has an upper bound.

The estimators also call its `_validate_params` and a scorer's `_accept_sample_weight`, and cache `_get_param_names`.
"""

from sklearn.base import _fit_context
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import _check_method_params, _check_sample_weight

checked_fit = _fit_context(prefer_skip_nested_validation=True)  # a decorator, which validates the parameters
checked_weights = _check_sample_weight
some_rows = _safe_indexing
params_of_rows = _check_method_params
