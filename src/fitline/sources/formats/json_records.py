"""JSON lines, which are read in blocks, and a JSON list of records, which is read whole.

pyarrow parses a block whose cells have the types of the first lines. Any other goes to Python's own parser, which
keeps each cell as it is and can name a line that is at fault.
"""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np

from fitline.errors import FitlineError
from fitline.sources.base import ReadOptions, clean_name
from fitline.sources.bytestream import File, temporary
from fitline.sources.formats.kept import CHUNK_CELLS, column_from, kept
from fitline.sources.pieces import HEAD_ROWS, Piece, Place, Plan, Raw, Reader, Values

BLOCK_BYTES = 4 << 20
LONGEST_LINE = 32 << 20
Path = tuple[str, ...]  # the keys that lead to a cell, through any records inside records
_TYPES = {"f": "float64", "i": "int64", "b": "bool"}


def open_json(file: File, options: ReadOptions) -> Reader:
    with file.unpacked() as (stream, _):
        start = stream.read(BLOCK_BYTES)
    if (encoding := json.detect_encoding(start)) != "utf-8":
        return open_json(temporary(file.name, partial(_recode, file, encoding)), options)
    first, _, rest = start.lstrip().partition(b"\n")
    has_lines = first.startswith(b"{") and first.rstrip().endswith(b"}") and rest.lstrip().startswith(b"{")
    return _open_lines(file) if has_lines else _open_list(file)


def _recode(file: File, encoding: str, out: Any) -> None:
    with file.unpacked() as (stream, _):
        text = io.TextIOWrapper(stream, encoding, newline="")
        while block := text.read(BLOCK_BYTES):
            out.write(block.lstrip("\ufeff").encode())


def _open_list(file: File) -> Reader:
    with file.unpacked() as (stream, _):
        records = _loaded(stream.read(), file.name, 0)
    if isinstance(records, dict):  # such as {"count": 2, "data": [...]}
        lists = [each for each in records.values() if isinstance(each, list) and each and isinstance(each[0], dict)]
        is_flat = not any(isinstance(each, list | dict) for each in records.values())
        if len(lists) != 1 and not is_flat:
            raise FitlineError(
                f"{file.name} is JSON, but not one list of records.\n"
                'Save it as [{"x": 1, "y": 2}, ...], which in pandas is to_json(orient="records"), or as CSV.'
            )
        records = lists[0] if lists else [records]
    for row, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise _no_record(f"{file.name}, row {row}")
    paths = _paths_in(records)
    step = max(HEAD_ROWS, CHUNK_CELLS // len(paths))
    chunks = (records[start : start + step] for start in range(0, len(records), step))
    return kept(file.name, list(_names(paths).values()), ([_column(some, path) for path in paths] for some in chunks))


def _open_lines(file: File) -> Reader:
    data, share = next(_blocks(file))
    top = b"\n".join(data.split(b"\n", HEAD_ROWS)[:HEAD_ROWS])
    records, place = _records(top, file.name, 0)
    paths = _paths_in(records)
    head = Raw({i: _column(records, path) for i, path in enumerate(paths)}, place, "utf-8")
    types = {i: _type_of(values) for i, values in head.columns.items() if len(paths[i]) == 1}
    size, whole = round(len(records) * len(data) / len(top) / share), share == 1 and len(top) == len(data) < BLOCK_BYTES
    return Reader(file.name, _names(paths), head, partial(_pieces, file, paths, types), size, whole)


def _names(paths: Sequence[Path]) -> dict[int, str]:
    return {i: clean_name(".".join(path)) for i, path in enumerate(paths)}


def _paths_in(records: Sequence[dict[str, Any]]) -> list[Path]:
    """In the order in which they first appear."""
    paths: list[Path] = []
    for key in dict.fromkeys(key for keys in dict.fromkeys(map(tuple, records)) for key in keys):
        first = next((cell for record in records if (cell := record.get(key)) is not None), None)
        inner = [cell for record in records if isinstance(cell := record.get(key), dict)] if type(first) is dict else []
        paths += [(key, *below) for below in _paths_in(inner)] or [(key,)]
    return paths


def _column(records: Iterable[dict[str, Any]], path: Path) -> Values:
    cells = list(map(dict.get, records, repeat(path[0])))
    for key in path[1:]:
        cells = [cell.get(key) if isinstance(cell, dict) else cell for cell in cells]
    return column_from(cells)


def _type_of(values: Values) -> str | None:
    if isinstance(values, np.ndarray):
        return _TYPES.get(values.dtype.kind)
    return "string" if isinstance(values, list) else None


def _blocks(file: File) -> Iterator[tuple[bytes, float]]:
    """Whole lines, each block with its share of the file."""
    with file.unpacked() as (stream, stored):
        rest, done = b"", 0
        while block := stream.read(BLOCK_BYTES):
            end = block.rfind(b"\n") + 1 if len(block) == BLOCK_BYTES else len(block)
            if end:
                yield b"".join([rest, memoryview(block)[:end]]), max(stored.tell() - done, 1) / file.size
                rest, done = b"", stored.tell()
            rest += block[end:]
            if len(rest) > LONGEST_LINE:
                raise FitlineError(f"{file.name} has a line that is longer than the limit of 32 MB.\nCheck the file.")
        if rest:
            yield rest, 0.0


def _pieces(file: File, paths: list[Path], types: Mapping[int, str | None], plan: Plan) -> Iterator[Piece]:
    wanted, above = {i: (paths[i], types.get(i)) for i in plan.positions}, 0
    for data, share in _blocks(file):
        lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))) + (not data.endswith(b"\n"))
        yield Piece(partial(_load, data, file.name, above, lines, wanted), share, plan)
        above += lines


def _load(data: bytes, name: str, above: int, lines: int, wanted: Mapping[int, tuple[Path, str | None]]) -> Raw:
    import pyarrow as pa
    from pyarrow.json import ParseOptions, ReadOptions, read_json

    if wanted and all(kind for _, kind in wanted.values()):
        schema = pa.schema([(path[0], pa.type_for_alias(kind)) for path, kind in wanted.values()])
        with suppress(pa.ArrowInvalid):
            table = read_json(
                pa.BufferReader(data),
                ReadOptions(use_threads=False, block_size=len(data) + 1),
                ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
            )
            table.validate(full=True)
            if len(table) == lines:
                columns = dict(zip(wanted, table.columns, strict=True))
                return Raw(columns, Place(name, "line", above, lines, lines, above), "utf-8")
    records, place = _records(data, name, above)
    return Raw({i: _column(records, path) for i, (path, _) in wanted.items()}, place._replace(span=lines), "utf-8")


def _records(data: bytes, name: str, above: int) -> tuple[list[dict[str, Any]], Place]:
    lines = data.split(b"\n")
    records = {number: _loaded(line, name, above + number - 1) for number, line in enumerate(lines, 1) if line.strip()}
    for number, record in records.items():
        if not isinstance(record, dict):
            raise _no_record(f"{name}, line {above + number}")
    numbered = np.array(list(records), np.int64)
    return list(records.values()), Place(name, "line", above, len(records), len(lines), above, numbered)


def _loaded(data: bytes, name: str, above: int) -> Any:
    try:
        return json.loads(data.decode())
    except json.JSONDecodeError as error:
        line, problem = (
            error.lineno,
            f"this is not valid JSON ({error.msg.removesuffix(' at')}, at character {error.colno})",
        )
    except UnicodeDecodeError as error:
        line, problem = data.count(b"\n", 0, error.start) + 1, "this is not UTF-8 text, as JSON must be"
    except (RecursionError, ValueError):
        line, problem = 1, "this is nested too deeply, or has a number of thousands of digits"
    raise FitlineError(f"{name}, line {above + line}: {problem}.\nFix the line, and check that the file is whole.")


def _no_record(place: str) -> FitlineError:
    return FitlineError(f'{place}: this is not a record such as {{"x": 1, "y": 2}}.\nFix it, or delete it.')
