"""Many files as one table, with their columns matched by name."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fitline.addresses import is_postgresql, without_secrets
from fitline.errors import FitlineError
from fitline.sources.base import ReadOptions, Resume
from fitline.sources.bytestream import File, changed
from fitline.sources.cells.coded import Coded, code
from fitline.sources.choices import opened_as_before
from fitline.sources.formats.known import open_file
from fitline.sources.formats.listing import Keys, find_all
from fitline.sources.pieces import Field, Piece, Plan, Raw, Reader, rows_at

_FILE_BITS = 44  # a position is the file's number, then the place in the file
MANY_FILES = 8  # from so many, the small ones are read in runs, since a partition costs as much as a thousand rows
SMALL_BYTES, RUN_BYTES, RUN_FILES = 512 << 10, 2 << 20, 200


class _Folder(NamedTuple):
    given: tuple[str, ...]
    options: ReadOptions
    files: list[tuple[File, Keys]]
    first: Reader
    keys: dict[int, str]  # by position, after those of the files' own columns
    size: int

    @property
    def in_lake(self) -> bool:
        """There every column is among the keys, which give its value in the files that lack it."""
        return set(self.first.names.values()) <= self.files[0][1].keys()


class _Member(NamedTuple):
    """How one file's rows become the folder's. It holds no list of files, so that it is small to send to a worker."""

    given: tuple[str, ...]
    options: ReadOptions
    size: int  # of all the files, to tell that they are still the same
    number: int
    own: Mapping[int, int]  # the file's position for each of the folder's
    constants: Mapping[int, str]
    share: float
    plan: Plan

    def adopt(self, raw: Raw) -> Raw:
        columns = {i: raw.columns[own] for i, own in self.own.items() if own in raw.columns}
        columns |= {i: Coded(np.zeros(raw.place.rows, np.int32), [text]) for i, text in self.constants.items()}
        position = raw.place.position + (self.number << _FILE_BITS)
        return raw._replace(columns=columns, place=raw.place._replace(position=position))

    def hopeless(self, test: Callable[[Mapping[int, Any]], bool], ends: Mapping[int, Any]) -> bool:
        return test(self.adopt(Raw(ends, rows_at("", 0, 2))).columns)

    def wrap(self, pieces: Iterator[Piece], plan: Plan) -> Iterator[Piece]:
        return (Piece(partial(self.load, piece.load), piece.share * self.share, plan) for piece in pieces)

    def load(self, load: Callable[[], Raw]) -> Raw:
        try:
            return self.adopt(load())
        except Resume as resume:
            raise Resume(partial(self.resume, resume.rest)) from None

    def resume(self, rest: Callable[[], Iterator[Any]] | None) -> Iterator[Piece]:
        folder = _gather(self.given, find_all(self.given), self.options)
        if folder.size != self.size:
            raise changed(_name(self.given))
        yield from _pieces(folder, self.plan, self.number, rest)


def open_paths(given: tuple[str, ...], options: ReadOptions) -> Reader:
    if len(given) == 1 and is_postgresql(given[0]):
        from fitline.sources.formats.postgresql import open_postgresql

        return open_postgresql(given[0], options)
    return opened_as_before(partial(_open, given, find_all(given)), options)


def _open(given: tuple[str, ...], files: list[tuple[File, Keys]], options: ReadOptions) -> Reader:
    folder = _gather(given, files, options)
    first = folder.first
    paths = [file.path for file, _ in folder.files if not file.store and not file.spooled]
    if len(folder.files) == 1 and not folder.keys and not folder.in_lake:
        return replace(first, paths=paths)
    names = folder.keys | dict(first.names)  # the keys go first, so that the last column is still the target
    if folder.in_lake:
        order = list(files[0][1])
        names = dict(sorted(names.items(), key=lambda column: order.index(column[1])))
    member = _member(folder, 0, {i: i for i in first.names}, Plan())
    return replace(
        first,
        name=_name(given),
        names=names,
        head=member.adopt(first.head),
        pieces=partial(_pieces, folder),
        size=round(max(first.size, 1) / member.share),
        whole=False,
        choices={"files": str(len(files)), **first.choices} | ({"format": "Delta Lake"} if folder.in_lake else {}),
        paths=paths,
    )


def _name(given: tuple[str, ...]) -> str:
    return without_secrets(given[0]) + (f" and {len(given) - 1} more" if len(given) > 1 else "")


def _gather(given: tuple[str, ...], files: list[tuple[File, Keys]], options: ReadOptions) -> _Folder:
    first = open_file(files[0][0], options)
    keys = [key for key in files[0][1] if key not in first.names.values()]
    size = sum(file.size for file, _ in files)
    return _Folder(given, options, files, first, dict(enumerate(keys, max(first.names) + 1)), size)


def _member(folder: _Folder, number: int, own: Mapping[int, int], plan: Plan) -> _Member:
    file, keys = folder.files[number]
    if keys.keys() != folder.files[0][1].keys():
        raise FitlineError(
            f"{file.name} is not under the same key=value folders as {folder.first.name}.\n"
            "Move it, or choose the files with a glob."
        )
    constants = {i: keys[name] for i, name in (folder.keys | dict(folder.first.names)).items() if i not in own}
    return _Member(folder.given, folder.options, folder.size, number, own, constants, file.size / folder.size, plan)


def _pieces(
    folder: _Folder, plan: Plan, start: int = 0, rest: Callable[[], Iterator[Any]] | None = None
) -> Iterator[Piece]:
    """`rest` has what is left of the file at `start`. Resuming without it means that a run must be read apart."""
    apart = folder.first.together is None or len(folder.files) < MANY_FILES or (start > 0 and rest is None)
    for numbers in _runs(folder, plan, start, apart):
        if len(numbers) > 1:
            yield _of_run(folder, plan, numbers)
        else:
            yield from _of_file(folder, plan, numbers[0], rest if numbers[0] == start else None)


def _runs(folder: _Folder, plan: Plan, start: int, apart: bool) -> Iterator[list[int]]:
    """The files' numbers: small neighbours together, and each of the others alone."""
    run: list[int] = []
    size, own, first_keys = 0, {i: i for i in folder.first.names}, folder.files[0][1].keys()
    for number, (file, keys) in enumerate(folder.files[start:], start):
        alone = apart or number == start or file.size > SMALL_BYTES or file.spooled or bool(file.member)
        alone = alone or keys.keys() != first_keys
        if not alone and plan.hopeless and folder.keys:
            alone = _member(folder, number, own, plan).hopeless(plan.hopeless, {})
        # The first runs are short, for whoever wants only the first rows.
        if run and (alone or size >= RUN_BYTES or len(run) >= min(RUN_FILES, max(2 * MANY_FILES, run[0]))):
            yield run
            run, size = [], 0
        if alone:
            yield [number]
        else:
            run.append(number)
            size += file.size
    if run:
        yield run


def _of_run(folder: _Folder, plan: Plan, numbers: list[int]) -> Piece:
    own = {i: i for i in folder.first.names}
    files, keys = zip(*(folder.files[number] for number in numbers), strict=True)
    constants = {i: [each[key] for each in keys] for i, key in folder.keys.items()}
    in_files = plan.mapped(partial(_moved, own))._replace(hopeless=None)
    load = partial(_load_run, folder.first.together, files, in_files, constants, _member(folder, numbers[0], own, plan))
    return Piece(load, sum(file.size for file in files) / folder.size, plan)


def _load_run(together: Any, files: Sequence[File], plan: Plan, keys: Mapping[int, list[str]], first: _Member) -> Raw:
    joined = together(files, plan)
    if joined is None:
        raise Resume(partial(first.resume, None))
    raw, columns = joined.raw, dict(joined.raw.columns)
    for i, values in keys.items():
        codes, cells, _ = code(values)
        columns[i] = Coded(codes.repeat(joined.rows), cells)
    origins = np.array([file.name for file in files], object).repeat(joined.rows)
    return raw._replace(columns=columns, place=raw.place._replace(position=first.number << _FILE_BITS, origins=origins))


def _of_file(folder: _Folder, plan: Plan, number: int, rest: Callable[[], Iterator[Any]] | None) -> Iterator[Piece]:
    first, file = folder.first, folder.files[number][0]
    pieces = first.pieces if number == 0 else first.sibling and first.sibling(file)
    own, adapted = {i: i for i in first.names}, plan
    if pieces is None:
        reader = open_file(file, folder.options)
        pieces, own = reader.pieces, _present(folder, reader) if folder.in_lake else _match(first, reader)
        if reader.choices.get("separator") != first.choices.get("separator"):
            adapted = plan.mapped(partial(_unsettled, folder.options))
    member = _member(folder, number, own, plan)
    in_file = adapted.mapped(partial(_moved, own))
    if plan.hopeless:
        in_file = in_file._replace(hopeless=partial(member.hopeless, plan.hopeless))
        if member.hopeless(plan.hopeless, {}) and not plan.carry and first.head.place.unit == "line":
            # Its keys rule it out, so its rows are only counted, and every cell of theirs is a gap.
            member = member._replace(own={}, constants=dict.fromkeys(plan.positions, "") | dict(member.constants))
            in_file = in_file.mapped(lambda _: None)
    inner = rest() if rest else pieces(in_file)
    yield from member.wrap(inner, adapted)


def _moved(own: Mapping[int, int], field: Field) -> Field | None:
    return field._replace(position=own[field.position]) if field.position in own else None


def _unsettled(options: ReadOptions, field: Field) -> Field:
    """A file from another program may have another decimal mark and date order."""
    return field._replace(form=options.date_order if field.kind == "date" else options.decimal, plain=False)


def _present(folder: _Folder, other: Reader) -> dict[int, int]:
    theirs = {name: i for i, name in other.names.items()}
    return {i: theirs[name] for i, name in (folder.keys | dict(folder.first.names)).items() if name in theirs}


def _match(first: Reader, other: Reader) -> dict[int, int]:
    ours, theirs = (sorted(reader.names, key=reader.names.__getitem__) for reader in (first, other))
    if sorted(first.names.values()) != sorted(other.names.values()):
        lacks, adds = (
            ", ".join(name for name in one.names.values() if name not in two.names.values())
            for one, two in ((first, other), (other, first))
        )
        detail = "; ".join(f"it {verb} {names}" for verb, names in (("lacks", lacks), ("adds", adds)) if names)
        raise FitlineError(
            f"{other.name} does not have the columns of {first.name}: {detail or 'it repeats a name'}.\n"
            'Move it away, or choose the files with a glob such as "data/*.csv".'
        )
    return dict(zip(ours, theirs, strict=True))
