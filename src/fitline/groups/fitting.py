"""From a dataset to every group's fit, by the quick way where that serves, and otherwise one group at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np

from fitline.design.bind import Design
from fitline.doubled import Array, is_wide
from fitline.errors import FitlineError, UsageError
from fitline.groups import together
from fitline.groups.errors import with_clustered_errors, with_robust_errors
from fitline.groups.labels import GroupLabels, Homeless, settled
from fitline.groups.record import MOST_CHECKED, Grouped, largest
from fitline.groups.spool import Spool
from fitline.groups.stack import Stack, solved_stack
from fitline.inference.records import Profile
from fitline.result import Result
from fitline.scan.dataset import Dataset
from fitline.scan.totals import has_giant_row
from fitline.sources.base import Column, Request, Source
from fitline.summary.by_group import DROPPED, GAPS, ROWS
from fitline.summary.keyed import keys_in
from fitline.words import counted

MOST_SUMS = 1 << 26  # groups times the square of their columns: 2.7 million groups with three features
MOST_ONE_BY_ONE = 200_000
SPOOL_IN_MEMORY = 1 << 26  # bytes
ONE_CLUSTER = "Column {} puts all its rows in one cluster, and clustered errors need at least two."


@dataclass
class _Found:
    """What is known so far of every group, in order."""

    groups: GroupLabels
    variants: dict[str, dict[str, str]]
    homeless: Homeless
    rows: Array  # those that could be used
    dropped: int = 0
    gaps: Counter[str] = field(default_factory=Counter)
    fits: dict[int, Result] = field(default_factory=dict)
    reasons: dict[int, str] = field(default_factory=dict)
    profiles: list[Profile] = field(default_factory=list)  # of those read one by one, even if they proved too small


@dataclass(frozen=True)
class GroupFitter:
    """`fit_rows` fits one group's source, which answers `request`. It gives None if --where leaves the group no row."""

    table: Dataset
    by: tuple[str, ...]
    request: Request
    fit_rows: Callable[[Source], Result | None]

    @property
    def columns(self) -> list[Column]:
        known = {column.name: column for column in self.table.rows_for("--by").columns}
        return [known[name] for name in self.by]

    def one_by_one(self) -> Grouped:
        with SpooledTemporaryFile(SPOOL_IN_MEMORY) as file:
            spool = Spool(file, self.table.rows_for("--by"), self.request)
            homeless = spool.fill(self.table.pool, self.by, partial(keys_in, names=self.by), self._limit(None))
            groups, of_key, variants = settled(self.columns, spool.groups.keys, spool.groups.sums[:, 0])
            rows = np.bincount(of_key, spool.groups.sums[:, 0], len(groups)).astype(np.int64)
            found = _Found(groups, variants, homeless, rows)
            if len(groups) == len(of_key):
                self._fit_each(found, spool, of_key)
        if len(groups) < len(of_key):  # some are spelled in two ways, which only now are known to be one
            self._fit_again(found, np.arange(len(groups)))
        for profile in found.profiles:
            found.dropped += profile.dropped
            found.gaps.update(profile.gaps)
        return self._grouped(found, None, np.zeros(0, int))

    def _fit_again(self, found: _Found, wanted: Array) -> None:
        """Read the rows of just these groups, and fit each."""
        self._limit(None)(len(wanted))
        with SpooledTemporaryFile(SPOOL_IN_MEMORY) as file:
            spool = Spool(file, self.table.rows_for("--by"), self.request)
            spool.fill(self.table.pool, self.by, found.groups[wanted].keys_in, self._limit(None))
            self._fit_each(found, spool, wanted[spool.groups.keys.columns[0]])

    def _fit_each(self, found: _Found, spool: Spool, groups: Array) -> None:
        checked = set(largest(found.rows))
        for group, source in zip(groups.tolist(), spool.sources(), strict=True):
            try:
                fit = self.fit_rows(source)
            except UsageError:
                raise
            except FitlineError as error:
                found.reasons[group] = " ".join(str(error).split())
                continue
            left_out = replace(found.homeless.left_out, excluded=source.size) if fit is None else fit.profile.left_out
            if fit is None or left_out.where:
                total = found.homeless.left_out.excluded + left_out.excluded
                kept = replace(left_out if fit else found.homeless.left_out, excluded=total)
                found.homeless = found.homeless._replace(left_out=kept)
            if fit is None:
                continue
            found.rows[group] = fit.profile.rows
            found.profiles.append(fit.profile)
            if fit.has_errors and fit.profile.rows < len(fit.coef):
                found.reasons[group] = too_small(fit.profile.rows, len(fit.coef))
                continue
            if group not in checked and fit.first_pass:  # so that memory does not grow with the rows
                fit = replace(fit, first_pass=replace(fit.first_pass, sample=None))
            found.fits[group] = replace(fit, by=self.by, among=min(len(found.groups), MOST_CHECKED))

    def at_once(self, rows: Dataset, errors: str | None) -> Grouped:
        """`rows` is the table as it is fitted."""
        design, limit = rows.design, self._limit(rows.design)
        summed = together.summed(rows, self.by, partial(keys_in, names=self.by), limit)
        tallies, homeless = summed.sums.tallies, summed.homeless
        if has_giant_row(summed.sample, int(tallies.sums[:, ROWS].sum())):
            rows.refuse_totals(together.request_of(design, self.by))
        groups, of_key, variants = settled(self.columns, tallies.keys, tallies.sums[:, ROWS])
        if len(groups) < len(of_key):  # as above
            summed = together.summed(rows, self.by, groups.keys_in, limit)
            of_key = summed.sums.tallies.keys.columns[0]
        keys = np.argsort(of_key)
        stack, sure = solved_stack(design, summed.sums)
        stack, sure = stack[keys], sure[keys]
        found = _Found(groups, variants, homeless, stack.rows, int(stack.tallies[:, DROPPED].sum()))
        found.gaps.update(dict(zip(design.request.numbers, map(int, stack.tallies[:, GAPS:].sum(axis=0)), strict=True)))
        terms = len(stack.encoding.columns)
        failed = stack.rows < terms
        found.reasons = {g: too_small(count, terms) for g, count in _pairs(np.flatnonzero(failed), stack.rows[failed])}

        easy = np.flatnonzero(sure & ~failed)
        stack = stack if len(easy) == len(stack) else stack[easy]
        if len(easy) and (errors or design.clusters):
            given = (
                rows,
                together.request_of(design, self.by)._replace(uncoded=design.request.uncoded),
                groups[easy],
                stack,
            )
            stack = with_clustered_errors(*given) if design.clusters else with_robust_errors(*given, str(errors))
            assert stack.meat is not None
            # With no row to spare, a group has no errors however it is fitted.
            done = np.isfinite(stack.meat).all(axis=(1, 2)) | np.isnan(stack.df_resid)
            if stack.clusters is not None:
                alone = easy[stack.clusters < 2]
                found.reasons |= dict.fromkeys(alone.tolist(), ONE_CLUSTER.format(design.clusters[0]))
                failed[alone], done = True, done & (stack.clusters > 1)
            stack, easy = stack[done], easy[done]
        if len(hard := np.setdiff1d(np.flatnonzero(~failed), easy, assume_unique=True)):
            self._fit_again(found, hard)
        grouped = self._grouped(found, stack if len(easy) else None, easy)
        return replace(
            grouped, summary_of=together.Summaries(groups[easy], stack, summed.sums, keys[easy], summed.sample)
        )

    def _grouped(self, found: _Found, stack: Stack | None, stacked: Array) -> Grouped:
        fitted = np.sort(np.append(stacked, list(found.fits))).astype(np.intp)
        failed = np.array(sorted(found.reasons), np.intp)
        if not len(failed) and not len(fitted):
            raise FitlineError(f"There are no rows to fit: none has a {' and a '.join(self.by)}.")
        if not len(fitted):
            (name,) = found.groups.named(failed[:1])
            raise FitlineError(f"No group of {', '.join(self.by)} could be fitted.\n{name}: {found.reasons[failed[0]]}")
        return Grouped(
            found.groups[fitted],
            stack,
            {int(np.searchsorted(fitted, group)): found.fits[group] for group in sorted(found.fits)},
            found.groups[failed],
            [found.reasons[group] for group in failed.tolist()],
            int(found.rows[failed].sum()),
            found.dropped + found.homeless.rows,
            dict(found.gaps + found.homeless.gaps),
            found.homeless.left_out,
            found.variants,
        )

    def _limit(self, summed: Design | None) -> Callable[[int], None]:
        most = MOST_ONE_BY_ONE if summed is None else MOST_SUMS // (len(summed.products) + 1) ** 2
        return partial(_check_count, self.by, most)


def _check_count(by: Sequence[str], most: int, count: int) -> None:
    if count > most:
        raise FitlineError(
            f"--by {','.join(by)} makes more than {most:,} groups, which is the limit for this fit.\n"
            "Choose a column with fewer labels, or fit some of the groups at a time with --where."
        )


def _pairs(one: Array, other: Array) -> Any:
    return zip(one.tolist(), other.tolist(), strict=True)


@cache
def too_small(rows: int, terms: int) -> str:
    return f"It has {counted(rows, 'usable row')}, and {counted(terms, 'term')} need at least {terms:,}."


def can_be_stacked(rows: Dataset) -> bool:
    """Whether every group has the same columns, all of them numbers that float64 holds."""
    design = rows.design
    if design.label_factors or design.absorbed or design.instruments or len(design.clusters) > 1:
        return False
    head = rows.rows_for("--by").preview(design.request)
    return len(design.products) <= 50 and not any(is_wide(head.numbers[name]) for name in design.inputs)
