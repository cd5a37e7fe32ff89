"""`--holdout`: the rows that a fit never saw, whether they were set aside or come from another file."""

from __future__ import annotations

from dataclasses import replace

from fitline.api.new_rows import open_cases, open_new_table
from fitline.api.predicting import score_on
from fitline.display.results import Score
from fitline.result import Result
from fitline.scan.dataset import Dataset
from fitline.sources.base import Request, Source
from fitline.spec import READ, Spec, spec_of

# These say where the table is in the first file, and nothing of the second.
OF_ONE_FILE = ("sheet", "query", "lines")


def unseen_rows(dataset: Dataset, model: Result, spec: Spec) -> tuple[Source, Request]:
    if dataset.set_aside is not None:
        return dataset.set_aside, replace(model.design, clusters=(), time=None, units=()).request
    data, y = spec.holdout if isinstance(spec.holdout, tuple) and len(spec.holdout) == 2 else (spec.holdout, None)
    reading = {name: value for name, value in spec.given.items() if name in READ and name not in OF_ONE_FILE}
    where = [condition for condition in spec.where or () if "line()" not in condition.replace(" ", "")]
    spec = spec_of("score", reading | {"where": where or None})
    if model.design.time is not None:
        from fitline.api.timing import check_later

        check_later(open_new_table(model, data, spec), dataset)
    return open_cases(model, data, y, None, spec, dataset.pool)


def holdout_score(dataset: Dataset, model: Result, spec: Spec) -> Score:
    source, request = unseen_rows(dataset, model, spec)
    return score_on(model, dataset.pool, source, request, spec)
