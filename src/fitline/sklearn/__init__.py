"""scikit-learn's linear models, fitted from one summary of the rows. Changing the import is the whole migration.

Each class inherits its parameters, their checks and `predict` from scikit-learn's own, and replaces the fitting.
"""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        'fitline.sklearn needs scikit-learn, which is not installed.\nInstall it with: pip install "fitline[sklearn]"',
        name="sklearn",
    )

from fitline.sklearn.lasso_cv import ElasticNetCV, LassoCV
from fitline.sklearn.plain import ElasticNet, Lasso, LinearRegression, Ridge
from fitline.sklearn.ridge_cv import RidgeCV

__all__ = ["ElasticNet", "ElasticNetCV", "Lasso", "LassoCV", "LinearRegression", "Ridge", "RidgeCV"]
