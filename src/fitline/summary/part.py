"""A summary in the making. Its sums stay small until the pass ends, however many labels or columns there are."""

from __future__ import annotations

from dataclasses import dataclass, replace

from fitline.design.encoding import too_many_labels
from fitline.errors import UsageError
from fitline.summary.cell_sums import CellSums
from fitline.summary.record import MAX_CELLS, Summary

MAX_FOLD_SUMS = 10**8  # which take 1.6 GB


@dataclass(frozen=True, eq=False)
class Part:
    numeric: Summary  # of the numeric columns alone
    cells: CellSums | None

    def __add__(self, other: Part) -> Part:
        """Parts with labels must share their shift."""
        cells = self.cells + other.cells if self.cells and other.cells else self.cells or other.cells
        merged = Part(self.numeric + other.numeric, cells)
        if cells and len(cells.keys) > MAX_CELLS:
            raise too_many_labels({name: len(tally.rows) for name, tally in merged.numeric.labels.items()})
        return merged

    def whole(self) -> Summary:
        if self.cells is None:
            return self.numeric
        check_room(len(self.numeric.fold_rows), len(self.numeric.shift), len(self.cells.keys))
        return replace(self.numeric, cells=self.cells.keys, sums=self.cells.around(self.numeric.sums))


def check_room(folds: int, products: int, cells: int = 0) -> None:
    """Each fold has a matrix of sums. With labels it has two, since a model's columns are picked out of the cells."""
    each = (1 + products + cells) ** 2 * (2 if cells else 1)
    if folds > 1 and folds * each > MAX_FOLD_SUMS:
        fewer = f"Use --folds {most} or fewer" if (most := MAX_FOLD_SUMS // each) > 1 else "Use fewer terms"
        raise UsageError(
            f"{folds:,} folds of {products + cells:,} columns are too many to hold: their sums would take "
            f"{folds * each * 16e-9:.1f} GB.\n{fewer}. Without a penalty, --folds loo needs no such sums; "
            "with one, give its strength as a number."
        )
