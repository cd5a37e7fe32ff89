"""`fit(..., by=...)`: a mapping from each group's label to its model."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from fitline.api.estimating import model_for
from fitline.api.model import Model
from fitline.api.opening import prepared, warn_of_losses
from fitline.api.outputs import Outputs, outputs
from fitline.api.predicting import predicted_values, scored
from fitline.api.timing import with_time
from fitline.design.bind import name_matcher
from fitline.design.conditions import bind_condition, supplied_by
from fitline.design.derived import derivations, request_of, underlying
from fitline.display.groups import group_table, heading, spread_table, whether_they_differ
from fitline.display.results import Score
from fitline.display.shown import Shown, findings_of, rows_as_dict
from fitline.doubled import Array
from fitline.errors import FitlineWarning, UsageError
from fitline.files import PathLike
from fitline.formula.tree import Call
from fitline.groups.findings import gathered_findings
from fitline.groups.fitting import GroupFitter, can_be_stacked
from fitline.groups.predict import Router, router_of
from fitline.groups.record import Grouped
from fitline.groups.tables import differences, long_table
from fitline.scan.dataset import Dataset
from fitline.scan.learn import learns
from fitline.scan.threads import Threads
from fitline.scan.where import chosen, chosen_apart_from_time
from fitline.series.order import ROW
from fitline.sources.base import Request, Source
from fitline.sources.cells.grammar import spell
from fitline.spec import QUESTIONS, READ, RUNNING, WRITTEN, Spec, spec_of
from fitline.words import Paragraph, counted

# With no other option, least squares is solved for all the groups at once.
STACKED = {*READ, *RUNNING, *WRITTEN, "by", "where", "weights", "counts", "errors", "cluster", "level"}
STACKED |= {"keep_totals", "test", "anova", "anova_type"}  # the other questions need each group's own sample


@dataclass(frozen=True, eq=False, repr=False)
class Fits(Shown, Mapping[Any, Model]):
    """A model for each group, by its label as text; with several columns, by a tuple of labels."""

    grouped: Grouped
    answers: Sequence[Sequence[Any]] = ()  # for each question, each group's answer or why it has none

    def __len__(self) -> int:
        return len(self.grouped)

    def __iter__(self) -> Iterator[Any]:
        return map(_key, self.grouped.groups.of_groups())

    def __getitem__(self, label: Any) -> Model:
        labels = tuple(map(spell, label if isinstance(label, tuple) else (label,)))
        if labels not in self._places:
            raise KeyError(
                f"{label!r} has no fit. {self.failed[_key(labels)]}" if _key(labels) in self.failed else label
            )
        return self._model(self._places[labels])

    def _model(self, group: int) -> Model:
        result = self.grouped.result(group)
        if answers := tuple(each[group] for each in self.answers if not isinstance(each[group], str)):
            return replace(Model(**result.parts()), answers=answers)
        return result if isinstance(result, Model) else Model(**result.parts())

    def asked(self, spec: Spec) -> Fits:
        from fitline.api.asking import asked_of_each

        return replace(self, answers=asked_of_each(map(self.grouped.result, range(len(self))), spec))

    @cached_property
    def _places(self) -> dict[tuple[str, ...], int]:
        return {labels: place for place, labels in enumerate(self.grouped.groups.of_groups())}

    @property
    def by(self) -> list[str]:
        return list(self.grouped.groups.by)

    @cached_property
    def failed(self) -> dict[Any, str]:
        """For each group that has no fit, why."""
        return dict(zip(map(_key, self.grouped.failed.of_groups()), self.grouped.reasons, strict=True))

    @cached_property
    def findings(self) -> list[Any]:
        return gathered_findings(self.grouped)

    @cached_property
    def router(self) -> Router:
        return router_of(self.grouped)

    def predict(self, data: Any, **options: Any) -> Array:
        """One number a row, from the fit of that row's group."""
        return predicted_values(self.router, data, spec_of("predict", options))

    def score(self, data: Any, y: Any = None, *, weights: Any = None, **options: Any) -> Score:
        return scored(self.router, data, y, weights, spec_of("score", options))

    def save(self, path: PathLike) -> None:
        call = self.grouped.first.call
        with outputs(call.paths if call else (), save=path or "") as files:
            self.write(files)

    def write(self, files: Outputs) -> None:
        """Whichever of the files were asked for."""
        files.saved(self.grouped)
        files.plot("groups", self.grouped)
        files.table("out", self.table_columns)
        if files.wants("report"):
            from fitline.display.report.by_group import groups_report

            page = groups_report(self.grouped, list(self._answered()))
            files.write("report", lambda path: path.write_text(page, encoding="utf-8"))

    def to_dict(self) -> dict[str, Any]:
        grouped = self.grouped
        used = int(grouped.rows.sum())
        return {
            "formula": grouped.first.formula,
            "by": self.by,
            **rows_as_dict(used, grouped.dropped, grouped.left_out),
            "gaps": dict(grouped.gaps),
            "fits": [{"group": _plain(label), **self._dict_of(place)} for place, label in enumerate(self)],
            "failed": [{"group": _plain(label), "message": why} for label, why in self.failed.items()],
            "differences": [test._asdict() for test in differences(grouped)],
            "findings": [finding._asdict() for finding in self.findings],
        }

    def _dict_of(self, group: int) -> dict[str, Any]:
        unasked = [each[group] for each in self.answers if isinstance(each[group], str)]
        return self._model(group).to_dict() | ({"unasked": unasked} if unasked else {})

    def table_columns(self) -> Mapping[str, Any]:
        return long_table(self.grouped)

    def paragraphs(self) -> list[Paragraph]:
        parts = (heading, group_table, spread_table, whether_they_differ)
        return [*(part(self.grouped) for part in parts), *self._answered(), *findings_of(self.findings)]

    def _answered(self) -> Iterator[Paragraph]:
        for answers in self.answers:
            from fitline.display.group_answers import of_groups

            names = map(", ".join, self.grouped.groups.of_groups())
            yield from of_groups(", ".join(self.by), dict(zip(names, answers, strict=True)))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no row."""
        return {"grouped": self.grouped.without_rows(tuple(self.findings)), "answers": self.answers}


def _key(labels: tuple[str, ...]) -> Any:
    return labels[0] if len(labels) == 1 else labels


def _plain(key: Any) -> Any:
    return list(key) if isinstance(key, tuple) else key


def fit_groups(table: Dataset, spec: Spec, files: Outputs) -> Fits:
    """`table` is the data as it was read, before any row is chosen."""
    source = table.rows_for("--by")
    by = tuple(dict.fromkeys(map(name_matcher([column.name for column in source.columns]), spec.by)))
    if spec.holdout is not None and not isinstance(spec.holdout, float):
        raise UsageError("With --by, --holdout takes a share such as 0.2. For a file, use --save and fitline score.")
    # A series needs its excluded rows for its lags, so there each group chooses its own.
    in_group = spec if spec.time is not None else spec.changed(where=None)
    if spec.time is None:
        table = replace(table, data=chosen(source, table.pool, spec.where))
    elif spec.where:
        prepared(table, spec)  # refuses a mistyped label, which no one group could
    with Threads(spec.threads) as here:
        fit_rows = partial(_fit_rows, replace(table, pool=here, table=None), in_group)
        fitter = GroupFitter(table, by, _columns_read(table, in_group), fit_rows)
        rows = _stackable(table, in_group)
        if rows is None:
            grouped = fitter.one_by_one()
            # No group's sums show a total of them all, and beside these fits two more passes cost little.
            _refuse_totals(table, in_group, fitter.request._replace(labels=(*fitter.request.labels, *by)))
        else:
            grouped = fitter.at_once(rows, None if spec.errors == "classical" else spec.errors)
    origin = {"call": table.call, "reading": table.reading, "choices": table.choices, "positions": table.positions}
    fits = Fits(replace(grouped, origin={"level": spec.level or 0.95, **origin}))
    if spec.some(*QUESTIONS):
        fits = fits.asked(spec)
    if spec.rows is not None:
        from fitline.api.by_row import write_rows

        files.write("rows", partial(write_rows, prepared(table, in_group), fits.router, None))
    fits.write(files)
    warn_of_losses(grouped.dropped, grouped.gaps, table.design)
    if len(grouped.failed):
        message = f"There is no fit for {counted(len(grouped.failed), 'group')}; .failed says why."
        warnings.warn(message, FitlineWarning, stacklevel=3)
    return fits


def _refuse_totals(table: Dataset, spec: Spec, used: Request) -> None:
    """Among the rows of all the groups. Those have no one order in time, so a condition on a lag is not applied."""
    kept = chosen_apart_from_time(table.rows_for("--by"), table.pool, spec.where)
    replace(table, data=kept).refuse_totals(used._replace(labels=tuple(dict.fromkeys(used.labels))))


def _stackable(table: Dataset, spec: Spec) -> Dataset | None:
    """The rows as they are fitted, if all the groups can be solved at once."""
    if spec.given.keys() <= STACKED and spec.errors != "hac" and not learns(table.design):
        rows = prepared(table, spec)
        return rows if can_be_stacked(rows) else None
    return None


def _fit_rows(table: Dataset, spec: Spec, source: Source) -> Model | None:
    rows = prepared(replace(table, data=source), spec, check=False)
    if spec.where and not any(rows.map("--by", lambda batch: batch.rows, Request())):
        return None
    return model_for(rows, spec.changed(**dict.fromkeys(QUESTIONS)))  # the groups are asked together, afterwards


def _columns_read(table: Dataset, spec: Spec) -> Request:
    """The table's own columns that a group's fit will ask for."""
    columns = table.rows_for("--by").columns
    design = with_time(table.design, columns, spec)
    conditions = [bind_condition(text, columns) for text in spec.where or ()]
    supplied = supplied_by([design], conditions)
    wanted = [
        underlying(derivations(design, [column.name for column in columns]), design.request),
        request_of(node.argument for node in supplied.values() if isinstance(node, Call)),
        *(condition.request for condition in conditions),
    ]
    numbers = (name for each in wanted for name in each.numbers if name not in supplied and name != ROW)
    return Request(tuple(dict.fromkeys(numbers)), tuple(dict.fromkeys(name for each in wanted for name in each.labels)))
