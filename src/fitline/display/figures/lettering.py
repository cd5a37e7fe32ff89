"""Users' names on a figure: as text, within the room that there is, and still different from each other."""

from __future__ import annotations

import os
import re
import textwrap
from collections import Counter
from collections.abc import Sequence

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from fitline.display.layout import cells_wide, visible

LONGEST_TITLE = 200  # characters


def shortened(text: str, longest: int) -> str:
    """On one line. The middle gives way, since names often differ only at the end."""
    text = " ".join(visible(text).split())
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"


def literal(text: str, longest: int = 44) -> str:
    return shortened(text, longest).replace("$", r"\$")


def literals(names: Sequence[str], longest: int) -> list[str]:
    """Names that are shown together. What they share gives way first, and no two that differ come out the same."""
    texts = {name: name for name in names}
    # First among all of them, then among those that begin alike, and last among any that would still look the same.
    for likeness in (lambda text: "", lambda text: text[: longest // 2], lambda text: shortened(text, longest)):
        families: dict[str, list[str]] = {}
        for name, text in texts.items():
            families.setdefault(likeness(text), []).append(name)
        for family in families.values():
            alike = [texts[name] for name in family]
            if len(alike) > 1 and max(map(len, alike)) > longest:
                texts |= zip(family, _without_shared(alike, longest // 4 if longest > 20 else 0), strict=True)
    texts = {name: shortened(text, longest) for name, text in texts.items()}
    counts = Counter(texts.values())
    numbered = {name: text + f" #{place}" * (counts[text] > 1) for place, (name, text) in enumerate(texts.items(), 1)}
    return [numbered[name].replace("$", r"\$") for name in names]


def _without_shared(names: Sequence[str], kept: int) -> list[str]:
    """Less the words that all begin and end with, but for those in about the first `kept` letters."""
    start = _shared_words(names)
    end = _shared_words([name[start:][::-1] for name in names])
    start, end = start * (start > kept + 3), end * (end > 3)  # a mark is no shorter than a few letters
    head = re.sub(r"(?<=\w)\W+\w*$", "", names[0][: kept + 1]) + "…" if kept else "…"
    return [head * bool(start) + name[start : len(name) - end] + "…" * bool(end) for name in names]


def _shared_words(names: Sequence[str]) -> int:
    """How many letters they all begin with, back to the end of a word unless that word is very long."""
    shared = os.path.commonprefix([name[:-1] for name in names])  # noqa: RUF071 (letter by letter is meant)
    return len(re.sub(r"(?:^|(?<=[\W_]))[^\W_]{1,12}$", "", shared))


def inches_wide(text: str, points: float) -> float:
    width = text_to_path.get_text_width_height_descent(text, FontProperties(size=points), ismath=False)[0]
    if cells_wide(text) > len(text):  # our font may lack these letters
        width = max(width, 0.55 * points * cells_wide(text))
    return 1.06 * width / 72  # letters that are fitted to pixels come out a little wider


def wrapped(text: str, inches: float, points: float) -> str:
    """Broken into lines that are no wider than this."""
    lines = []
    for part in (shortened(part, LONGEST_TITLE) for part in text.split("\n") if part):
        some, letters = [part], len(part)
        while letters > 12 and (widest := max(inches_wide(line, points) for line in some)) > inches:
            letters = max(min(letters - 1, int(max(map(len, some)) * inches / widest)), 12)
            some = textwrap.wrap(part, letters)
        lines += some
    return "\n".join(lines).replace("$", r"\$")
