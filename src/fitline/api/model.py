"""The model that users hold. Its methods are short: each calls down into the room that does the work."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from fitline.api.outputs import outputs
from fitline.api.reading_notes import skipped_in
from fitline.arguments import listed
from fitline.design.bind import name_matcher
from fitline.display.plain import figures_of, model_dict, term_dicts
from fitline.display.results import Columns, Score
from fitline.display.shown import Shown
from fitline.display.terminal import describe
from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.files import PathLike
from fitline.inference.estimate import Fitted
from fitline.result import Result
from fitline.scan.dataset import Dataset
from fitline.spec import spec_of
from fitline.summary import record
from fitline.words import Paragraph

if TYPE_CHECKING:
    from fitline.display.answers import Anova, Effects, Pairs, Tests

BY_TERM = ("t", "p", "low", "high", "standardized", "vif")
DETAILS = ("descent", "grid", "penalty")  # each is None unless that was the method
# What `dir` lists, beside the figures and the methods below. The rest is the machinery that a model inherits.
LISTED = (
    "formula",
    "names",
    "coef",
    "stderr",
    "cov",
    "cv",
    "holdout",
    "findings",
    "checked",
    "gaps",
    "terms",
    "to_pandas",
    "to_polars",
)

# What other libraries call things.
FOREIGN = {
    "summary": "print(model) shows the fit, and model.to_pandas() gives its terms",
    "params": "the coefficients are model.coef, in the order of model.names",
    "coef_": "the coefficients are model.coef, the intercept first; fitline.sklearn has estimators with coef_",
    "intercept_": 'the intercept is model.term("Intercept").estimate',
    "pvalues": "the p-values are model.p",
    "tvalues": "they are model.t",
    "bse": "the standard errors are model.stderr",
    "conf_int": "the intervals are model.low and model.high",
    "cov_params": "the covariance is model.cov",
    "rsquared": "it is model.r2",
    "rsquared_adj": "it is model.adj_r2",
    "resid": 'the residuals are model.rows(data)["residual"]',
    "fittedvalues": 'they are model.rows(data)["fitted"]',
}


@dataclass(frozen=True, eq=False, repr=False)
class Model(Shown, Result):
    """A fitted model. Every figure in its JSON is an attribute.

    `names`, `coef`, `stderr`, `cov`, `t`, `p`, `low` and `high` are in term order, the intercept first.
    """

    def term(self, name: str) -> Any:
        """One term's `estimate`, `stderr`, `t`, `p`, `low`, `high`, `standardized` and `vif`."""
        name = name_matcher(self.names, "term")(name)
        if name in self.aliased:
            raise FitlineError(f"{name} has no estimate, since the other terms already explain it.")
        return SimpleNamespace(**next(term for term in self.terms if term["name"] == name))

    def predict(self, data: Any, **options: Any) -> Array:
        """One number a row. Tables match by name, arrays by position. `fitline.predict` adds intervals."""
        from fitline.api.predicting import predicted_values

        return predicted_values(self, data, spec_of("predict", options))

    def rows(self, data: Any, y: Any = None, *, weights: Any = None, **options: Any) -> Columns:
        """For each row that is used: its line, fitted value, residual, leverage and Cook's distance.

        A weighted model needs the rows' weights: in their column, or as the array `weights`.
        """
        from fitline.api.by_row import collected_rows

        return collected_rows(self, data, y, weights, spec_of("score", options))

    def score(self, data: Any, y: Any = None, *, weights: Any = None, **options: Any) -> Score:
        """The error on other rows."""
        from fitline.api.predicting import scored

        return scored(self, data, y, weights, spec_of("score", options))

    def test(self, *claims: str | Sequence[str]) -> Tests:
        """Test `"a = b"` or `"a = 0, b = 0"`, or estimate `"a / b"`. Each text gives one row."""
        return self._answer(test=[text for given in claims for text in listed(given)] or "")

    def anova(self, type: int = 2) -> Anova:
        """Each term's test as a whole, of type 1, 2 or 3."""
        return self._answer(anova=True, anova_type=type)

    def pairs(self, column: str) -> Pairs:
        """The difference between every two labels of a column, with Tukey's adjustment. It has their `.means` too."""
        return self._answer(pairs=column)

    def effects(self) -> Effects:
        """Each column's slope, or each label's difference from the baseline, averaged over the fitted rows."""
        return self._answer(effects=True)

    def fixed_effects(self, name: str | None = None) -> Columns:
        """The levels of an absorbed term, in order, with each one's effect and its number of rows."""
        from fitline.questions.fixed_effects import level_table

        return Columns(level_table(self, name))

    def _answer(self, **options: Any) -> Any:
        from fitline.api.asking import questions_in

        (question,) = questions_in(spec_of("show", options))
        return question(self)

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return model_dict(self)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, with no row of the data in it."""
        with outputs(self.call.paths if self.call else (), save=path or "") as files:
            files.model(self)

    @cached_property
    def terms(self) -> list[dict[str, Any]]:
        return term_dicts(self)

    @cached_property
    def _figures(self) -> dict[str, Any]:
        answers = {key: rows for answer in self.answers for key, rows in answer.to_dict().items()}
        return figures_of(self) | answers | {"gaps": dict(self.profile.gaps)}

    def table_columns(self) -> Mapping[str, Any]:
        numbers = {key: np.array([term[key] for term in self.terms], float) for key in ("estimate", "stderr", *BY_TERM)}
        return {"name": [term["name"] for term in self.terms], **numbers}

    def paragraphs(self) -> list[Paragraph]:
        return describe(self)

    def __getattr__(self, name: str) -> Any:
        if name in BY_TERM:
            known = {term["name"]: term[name] for term in self.terms}
            return np.array([known.get(term) for term in self.names], float)
        if name in DETAILS:
            return getattr(self.method, name, None)
        if not name.startswith("_") and name in self._figures:
            return self._figures[name]
        raise AttributeError(f"This model has no {name}: {FOREIGN.get(name, 'dir(model) lists what it has')}.")

    def __dir__(self) -> list[str]:
        methods = (name for name in vars(Model) if not name.startswith("_") and not hasattr(Shown, name))
        return list({*LISTED, *BY_TERM, *DETAILS, *methods, *self._figures})

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the findings in place of the rows that they were worked out from."""
        return self.parts() | {
            "first_pass": None,
            "glimpse": None,
            "saved_verdict": self.verdict,
            "saved_averages": self.averages,
        }


def model_of(dataset: Dataset, fitted: Fitted, **changes: Any) -> Model:
    return Model(
        **fitted.estimate.parts() | changes,
        call=dataset.call,
        reading=dataset.reading,
        choices=dataset.choices,
        positions=dataset.positions,
        first_pass=fitted.first_pass,
        skipped=() if isinstance(dataset.data, record.Summary) else skipped_in(dataset.data, dataset.call),
    )
