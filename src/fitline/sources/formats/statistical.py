"""Stata, SPSS and SAS files, read in chunks by pyreadstat. It makes their missing codes gaps."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitline.errors import CellError, FitlineError
from fitline.sources.base import ReadOptions, clean_name
from fitline.sources.bytestream import File, extra, on_disk, reading
from fitline.sources.cells.grammar import spell
from fitline.sources.cells.values import distinct
from fitline.sources.choices import declared_types
from fitline.sources.formats.kept import floats_from
from fitline.sources.pieces import HEAD_ROWS, Piece, Plan, Raw, Reader, Values, cut, rows_at

CHUNK_CELLS = 3 << 20
MOST_CHUNKS = 12  # where reaching a chunk means going through all the rows before it
_ADVICE = "Check that it is not damaged or cut short. If its text is at fault, give --encoding."


class _Dates(NamedTuple):
    formats: str  # a pattern for the display formats that make a number a date
    origin: str
    unit: str  # as NumPy names it, or "week" for Stata's, of which every year has 52


class _Package(NamedTuple):
    what: str
    function: str
    dates: Sequence[_Dates]
    seeks: bool = False


_STATA_UNITS = {"t[cC]": "ms", "t?d": "D", "tw": "week", "tm": "M", "tq": "3M", "th": "6M"}
_STATA_DATES = [_Dates(f"%-?{letters}.*", "1960", unit) for letters, unit in _STATA_UNITS.items()]
_SPSS_DATES = [_Dates(r"(?:[AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*", "1582-10-14", "s")]
_SAS_DAYS = r"DATE|(?:DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|JULIAN|W(?:EEK|ORD)DAT[EX]|NLDATE"
_SAS_DATES = [
    _Dates(rf"(?:{_SAS_DAYS}|(?:E|B|IS)8601DA)[\d.]*", "1960", "D"),
    _Dates(r"(?:DATETIME|DATEAMPM|MDYAMPM|DTDATE|NLDATM|(?:E|B|IS)8601D[NTZ])[\d.]*", "1960", "s"),
]


class _Variable(NamedTuple):
    stored: str  # its name in the file
    kind: str  # as pyreadstat names it
    dates: _Dates | None
    labels: Mapping[Any, str] = {}  # by code, in order; only if the column is read as these
    forced: bool = False  # by --type, so a code with no label stands for itself


def _open(package: _Package, file: File, options: ReadOptions) -> Reader:
    function = getattr(extra("pyreadstat", file.name, package.what), package.function)
    read = partial(_read, function, on_disk(file), options.encoding)
    about = read(metadataonly=True)[1]
    names = dict(enumerate(map(clean_name, about.column_names)))
    if not names:
        raise FitlineError(f"{file.name} has no columns.")
    wanted = max(HEAD_ROWS, CHUNK_CELLS // len(names))
    shown = options.names if options.names and len(options.names) == len(names) else list(names.values())
    types = declared_types(shown, file.name, options)
    labelled = [name for name in about.column_names if about.variable_value_labels.get(name)]
    top = read(row_limit=HEAD_ROWS)[0]
    rows = len(top[about.column_names[0]])
    judged = read(row_limit=wanted, usecols=labelled)[0] if labelled and rows == HEAD_ROWS else top
    variables = [
        _variable(package, about, stored, judged.get(stored, ()), types.get(name))
        for stored, name in zip(about.column_names, shown, strict=True)
    ]
    columns = {i: _column(each, top[each.stored], file.name, 0) for i, each in enumerate(variables)}
    total = about.number_rows  # which a transport file does not state
    size = total or (rows if rows < HEAD_ROWS else max(rows, file.size // (8 * len(names))))
    pieces = partial(_pieces, read, file.name, variables, size, bool(total), package.seeks)
    return Reader(file.name, names, Raw(columns, rows_at(file.name, 0, rows)), pieces, size, whole=rows == total)


def _read(function: Callable[..., Any], file: File, encoding: str | None, **which: Any) -> tuple[Any, Any]:
    with file.open(), reading(file.name, _ADVICE):
        return function(file.path, output_format="dict", disable_datetime_conversion=True, encoding=encoding, **which)


def _variable(package: _Package, about: Any, stored: str, first: Sequence[Any], declared: str | None) -> _Variable:
    kind, written = about.readstat_variable_types[stored], about.original_variable_types.get(stored) or ""
    dates = next((each for each in package.dates if kind != "string" and re.fullmatch(each.formats, written)), None)
    # Among numbers, a code that is text is one of Stata's missing values, such as `.a`.
    pairs = about.variable_value_labels.get(stored, {}).items()
    labels = dict(sorted(pair for pair in pairs if pair[1].strip() and isinstance(pair[0], str) == (kind == "string")))
    unlabelled = {code for code in set(first) - labels.keys() if code not in (None, "") and code == code}
    if declared in ("number", "date") or dates or (unlabelled and declared != "text"):
        return _Variable(stored, kind, dates)
    return _Variable(stored, kind, None, labels, forced=declared == "text")


def _pieces(
    read: Callable[..., Any], name: str, variables: list[_Variable], size: int, exact: bool, seeks: bool, plan: Plan
) -> Iterator[Piece]:
    used = {i: variables[i] for i in plan.positions or [0]}
    stored = [each.stored for each in used.values()]
    step = rows = max(1, CHUNK_CELLS // len(used), 0 if seeks else size // MOST_CHUNKS + 1)
    start = 0
    while rows == step and not (exact and start >= size):
        cells = read(row_offset=start, row_limit=step, usecols=stored)[0]
        rows = len(cells[stored[0]])
        columns = {i: _column(each, cells.pop(each.stored), name, start) for i, each in used.items()}
        yield from cut(columns, name, start, rows, size, plan)
        start += rows
    if exact and start != size:
        raise FitlineError(f"{name} has {start:,} rows, where its header says {size:,}.\nIt is damaged or cut short.")


def _column(variable: _Variable, cells: Sequence[Any], name: str, start: int) -> Values:
    values = list(cells) if variable.kind == "string" else floats_from(cells)
    if variable.labels:
        return _as_labels(variable, values, name, start)
    if isinstance(values, list):
        return values
    if variable.dates:
        return _as_dates(values, variable.dates)
    if variable.kind == "float":  # so that 5.1 is written as 5.1, and not with the digits of its rounding
        return values.astype(np.float32)
    return values


def _as_dates(counts: NDArray[Any], dates: _Dates) -> NDArray[Any]:
    origin = np.datetime64(dates.origin)
    if dates.unit == "week":
        years, weeks = np.divmod(counts, 52)
        return (origin + years.astype("m8[Y]")).astype("M8[ms]") + (7 * weeks).astype("m8[D]")
    if dates.unit == "s":
        return origin + np.round(counts * 1e6).astype("m8[us]")
    return (origin + np.floor(counts).astype(f"m8[{dates.unit}]")).astype("M8[ms]")


def _as_labels(variable: _Variable, values: Values, name: str, start: int) -> Values:
    """An ordered dictionary, so that the lowest code's label is the baseline."""
    import pyarrow as pa

    from fitline.sources.cells.arrow import strings, to_arrow

    codes, found, _ = distinct(values)
    texts = [variable.labels.get(code) or spell(code) for code in found]
    for at, code in enumerate(found):
        if texts[at] and code not in variable.labels and not variable.forced:
            error = CellError(
                f"{name}, row {start + np.argmax(codes == at) + 1}, column {variable.stored}: "
                f"the code {texts[at]} has no label, though all those near the top have.\n"
                f"Read it with --type {variable.stored}=number, or as labels with --type {variable.stored}=text."
            )
            error.column = variable.stored
            raise error
    order = {text: place for place, text in enumerate(dict.fromkeys([*variable.labels.values(), *filter(None, texts)]))}
    places = np.array([order.get(text, np.nan) for text in texts], float)[codes]
    return pa.DictionaryArray.from_arrays(to_arrow(places).cast(pa.int32()), strings(list(order)), ordered=True)


open_stata = partial(_open, _Package("a Stata file", "read_dta", _STATA_DATES, seeks=True))
open_spss = partial(_open, _Package("an SPSS file", "read_sav", _SPSS_DATES))
open_sas = partial(_open, _Package("a SAS file", "read_sas7bdat", _SAS_DATES))
open_sas_transport = partial(_open, _Package("a SAS file", "read_xport", _SAS_DATES))
