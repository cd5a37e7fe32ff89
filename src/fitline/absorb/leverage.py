"""The exact leverage that several absorbed terms give a row. It needs K's inverse, so it is for modest panels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fitline.absorb.solver import Solver
from fitline.doubled import Array

MOST_LINKS, MOST_LEVELS, MOST_CELLS = 200_000, 500, 1 << 23


class Leverage:
    """It is worked out when it is first wanted."""

    def __init__(self, solver: Solver) -> None:
        self._solver: Solver | None = solver
        self._tables: list[Array] = []

    @staticmethod
    def within_reach(solver: Solver) -> Leverage | None:
        if len(solver.weights) < 2:
            return None
        links = solver.links
        is_small = len(links.others) <= MOST_LINKS and links.count <= MOST_LEVELS
        return Leverage(solver) if is_small and len(links.starts) * links.count <= MOST_CELLS else None

    def of_rows(self, codes: Sequence[Array]) -> Array:
        """For rows of weight 1: the squared length of the sum of a row's entries in the tables."""
        tables, found = self.tables(), np.empty(len(codes[0]))
        for start in range(0, len(found), 4096):
            rows = sum(table[each[start : start + 4096]] for table, each in zip(tables, codes, strict=True))
            found[start : start + 4096] = np.einsum("ij,ij->i", rows, rows)
        return found

    def tables(self) -> list[Array]:
        """Each level's dummy, in coordinates where all the dummies are orthonormal."""
        if solver := self._solver:
            links, (largest, *others) = solver.links, solver.order
            root, weights = solver.inverse_root(0.0), solver.weights[largest]
            groups = np.repeat(np.arange(len(weights)), np.diff(links.starts))
            each_weight = links.weights[:, None] if len(links.weights) else 1.0
            means = np.zeros((len(weights), links.count))
            np.add.at(means, (groups[:, None], links.others), each_weight)
            tables = {largest: np.column_stack([weights**-0.5, -means @ root / weights[:, None]])}
            ends = np.cumsum([len(solver.weights[column]) for column in others])
            tables |= zip(others, np.split(np.pad(root, [(0, 0), (1, 0)]), ends[:-1]), strict=True)
            self._tables, self._solver = [tables[column] for column in range(len(tables))], None
        return self._tables

    def __getstate__(self) -> dict[str, Any]:
        return {"_solver": None, "_tables": self.tables()}  # the solver holds each row's levels
