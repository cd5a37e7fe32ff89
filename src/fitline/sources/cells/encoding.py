"""Bytes to text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any


def detect(data: bytes, wide: bool = False) -> str | None:
    """The encoding of some bytes, if they are text. Unlimited, the library guesses wrongly on small tables."""
    from charset_normalizer import from_bytes

    allowed = ["utf_16", "utf_16_le", "utf_16_be"] if wide else ["utf_8", "cp1252"]
    matches = from_bytes(data, cp_isolation=allowed, threshold=100, preemptive_behaviour=False)
    # Text that is valid UTF-8 is UTF-8, however odd a few short cells look.
    best = next((match for match in matches if "utf_8" in match.could_be_from_charset), matches.best())
    return best.encoding.replace("_", "-") if best else None


def decode_cells(cells: Sequence[Any], encoding: str | None) -> Sequence[Any]:
    """The cells with bytes decoded. Bytes that do not fit become lone surrogates: see `undecodable`."""
    if bytes not in set(map(type, cells)):
        return cells
    if encoding is None:
        odd = b"\n".join(cell for cell in cells if isinstance(cell, bytes) and not cell.isascii())
        encoding = (odd and detect(odd)) or "utf-8"
    return [cell.decode(encoding, "surrogateescape") if isinstance(cell, bytes) else cell for cell in cells]


def undecodable(text: str) -> bool:
    return not text.isascii() and any("\ud800" <= char <= "\udfff" for char in text)
