"""The fits of all the groups. A group's own result is made only when it is asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitline.checks.finding import Finding, Verdict
from fitline.doubled import Array
from fitline.groups.labels import GroupLabels
from fitline.groups.stack import Stack
from fitline.inference.estimate import Estimate
from fitline.questions.averages import Averages
from fitline.result import Result
from fitline.sources.base import LeftOut
from fitline.summary.record import Summary

MOST_CHECKED = 200  # the checks that need rows run on this many groups, the largest


@dataclass(frozen=True, eq=False)
class Grouped:
    groups: GroupLabels  # those that have a fit
    stack: Stack | None  # the fits of those that are not among the `others`, in order
    others: Mapping[int, Result]
    failed: GroupLabels
    reasons: Sequence[str]  # why each of those has no fit
    failed_rows: int
    dropped: int
    gaps: Mapping[str, int]
    left_out: LeftOut
    variants: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by column, spellings that were merged
    # What the stack's fits share: the fields of a `Result` that say where it came from.
    origin: Mapping[str, Any] = field(default_factory=dict)
    # For a place in the stack, its sums; and whether to add its sample. A loaded file has verdicts instead.
    summary_of: Callable[[int, bool], Summary] | None = None
    verdicts: Mapping[int, Verdict] = field(default_factory=dict)
    averages: Mapping[int, Averages] = field(default_factory=dict)  # and these, for the groups that had a sample
    saved_findings: tuple[Finding, ...] | None = None

    def __len__(self) -> int:
        return len(self.groups)

    @cached_property
    def stacked(self) -> Array:
        """The groups that the stack holds."""
        return np.delete(np.arange(len(self)), list(self.others))

    @cached_property
    def places(self) -> Array:
        """Each group's place in the stack, or -1; and then a -1 for the code -1."""
        places = np.full(len(self) + 1, -1)
        places[self.stacked] = np.arange(len(self.stacked))
        return places

    def gathered(self, of_stack: Callable[[Stack], Any], of_result: Callable[[Result], Any]) -> Array:
        """One figure for each group."""
        figures = np.empty(len(self))
        if self.stack is not None:
            figures[self.stacked] = of_stack(self.stack)
        figures[list(self.others)] = list(map(of_result, self.others.values()))
        return figures

    @cached_property
    def rows(self) -> Array:
        return self.gathered(lambda stack: stack.rows, lambda fit: fit.profile.rows).astype(np.int64)

    @cached_property
    def checked(self) -> list[int]:
        return largest(self.rows)

    @cached_property
    def first(self) -> Result:
        """It stands for them all wherever only the formula and the reading matter."""
        return self.others.get(0) or Result(**self.estimate(0).parts() | dict(self.origin), by=self.groups.by)

    @cached_property
    def _results(self) -> dict[int, Result]:
        return dict(self.others)

    def estimate(self, group: int) -> Estimate:
        if self.stack is None or group in self.others:
            return self.others[group]
        return self.stack.estimate(int(self.places[group]))

    def result(self, group: int) -> Result:
        if group in self._results:
            return self._results[group]
        place, checked = int(self.places[group]), group in self.checked
        result = Result(
            **self.estimate(group).parts() | dict(self.origin),
            first_pass=self.summary_of(place, checked) if self.summary_of else None,
            saved_verdict=self.verdicts.get(group, Verdict()),
            saved_averages=self.averages.get(group),
            by=self.groups.by,
            among=len(self.checked),
        )
        if checked:  # the others are not kept, since there may be millions
            self._results[group] = result
        return result

    def without_rows(self, findings: tuple[Finding, ...]) -> Grouped:
        """With what the checks found, in place of the sample that they found it in."""
        verdicts = {group: self.result(group).verdict for group in self.checked if group not in self.others}
        averages = {group: self.result(group).averages for group in verdicts}
        return replace(self, summary_of=None, verdicts=verdicts, averages=averages, saved_findings=findings)

    def bare(self) -> Grouped:
        """With only what a worker needs to predict."""
        others: Any = {group: fit.bare() for group, fit in self.others.items()}
        return replace(
            self, others=others, failed=self.failed[:0], reasons=(), summary_of=None, verdicts={}, averages={}
        )


def largest(rows: Array) -> list[int]:
    """The groups that are checked, in order."""
    return sorted(np.argsort(-rows, kind="stable")[:MOST_CHECKED].tolist())
