"""`fit(..., quantile=[0.1, 0.5, 0.9])`: a mapping from each quantile to its model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from fitline.api.estimating import completed
from fitline.api.opening import prepared, warn_of_losses
from fitline.api.outputs import Outputs, outputs
from fitline.api.predicting import predicted_values, predictions
from fitline.display.fan import FanPredictions, fan_heading, fan_notes, fan_table, gathered
from fitline.display.shown import Shown, findings_of
from fitline.doubled import Array
from fitline.errors import UsageError
from fitline.files import PathLike
from fitline.groups.fan import Fan, FanRouter, router_of
from fitline.methods.quantile import fit_from, quantile_start
from fitline.scan.dataset import Dataset
from fitline.spec import Spec, spec_of
from fitline.words import Paragraph

MOST_QUANTILES = 99
OF_ONE_FIT = ("test", "anova", "effects", "pairs", "holdout", "ahead", "solve")


@dataclass(frozen=True, eq=False, repr=False)
class Quantiles(Shown, Mapping[float, Any]):
    """A model for each quantile, the lowest first. With `by`, each is itself a mapping from groups to models."""

    fits: dict[float, Any]

    def __len__(self) -> int:
        return len(self.fits)

    def __iter__(self) -> Iterator[float]:
        return iter(self.fits)

    def __getitem__(self, quantile: float) -> Any:
        return self.fits[quantile]

    @property
    def by_group(self) -> bool:
        return isinstance(next(iter(self.values())), Mapping)

    @cached_property
    def fan(self) -> Fan:
        return Fan(tuple(self), tuple(fit.grouped if self.by_group else fit for fit in self.values()))

    @cached_property
    def router(self) -> FanRouter:
        return router_of(tuple(self), [fit.router if self.by_group else fit for fit in self.values()])

    @cached_property
    def findings(self) -> list[Any]:
        return gathered(list(self.values()))

    def predict(self, data: Any, **options: Any) -> Array:
        """One row for each row of the data, and one column for each quantile."""
        return predicted_values(self.router, data, spec_of("predict", options))

    def predictions(self, data: Any, spec: Spec, inputs: Any) -> FanPredictions:
        self.refuse_questions(spec)
        return FanPredictions(**vars(predictions(self.router, data, spec, inputs)), quantiles=tuple(self))

    def asked(self, spec: Spec) -> Quantiles:
        self.refuse_questions(spec)
        return self

    @staticmethod
    def refuse_questions(spec: Spec) -> None:
        for name in spec.some(*OF_ONE_FIT):
            raise UsageError(
                f"--{name} is asked of one fit, so it cannot go with several quantiles.\nFit one at a time."
            )

    def save(self, path: PathLike) -> None:
        call = self.router.call
        with outputs(call.paths if call else (), save=path or "") as files:
            self.write(files)

    def write(self, files: Outputs) -> None:
        """Whichever of the files were asked for."""
        _refuse_pictures(self.by_group, files)
        files.saved(self.fan)
        files.plot("quantiles", self.fits)
        files.table("out", self.table_columns)
        if files.wants("report"):
            from fitline.display.report.fan import fan_report

            files.write("report", lambda path: path.write_text(fan_report(self.fits), encoding="utf-8"))

    def exported(self, to: str, original_scale: bool, dialect: str | None) -> str:
        from fitline.display.exports.fan import exported_fan

        return exported_fan(self.fan, self.table_columns, to, original_scale, dialect)

    def to_dict(self) -> dict[str, Any]:
        fits = [{"quantile": quantile, **fit.to_dict()} for quantile, fit in self.items()]
        findings = [finding._asdict() for finding in self.findings]
        shared = {key: fits[0][key] for key in ("formula", "rows", "gaps")}
        return shared | {"quantiles": list(self), "fits": fits, "findings": findings}

    def table_columns(self) -> Mapping[str, Any]:
        tables = [fit.table_columns() for fit in self.values()]
        sizes = [len(table["estimate"]) for table in tables]
        columns = {name: np.concatenate([_as_array(table[name]) for table in tables]) for name in tables[0]}
        return {"quantile": np.repeat(list(self), sizes), **columns}

    def paragraphs(self) -> list[Paragraph]:
        if self.by_group:
            return [paragraph for fits in self.values() for paragraph in fits.paragraphs()]
        return [fan_heading(self.fits), [fan_table(self.fits)], fan_notes(self.fits), *findings_of(self.findings)]

    def __getstate__(self) -> dict[str, Any]:
        return {"fits": self.fits}


def _as_array(column: Any) -> Array:
    return np.array(column, object) if isinstance(column, list) else column


def _refuse_pictures(by_group: bool, files: Outputs) -> None:
    for name in ("plot", "report"):
        if by_group and files.wants(name):
            raise UsageError(f"--{name} draws several quantiles or several groups, but not both.\nFit one at a time.")


def fit_quantiles(dataset: Dataset, spec: Spec, files: Outputs) -> Quantiles:
    """With `by`, `dataset` is the data as it was read, as `fit_groups` takes it."""
    Quantiles.refuse_questions(spec)
    _refuse_pictures(bool(spec.by), files)
    if len(spec.quantile) > MOST_QUANTILES:
        raise UsageError(f"--quantile takes up to {MOST_QUANTILES} values, and has {len(spec.quantile):,}.")
    each = {quantile: spec.changed(quantile=(quantile,), rows=None) for quantile in sorted(spec.quantile)}
    if spec.by:
        from fitline.api.by_group import fit_groups

        with outputs(()) as no_files:
            result = Quantiles({quantile: fit_groups(dataset, one, no_files) for quantile, one in each.items()})
        dataset = prepared(dataset, spec)
    else:
        start = quantile_start(dataset)
        result = Quantiles({q: completed(dataset, fit_from(start, q), one) for q, one in each.items()})
        first = result.router
        warn_of_losses(first.profile.dropped, first.profile.gaps, first.design, first.aliased)
    if spec.rows is not None:
        from fitline.api.by_row import write_rows

        files.write("rows", partial(write_rows, dataset, result.router, None))
    result.write(files)
    return result
