"""Linear regression from a file of any size to an exact, checked, explained answer.

    model = fitline.fit("houses.csv", "price ~ size + age")

Every command is a function here, and every option is the keyword of the same name.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fitline.errors import Diverged, FitlineError, FitlineWarning
from fitline.version import __version__ as __version__

if TYPE_CHECKING:
    from fitline import plots
    from fitline.api.curves import curves
    from fitline.api.fitting import compare, fit, summarize
    from fitline.api.lab import lab
    from fitline.api.learning import cost, descend, grid
    from fitline.api.looking import peek, sample
    from fitline.api.model import Model
    from fitline.api.summary import Summary
    from fitline.api.table import table
    from fitline.api.using import export, load, predict, score, show
    from fitline.grading.grade import grade

__all__ = [
    "Diverged",
    "FitlineError",
    "FitlineWarning",
    "Model",
    "Summary",
    "compare",
    "cost",
    "curves",
    "descend",
    "export",
    "fit",
    "grade",
    "grid",
    "lab",
    "load",
    "peek",
    "plots",
    "predict",
    "sample",
    "score",
    "show",
    "summarize",
    "table",
]

# Each name is imported at its first use, so that `import fitline` and `fitline --help` do not wait for NumPy.
_HOMES = {
    "api.fitting": ("compare", "fit", "summarize"),
    "api.learning": ("cost", "descend", "grid"),
    "api.curves": ("curves",),
    "api.lab": ("lab",),
    "api.looking": ("peek", "sample"),
    "api.using": ("export", "load", "predict", "score", "show"),
    "api.table": ("table",),
    "api.model": ("Model",),
    "api.summary": ("Summary",),
    "grading.grade": ("grade",),
}


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module("fitline.plots")
    for home, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"fitline.{home}"), name))
    raise AttributeError(f"module 'fitline' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
