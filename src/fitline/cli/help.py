"""What a command's `--help` lists: its options by the choice that each makes, with the formula as one of those."""

from __future__ import annotations

from collections.abc import Sequence

import click

from fitline.cli.commands import ARGUMENTS
from fitline.options import SECTIONS, Option
from fitline.spec import options_of

TERMS = [
    ("y ~ a + b, y ~ .", "These columns, or all others. Text is labels."),
    ("a * b, C(a)", "Both and their interaction; a number as labels."),
    ("log(a), a^2", "Curves. Also poly(a, 3) and spline(a, 5)."),
    ("I(a / b), I(a > 1)", "Arithmetic; a condition, as 0 or 1."),
    ("month(d), lag(a)", "A date's part; with --time, the period before."),
    ("y ~ a | firm + year", "Absorbed fixed effects."),
    ("y ~ a | b ~ z", "Two-stage least squares: z is b's instrument."),
]
SHARED = ("Reading", "Running")  # seldom needed and the same everywhere, so only peek explains them


def flag_of(option: Option) -> str:
    return "--header/--no-header" if option.name == "header" else option.flag


def write_help(formatter: click.HelpFormatter, command: str, arguments: Sequence[str]) -> None:
    taken = options_of(command)
    _write_rows(formatter, "Arguments", [(spelled.strip("[]"), ARGUMENTS[spelled][1]) for spelled in arguments])
    only_named = []
    for title, section in SECTIONS.items():
        options = [option for option in section if option.name in taken]
        if title in SHARED and command != "peek":
            only_named += options
        else:
            _write_rows(formatter, title, [_row(option) for option in options])
        if title == "Which rows" and command == "fit":
            _write_rows(formatter, "Which terms (the formula, in quotes)", TERMS)
    if only_named:
        with formatter.section('Reading and running ("fitline peek --help" explains these)'):
            _write_flags(formatter, [flag_of(option) for option in only_named])


def _row(option: Option) -> tuple[str, str]:
    usage = f"{flag_of(option)} {option.value or ''}".strip()
    return usage, option.help + (" Repeatable." if option.repeats else "")


def _write_rows(formatter: click.HelpFormatter, title: str, rows: list[tuple[str, str]]) -> None:
    if rows:
        with formatter.section(title):
            formatter.write_dl(rows)


def _write_flags(formatter: click.HelpFormatter, flags: list[str], in_a_line: int = 6) -> None:
    """Click's own wrapping would break a flag at its hyphen."""
    for start in range(0, len(flags), in_a_line):
        formatter.write(" " * formatter.current_indent + "  ".join(flags[start : start + in_a_line]) + "\n")
