"""What every report is made with: the templates, and figures as part of the page."""

from __future__ import annotations

import io
import re
from collections.abc import Callable
from pathlib import PurePath
from typing import Any, NamedTuple

from jinja2 import Environment, FunctionLoader, StrictUndefined
from matplotlib.figure import Figure

from fitline.display.assets import asset, style_of
from fitline.display.figures.theme import NothingToDraw, blank
from fitline.display.layout import visible
from fitline.result import Result
from fitline.version import __version__
from fitline.words import Table

MOST_ROWS = 300  # of a table; with the fixed sample, this bounds the page's size
SMALL = (4.4, 3.2)  # inches: two to a row on paper, and full size on a phone


class Drawing(NamedTuple):
    svg: str
    description: str


def rendered(template: str, model: Result, **parts: Any) -> str:
    loader = FunctionLoader(lambda name: asset(f"report/{name}"))
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    pages.finalize = lambda value: visible(value) if type(value) is str else value
    pages.tests["table"] = lambda part: isinstance(part, Table)
    paths = model.call.paths if model.call else ()
    source = ", ".join(PurePath(path).name for path in paths[:3] if path != "-") + (", ..." if len(paths) > 3 else "")
    common = {"style": style_of("report"), "version": __version__, "most_rows": MOST_ROWS, "checked": model.checked}
    return pages.get_template(template).render(model=model, source=source, **common | parts)


def drawn(draw: Callable[..., Figure], description: str, size: tuple[float, float] | None = SMALL) -> list[Drawing]:
    """The drawing, or none if this model does not hold what it needs."""
    try:
        drawing = draw(axes=size and blank(size).add_subplot())
    except NothingToDraw:
        return []
    drawing.savefig(
        text := io.StringIO(), format="svg", dpi=150, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    svg = text.getvalue()
    # Every drawing numbers its groups from 1, and a page must not repeat an id.
    return [Drawing(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]), description)]
