"""What every source offers: its columns, and partitions that each read into a batch."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from numpy.typing import NDArray

if TYPE_CHECKING:
    import pyarrow as pa

    from fitline.sources.passed import Passed

Kind = Literal["number", "boolean", "date", "label"]
# What a label such as 007 is. "number": the number 7. "written": a file's cell, which may be either, so the user is
# asked if it meets 7. "text": not a number. "exact": text that is also kept apart from its other cases.
Spelling = Literal["number", "written", "text", "exact"]

IN_MEMORY = "the table"  # what a source with no path is called
MISSING_SPELLINGS = frozenset(
    {"", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "none", "nil", "missing", "\\n"}
    | {"?", ":", ".", "..", "...", "-", "--", "---", "–", "—", "*", "**", "***", "****", "*****"}
    | {"-nan", "+nan", "nan(ind)", "-nan(ind)"}  # as C's printf writes them
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
_INVISIBLE = str.maketrans({"\0": "", "\ufeff": "", "\u200b": "", "\xa0": " ", "\u202f": " "})


def clean_name(text: str) -> str:
    """One spelling for names and labels that look the same."""
    if text.isascii() and "\0" not in text:
        return text.strip()
    return unicodedata.normalize("NFC", text.translate(_INVISIBLE)).strip()


@dataclass(frozen=True)
class Choices:
    """How a file was read. A model or summary keeps these, to settle whatever a later file leaves open."""

    missing: tuple[str, ...] = ()
    strip: tuple[str, ...] = ()
    types: dict[str, str] = field(default_factory=dict)
    decimal: str | None = None
    decimals: dict[str, str] = field(default_factory=dict)  # for the columns that differ from the rest
    date_order: str | None = None
    date_orders: dict[str, str] = field(default_factory=dict)
    separator: str | None = None  # as `Source.choices` names it
    # The options that were given for the layout, and the file's own names, by which another like it is known.
    header_names: tuple[str, ...] = ()
    names: tuple[str, ...] | None = None
    sheet: str | None = None
    sep: str | None = None
    encoding: str | None = None
    skip: int | None = None
    header: bool | None = None
    zoned: tuple[str, ...] = field(default=(), compare=False)  # dates with a zone that were read in UTC; not saved

    def followed_by(self, later: Choices) -> Choices:
        """Those of two files together. Where both made a choice, the later one's stands."""
        if later is self:
            return self
        made: dict[str, Any] = {name: value for name, value in vars(later).items() if value not in (None, (), {})}
        made |= {name: tuple(dict.fromkeys(vars(self)[name] + vars(later)[name])) for name in ("missing", "strip")}
        made["types"] = self.types | later.types
        return replace(self, **made)


@dataclass(frozen=True)
class ReadOptions:
    """The user's overrides. Whatever is None is worked out from the data."""

    names: Sequence[str] | None = None
    missing: Sequence[str] = ()
    sheet: str | int | None = None
    sep: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    skip: int | None = None
    lines: str | None = None  # "A:B": the table is on these lines, its header included
    header: bool | None = None
    query: str | None = None  # for a database: SQL, or a table's name
    type: Sequence[str] = ()  # each is "COL=text", "COL=number" or "COL=date"
    strip: Sequence[str] = ()  # marks to take off the end of numbers
    saved: Choices = field(default=Choices(), hash=False)
    empty_rows: bool = False  # keep a row of empty cells, such as ",,", as a row of gaps; a blank line is never a row


class Column(NamedTuple):
    name: str  # trimmed and normalised; two columns may share one
    kind: Kind
    skip: str | None = None  # why `.` leaves it out, worded to follow "it": "holds dates"
    spelling: Spelling = "text"
    order: tuple[str, ...] = ()  # its labels, if they have an order of their own; the first is the baseline
    example: str | None = None  # a cell of text and its place, for messages: 'line 2 has "north"'
    zone: str | None = None  # that of its times, if it is not UTC and --type has not said which clock counts
    has_totals: bool = False  # a label among its first rows calls its row a total


class Request(NamedTuple):
    """The columns to read, by their exact names. A column may be in both lists."""

    numbers: tuple[str, ...] = ()  # booleans are read as 0 and 1, dates as days since 1970
    labels: tuple[str, ...] = ()  # any kind can be read as labels: 2020.0 gives "2020"
    carry: bool = False  # also keep every column as it was written, to be written out again
    cells: int = 1 << 20  # about how many cells a partition of in-memory data should hold
    threads: int = 0  # how many of this process's will read the partitions: 0 when workers elsewhere do
    uncoded: tuple[str, ...] = ()  # labels that the caller codes itself, so their `names` may repeat, which is quicker
    forgiving: bool = False  # a cell that is no number becomes a gap, and is listed in the batch's `faults`
    # Whether no row is wanted from a stretch whose columns have these lowest and highest values, as two rows.
    hopeless: Callable[[Batch], bool] | None = None


class Labels(NamedTuple):
    codes: NDArray[Any]  # for each row an index into names, or -1 for a gap
    names: Sequence[str]  # distinct, trimmed and normalised; in any order, and some may be unused. Many are `Names`


@dataclass(frozen=True)
class LeftOut:
    """The rows that `--where` did not keep."""

    conditions: tuple[str, ...] = ("",)  # one for each table that was added; "" where all its rows were wanted
    excluded: int = 0
    unknown: int = 0  # dropped, since a gap left the condition unknown
    gaps: Mapping[str, int] = field(default_factory=dict)  # how many of those each column is to blame for

    def __add__(self, other: LeftOut) -> LeftOut:
        if self is other is NOTHING_LEFT_OUT:
            return self
        conditions = tuple(dict.fromkeys(self.conditions + other.conditions))
        gaps = dict(Counter(self.gaps) + Counter(other.gaps))
        return LeftOut(conditions, self.excluded + other.excluded, self.unknown + other.unknown, gaps)

    @property
    def where(self) -> str | None:
        if self.conditions == ("",):
            return None
        return "; and also ".join(condition or "every row of other data" for condition in self.conditions)


NOTHING_LEFT_OUT = LeftOut()


class Batch(NamedTuple):
    """The rows of one partition."""

    rows: int
    numbers: Mapping[str, NDArray[Any]]  # one-dimensional, of any real type and stride; NaN is a gap
    labels: Mapping[str, Labels]
    origin: str  # the file, or a word for a table in memory
    position: int  # row i is known by position + i: unique in the source, and set by the data alone
    span: int  # the lines of `origin` that the partition covers, with any title and header above its rows
    lines: Callable[[], NDArray[Any]]  # each row's line, counting from 1 at the top of the span
    where: Callable[[int], str]  # a row's true place, for a message: "houses.csv, line 14"; may be slow
    carried: pa.Table | None = None
    described: Mapping[str, Column] = {}  # of the labels
    left_out: LeftOut = NOTHING_LEFT_OUT
    faults: Sequence[tuple[NDArray[Any], Callable[[int], Any]]] = ()  # rows, and what raises the error for one of them
    origins: Callable[[], NDArray[Any]] | None = None  # each row's file, where it holds several small ones whole

    def column(self, name: str) -> Column:
        """How the labels of this name are spelled and ordered."""
        return self.described.get(name, Column(name, "label"))._replace(name=name)


class Partition(Protocol):
    """A piece of a source. It is picklable and cheap to make: the reading happens on the worker."""

    @property
    def share(self) -> float:
        """About how much of the source this is, or 0 if that is not known."""

    def read(self) -> Batch: ...


class Resume(Exception):
    """Raised by a partition that turns out not to end at a row: it, and all after it, give way to `rest()`."""

    @property
    def rest(self) -> Callable[[], Iterator[Any]]:
        return self.args[0]


class Source(Protocol):
    @property
    def name(self) -> str:
        """For messages: the path as the user gave it, or a word for a table in memory."""

    @property
    def columns(self) -> Sequence[Column]: ...

    @property
    def named(self) -> bool:
        """False when the names were made up: x1, x2, ..., y."""

    @property
    def unit(self) -> str:
        """What a place in it is called: "line" or "row"."""

    @property
    def size(self) -> int:
        """The number of rows: exact where that is free, otherwise an estimate that depends on the data alone."""

    @property
    def paths(self) -> Sequence[str]:
        """The local files that it reads, so that no output replaces one."""

    @property
    def choices(self) -> Mapping[str, str]:
        """How it is read, for people: {"separator": "semicolon", "header": "line 2"}."""

    @property
    def remembered(self) -> Choices:
        """How it is read, for later files."""

    @property
    def passed(self) -> Sequence[Passed]:
        """The lines that are not the table's, and might be missed. They are known once a pass has been made."""

    def preview(self, request: Request) -> Batch:
        """The first rows (up to about a thousand), cheaply."""

    def partitions(self, request: Request) -> Iterator[Partition]:
        """All the rows, in order. It can be called again for a second pass, and cuts in the same places."""
