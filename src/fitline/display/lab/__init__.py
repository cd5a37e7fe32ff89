"""The lab: one offline page on which to feel the cost function and gradient descent."""

from __future__ import annotations

import html
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from importlib.resources import files

import numpy as np

from fitline.display.assets import asset, style_of
from fitline.files import PathLike, write_text

# Plotly's script takes most of the page's 6 MB. Sampled values are only drawn, so each is kept as one of so many
# positions in its column's range, and a table of very many features keeps fewer rows.
POSITIONS = 9999
MOST_SAMPLED_VALUES = 150_000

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
    sample: Sequence[float]  # aligned with LabData.target_sample
    command: str  # `fitline descend` on this feature, shell-quoted; the page appends the options
    origin_command: str  # the same with the intercept held at 0


@dataclass(frozen=True)
class LabData:
    """All that the page knows of the data."""

    source: str
    target: str
    target_sample: Sequence[float]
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
    from jinja2 import Template

    page = Template(asset("lab/page.html"), autoescape=True)
    return Lab(page.render(data=_payload(data), style=style_of("lab"), script=_script(), plotly=_plotly()))


def _payload(data: LabData) -> dict[str, object]:
    stride = max(1, math.ceil(len(data.target_sample) * len(data.features) / MOST_SAMPLED_VALUES))
    return {
        "source": data.source,
        "standIn": data.stand_in,
        "target": data.target,
        "targetSample": [float(value) for value in data.target_sample[::stride]],
        "positions": POSITIONS,
        "features": [_feature_payload(feature, stride) for feature in data.features],
    }


def _feature_payload(feature: Feature, stride: int) -> dict[str, object]:
    shares = (np.asarray(feature.sample[::stride], dtype=float) - feature.low) / (feature.high - feature.low)
    return {
        "name": feature.name,
        "rows": feature.rows,
        "mean": float(feature.mean),
        "variance": float(feature.variance),
        "range": [float(feature.low), float(feature.high)],
        "best": [float(feature.intercept), float(feature.slope)],
        "bestCost": float(feature.best_cost),
        "sample": " ".join(f"{position:.0f}" for position in shares * POSITIONS),
        "command": feature.command,
        "originCommand": feature.origin_command,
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
