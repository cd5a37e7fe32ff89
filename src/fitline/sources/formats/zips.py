"""The one table in a zip, or the one that was named, unpacked to a temporary file."""

from __future__ import annotations

import re
from zipfile import ZipFile, ZipInfo

from fitline.errors import FitlineError
from fitline.sources.bytestream import File, reading, spool

MOST_RATIO = 200  # a table seldom packs to less than a fiftieth
ALWAYS_UNPACKED = 64 << 20  # bytes
_MOST_LISTED = 20
_HIDDEN = re.compile(r"(?:^|/)(?:[._]|~\$)|/$").search
_ABOUT = re.compile(
    r"(?i)(?:^|/)(?:read.?me|licen[cs]e|citation)[^/]*$|\.(?:pdf|md|html?|docx?|rtf|names|png|jpe?g|do|sps|r|py)$"
).search
_DAMAGED = "It is damaged or cut short. If it is a workbook with a password, save a copy without one."


def table_in(file: File, in_zip: bool) -> File | None:
    """None if the zip is itself a workbook."""
    outer = file.name.removesuffix(f"/{file.member}")
    with file.open() as stream:
        if stream.read(2) != b"PK":
            raise FitlineError(f"Cannot read {file.name}: {outer} is neither a folder nor a zip.\nCheck the path.")
        with reading(outer, _DAMAGED), ZipFile(stream) as archive:
            names = archive.namelist()
            if not file.member and ("[Content_Types].xml" in names or "mimetype" in names):
                for part in archive.infolist():
                    _check_size(outer, part)
                return None
            if in_zip:
                raise FitlineError(f"{outer} is a zip inside a zip.\nUnpack the outer one.")
            member = archive.getinfo(_chosen(outer, names, file.member))
            _check_size(outer, member)
            if member.flag_bits & 1:
                raise FitlineError(f"{outer} has a password.\nUnpack it first.")
            with archive.open(member) as packed:  # which gives no more than the stated size, and checks its sum
                return spool(f"{outer}/{member.filename}", packed)


def _chosen(outer: str, names: list[str], wanted: str | None) -> str:
    if wanted in names:
        return wanted
    visible = [name for name in names if not _HIDDEN(name)]
    tables = [name for name in visible if not _ABOUT(name)] or visible
    if not tables:
        raise FitlineError(f"{outer} is a zip with no table in it.")
    if len(tables) == 1 and not wanted:
        return tables[0]
    listed = ", ".join(tables[:_MOST_LISTED]) + (", ..." if len(tables) > _MOST_LISTED else "")
    problem = f"has no {wanted}. It holds" if wanted else f"holds {len(tables):,} files:"
    raise FitlineError(f'{outer} {problem} {listed}.\nChoose one, as in "{outer}/{tables[0]}".')


def _check_size(outer: str, member: ZipInfo) -> None:
    if member.file_size > max(ALWAYS_UNPACKED, MOST_RATIO * member.compress_size):
        raise FitlineError(
            f"{outer}: {member.filename} would unpack to {member.file_size / 1e6:,.0f} MB, "
            f"and the limit is {MOST_RATIO} times its packed size.\nIf you trust it, unpack it yourself."
        )
