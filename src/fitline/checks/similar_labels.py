"""Spellings that were taken as one label, and labels that stayed apart though they probably mean one thing."""

from __future__ import annotations

import re
import shlex
import unicodedata

import numpy as np

from fitline.checks.finding import Evidence, Finding
from fitline.sources.cells.identity import Identities, identify
from fitline.words import in_quotes, listing

ACCENT = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")
JOINER = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=[^\W\d_])")  # only between letters: A- is not A, and 1-2 is not 12


def check(evidence: Evidence) -> Finding | None:
    columns = {name: tally.identities for name, tally in evidence.fit.encoding.labels.items()}
    merged = [phrase for known in columns.values() for phrase in _merged(known)]
    apart = [phrase for known in columns.values() for phrase in _kept_apart(known)]
    changed = [name for name, known in columns.items() if known.variants]
    for name, alike in _among_groups(evidence).items():
        merged.append(f"{listing(map(in_quotes, alike))} in {name}")
        changed.append(name)
    sentences = []
    if merged:
        option = shlex.quote(f"{changed[0]}=text")
        sentences.append(
            "Spellings that differ only in capitals, width or closing punctuation were taken as one label: "
            f"{listing(merged, between='; ')}. If they are different things, add --type {option}."
        )
    if apart:
        sentences.append(
            f"Some labels differ only in how they are written: {listing(apart, between='; ')}. "
            "Each was fitted as a group of its own. If they mean the same, give them one spelling in the data."
        )
    return Finding("similar-labels", " ".join(sentences)) if sentences else None


def _merged(known: Identities) -> list[str]:
    spellings: dict[str, list[str]] = {}
    for variant, label in sorted(known.variants.items()):
        spellings.setdefault(label, []).append(variant)
    return [
        f"{listing(map(in_quotes, variants))} as {in_quotes(label)} in {known.column.name}"
        for label, variants in spellings.items()
    ]


def _among_groups(evidence: Evidence) -> dict[str, list[str]]:
    """For each column of clusters or the like, some spellings of one label, as far as the sample shows any."""
    if evidence.summary.sample is None:
        return {}
    batch, found = evidence.summary.sample.batch, {}
    for name, tally in evidence.summary.gap_like.items():
        codes, names = batch.labels[name]
        if variants := identify(tally.column, names, np.bincount(codes)).variants:
            found[name] = sorted(min(variants.items()))
    return found


def _kept_apart(known: Identities) -> list[str]:
    if not known.by_word:  # the user or the column itself has said that small differences count
        return []
    spellings: dict[str, list[str]] = {}
    for label in known.names:
        spellings.setdefault(_plain(label), []).append(label)
    clashes = (alike for alike in spellings.values() if len(alike) > 1)
    return [f"{listing(map(in_quotes, alike))} in {known.column.name}" for alike in clashes]


def _plain(label: str) -> str:
    return JOINER.sub("", ACCENT.sub("", unicodedata.normalize("NFD", label.casefold())))
