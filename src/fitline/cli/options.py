"""Every argument and option, once, so that each means the same on every command.

Values go to the functions as text: they are checked there, the same way for both doors.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import click

OWN, OUTPUT, READ, RUN = SECTIONS = ("Options", "Output", "Reading", "Running")


class Parameter(NamedTuple):
    parsed: click.Parameter
    help: str
    section: str


def _argument(name: str, help: str, **settings: Any) -> Parameter:
    return Parameter(click.Argument([name], **settings), help, "Arguments")


def _option(name: str, value: str | None, help: str, section: str = OWN, flag: str = "", **settings: Any) -> Parameter:
    """`value` is what help calls the option's value; None makes a switch."""
    flag = flag or "--" + name.replace("_", "-")
    option = click.Option([flag, name], metavar=value, is_flag=value is None, default=None, **settings)
    return Parameter(option, help, section)


ARGUMENTS = {
    "DATA": _argument("data", "A file, a folder, a quoted glob, or - for standard input."),
    "DATA|SUMMARY": _argument("data", "A file, a folder, a quoted glob, - for standard input, or a saved summary."),
    "[DATA]": _argument("data", "The new rows. Columns are matched by name.", required=False),
    "MODEL": _argument("model", "A file written by --save."),
    "[FORMULA]": _argument(
        "formula", 'As in "price ~ size + age". By default the last column is the target.', required=False
    ),
    "FORMULA...": _argument("formulas", "Formulas with the same target.", nargs=-1, required=True),
}
_OPTIONS = [
    _option("names", "A,B,C", "Name the columns.", READ),
    _option("missing", "TEXT", "Also treat this as a gap. Repeatable.", READ, multiple=True),
    _option("sheet", "NAME", "The workbook's sheet.", READ),
    _option("sep", "CHAR", 'The separator: a character, "tab" or "spaces".', READ),
    _option("decimal", "CHAR", 'The decimal mark: "." or ",".', READ),
    _option("date_order", "dmy|mdy", "Whether 03/04/2020 has the day or the month first.", READ),
    _option("encoding", "NAME", "The text's encoding.", READ),
    _option("skip", "N", "Skip this many lines at the top.", READ, type=int),
    _option("header", None, "Whether the first row names the columns.", READ, flag="--header/--no-header"),
    _option("threads", "N", "How many threads. The answer does not depend on it.", RUN),
    _option("scheduler", "ADDRESS", 'A Dask scheduler, or "local" to start one.', RUN),
    _option("json", None, "Print one JSON object, at full precision.", OUTPUT),
    _option("save", "FILE", "Save the result as JSON, with no rows in it.", OUTPUT),
    _option("plot", "FILE", "Draw it, as .png, .svg or .pdf.", OUTPUT),
    _option("report", "FILE", "Write a report, as one offline HTML file.", OUTPUT),
    _option("rows", "FILE", "Write each row's fitted value, residual and influence, as .csv or .parquet.", OUTPUT),
    _option("out", "FILE", "The file to write.", OUTPUT),
    _option("weights", "COL", "A column of precisions, as in R."),
    _option("counts", "COL", "A column that says how many observations each row stands for."),
    _option("errors", "KIND", "Standard errors: classical (the default), hc0, hc1, hc2 or hc3."),
    _option("cluster", "COL", "Rows that share a value here are not independent, and stay in one fold."),
    _option("level", "P", "The level of intervals: 0.95 unless the model has its own."),
    _option("ridge", "A|cv", "Penalise squared coefficients by A, or choose A by cross-validation."),
    _option("lasso", "A|cv", "Penalise absolute coefficients by A, or choose A by cross-validation."),
    _option("l1_ratio", "R", "With --lasso, an elastic net: 1 is the lasso, 0 is ridge."),
    _option("folds", "K", 'Cross-validate with K folds. On fit, "loo" leaves out one row at a time.'),
    _option("seed", "S", "The seed for folds and batches. 0 by default."),
    _option("target", "COL", "The column that --plot draws the others against. By default the last of numbers."),
    _option("theta", "A,B", "The parameters, the intercept first. Zeros by default."),
    _option("pair", "A,B", "The two parameters to draw, when there are more."),
    _option("learning_rate", "A", "The step is A times the gradient. By default a safe one is chosen."),
    _option("steps", "N", "How many steps. By default, until it converges."),
    _option("start", "A,B", "The first parameters, in the data's units. Zeros by default."),
    _option("standardize", None, "Descend on columns with mean 0 and spread 1."),
    _option("momentum", "B", "Keep this share of each step in the next."),
    _option("batch", "N", "Let each step see N rows. 1 is stochastic descent."),
    _option("epochs", "N", "With --batch, how many passes over the rows."),
    _option(
        "ranges", "NAME=START:STOP:STEP", "Values to try, without the stop. Repeatable.", flag="--range", multiple=True
    ),
    _option("fix", "NAME=VALUE", "Hold a parameter. Repeatable.", multiple=True),
    _option("at", "NAME=VALUE,...", "One new row. Repeatable.", multiple=True),
    _option("interval", "KIND", "prediction (the default) for one new row, or confidence for the mean."),
    _option("original_scale", None, "Undo the target's transform, such as log(y)."),
    _option("to", "FORMAT", "sql, excel, markdown, latex or csv."),
    _option("add", "OLD", "Merge in a saved summary. Repeatable.", multiple=True),
]
PARAMETERS = ARGUMENTS | {str(option.parsed.name): option for option in _OPTIONS}
SOURCE = "names missing sheet sep decimal date_order encoding skip header threads scheduler"
