"""What `predict --ahead` gives: predictions, each with its time and its series."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fitline.display.results import Predictions
from fitline.display.shown import findings_of
from fitline.doubled import Array
from fitline.series.order import ROW
from fitline.series.step import as_moments, spelled_times
from fitline.series.timeline import Timeline
from fitline.words import Line, Paragraph, Table, counted, figure

ROWS_SHOWN = 24
RESULTS = ("predicted", "low", "high")
MOST_DRAWN = 12


class Drawn(NamedTuple):
    """One of the first few series: its rows of the forecast, and what came before them."""

    rows: Array
    times: Array
    values: Array
    actual: bool  # False if those are the fit's own values


@dataclass(frozen=True, repr=False)
class Forecast(Predictions):
    times: Array  # as the model counts them; `time` has dates as dates
    units: Mapping[str, Array]  # each row's label in each column that tells the series apart
    timeline: Timeline
    drawn: Sequence[Drawn]
    undo: Callable[[Array], Array]  # from the target as it was fitted to the scale of the predictions
    level: float

    @property
    def time(self) -> Array:
        if self.timeline.dated:
            return as_moments(self.times)
        rounded = np.array(spelled_times(self.times, dated=False), float)  # 0.3, and not 0.30000000000000004
        return rounded if (rounded % 1).any() else rounded.astype(np.int64)

    def _labelled(self, times: Any) -> dict[str, Any]:
        own = {**self.units, "row" if self.timeline.time == ROW else self.timeline.time: times}
        return {f"{name} (input)" if name in RESULTS else name: column for name, column in own.items()}

    def _spelled(self) -> list[str]:
        return spelled_times(self.times, self.timeline.dated)

    def table_columns(self) -> Mapping[str, Any]:
        times = self.time.astype("M8[ms]") if self.timeline.dated else self.time
        return self._labelled(times) | dict(super().table_columns())

    def to_dict(self) -> dict[str, Any]:
        plain = super().to_dict()
        times = self._spelled() if self.timeline.dated else self.time.tolist()
        for row, (prediction, time) in enumerate(zip(plain["predictions"], times, strict=True)):
            prediction["time"] = time
            if self.units:
                prediction["unit"] = {name: labels[row] for name, labels in self.units.items()}
        return plain

    def write(self, out: Any, to: Any) -> None:
        """Write the table `to` a file, in the format that `out` names."""
        import pyarrow as pa

        from fitline.display.table_file import format_of, packed, write_table
        from fitline.sources.base import Batch

        form = format_of(out)
        times = self._spelled() if self.timeline.dated and form in ("csv", "tsv") else self.time
        carried = pa.table({name: pa.array(column) for name, column in self._labelled(times).items()})
        batch = Batch(self.rows, {}, {}, "", 0, 0, lambda: self.times, str, carried)
        write_table([packed(form, batch, Predictions.table_columns(self))], form, to)

    def paragraphs(self) -> list[Paragraph]:
        labels = self._labelled(self._spelled())
        numbers = (self.predicted, self.low, self.high)
        rows = [
            [*(column[row] for column in labels.values()), *(figure(column[row], 8) for column in numbers)]
            for row in range(min(self.rows, ROWS_SHOWN))
        ]
        if len(rows) < self.rows:
            rows.append(["..."] * (len(labels) + len(RESULTS)))
        heading = Line(f"{counted(self.rows, 'forecast')} of {self.scale}", "strong")
        return [[heading], [Table([*labels, *RESULTS], rows, "<" * len(labels) + ">")], *findings_of(self.findings)]
