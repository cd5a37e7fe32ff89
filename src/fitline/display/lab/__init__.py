"""The lab: one offline page on which to feel the cost function, gradient descent and overfitting."""

from __future__ import annotations

import html
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from importlib.resources import files
from itertools import chain, repeat

import numpy as np

from fitline.display.assets import asset, style_of
from fitline.doubled import Array
from fitline.files import PathLike, write_text
from fitline.inference.polynomials import PENALTIES, Polynomials

# Plotly's script takes most of the page's 6 MB. Sampled values are only drawn, so each is kept as one of so many
# positions in its column's range, and a table of very many features keeps fewer rows.
POSITIONS = 9999
MOST_SAMPLED_VALUES = 70_000
YEARS = (1500, 2200)  # values all between these are written with no comma

IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.-]+)";\n', re.MULTILINE)
EXPORT = re.compile(r"^export ", re.MULTILINE)


@dataclass(frozen=True)
class Feature:
    """One numeric feature against the target, over all the rows."""

    name: str
    rows: int
    mean: float
    variance: float  # divided by the number of rows; never 0
    low: float
    high: float
    intercept: float  # the exact fit of the target on this feature alone
    slope: float
    best_cost: float  # J there; may be 0
    is_date: bool
    sample: Array  # the feature's values, then the target's, in a sample of the rows that have both
    polynomials: Polynomials | str  # the second view's fits, or why there are none
    command: str  # `fitline descend` on this feature, shell-quoted; the page appends the options
    origin_command: str  # the same with the intercept held at 0
    curves_command: str


@dataclass(frozen=True)
class LabData:
    """All that the page knows of the data."""

    source: str
    target: str
    features: Sequence[Feature]  # at least one; the first is shown first
    stand_in: str | None  # the file that the commands name, if the user has yet to save the data as one


@dataclass(frozen=True)
class Lab:
    """The page, to save or to show in a notebook."""

    html: str = field(repr=False)

    def save(self, path: PathLike) -> None:
        write_text(path, self.html)

    def _repr_html_(self) -> str:
        return (
            '<iframe title="fitline lab" sandbox="allow-scripts" style="width:100%;height:960px;border:0" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )


def build_lab(data: LabData) -> Lab:
    from jinja2 import Environment, FunctionLoader

    templates = Environment(loader=FunctionLoader(asset), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = templates.get_template("lab/page.html")
    return Lab(page.render(data=_payload(data), style=style_of("lab"), script=_script(), plotly=_plotly()))


def _payload(data: LabData) -> dict[str, object]:
    stride = max(1, math.ceil(sum(feature.sample.size for feature in data.features) / MOST_SAMPLED_VALUES))
    return {
        "source": data.source,
        "standIn": data.stand_in,
        "target": data.target,
        "positions": POSITIONS,
        "features": [_feature_payload(feature, stride) for feature in data.features],
    }


def _feature_payload(feature: Feature, stride: int) -> dict[str, object]:
    is_year = YEARS[0] <= feature.low and feature.high <= YEARS[1]
    fits = feature.polynomials
    if not isinstance(fits, str):
        stride = 1  # the second view's rows are among these, so the page's count of the rows that it holds stays true
    return {
        "name": feature.name,
        "kind": "date" if feature.is_date else "year" if is_year else "number",
        "rows": feature.rows,
        "mean": float(feature.mean),
        "variance": float(feature.variance),
        "range": [float(feature.low), float(feature.high)],
        "best": [float(feature.intercept), float(feature.slope)],
        "bestCost": float(feature.best_cost),
        "sample": [_packed(values[::stride]) for values in feature.sample],
        "command": feature.command,
        "originCommand": feature.origin_command,
        "curvesCommand": feature.curves_command,
        **({"whyNoFits": fits} if isinstance(fits, str) else {"fits": _fits_payload(fits)}),
    }


def _packed(values: Array) -> dict[str, object]:
    low, high = float(values.min()), float(values.max())
    positions = np.rint((values - low) / (high - low or 1) * POSITIONS).astype(int)
    return {"range": [low, high], "positions": " ".join(map(str, positions.tolist()))}


def _fits_payload(fits: Polynomials) -> dict[str, object]:
    def rounded(row: Array) -> list[float]:
        return [float(f"{value:.{digits}g}") for value, digits in zip(row, chain([6, 6], repeat(10)), strict=False)]

    return {
        "settings": {"degree": fits.degrees, "penalty": PENALTIES, "rows": fits.counts},
        "training": fits.training.T.tolist(),
        "heldOut": fits.held_out.T.tolist(),
        "centre": fits.centre,
        "unit": fits.unit,
        "level": fits.level,
        "negligible": fits.negligible,
        "table": [[list(map(rounded, by_penalty)) for by_penalty in by_degree] for by_degree in fits.table],
    }


def _script() -> str:
    """The modules as one, each after those that it imports: a page opened from disk may not load modules."""
    folder = files(__name__) / "script"
    modules = {
        entry.name: asset(f"lab/script/{entry.name}") for entry in folder.iterdir() if entry.name.endswith(".js")
    }
    order = TopologicalSorter({name: IMPORT.findall(modules[name]) for name in sorted(modules)}).static_order()
    return "\n".join(EXPORT.sub("", IMPORT.sub("", modules[name])) for name in order)


def _plotly() -> str:
    source = (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    return re.sub(r"<(?=/script|!--)", r"\\x3C", source, flags=re.IGNORECASE)  # either would upset the HTML parser
