"""A model's prediction as one expression."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby, product
from typing import Literal, NamedTuple

from fitline.design.bind import labels_of, product_of
from fitline.design.derived import needed_columns
from fitline.design.evaluator import label_key
from fitline.display.equation import equation_digits
from fitline.display.exports.translate import Key, Language, Translator, refusal
from fitline.formula.functions import FUNCTIONS
from fitline.formula.terms import Term
from fitline.formula.tree import Call
from fitline.inference.estimate import Estimate
from fitline.result import Result
from fitline.sources.cells.grammar import is_bare, spell
from fitline.sources.cells.variants import plain_word

LONGEST_CHAIN = 40  # databases parse a chain as a tree of that depth, and refuse one of 1,000
PLAIN_DIGITS = 10  # an equation that needs more is written about the data's centre, where nothing cancels

NumberKind = Literal["number", "flag", "date"]
LabelKind = Literal["text", "number", "flag", "date"]


def number_kind(fit: Estimate, name: str) -> NumberKind:
    """A column that only reached 0 and 1 may be stored as true and false, and so may one whose range is not known."""
    if name in fit.design.dates:
        return "date"
    return "flag" if set(fit.profile.ranges.get(name, ())) <= {0, 1} else "number"


def label_kind(labels: Collection[str]) -> LabelKind:
    """What a column may be stored as, judged by how its labels are spelled."""
    if set(labels) <= {"True", "False"}:
        return "flag"
    if all(re.fullmatch(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?", label) for label in labels):
        return "date"
    numerals = all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?", label) for label in labels)
    return "number" if numerals and all(spell(float(label)) == label for label in labels) else "text"


def seconds_of(label: str) -> float:
    """Since 1970, of a label that is a date."""
    return datetime.fromisoformat(label).replace(tzinfo=UTC).timestamp()


def _is_word(label: str) -> bool:
    """Whether its case is passed over, as that of a short code is not."""
    return label.upper() != label.lower() and plain_word(label.upper()) == plain_word(label.lower())


def missing_numbers(fit: Result) -> list[float]:
    """The values of `--missing` that a column of numbers can hold, such as -999."""
    return [float(text) for text in fit.choices.missing if is_bare(text, ".") and math.isfinite(float(text))]


class Spellings(NamedTuple):
    """How the cells of a label column are matched."""

    labels: Mapping[str, str]  # for each spelling that the fit saw, its label
    words: Sequence[str]  # those among them that match in any case. They are ASCII, which all programs lower alike


def spellings_of(fit: Estimate, name: str) -> Spellings:
    levels = fit.encoding.levels[name]
    if name in fit.design.derived or label_kind(levels) != "text":
        return Spellings({label: label for label in levels}, ())
    identities = fit.encoding.labels[name].identities
    seen = {label: label for label in levels} | dict(identities.name_of)
    words = {text: text.lower() for text in seen if identities.by_word and text.isascii() and _is_word(text)}
    return Spellings({words.get(text, text): label for text, label in seen.items()}, sorted(set(words.values())))


def spellings_in_condition(fit: Result, name: str, labels: Sequence[str]) -> Spellings:
    """What matches these labels in a condition, where the fit kept no record of the spellings that it saw."""
    spellings, words = {label: label for label in labels}, set()
    if label_kind(labels) == "text" and fit.choices.types.get(name) != "text":
        for label in labels:
            if _is_word(label) and label_key(label) == label_key(label.lower()):
                word = plain_word(label)
                cases = [word] if word.isascii() else [label, word, word.upper(), word.title()]
                spellings.pop(label, None)
                spellings |= {text + mark: label for text in cases for mark in ("", ".")}
                words |= {word, word + "."} if word.isascii() else set()
    return Spellings(spellings, sorted(words))


def chained(parts: Sequence[str], joint: str) -> str:
    while len(parts) > LONGEST_CHAIN:
        parts = [f"({joint.join(parts[at : at + LONGEST_CHAIN])})" for at in range(0, len(parts), LONGEST_CHAIN)]
    return joint.join(parts)


def own_numbers(fit: Estimate) -> list[str]:
    """The data's columns of numbers in which a gap leaves the prediction empty."""
    return [name for name in fit.design.features.numbers if name not in fit.design.derived]


def prediction(fit: Estimate, language: Language, original_scale: bool) -> str:
    for name in fit.design.supplied.keys() & set(needed_columns(fit.design)):
        raise refusal(fit.design.supplied[name], "it needs more than the row itself")
    translator, literal = Translator(language), language.literal
    centred = equation_digits(fit) > PLAIN_DIGITS
    coef = (fit.solution.local if centred else fit.coef).tolist()
    origin = (fit.solution.origin * centred).tolist()
    constants, parts = [], []
    splines: dict[Call, dict[int, float]] = defaultdict(dict)
    for term, members in groupby(range(len(coef)), key=lambda j: fit.encoding.columns[j].term):
        places = list(members)
        j = places[0]
        if term is None:
            constants.append(coef[j])
        elif len(term.factors) == 1 and isinstance(call := term.factors[0].node, Call) and call.part:
            splines[replace(call, part=None)][call.part] = coef[j]
            constants.append(-coef[j] * origin[j])
        elif labels_of(term):
            lookup = _lookup(fit, translator, term, {j: coef[j] for j in places})
            parts.append(" * ".join([lookup, *(translator.value(factor.node) for factor in product_of(term))]))
        else:
            value = " * ".join(translator.value(factor.node) for factor in product_of(term))
            centre = float(f"{origin[j]:.15g}")  # all the digits that a spreadsheet reads
            constants.append(coef[j] * (centre - origin[j]))
            parts.append(f"{literal(coef[j])} * " + (f"({value} - {literal(centre)})" if centre else value))
    parts += [translator.spline(call, coefficients) for call, coefficients in splines.items()]
    parts += [translator.value(offset.node) for offset in fit.design.offsets]
    constant = math.fsum(constants)
    total = chained([literal(constant), *parts] if constant or not parts else parts, " + ")
    if original_scale and isinstance(outcome := fit.design.outcome.node, Call):
        return translator.formula(FUNCTIONS[outcome.function].undo or "x", x=f"({total})")
    return total


def _lookup(fit: Estimate, translator: Translator, term: Term, coef: Mapping[int, float]) -> str:
    names, encoding = labels_of(term), fit.encoding
    known = {encoding.columns[j].cell: value for j, value in coef.items()}
    spellings = [spellings_of(fit, name).labels for name in names]

    def coefficient(texts: Sequence[str]) -> float:
        labels = (spelled[text] for spelled, text in zip(spellings, texts, strict=True))
        return known.get(tuple(zip(names, labels, strict=True)), 0.0)

    table = {texts: coefficient(texts) for texts in product(*spellings)}
    return translator.language.lookup([key_of(fit, translator.language, name) for name in names], table)


def key_of(fit: Estimate, language: Language, name: str) -> Key:
    if (node := fit.design.derived.get(name)) is None:
        return name
    named = FUNCTIONS[node.function].labels if isinstance(node, Call) else None
    values = {label: float(value) for value, label in (named or {}).items()}
    meanings = {label: values[label] if named else float(label) for label in fit.encoding.levels[name]}
    return Translator(language, guarded=True).value(node), meanings
