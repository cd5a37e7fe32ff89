"""A model's answer in sentences, for a reader who will not study the table."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from fitline.design.bind import Product
from fitline.formula.terms import columns_in
from fitline.formula.tree import Call, Name
from fitline.questions.predict import INVERSES
from fitline.questions.tables import term_table
from fitline.questions.typical import by_importance, effect_at, interacting_label, label_shares
from fitline.result import Result
from fitline.words import counted, figure, percent

MOST_SENTENCES = 6
LOGARITHMS = ("log", "log2", "log10")
UNIT = re.compile(r".*\S [(\[]([^()\[\]]{1,12})[)\]]")  # "Temperature (°C)", but not "CO(GT)"


class Tile(NamedTuple):
    value: str
    label: str


class Sentence(NamedTuple):
    column: str
    text: str
    doubt: str = ""


def amount(value: float, digits: int = 3) -> str:
    return f"{float(figure(value, digits)):,.12g}" if 1e3 <= abs(value) < 1e12 else figure(value, digits)


def _transform(model: Result) -> tuple[str, str | None]:
    """What is predicted, and the logarithm that was taken of it. Changes on that scale are shares."""
    match model.design.outcome.node:
        case Call(function, Name(name)) if function in LOGARITHMS:
            return name, function
    return model.design.outcome.name, None


def subject(model: Result) -> str:
    return _transform(model)[0]


def _size(model: Result, change: float) -> str:
    """A change in the target, signed."""
    if logarithm := _transform(model)[1]:
        with np.errstate(over="ignore"):
            return f"{amount(100 * (float(INVERSES[logarithm](np.array(change))) - 1))}%"
    return amount(change)


def _moved(model: Result, change: float, against: str = "") -> str:
    name, spread = subject(model), (model.profile.squares[-1] / model.profile.weight) ** 0.5
    if abs(change) <= 1e-12 * spread:
        return f"{name} is the same" + f" as {against}" * bool(against)
    way = "higher" if change > 0 else "lower"
    return f"{name} is {_size(model, change).removeprefix('-')} {way}" + f" than {against}" * bool(against)


def tiles(model: Result) -> list[Tile]:
    error = model.sigma if model.sigma >= 0 else (model.solution.squared_error / model.profile.weight) ** 0.5
    # With precision weights, sigma is the error of a row of weight 1, which need not be a typical one.
    error *= (model.profile.rows / model.profile.weight) ** 0.5 if model.design.weights and model.sigma >= 0 else 1
    about = "variation" if model.design.intercept else "size (about 0)"
    found = []
    if model.r2 >= 0:
        share = figure(min(100 * model.r2, 99.9 if model.r2 < 1 else 100), 3) if model.r2 > 1e-3 else "0"
        found.append(Tile(f"{share}%", f"of the {about} in {model.design.target.name} is explained"))
    if model.method.fits_the_mean or model.sigma > 0:
        found.append(Tile(f"± {_size(model, error)}", f"typical error in {subject(model)}"))
    if model.cv:
        found.append(Tile(f"± {_size(model, model.cv.rmse)}", "on rows that it has not seen"))
    return [*found, Tile(f"{model.profile.rows:,}", "row used" if model.profile.rows == 1 else "rows used")]


def lead(model: Result) -> str:
    count = len(by_importance(model, model.gram))
    if not count:
        return f"The model predicts the same {subject(model)} for every row."
    text = "Comparing rows that are alike in the other columns, the strongest effect first:" if count > 1 else ""
    if not model.has_errors:
        text = f"These estimates come from {model.method.title}, so they have no intervals. {text}"
    elif not model.method.fits_the_mean:
        text = f"These estimates come from {model.method.title}, and are not those of the mean. {text}"
    return text


def sentences(model: Result) -> list[Sentence]:
    columns = by_importance(model, model.gram)
    found = [
        _between_labels(model, name) if name in model.encoding.levels else _slope(model, name) or _curve(model, name)
        for name in columns[:MOST_SENTENCES]
    ]
    if rest := len(columns) - len(found):
        found.append(Sentence("", f"The table gives the effects of {counted(rest, 'more column')}."))
    return found


def _step(model: Result, name: str, product: Product) -> tuple[float, str] | None:
    """A round change in a column that enters as a straight line, and the words for it."""
    low, high = model.profile.ranges[name]
    match [factor.node for factor in product]:
        case [Name()] if name in model.design.dates:
            return (365.25, "For each year") if high - low > 1000 else (1.0, "For each day")
        case [Name()]:
            # A step of 1 says little about a column that spans 0.01, or ten million.
            power = math.floor(math.log10(high - low or 1))
            step = 1.0 if 0 <= power <= 2 else 10.0 ** (power - 1)
            unit = f" {named[1]}" if (named := UNIT.fullmatch(name)) else ""
            return step, f"For each rise of {amount(step)}{unit}"
        case [Call(function, Name())] if function in LOGARITHMS:
            return float(getattr(np, function)(1.1)), "For each rise of 10%"
    return None


def _slope(model: Result, name: str) -> Sentence | None:
    own = [column for column in model.encoding.columns if column.term and name in columns_in(column.term)]
    label = interacting_label(model, name)
    straight = all(c.product == own[0].product and {key for key, _ in c.cell} <= {label} for c in own)
    if not straight or not (found := _step(model, name, own[0].product)):
        return None
    step, change = found
    if label:
        coef, labels = dict(zip(model.names, model.coef, strict=True)), model.encoding.levels[label]
        slopes = dict.fromkeys(labels, sum(coef[column.name] for column in own if not column.cell))
        slopes |= {c.cell[0][1]: slopes[c.cell[0][1]] + coef[c.name] for c in own if c.cell}
        ends = (max(labels, key=slopes.__getitem__), min(labels, key=slopes.__getitem__))
        cases = (f"{_moved(model, slopes[end] * step)} where {label} is “{end}”" for end in dict.fromkeys(ends))
        return Sentence(name, f"{change}, {'; '.join(cases)}.", _among(labels))
    row, doubt = next(row for row in term_table(model) if row.name == own[0].name), ""
    if row.low is not None and row.high is not None and row.stderr:
        span = f"{_size(model, row.low * step)} to {_size(model, row.high * step)}"
        doubt = f"{percent(model.level)} interval: {span}" + ", so it could be none" * (row.low <= 0 <= row.high)
    return Sentence(name, f"{change}, {_moved(model, row.estimate * step)}.", doubt)


def _among(labels: Sequence[str]) -> str:
    return f"The highest and the lowest of {len(labels):,} labels" * (len(labels) > 2)


def _depends(model: Result, name: str) -> str:
    terms = [term for term in model.design.terms if name in columns_in(term)]
    others = dict.fromkeys(other for term in terms for other in columns_in(term) if other != name)
    if not others:
        return ""
    held = "; this is at the average"
    if label := interacting_label(model, name):
        held = f"; this is where {label} is {model.encoding.levels[label][label_shares(model, label).argmax()]}"
    return f"It depends on {', '.join(list(others)[:4])}{' and more' * (len(others) > 4)}{held}"


def _between_labels(model: Result, name: str) -> Sentence:
    labels = model.encoding.levels[name]
    predicted = effect_at(model, {name: np.arange(len(labels))}, interval=False).predicted
    if len(labels) < 2 or not np.isfinite(predicted).all():
        return Sentence(name, "Its effect is in the table.")
    top, bottom = (labels[place] for place in (predicted.argmax(), predicted.argmin()))
    doubt = _depends(model, name) or _among(labels)
    return Sentence(name, f"For “{top}”, {_moved(model, float(np.ptp(predicted)), f'for “{bottom}”')}.", doubt)


def _curve(model: Result, name: str) -> Sentence:
    values = np.linspace(*model.profile.ranges[name], 201)
    predicted = effect_at(model, {name: values}, interval=False).predicted
    if not np.isfinite(predicted).all():
        return Sentence(name, "Its effect is in the table.")

    def at(place: int) -> str:
        if name in model.design.dates:
            return str(date(1970, 1, 1) + timedelta(days=values[place]))
        return figure(
            values[place], min(3 + int(math.log10(1 + np.abs(values).max() / (np.ptp(values) or 1)) + 0.5), 15)
        )

    text = f"At {at(-1)}, {_moved(model, predicted[-1] - predicted[0], f'at {at(0)}')}."
    for extreme, place in (("highest", predicted.argmax()), ("lowest", predicted.argmin())):
        if 0 < place < len(values) - 1:
            text += f" It is {extreme} near {at(int(place))}."
    return Sentence(name, text, _depends(model, name))
