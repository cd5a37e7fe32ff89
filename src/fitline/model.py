"""The result of a fit. Its methods are short: each calls into the room that does the work."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fitline.doubled import Array
from fitline.files import PathLike
from fitline.inference.fit import Fit
from fitline.results import Score, Shown
from fitline.summary.record import Summary

if TYPE_CHECKING:
    from fitline.checks.call import Call
    from fitline.checks.finding import Finding


@dataclass(frozen=True, eq=False, repr=False)
class Model(Shown, Fit):
    """A fitted model. `names`, `coef`, `stderr` and `cov` are in term order, the intercept first."""

    call: Call | None = None
    reading: Mapping[str, str] = field(default_factory=dict)  # how the data was read
    missing: tuple[str, ...] = ()  # what --missing made a gap, which it also is in new rows
    positions: tuple[str, ...] = ()  # the data's columns in order, unless it named them itself
    summary: Summary | None = None  # with the sample of rows; a loaded model has neither
    saved_findings: tuple[Finding, ...] = ()

    @cached_property
    def findings(self) -> list[Finding]:
        """What to know before trusting this fit, the most important first."""
        from fitline.checks import Evidence, check_fit

        if self.summary is None or self.call is None:
            return list(self.saved_findings)
        return check_fit(Evidence(self, self.summary, self.call))

    def predict(self, data: Any, *, original_scale: bool = False, **options: Any) -> Array:
        """One number a row. Tables match by name, arrays by position. `fitline.predict` adds intervals."""
        from fitline.api.using import predicted_values

        return predicted_values(self, data, original_scale, options)

    def rows(self, data: Any, y: Any = None, *, weights: Any = None, **options: Any) -> dict[str, Array]:
        """For each row that is used: its line, fitted value, residual, leverage and Cook's distance.

        A weighted model needs the rows' weights: in their column, or as the array `weights`.
        """
        from fitline.api.by_row import collected_rows

        return collected_rows(self, data, y, weights, options)

    def score(self, data: Any, y: Any = None, **options: Any) -> Score:
        """The error on other rows."""
        from fitline.api.using import score

        return score(self, data, y, **options)

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        from fitline.display.plain import model_dict

        return model_dict(self)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, with no row of the data in it."""
        from fitline.api.outputs import outputs

        with outputs(self.call.paths if self.call else (), save=path or "") as files:
            files.model(self)
