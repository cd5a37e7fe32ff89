"""What a report leads with: for each input one telling change, and for each interaction how that change differs."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.formula.terms import Factor
from fitline.formula.tree import Call, is_condition
from fitline.inference.estimate import Estimate
from fitline.questions.averages import Averages
from fitline.questions.changes import Change, Changes, is_logarithm, is_straight_in
from fitline.questions.effects import Effect, effects_of, strongest_first
from fitline.questions.inputs import Input, inputs_of

CURVE_POINTS = 201
GROWTH = 1.1


class Move(NamedTuple):
    """A rise or a growth has the same effect wherever it starts. A slope is for what has no exact change."""

    kind: Literal["labels", "flag", "rise", "growth", "curve", "slope"]
    before: Any
    after: Any


class Extremes(NamedTuple):
    """Of labels. The difference of two that were picked from many has no honest interval, so all are tested at once."""

    lowest: list[Any]  # all that tie
    highest: list[Any]
    compared: int
    p: float | None


class Turn(NamedTuple):
    is_peak: bool
    at: float
    could_be_chance: bool


class Headline(NamedTuple):
    moved: Input
    move: Move
    change: Change  # averaged over the fitted rows
    effects: list[Effect]
    extremes: Extremes | None = None
    turns: Sequence[Turn] = ()


class Interplay(NamedTuple):
    """A move, made where another input is held at each of two values."""

    moved: Input
    move: Move
    held: Input
    between: Move  # the two values at which it is held
    before: Change
    after: Change
    difference: Change  # the second of those less the first
    extremes: Extremes


class Headlines:
    def __init__(self, fit: Estimate, averages: Averages) -> None:
        self.fit, self.changes = fit, Changes(fit, averages)
        by_name = {(moved.name, moved.is_label): moved for moved in self.changes.places}
        effects = strongest_first(effects_of(fit, averages))
        grouped = groupby(effects, lambda effect: by_name[effect.column, effect.label is not None])
        self.effects = {moved: list(rows) for moved, rows in grouped}
        self.idle = list(filter(self._is_idle, self.effects))
        self.ranked = [moved for moved in self.effects if moved not in self.idle]  # the strongest first
        self._averages = averages

    def _is_idle(self, moved: Input) -> bool:
        """Whether the fit has no use for it, as when a penalty drops it."""
        is_fixed = all(effect.estimate == 0 and not effect.stderr for effect in self.effects[moved])
        is_constant = not self.fit.profile.squares[-1] and not self.fit.design.offsets
        return (is_fixed or is_constant) and not self.fit.coef[self.changes.places[moved]].any()

    def partners(self, moved: Input) -> list[Input]:
        """The inputs that its effect depends on."""
        places = (place for place in self.changes.places[moved] if self.fit.coef[place] or self.fit.has_errors)
        terms = dict.fromkeys(term for place in places if (term := self.fit.encoding.columns[place].term))
        factors = (factor for term in terms for factor in term.factors if not _adds_up(moved, factor))
        return list(dict.fromkeys(other for factor in factors for other in inputs_of(factor) if other != moved))

    def of(self, moved: Input) -> Headline | None:
        """None if the data does not answer it; the note of its effect then says why."""
        effects = self.effects[moved]
        if moved._replace(is_label=not moved.is_label) in self.changes.places:
            return None
        if moved.is_label:
            labels = [str(effects[0].baseline), *(str(row.label) for row in effects if row.estimate is not None)]
            if len(labels) < 2:
                return None
            extremes = self._extremes(labels, self.changes.sums_at(moved, labels))
            move = Move("labels", extremes.lowest[0], extremes.highest[-1])
        else:
            move, extremes = self._move_of(moved), None
        (change,) = self.changes.of(self._sums(moved, move))
        if math.isfinite(change.estimate):
            return Headline(moved, move, change, effects, extremes, self._turns(moved) if move.kind == "curve" else ())
        if moved.is_label or effects[0].estimate is None:
            return None
        slope = np.array([effects[0].estimate, effects[0].low, effects[0].high], float)
        return Headline(moved, Move("slope", None, None), Change(*slope), effects)

    def _sums(self, moved: Input, move: Move, held: dict[Input, Array] | None = None) -> Array:
        """One row; or one for each value at which another input is held."""
        count = max(map(len, held.values())) if held else 1
        before, after = (self.changes.sums_at(moved, [value] * count, held) for value in (move.before, move.after))
        return after - before

    def _move_of(self, moved: Input) -> Move:
        if is_flag(self.fit, self._averages, moved):
            return Move("flag", 0.0, 1.0)
        products = [self.fit.encoding.columns[place].product for place in self.changes.places[moved]]
        products += [(offset,) for offset in self.fit.design.offsets if moved.is_in(offset)]
        if all(is_straight_in(moved, product) for product in products):
            return Move("rise", 0.0, self._step(moved))
        if all(len(own := moved.split(product)[0]) == 1 and is_logarithm(own[0].node) for product in products):
            return Move("growth", 1.0, GROWTH)
        return Move("curve", *self.fit.profile.ranges[moved.name])

    def _step(self, moved: Input) -> float:
        """A step of 1 says little about a column that spans 0.01, or ten million."""
        if moved.step:
            return 1.0
        low, high = self.fit.profile.ranges[moved.name]
        if moved.name in self.fit.design.dates:
            return 365.25 if high - low > 1000 else 1.0
        power = math.floor(math.log10(high - low or 1))
        return 1.0 if 0 <= power <= 2 else 10.0 ** (power - 1)

    def _extremes(self, labels: Sequence[Any], sums: Array) -> Extremes:
        heights = self.changes.heights(sums)
        lowest, highest = (
            [labels[i] for i in np.flatnonzero(heights == end).tolist()] for end in (min(heights), max(heights))
        )
        p = self.changes.p_of_none(sums[1:] - sums[0]) if len(labels) > 2 else None
        return Extremes(lowest, highest, len(labels), p)

    def _turns(self, moved: Input) -> list[Turn]:
        values = np.linspace(*self.fit.profile.ranges[moved.name], CURVE_POINTS)
        sums = self.changes.sums_at(moved, values.tolist())
        heights, turns = self.changes.heights(sums - sums[0]), []
        for is_peak, place in ((True, np.nanargmax(heights)), (False, np.nanargmin(heights))):
            if heights[place] not in (heights[0], heights[-1]):
                from_the_ends = self.changes.of(sums[place] - sums[[0, -1]])
                if all(math.isfinite(change.estimate) for change in from_the_ends):
                    turns.append(Turn(is_peak, values[place], any(change.could_be_none for change in from_the_ends)))
        return turns

    def interplays(self, headlines: Mapping[Input, Headline | None]) -> Iterator[Interplay]:
        """Those of these inputs, with any other."""
        told: set[frozenset[Input]] = set()
        for moved, known in headlines.items():
            headline = known or self._unsettled(moved)
            for partner in self.partners(moved):
                pair = frozenset([moved, partner])
                if headline is None or pair in told or partner not in self.ranked:
                    continue
                if other := self.of(partner) or self._unsettled(partner):
                    told.add(pair)
                    if found := self._interplay(*sorted([headline, other], key=self._as_mover)):
                        yield found

    def _unsettled(self, moved: Input) -> Headline | None:
        """Absorbed effects may take over an input's own effect, and still leave how that differs with another."""
        if moved._replace(is_label=not moved.is_label) in self.changes.places:
            return None
        effects, unknown = self.effects[moved], Change(math.nan, math.nan, math.nan)
        if not moved.is_label:
            return Headline(moved, self._move_of(moved), unknown, effects)
        move = Move("labels", effects[0].baseline, effects[0].label)
        return Headline(moved, move, unknown, effects, Extremes([], [], len(effects) + 1, None))

    def _as_mover(self, headline: Headline) -> tuple[bool, int, int]:
        """A number's slope by label is easier to follow than a label's effect by number. Then the formula decides."""
        kind = _count(headline) if headline.move.kind in ("labels", "flag") else 0
        return math.isnan(headline.change.estimate), kind, list(self.changes.places).index(headline.moved)

    def _interplay(self, headline: Headline, other: Headline) -> Interplay | None:
        moved, held = headline.moved, other.moved
        if headline.move.kind == "slope" or _count(headline) > 2 or (held.step and other.move.kind != "flag"):
            return None
        move = self._from_baseline(headline)
        values: Sequence[Any] = (0.0, 1.0)
        if other.move.kind != "flag":
            values = self.fit.encoding.levels[held.name] if held.is_label else self.fit.profile.ranges[held.name]
        sums = self._sums(moved, move, {held: np.array(values)})
        answered = self._answered(sums)
        if len(answered) < 2:
            answered = self._answered(sums - sums[0])
        values, sums = [values[place] for place in answered], sums[answered]
        if len(values) < 2:
            return None
        extremes = self._extremes(values, sums)
        ends = (extremes.lowest[0], extremes.highest[-1])
        if len(values) == 2 and {move.kind, other.move.kind} <= {"labels", "flag"}:
            ends = (values[1], values[0]) if values[1] == other.effects[0].baseline else (values[0], values[1])
        first, second = (sums[values.index(end)] for end in ends)
        changes = self.changes.of(np.array([first, second, second - first]))
        return Interplay(moved, move, held, Move(other.move.kind, *ends), changes[0], changes[1], changes[2], extremes)

    def _answered(self, sums: Array) -> list[int]:
        return [place for place, change in enumerate(self.changes.of(sums)) if math.isfinite(change.estimate)]

    @staticmethod
    def _from_baseline(headline: Headline) -> Move:
        """So that a difference in differences has the sign of its coefficient."""
        move = headline.move
        return Move(move.kind, move.after, move.before) if move.after == headline.effects[0].baseline else move


def _adds_up(moved: Input, factor: Factor) -> bool:
    """Whether it changes this factor by an amount that no other input has a say in."""
    return moved.is_steady_in(factor) or (moved.is_in(factor) and is_logarithm(factor.node))


def _count(headline: Headline) -> int:
    """Of the values that were compared."""
    return headline.extremes.compared if headline.extremes else 2


def is_flag(fit: Estimate, averages: Averages, moved: Input) -> bool:
    """Whether it is only ever true or false, as 1 or 0."""
    if moved.step:
        node = moved.step.node
        return is_condition(node.argument if isinstance(node, Call) and node.function == "I" else node)
    is_centred = moved.name in averages.centres and moved.name not in averages.spreads
    return not moved.is_label and is_centred and fit.profile.ranges[moved.name] == (0, 1)
