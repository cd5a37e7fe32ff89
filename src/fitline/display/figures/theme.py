"""The look that every figure shares."""

from __future__ import annotations

import io
import math
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import dates, font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from fitline.display.figures.lettering import inches_wide, literals, wrapped
from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.files import PathLike

# Blue is the data and vermilion the model. Colour never stands alone: series also differ in dash and marker.
INK, MUTED, RULE, DATA, MODEL = "#1c2733", "#566474", "#e3e8ee", "#0b6aa8", "#c8500a"
SERIES = (
    (DATA, "-", "o"),
    (MODEL, "--", "^"),
    ("#00715a", "-.", "s"),
    (INK, ":", "D"),
    ("#a8508b", (0, (6, 1, 1, 1, 1, 1)), "v"),
    ("#b58900", (0, (8, 2)), "P"),
)
UNITS = ((1e12, 1e12, "T"), (1e9, 1e9, "B"), (1e6, 1e6, "M"), (1e3, 2e4, "k"), (1, 1e-4, ""))
PANEL = (6.0, 4.2)  # inches
LINE = 0.17  # inches that a line of text takes
KEY = 0.48  # inches that a legend's key takes beside its name
SMALL, TEXT, TITLE = 8.5, 9.5, 10.5  # points
WIDER_FONTS = (
    "Noto Sans CJK JP",
    "PingFang SC",
    "Hiragino Sans",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Arial Unicode MS",
)
INSTALLED_FONTS = {font.name for font in font_manager.fontManager.ttflist}
THEME = {
    "font.family": ["DejaVu Sans", *(name for name in WIDER_FONTS if name in INSTALLED_FONTS), "sans-serif"],
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": TEXT,
    "text.usetex": False,
    "text.parse_math": True,  # which is what makes \$ a dollar sign
    **dict.fromkeys(("text.color", "axes.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color", "axes.edgecolor"), MUTED),
    **dict.fromkeys(("figure.facecolor", "axes.facecolor"), "white"),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right"), False),
    **dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize", "legend.title_fontsize"), SMALL),
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": TITLE,
    "figure.titlesize": 11.5,
    "grid.color": RULE,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.3,
    "lines.linewidth": 1.8,
    "svg.fonttype": "none",  # text stays text, and the reader's fonts supply letters that ours lack
    "svg.hashsalt": "fitline",
    "pdf.fonttype": 42,
}


_DRAWING = threading.RLock()  # the settings are process-wide, so a second thread would save and restore ours


class NothingToDraw(FitlineError):
    """This result does not hold what the figure needs."""


@contextmanager
def themed() -> Iterator[None]:
    """Our settings, for as long as we draw. It also serves as a decorator."""
    with _DRAWING, matplotlib.rc_context(THEME), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ |Matplotlib currently does not support")
        yield


class Picture(Figure):
    """Matplotlib makes ticks and chooses fonts only when it draws, so a figure must take its theme along."""

    draw = themed()(Figure.draw)
    savefig = themed()(Figure.savefig)
    get_tightbbox = themed()(Figure.get_tightbbox)

    @cached_property
    def added(self) -> dict[int, float]:
        """The inches by which each row of panels has been made taller."""
        return {}

    def make_room(self, axes: Axes, inches: float) -> None:
        """Legends and long names make the figure taller, where they would squeeze a panel flat."""
        row = cell.rowspan.start if (cell := axes.get_subplotspec()) else 0
        if (more := inches - self.added.get(row, 0)) > 0:
            self.added[row] = inches
            self.set_figheight(self.get_figheight() + more)

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()


def blank(size: tuple[float, float] = PANEL) -> Picture:
    return Picture(figsize=size, layout="constrained")


def panel(axes: Axes | None, size: tuple[float, float] = PANEL, projection: str | None = None) -> Axes:
    """The caller's axes, or those of a new figure."""
    axes = blank(size).add_subplot(projection=projection) if axes is None else axes
    for name in "xyz" if axes.name == "3d" else "xy":
        getattr(axes, f"{name}axis").set_major_formatter(ShortNumbers())
    return axes


def each_of(axes: Any) -> list[Axes]:
    """One axes, or a list or array of them, as a flat list."""
    return list(np.ravel(axes))


def panels(count: int) -> list[Axes]:
    """The axes of a new figure of small panels, in reading order."""
    across = count if count <= 3 else 2 if count == 4 else 3 if count <= 9 else 4
    down = math.ceil(count / across)
    figure = blank(PANEL if count == 1 else (3.7 * across, 2.8 * down + 0.3))
    return [figure.add_subplot(down, across, place + 1) for place in range(count)]


def finished(axes: Axes, title: str, x: str, y: str, keys: Mapping[str, Any] | None = None, keyed: str = "") -> Figure:
    """Name the panel and its axes. A legend of `keys`, headed by `keyed`, goes above it, where it covers nothing."""
    figure, (across, up) = axes.figure.figure, _room(axes)
    slanted = max((inches_wide(t.get_text(), SMALL) for t in _names_on(axes.xaxis) if t.get_rotation()), default=0)
    beside = max((inches_wide(t.get_text(), SMALL) for t in _names_on(axes.yaxis)), default=0.3)
    y = wrapped(y, up if isinstance(figure, Picture) else up - 0.8 * slanted, TEXT)
    across -= max(beside + LINE * y.count("\n"), 0.5 * slanted)
    below_title = _legend(axes, keys, keyed, across) if keys else 0
    title, x = wrapped(title, across, TITLE), wrapped(x, across, TEXT)
    axes.set_title(title, pad=6 + below_title)
    axes.set(xlabel=x, ylabel=y)
    if isinstance(figure, Picture):
        figure.make_room(axes, below_title / 72 + LINE * (title + x).count("\n") + 0.8 * slanted)
    return figure


def _room(axes: Axes) -> tuple[float, float]:
    """The inches that the panel and the names of its ticks will have, at the least."""
    cell, figure = axes.get_subplotspec(), axes.figure
    if not (cell and figure.figure.get_layout_engine()):
        return axes.bbox.width / figure.dpi, axes.bbox.height / figure.dpi
    (rows, columns), (across, up) = cell.get_gridspec().get_geometry(), np.divide(figure.bbox.size, figure.dpi)
    up -= sum(figure.added.values()) if isinstance(figure, Picture) else 0
    return across * len(cell.colspan) / columns - 0.55, up * len(cell.rowspan) / rows - 0.7


def _names_on(axis: Axis) -> list[Any]:
    return axis.get_ticklabels() if isinstance(axis.get_major_locator(), ticker.FixedLocator) else []


def _legend(axes: Axes, keys: Mapping[str, Any], keyed: str, inches: float) -> float:
    """In as many columns as there is room for. Gives its height in points."""
    names = literals(list(keys), int(np.clip(14 * (inches - KEY), 16, 44)))
    widths = [inches_wide(name, SMALL) + KEY for name in names]
    fitting = (n for n in range(len(names), 1, -1) if sum(map(max, np.array_split(widths, n))) <= inches)
    columns = next(fitting, 1)
    above = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.2, "borderpad": 0.1, "alignment": "left"}
    heading = wrapped(keyed, inches, SMALL)
    legend = axes.legend(list(keys.values()), ["key"] * len(keys), ncols=columns, title=heading or None, **above)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)  # afterwards, or a name that starts with _ might be left out
    return 1.4 * SMALL * (math.ceil(len(names) / columns) + len(heading.splitlines())) + 2


class ShortNumbers(ticker.Formatter):
    """250k and 1.5M, and never an offset or a factor tucked into a corner."""

    def __call__(self, value: float, _place: int | None = None) -> str:
        return self.fix_minus(short_number(value))

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        if not len(values) or (isinstance(self.axis, Axis) and self.axis.get_scale() != "linear"):
            return [self(value) for value in values]
        largest = max(map(abs, values))
        return [self.fix_minus(short_number(value * (abs(value) > 1e-12 * largest), 12, largest)) for value in values]


def short_number(value: float, digits: int = 12, beside: float | None = None) -> str:
    """In the unit that suits the number `beside` it, if there is one."""
    size = abs(value) if beside is None else beside
    for unit, least, suffix in UNITS if value and size < 1e15 else ():
        if size >= least:
            return f"{value / unit:.{digits}g}{suffix}"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{float(mantissa):.{digits}g}e{int(exponent)}" if value else "0"


def as_dates(axis: Axis, low: float, high: float) -> None:
    """Days since 1970 are also what matplotlib counts in."""
    if -5e5 < low <= high < 2.7e6:  # with the margins, the years that Python's dates cover
        axis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=7))
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))


def logarithmic_if_wide(axes: Axes, side: str, values: Array, wide: float = 20) -> None:
    if values.min() > 0 and (span := values.max() / values.min()) > wide:
        axes.set(**{f"{side}scale": "log"})
        axis = getattr(axes, f"{side}axis")
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if span < 300 else (1,), numticks=8))
        axis.set_major_formatter(ShortNumbers())
        axis.set_minor_locator(ticker.NullLocator())


def as_labels(axis: Any, labels: Sequence[str], longest: int = 16) -> None:
    """One label at each whole number from 0."""
    texts = literals(labels, longest)
    crowded = axis.axis_name == "x" and max(map(len, texts)) * len(texts) > 40
    slant = {"rotation": 40 if len(texts) < 14 else 70, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(range(len(texts)), texts, **slant)
    axis.set_view_interval(-0.6, len(texts) - 0.4, ignore=True)
    axis.axes.autoscale(False, axis.axis_name)


def jittered(places: Array, abreast: int = 1) -> Array:
    return places + np.random.default_rng(0).uniform(-0.25, 0.25, len(places)) / abreast


def dots(axes: Axes, x: Array, y: Array, series: int = 0, crowd: int | None = None) -> Any:
    """Rows as points: the more there are, the smaller and fainter. Many are an image even in a vector file."""
    crowd = crowd or len(x)
    colour, _, marker = SERIES[series]
    size, alpha = (np.interp(math.log10(crowd + 1), (1.5, 3.5), ends) for ends in ((5.5, 2.6), (0.75, 0.3)))
    return axes.plot(x, y, marker, color=colour, ms=size, alpha=alpha, mew=0, rasterized=crowd > 300, zorder=1.8)[0]


def save_figure(figure: Figure, path: PathLike) -> None:
    """In the format that the suffix names."""
    form = Path(path).suffix.lower().removeprefix(".")
    image = io.BytesIO()  # matplotlib's PDF writer does not survive a write that fails
    figure.savefig(
        image, format=form, dpi=130, metadata={"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(form)
    )
    Path(path).write_bytes(image.getvalue())
