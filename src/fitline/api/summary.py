"""The summary that users hold: the record of one pass, which can also give costs and save itself."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fitline.display.shown import Shown, columns_of, rows_as_dict, rows_in_words
from fitline.doubled import Array
from fitline.files import PathLike, write_text
from fitline.solve.cost import cost_function_of
from fitline.solve.ridge import with_ridge
from fitline.spec import spec_of
from fitline.summary import record
from fitline.summary.gram import Gram
from fitline.words import Line, Paragraph, Table, defined, figure


class Summary(Shown, record.Summary):
    """All that least squares needs to know about some rows. Summaries add with `+`."""

    @classmethod
    def of(cls, sums: record.Summary) -> Summary:
        return cls(**{name: getattr(sums, name) for name in sums.__dataclass_fields__})

    def __add__(self, other: record.Summary) -> Summary:
        return Summary.of(super().__add__(other)) if isinstance(other, record.Summary) else NotImplemented

    def cost(self, theta: ArrayLike, regularize: float = 0.0) -> Any:
        """J(theta): half the mean squared error, without touching the rows. Many rows of parameters give an array."""
        gram = self._regularized(regularize)
        points = gram.parameters(theta, many=True)
        return gram.cost(points) if points.ndim == 1 else cost_function_of(gram).at(points)

    def gradient(self, theta: ArrayLike, regularize: float = 0.0) -> Array:
        """The derivative of J by each parameter."""
        return self._regularized(regularize).gradient(self.gram.parameters(theta))

    def _regularized(self, given: float) -> Gram:
        strength = spec_of("cost", {"regularize": given}).regularize
        return with_ridge(self.gram, np.full(len(self.gram.means) - 1, strength)) if strength else self.gram

    def save(self, path: PathLike) -> None:
        """Write the sums as JSON. The sample of rows is left out."""
        from fitline.storage import dumps

        write_text(path, dumps(self))

    def to_dict(self) -> dict[str, Any]:
        ranges = {name: list(map(defined, ends)) for name, ends in self.ranges.items()}
        rows = rows_as_dict(self.rows, self.dropped, self.left_out)
        return {"formula": self.formula, **rows, "gaps": dict(self.gaps), "ranges": ranges}

    def table_columns(self) -> Mapping[str, Any]:
        return columns_of(("column", "lowest", "highest"), [(name, *ends) for name, ends in self.ranges.items()])

    def paragraphs(self) -> list[Paragraph]:
        rows = [[name, figure(low, 10), figure(high, 10)] for name, (low, high) in self.ranges.items()]
        heading = [
            Line(f"A summary of {self.formula}", "strong"),
            Line(rows_in_words(self.rows, self.dropped, self.left_out), "quiet"),
        ]
        return [heading, [Table(["column", "lowest", "highest"], rows, "<>")]]

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no row."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__} | {"sample": None}
