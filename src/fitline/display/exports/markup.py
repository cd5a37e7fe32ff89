"""Users' text in Markdown and LaTeX, where it must stay text."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from fitline.display.layout import visible

# pdflatex, with no package, has Greek letters and these signs only as mathematics.
GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma sigma tau upsilon"
)
GREEK += " varphi chi psi omega"
CAPITALS = "A B Gamma Delta E Z H Theta I K Lambda M N Xi O Pi P - Sigma T Upsilon Phi X Psi Omega"
SIGNS = "≤le ≥ge ≠ne ≈approx ∞infty √surd ∑Sigma ∆Delta ∂partial ∈in ′prime ϵepsilon ϕphi ϑvartheta ℓell ⋅cdot"
MATHEMATICS = (
    {
        chr(code): rf"\{name}" if len(name) > 1 else rf"\mathrm{{{name}}}"
        for first, names in (("α", GREEK), ("Α", CAPITALS))
        for code, name in enumerate(names.split(), ord(first))
    }
    | {sign[0]: rf"\{sign[1:]}" for sign in SIGNS.split()}
    | {"−": "-"}
)
ACCENTS = {"\u0301": r"\acute", "\u0308": r"\ddot", "\u0302": r"\hat", "\u0304": r"\bar", "\u0303": r"\tilde"}
LATEX = (
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}", "`": r"\textasciigrave{}"}
    | {mark: "{" + mark + "}" for mark in "[]*"}  # at the start of a row, \\ would take these for its own
    | {"†": r"\dag{}"}
)
NEEDS_T1 = "«»ÐðÞþĄąĐđĘęĮįŊŋŲų"
NEEDS_A_FONT = "ĦħĸĿŀŉŦŧſ"
KNOWN_TO_LATEX = "–—‘’“”…€‰™•"  # beside the Latin letters


def one_line(text: str) -> str:
    return re.sub(r"\s", " ", visible(text))


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~$&^]", r"\\\g<0>", one_line(text))


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header, and the cells are already Markdown."""
    rule = [":---", *["---:"] * (len(rows[0]) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], rule, *rows[1:]))


def latex_text(text: str) -> str:
    letters = re.findall("(?s).[\u0300-\u036f]*", one_line(text))  # each with its accents
    return re.sub("-(?=-)", "-{}", "".join(map(_latex_letter, letters)))


def _latex_letter(letter: str) -> str:
    if letter in LATEX:
        return LATEX[letter]
    base, *accents = list(unicodedata.normalize("NFD", letter))
    is_accented = len(letter) > 1 and base.isascii() and base.isalpha()  # as in x̄, which has no code of its own
    if (base in MATHEMATICS or is_accented) and all(accent in ACCENTS for accent in accents):
        written = MATHEMATICS.get(base, base)
        for accent in accents:
            written = f"{ACCENTS[accent]}{{{written}}}"
        return f"${written}$"
    if letter in MATHEMATICS:
        return f"${MATHEMATICS[letter]}$"
    position = unicodedata.decomposition(letter[0]).partition(" ")[0]
    if position in ("<sub>", "<super>") and letter not in KNOWN_TO_LATEX:
        return rf"\text{position.strip('<>')}script{{{latex_text(unicodedata.normalize('NFKC', letter))}}}"
    return LATEX.get(letter[0], letter[0]) + letter[1:]


def latex_number(text: str) -> str:
    return "$" + re.sub(r"e([-+]\d+)", lambda power: rf" \times 10^{{{int(power[1])}}}", text).replace(",", "{,}") + "$"


def latex_table(parts: Sequence[Sequence[Sequence[str]]], align: str, notes: Sequence[str] = ()) -> str:
    """Rules lie between the parts, whose cells are already LaTeX. It needs no package, unless a comment says so."""
    width = len(parts[0][0])
    lines = [rf"\begin{{tabular}}{{l{align * (width - 1)}}}", r"\hline"]
    for rows in filter(None, parts):
        lines += [*(" & ".join(row) + r" \\" for row in rows), r"\hline"]
    lines += [rf"\multicolumn{{{width}}}{{l}}{{\footnotesize {note}}} \\" for note in notes]
    table = "\n".join([*lines, r"\end{tabular}"])
    return _needs(set(table)) + table


def _needs(letters: set[str]) -> str:
    if any(letter in NEEDS_A_FONT or (letter > "ſ" and letter not in KNOWN_TO_LATEX) for letter in letters):
        return "% Some letters here need XeLaTeX or LuaLaTeX, with a font that has them.\n"
    return "% Some letters here need \\usepackage[T1]{fontenc}.\n" if letters & set(NEEDS_T1) else ""
