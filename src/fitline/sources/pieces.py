"""What a format provides: names, its first rows, and pieces that each load the columns of a plan."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fitline.sources.base import Column, Kind, Resume, Spelling
from fitline.sources.passed import Ledger, Passed

if TYPE_CHECKING:
    from fitline.sources.bytestream import File

HEAD_ROWS = 1000
T = TypeVar("T")
Values = Any  # a column as its format holds it: a NumPy or Arrow array, a Series, or a sequence of cells


class Field(NamedTuple):
    """A column, with what the top of the data says about reading it."""

    position: int
    name: str
    kind: Kind
    skip: str | None = None
    form: str | None = None  # its decimal mark or date order, once that is settled
    doubtful: bool = False  # it has cells that cannot be read until the form is settled
    grouped: bool = False  # those cells look like thousands, so neither custom nor another column makes them fractions
    plain: bool = False  # its numbers need no tidying
    empty: bool = False
    uncoded: bool = False  # as labels, its names may repeat
    saved: str | None = None  # the form that an earlier file had, for cells that nothing here settles
    declared: bool = False  # its kind is the user's choice
    spelling: Spelling = "written"
    order: tuple[str, ...] = ()
    example: str | None = None
    zone: str | None = None
    local: bool = False  # its times are read as their own clocks showed them
    has_totals: bool = False

    @property
    def column(self) -> Column:
        described = (self.spelling, self.order, self.example, self.zone, self.has_totals)
        return Column(self.name, self.kind, self.skip, *described)


class Plan(NamedTuple):
    """A request, resolved to fields."""

    numbers: tuple[Field, ...] = ()
    labels: tuple[Field, ...] = ()
    carry: tuple[Field, ...] = ()
    missing: Sequence[str] = ()
    cells: int = 1 << 20
    threads: int = 0
    strip: Sequence[str] = ()
    ledger: Ledger | None = None  # for the lines that are passed over
    forgiving: bool = False
    hopeless: Callable[[Mapping[int, Values]], bool] | None = None  # of some columns' lowest and highest values

    @property
    def positions(self) -> list[int]:
        return sorted({field.position for field in self.numbers + self.labels + self.carry})

    def note(self, origin: str, passed: Sequence[Passed]) -> None:
        if self.ledger:
            self.ledger.note(origin, passed)

    def mapped(self, change: Callable[[Field], Field | None]) -> Plan:
        """The plan with each field changed, or left out where `change` gives None."""
        numbers, labels, carry = (tuple(filter(None, map(change, fields))) for fields in self[:3])
        return self._replace(numbers=numbers, labels=labels, carry=carry)


class Place(NamedTuple):
    """Where some rows lie."""

    origin: str
    unit: str
    position: int
    rows: int
    span: int
    above: int | Callable[[], int] = 0  # the lines before the span, which may have to be counted
    numbered: NDArray[Any] | None = None  # each row's line in the span, unless they simply fill the end of it
    origins: NDArray[Any] | None = None  # each row's file, where there are several; the lines are then their own

    def lines(self) -> NDArray[Any]:
        return np.arange(self.span - self.rows + 1, self.span + 1) if self.numbered is None else self.numbered

    def where(self, row: int) -> str:
        place = self if self.origins is None else self._replace(origin=self.origins[row])
        return place.line(int(self.lines()[row]))

    def line(self, number: int) -> str:
        return f"{self.origin}, {self.unit} {number + (self.above() if callable(self.above) else self.above)}"


def rows_at(origin: str, start: int, rows: int) -> Place:
    return Place(origin, "row", start, rows, rows, start)


class Raw(NamedTuple):
    """Some rows, before their cells are interpreted."""

    columns: Mapping[int, Values]
    place: Place
    encoding: str | None = None  # of cells that are bytes; None if the top of the file did not show it
    point: bool = True  # whether `1.234` is a fraction unless the data says otherwise
    excluded: int = 0  # rows of its span that were not read, since none was wanted
    faults: list[Any] | None = None  # for a forgiving plan, this gathers the cells that are no numbers


class Piece(NamedTuple):
    load: Callable[[], Raw]  # picklable
    share: float
    plan: Plan


def held(raw: Raw, share: float, plan: Plan) -> Piece:
    """A piece that carries its rows with it."""
    return Piece(raw._replace, share, plan)


class Joined(NamedTuple):
    """Several small files, read as one. Its place has each row's line in its own file."""

    raw: Raw
    rows: NDArray[Any]  # how many each file has


Pieces = Callable[[Plan], Iterator[Piece]]
Together = Callable[[Sequence["File"], Plan], Joined | None]  # picklable; None if any needs to be read by itself


def in_sequence(partitions: Iterator[Any], read: Callable[[Any], T]) -> Iterator[T]:
    """Read partitions one by one, on this thread."""
    while partition := next(partitions, None):
        try:
            yield read(partition)
        except Resume as resume:
            partitions = resume.rest()


@dataclass(frozen=True)
class Reader:
    name: str
    names: Mapping[int, str]  # by position; "" for a column without one
    head: Raw  # the first rows of every column
    pieces: Pieces
    size: int
    whole: bool  # the head is all that there is
    named: bool = True
    choices: Mapping[str, str] = field(default_factory=dict)
    paths: Sequence[str] = ()
    sibling: Callable[[File], Pieces | None] | None = None  # a short cut for another file that is laid out the same
    together: Together | None = None  # and one for many small ones


def cut(columns: Mapping[int, Values], origin: str, start: int, rows: int, total: int, plan: Plan) -> Iterator[Piece]:
    """Pieces of columns that are in memory, and are rows `start` onward of `total`."""
    used = plan.positions
    step = max(1, plan.cells // max(1, len(used)))
    for first in range(0, rows, step):
        count = min(step, rows - first)
        part = {i: columns[i] if count == rows else columns[i][first : first + count] for i in used}
        yield held(Raw(part, rows_at(origin, start + first, count)), count / total if total else 0.0, plan)
