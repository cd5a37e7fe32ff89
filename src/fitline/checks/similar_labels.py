"""Labels that differ only in case, accents or spacing, and so probably mean one thing."""

from __future__ import annotations

import re
import unicodedata

from fitline.checks.finding import Evidence, Finding
from fitline.words import in_quotes, listing

ACCENT = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")
JOINER = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=[^\W\d_])")  # only between letters: A- is not A, and 1-2 is not 12


def check(evidence: Evidence) -> Finding | None:
    clashes = []
    for name, labels in evidence.fit.encoding.levels.items():
        spellings: dict[str, list[str]] = {}
        for label in labels:
            spellings.setdefault(_plain(label), []).append(label)
        clashes += [f"{listing(map(in_quotes, alike))} in {name}" for alike in spellings.values() if len(alike) > 1]
    if not clashes:
        return None
    return Finding(
        "similar-labels",
        f"Some labels differ only in how they are written: {listing(clashes, between='; ')}. "
        "Each was fitted as a group of its own. If they mean the same, give them one spelling in the data.",
    )


def _plain(label: str) -> str:
    return JOINER.sub("", ACCENT.sub("", unicodedata.normalize("NFD", label.casefold())))
