"""The source that every format shares: it judges the columns, settles how they are written, and plans each read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fitline.errors import CellError, FitlineError
from fitline.sources.base import Batch, Choices, Kind, Partition, ReadOptions, Request, Resume, Spelling
from fitline.sources.cells.convert import to_batch
from fitline.sources.cells.forms import with_forms
from fitline.sources.cells.grammar import evidence, stripped
from fitline.sources.cells.kinds import DATES, DTYPE_KINDS, declared, described, judge, tally
from fitline.sources.cells.totals import says_total
from fitline.sources.cells.values import Coded, distinct, unwrap
from fitline.sources.cells.zones import zone_of
from fitline.sources.choices import choices_of, declared_types, given_names, names_of
from fitline.sources.passed import Ledger, Passed
from fitline.sources.pieces import Field, Piece, Plan, Raw, Reader, Values, in_sequence, rows_at

_FEW_ROWS = 100  # a folder's first file may be too short to judge by
_PROBED_ROWS = 1_000_000  # an empty column must not cost a second reading of a huge file
_ROW_NAMES = ("", "Unnamed: 0")


class _Converted(NamedTuple):
    """A piece as a partition: its cells are interpreted by whoever reads it."""

    piece: Piece
    share: float

    def read(self) -> Batch:
        try:
            return to_batch(self.piece.load(), self.piece.plan)
        except Resume as resume:
            raise Resume(partial(_converted, resume.rest)) from None


def _converted(pieces: Callable[[], Iterator[Any]]) -> Iterator[Partition]:
    return (_Converted(piece, piece.share) for piece in pieces())


def _hopeless(test: Callable[[Batch], bool], plan: Plan, ends: Mapping[int, Values]) -> bool:
    known = plan.mapped(lambda field: field if field.position in ends else None)
    try:
        return test(to_batch(Raw(ends, rows_at("", 0, 2)), known))
    except CellError:
        return False  # reading the rows says where the cell is


class Table:
    def __init__(self, reader: Reader, options: ReadOptions) -> None:
        self._reader, self._options = reader, options
        self.name, self.size, self.paths, self.unit = reader.name, reader.size, reader.paths, reader.head.place.unit
        self.named = reader.named or given_names(reader, options) is not None
        self._ledger = Ledger()
        self._tallies: dict[int, Counter[Any]] = {}  # for the columns that are not typed
        self._names = names_of(reader, options)
        self._types = declared_types(self._names.values(), reader.name, options)
        self._fields = self._judge()
        if self._tallies:
            self._choose_forms()
        self.columns = [field.column for field in self._fields.values()]
        self._positions: dict[str, list[int]] = {}
        for field in self._fields.values():
            self._positions.setdefault(field.name, []).append(field.position)

    @property
    def choices(self) -> dict[str, str]:
        forms = {field.form for field in self._fields.values()}
        marks = [name for mark, name in ((".", "point"), (",", "comma")) if mark in forms]
        orders = [order for order in ("dmy", "mdy") if order in forms]
        found = {"decimal mark": " and ".join(marks), "date order": " and ".join(orders)}
        return {**self._reader.choices, **{key: value for key, value in found.items() if value}}

    @property
    def remembered(self) -> Choices:
        return choices_of(list(self._fields.values()), self._types, self._reader, self._options)

    @property
    def passed(self) -> list[Passed]:
        return list(self._ledger.entries)

    def preview(self, request: Request) -> Batch:
        return to_batch(self._reader.head, self._plan(request))

    def partitions(self, request: Request) -> Iterator[Partition]:
        return _converted(partial(self._reader.pieces, self._plan(request)))

    def _plan(self, request: Request) -> Plan:
        numbers, labels = (tuple(map(self._field, names)) for names in (request.numbers, request.labels))
        labels = tuple(field._replace(uncoded=field.name in request.uncoded) for field in labels)
        carry = tuple(self._fields.values()) if request.carry else ()
        plan = Plan(
            numbers,
            labels,
            carry,
            self._options.missing,
            request.cells,
            request.threads,
            self._options.strip,
            self._ledger,
            request.forgiving,
        )
        # What --missing makes a gap may lie anywhere in a range, and such a row is dropped instead of excluded.
        if request.hopeless and not plan.missing:
            return plan._replace(hopeless=partial(_hopeless, request.hopeless, Plan(numbers, labels, strip=plan.strip)))
        return plan

    def _field(self, name: str) -> Field:
        positions = self._positions.get(name)
        if not positions:
            raise FitlineError(f"{self.name} has no column {name}.\nIts columns are {', '.join(self._positions)}.")
        if len(positions) > 1:
            listed = " and ".join(str(position + 1) for position in positions[:5])
            raise FitlineError(
                f"{self.name}: columns {listed} have the same name, {name}.\nRename one, or give new --names."
            )
        if self._fields[positions[0]].doubtful:
            self._settle(self._fields[positions[0]])
        return self._fields[positions[0]]

    def _judge(self) -> dict[int, Field]:
        head, missing = self._reader.head, self._options.missing
        names, folder = self._names, "files" in self._reader.choices
        stored: Spelling = "written" if folder else "number"  # a folder's other files may be text
        fields, unwrapped = {}, {}
        for i, name in names.items():
            values = unwrap(head.columns[i])
            if isinstance(values, np.ndarray) and len(values) and (values[0] == values[0] or (values == values).any()):
                kind = DTYPE_KINDS[values.dtype.kind]
                fields[i] = Field(i, name, kind, DATES if kind == "date" else None, spelling=stored)
            else:
                unwrapped[i] = values
                self._tallies[i] = tally(values, head.encoding, self._options.strip)
                fields[i] = judge(i, name, self._tallies[i], missing, isinstance(values, Coded) and values.categorical)
        if self._tallies and not self._reader.whole:
            self._probe(fields)
        typed = any(field.kind == "number" and i not in self._tallies for i, field in fields.items())
        for i, field in fields.items():
            if i in self._tallies:
                field = described(field, head, unwrapped[i], self._tallies[i], folder, typed)
                if field.kind == "label" and says_total(map(str, self._tallies[i])):
                    field = field._replace(has_totals=True)
            if (given := self._types.get(field.name)) == "local":
                field = declared(field, "date")._replace(local=True)
            elif given:
                field = declared(field, given)
            elif field.kind == "date":
                field = field._replace(zone=zone_of(head.columns[i], self._tallies.get(i, ())))
            fields[i] = field
        first = next(iter(names))
        unnamed = self._reader.names[first] in _ROW_NAMES
        if names[first] in (f"column {first + 1}", "Unnamed: 0") and len(names) > 1 and unnamed:
            fields[first] = fields[first]._replace(skip="has no name, and looks like row labels")
        return fields

    def _probe(self, fields: dict[int, Field]) -> None:
        """Read on for the columns of which the head shows too little."""
        short = self._reader.head.place.rows < _FEW_ROWS
        unknown = [i for i in self._tallies if fields[i].empty or (short and fields[i].skip not in (None, DATES))]
        for i in unknown:
            self._tallies[i] = Counter()
        rows = 0
        for raw in self._scan([fields[i] for i in unknown]):
            rows += raw.place.rows
            for i in unknown:
                self._tallies[i] += tally(raw.columns[i], raw.encoding, self._options.strip)
                fields[i] = judge(i, fields[i].name, self._tallies[i], self._options.missing, fields[i].kind == "label")
            if rows >= _FEW_ROWS:
                unknown = [i for i in unknown if fields[i].empty]
            if not unknown:
                break
            if rows >= _PROBED_ROWS:
                skip = f"has no values in its first {_PROBED_ROWS:,} rows"
                fields.update({i: fields[i]._replace(skip=skip) for i in unknown})
                break

    def _scan(self, fields: Sequence[Field]) -> Iterator[Raw]:
        pieces = self._reader.pieces(Plan(labels=tuple(fields))) if fields else iter(())
        return in_sequence(pieces, lambda piece: piece.load())

    def _choose_forms(self) -> None:
        missing = set(self._options.missing)
        cells = {i: [cell for cell in counts if cell not in missing] for i, counts in self._tallies.items()}
        kinds: tuple[Kind, ...] = ("number", "date")
        for kind in kinds:
            fields = [self._fields[i] for i in cells if self._fields[i].kind == kind]
            for field in with_forms(kind, fields, cells, self._reader, self._options):
                self._fields[field.position] = field._replace(plain=field.plain and not self._options.strip)

    def _cells(self, raw: Raw, field: Field) -> Iterator[Any]:
        return (
            stripped(cell, self._options.strip) for cell in distinct(raw.columns[field.position], raw.encoding).cells
        )

    def _settle(self, field: Field) -> None:
        """Search the whole source for a cell that tells. If there is none, reading the column asks the user."""
        alike = [self._fields[i] for i in self._tallies if self._fields[i].kind == field.kind]
        alike = [field, *(other for other in alike if other != field and not other.form and not field.grouped)]
        found = (
            evidence(self._cells(raw, other), field.kind).form
            for raw in self._scan(() if self._reader.whole else alike)
            for other in alike
        )
        self._fields[field.position] = field._replace(form=next(filter(None, found), None), doubtful=False)
