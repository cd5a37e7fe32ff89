"""An estimate with where it came from and what the checks make of it: what is drawn, saved and exported."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from fitline.call import Call
from fitline.checks import check_fit, check_predictions
from fitline.checks.finding import Evidence, Finding, Verdict
from fitline.doubled import Array
from fitline.inference.estimate import Estimate
from fitline.inference.records import Scored
from fitline.inference.rows import error_sums
from fitline.questions.each_row import row_columns
from fitline.questions.predict import Doubt, DoubtKey, Interval, Predicted, predict_batch
from fitline.series.glimpse import Glimpse
from fitline.sources.base import Batch, Choices
from fitline.summary.gram import Gram
from fitline.summary.record import Summary

if TYPE_CHECKING:
    from fitline.questions.averages import Averages


@dataclass(frozen=True, eq=False, repr=False)
class Result(Estimate):
    call: Call | None = None
    reading: Mapping[str, str] = field(default_factory=dict)  # how the data was read
    choices: Choices = field(default_factory=Choices)  # the same, to settle what new rows leave open
    positions: tuple[str, ...] = ()  # the data's columns in order, unless it named them itself
    holdout: Scored | None = None
    first_pass: Summary | None = None  # with the sample of rows; a loaded model has neither
    glimpse: Glimpse | None = None  # more rows and columns, for the checks of time
    skipped: tuple[Finding, ...] = ()  # the finding about lines of the file that were passed over, if any were
    saved_verdict: Verdict = field(default_factory=Verdict)
    by: tuple[str, ...] = ()  # the columns that say which rows are this fit's, if it is one group's
    among: int = 1  # how many fits are checked together, which must not multiply the false alarms
    saved_averages: Averages | None = None
    answers: tuple[Any, ...] = ()  # to the questions that the call asked, each a `display.answers.Answer`

    @cached_property
    def verdict(self) -> Verdict:
        if self.first_pass is None or self.call is None:
            return self.saved_verdict
        evidence = Evidence(self, self.first_pass, self.call, self.among, self.glimpse, self.choices.zoned)
        findings, checked = check_fit(evidence)
        of_lines = ["lines-skipped"] if "header" in self.reading else []  # only text and sheets have any to skip
        return Verdict((*self.skipped, *findings), (*of_lines, *checked))

    @cached_property
    def averages(self) -> Averages:
        """Worked out only when a question or a file needs them."""
        from fitline.questions.averages import averages_of

        return self.saved_averages or averages_of(self, self.first_pass)

    @property
    def findings(self) -> list[Finding]:
        """What to know before trusting this fit, the most important first."""
        return list(self.verdict.findings)

    @property
    def checked(self) -> list[str]:
        """The codes of the checks that ran."""
        return list(self.verdict.checked)

    @property
    def gram(self) -> Gram | None:
        """The sums of this model's own columns, which may be fewer than its summary's."""
        return None if self.first_pass is None else self.first_pass.gram_of(self.encoding)

    def each_fit(self) -> list[Result]:
        """Itself; or where it stands for the fits of --by, those."""
        return [self]

    def fits_for(self, batch: Batch) -> list[Result | None]:
        """The one that each row goes to, if any."""
        return [self] * batch.rows

    def predictor(self, interval: Interval | None, level: float, original_scale: bool) -> Callable[[Batch], Predicted]:
        """What a worker does with a batch of new rows."""
        return partial(predict_batch, self.bare(), interval=interval, level=level, original_scale=original_scale)

    def scorer(self, undo: Callable[[Array], Array]) -> Callable[[Batch], Array]:
        """The same for rows whose target is known."""
        return partial(error_sums, self.bare(), undo)

    def row_describer(self) -> Callable[[Batch], dict[str, Array]]:
        """And for the rows that were fitted."""
        return partial(row_columns, self.bare())

    def findings_of_new_rows(self, doubts: Mapping[DoubtKey, Doubt]) -> list[Finding]:
        return check_predictions(self, doubts, self.call)
