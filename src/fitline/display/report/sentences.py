"""Each column's effect in words, with its doubt. The numbers are all from `questions/headlines.py`."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from fitline.formula.functions import INVERSES
from fitline.formula.tree import Call, names_in, shown
from fitline.methods.penalised import Penalty
from fitline.questions.changes import LOGARITHMS, Change
from fitline.questions.headlines import Extremes, Headline, Headlines, Interplay, Move
from fitline.questions.inputs import Input
from fitline.result import Result
from fitline.words import agreeing, counted, figure, listing, p_value, percent

MOST_SENTENCES, MOST_INTERPLAYS, MOST_NAMED = 6, 3, 12
UNIT = re.compile(r".*\S [(\[]([^()\[\]]{1,12})[)\]]")  # "Temperature (°C)", but not "CO(GT)"


class Sentence(NamedTuple):
    column: str
    text: str
    doubts: Sequence[str] = ()


def amount(value: float, digits: int = 3) -> str:
    return f"{float(figure(value, digits)):,.12g}" if 1e3 <= abs(value) < 1e12 else figure(value, digits)


def logarithm_of(model: Result) -> tuple[str, str | None]:
    """What is predicted, and the logarithm that was taken of it. Changes on that scale are shares."""
    match model.design.outcome.node:
        case Call(function, argument) if function in LOGARITHMS:
            return shown(argument), function
        case Call("log1p", argument):
            return f"{shown(argument)} + 1", "log"
    return model.design.outcome.name, None


def subject(model: Result) -> str:
    name, quantile = logarithm_of(model)[0], model.method.facts(model).get("quantile")
    return name if quantile is None else f"the {'median' if quantile == 0.5 else f'{quantile:g} quantile'} of {name}"


def size(model: Result, change: float, digits: int = 3) -> str:
    """A change in the target, signed."""
    if logarithm := logarithm_of(model)[1]:
        with np.errstate(over="ignore"):
            share = 100 * (float(INVERSES[logarithm](np.array(change))) - 1)
        return f"{amount(share, digits)}%" if share < 1e12 else "over a million million %"
    return amount(change, digits)


def sentences_of(model: Result, headlines: Headlines) -> list[Sentence]:
    first = {moved: headlines.of(moved) for moved in headlines.ranked[:MOST_SENTENCES]}
    found = [
        _effect(model, headlines, headline) if headline else _unanswered(headlines, moved)
        for moved, headline in first.items()
    ]
    interplays = headlines.interplays(first)
    found += [_interplay(model, each) for _, each in zip(range(MOST_INTERPLAYS), interplays, strict=False)]
    if rest := [moved.name for moved in headlines.ranked[MOST_SENTENCES:]]:
        found.append(
            Sentence(f"{len(rest):,} more", f"{listing(rest, MOST_NAMED)}.", ["--effects gives every column's"])
        )
    is_penalised, idle = model.details(Penalty) is not None, [moved.name for moved in headlines.idle]
    if idle and (headlines.ranked or is_penalised):
        why = "The penalty dropped" if is_penalised else "The model gives no effect to"
        found.append(Sentence("not used", f"{why} {counted(len(idle), 'column')}: {listing(idle, MOST_NAMED)}."))
    return found


def _unanswered(headlines: Headlines, moved: Input) -> Sentence:
    note = next((effect.note for effect in headlines.effects[moved] if effect.note), "it never varies")
    return Sentence(moved.name, f"There is no answer: {note}.")


def _effect(model: Result, headlines: Headlines, headline: Headline) -> Sentence:
    moved, move, change, _, extremes, turns = headline
    partners = [other.name for other in headlines.partners(moved)]
    doubts = [_among(model, extremes, "labels") or _interval(model, change, move.kind == "curve")]
    if extremes:
        high, low = _labels(extremes.highest), _labels(extremes.lowest)
        text = f"For {high}, {_moved(model, change, f'for {low}')}"
        if extremes.highest == extremes.lowest:
            text = f"{_moved(model, change)} for every label"
        if (unanswered := len(model.encoding.levels[moved.name]) - extremes.compared) > 0:
            doubts.append(f"The data gives no answer for {counted(unanswered, 'other label')}")
    elif move.kind == "flag":
        text = f"Where it is true (1), {_moved(model, change, 'where it is false (0)')}"
    elif move.kind == "curve":
        start, end = (_value(model, moved, value) for value in (move.before, move.after))
        text = f"At {end}, {_moved(model, change, f'at {start}')}"
    elif move.kind == "slope":
        text, doubts = _slope(model, moved, change.estimate), [_interval(model, change, as_shares=False)]
        doubts.append("The slope differs from row to row, and holds only for a small change")
    else:
        text = f"For {_step(model, moved, move)}, {_moved(model, change)}"
    text += ", on average." if partners and move.kind != "slope" else "."
    for turn in turns:
        extreme, near = "highest" if turn.is_peak else "lowest", _value(model, moved, turn.at)
        text += f" It is {extreme} near {near}{', though that turn could be chance' * turn.could_be_chance}."
    if move.kind == "curve" and (slope := headline.effects[0].estimate) is not None:
        doubts.append(_slope(model, moved, slope))
    if partners:
        doubts.append(f"It depends on {listing(partners)}")
    if model.design.absorbed and partners and not _has_own_term(model, moved):
        doubts.append("That is through the interaction alone; the absorbed effects may hold an effect of its own")
    if steps := [other.name for other in headlines.ranked if _is_step_of(model, other, moved)]:
        doubts.append(f"That is apart from {listing(steps)}, which {agreeing(len(steps), 'moves', 'move')} with it")
    if not headlines.changes.places[moved]:
        doubts.append("It is an offset, so this is set by the formula and not estimated")
    return Sentence(moved.name, text, list(filter(None, doubts)))


def _has_own_term(model: Result, moved: Input) -> bool:
    return any(all(map(moved.is_in, term.factors)) for term in model.design.terms)


def _slope(model: Result, moved: Input, slope: float) -> str:
    """Per unit and on the formula's scale, since a larger step or a share would claim a change that need not be so."""
    unit = "day" if moved.name in model.design.dates else "unit"
    return f"The slope of {model.design.outcome.name} averages {amount(slope)} per {unit}"


def _is_step_of(model: Result, other: Input, moved: Input) -> bool:
    """As `I(age >= 18)` is of age, and `month(day)` of day."""
    node = other.step.node if other.step else model.design.derived.get(other.name)
    return node is not None and any(name.text == moved.name for name in names_in(node))


def _interplay(model: Result, interplay: Interplay) -> Sentence:
    moved, move, held, between, before, after, difference, extremes = interplay
    start, end = (_value(model, moved, value, move.kind) for value in (move.before, move.after))
    is_step = move.kind in ("rise", "growth")
    lead = f"{_step(model, moved, move)} in {moved.name}" if is_step else f"{moved.name} {end} against {start}"
    here, there = (
        f"where {held.name} is {_value(model, held, value, between.kind)}" for value in (between.after, between.before)
    )
    between_groups = {move.kind, between.kind} <= {"labels", "flag"}
    name = "The difference in differences" if between_groups else "The gap between the two"
    # An end that the formula sets to 0 is no finding, where absorbed effects may have taken its place.
    is_assumed = bool(model.design.absorbed) and (0, 0, 0) in (before, after)
    if math.isfinite(before.estimate) and not is_assumed:
        cases = f"For {lead}, {_moved(model, after)} {here}; {_moved(model, before)} {there}."
    else:
        cases = f"For {lead}, the data tells only how the change in {subject(model)} {here} differs from that {there}."
    text = f"{cases} {name} is {size(model, difference.estimate)}."
    doubt = _among(model, extremes, f"labels of {held.name}") or _interval(model, difference)
    return Sentence(f"{moved.name} with {held.name}", text, [doubt] if doubt else [])


def _moved(model: Result, change: Change, against: str = "") -> str:
    name, spread = subject(model), (model.profile.squares[-1] / model.profile.weight) ** 0.5
    if abs(change.estimate) <= 1e-12 * spread:
        return f"{name} is the same" + f" as {against}" * bool(against)
    way = "higher" if change.estimate > 0 else "lower"
    return f"{name} is {size(model, change.estimate).removeprefix('-')} {way}" + f" than {against}" * bool(against)


def _interval(model: Result, change: Change, of_ends: bool = False, as_shares: bool = True) -> str:
    if not change.low < change.high:
        return ""
    for digits in range(3, 13):  # as many as tell its ends apart
        low, high = (
            size(model, end, digits) if as_shares else amount(end, digits) for end in (change.low, change.high)
        )
        if low != high:
            break
    doubt = ", so the two ends could be level" if of_ends else ", so it could be none"
    return f"{percent(model.level)} interval: {low} to {high}{doubt * change.could_be_none}"


def _among(model: Result, extremes: Extremes | None, what: str) -> str:
    if extremes is None or extremes.compared <= 2:
        return ""
    text = f"Those are the highest and the lowest of {extremes.compared:,} {what}"
    if extremes.p is None:
        return text + ", whose differences cannot be tested together" * model.has_errors
    verdict = "more than chance explains" if extremes.p < 1 - model.level else "no more than chance could explain"
    return f"{text}, which differ by {verdict} (p {p_value(extremes.p)})"


def _labels(tied: Sequence[str]) -> str:
    quoted = listing((f"“{label}”" for label in tied), 3)
    return quoted if len(tied) <= 3 else f"the {len(tied):,} labels that the fit does not tell apart"


def _step(model: Result, moved: Input, move: Move) -> str:
    if move.kind == "growth":
        return f"each rise of {move.after - move.before:.0%}"
    if moved.name in model.design.dates:
        return "each day" if move.after == 1 else "each year"
    unit = UNIT.fullmatch(moved.name)
    return f"each rise of {amount(move.after)}" + (f" {unit[1]}" if unit else "")


def _value(model: Result, moved: Input, value: str | float, kind: str = "curve") -> str:
    """A number has enough digits to place it within its column's range."""
    if isinstance(value, str):
        return f"“{value}”"
    if kind == "flag":
        return "true" if value else "false"
    if moved.name in model.design.dates and -719_162 <= value < 2_932_896:  # the years 1 to 9999
        return str(date(1970, 1, 1) + timedelta(days=float(value)))
    low, high = model.profile.ranges.get(moved.name, (0, 1))
    return figure(value, min(3 + round(math.log10(1 + max(-low, high) / (high - low or 1)) + 1e-9), 15))
