"""Every option, once. The flags, the keywords, their checks, the help and reprinted commands all come from here.

A value may come as Python's own or as the command line's text, and is checked the same way for both.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

from fitline.arguments import is_word, listed, number, one_of, split, whole
from fitline.errors import UsageError
from fitline.words import listing

Check = Callable[[str, Any], Any]  # from the flag and what was given, to the value that is used

MAX_STEPS = 10**7
ERRORS = ("classical", "hc0", "hc1", "hc2", "hc3", "hac")


class Option(NamedTuple):
    name: str
    value: str | None  # what the help calls its value; None for a switch
    commands: str  # those that take it
    help: str
    check: Check | None = None
    repeats: bool = False
    needs: str = ""  # options, one of which must be given too

    @property
    def flag(self) -> str:
        return "--range" if self.name == "ranges" else "--" + self.name.replace("_", "-")


def _number(wanted: str, allowed: Callable[[float], bool]) -> Check:
    return partial(number, wanted=wanted, allowed=allowed)


def _whole(least: int, most: float = float("inf")) -> Check:
    return partial(whole, least=least, most=most)


def _word(*choices: str) -> Check:
    return partial(one_of, choices=choices)


def _word_or(word: str, check: Check) -> Check:
    return lambda flag, value: word if is_word(value, word) else check(flag, value)


def _several(check: Check) -> Check:
    """`1,2` or a list, as a tuple."""
    return lambda flag, value: tuple(check(flag, each) for each in listed(split(value)))


def _texts(_flag: str, value: Any) -> tuple[str, ...]:
    return tuple(str(text).strip() for text in listed(value))


def _name(flag: str, value: Any) -> str:
    if not isinstance(value, str):
        raise UsageError(f"{flag} takes the name of a column.")
    return value


def _names(flag: str, value: Any) -> tuple[str, ...]:
    return _texts(flag, split(value))


def _columns(flag: str, value: Any) -> tuple[str, ...]:
    """Names, given with commas or one by one."""
    if not all(isinstance(each, str) for each in listed(value)):
        raise UsageError(f"{flag} takes the names of columns.")
    return tuple(name for each in listed(value) for name in _names(flag, each))


def _share_or_data(flag: str, value: Any) -> Any:
    if isinstance(value, Real) or (isinstance(value, str) and re.fullmatch(r"[-+\d.,]+(e-?\d+|%)?", value)):
        return number(flag, value, "a share between 0 and 1, such as 0.2, or a file", lambda x: 0 < x < 1)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


_STRENGTH = _word_or("cv", _number('"cv" or a penalty of 0 or more', lambda x: x >= 0))
_SHARE = _number("a number between 0 and 1, such as 0.95", lambda x: 0 < x < 1)

LEARNING = "cost descend grid"
FITTING = f"fit compare curves summarize lab {LEARNING}"
READING = f"peek predict score table {FITTING}"
MODELS = "fit show descend grid"

# fmt: off
SECTIONS = {
    "Which rows": [
        Option("where", "CONDITION", READING, 'Keep these rows, as in "age >= 18".', _texts, True),
        Option("keep_totals", None, f"score table {FITTING}", "Keep a row though it adds up all the others."),
        Option("by", "COL", "fit", "One fit for each group.", _columns, True),
        Option("time", "COL", "fit compare curves table", "The date or number that orders the rows, or line().", _name),
        Option("unit", "COL", "fit compare curves table", "In a panel, what each series belongs to.", _names,
               needs="time"),
        Option("weights", "COL", "fit compare curves summarize table", 'Precisions: a column, or as in "1 / x^2".'),
        Option("counts", "COL", "fit compare curves summarize table", "How many observations each row stands for."),
    ],
    "What is minimised": [
        Option("ridge", "A|cv", "fit", "Penalise squared coefficients by A; cv chooses A.", _STRENGTH),
        Option("lasso", "A|cv", "fit", "Penalise absolute coefficients by A; cv chooses A.", _STRENGTH),
        Option("l1_ratio", "R", "fit", "With --lasso, an elastic net: 1 is the lasso, 0 is ridge.",
               _number("a number from 0 to 1", lambda x: 0 <= x <= 1), needs="lasso"),
        Option("loss", "KIND", "fit", "huber or bisquare: a fit that resists wild rows.", _word("huber", "bisquare")),
        Option("quantile", "Q", "fit", "Fit a quantile, such as 0.5, or several.",
               _several(_number("numbers between 0 and 1, such as 0.5", lambda x: 0 < x < 1))),
        Option("regularize", "L", LEARNING, "Add L / 2m times the sum of the squared slopes.",
               _number("a number, 0 or more", lambda x: x >= 0)),
    ],
    "How sure": [
        Option("errors", "KIND", "fit compare table", "classical (the default), hc0 to hc3, or hac.", _word(*ERRORS)),
        Option("cluster", "COL", "fit compare curves table", "Allow for rows that share a value here.",
               repeats=True),
        Option("lags", "L", "fit compare table", "With hac, how many periods errors stay alike.", _whole(0)),
        Option("level", "P", "fit predict", "The level of intervals; 0.95, or the model's own.", _SHARE),
        Option("folds", "K", "fit compare curves", "Cross-validate with K folds; on fit, also loo.",
               _word_or("loo", _whole(2))),
        Option("holdout", "SHARE|FILE", "fit curves", "The error on unseen rows: a share, or a file.",
               _share_or_data),
        Option("seed", "S", "fit compare curves descend", "The seed for what is drawn at random; 0.", _whole(0)),
    ],
    "What to ask of it": [
        Option("test", "CLAIM", "fit show", 'Test "a = b", or estimate "a / b".', _texts, True),
        Option("anova", None, "fit show", "Test each term as a whole."),
        Option("anova_type", "1|2|3", "fit show", "The type of those tests; 2.", _whole(1, 3), needs="anova"),
        Option("effects", None, "fit show", "Each column's average effect."),
        Option("pairs", "COL", "fit show", "Each label's adjusted mean, and their differences.", _name),
    ],
    "Options": [
        Option("target", "COL", "peek", "The column that --plot draws the others against.", needs="plot"),
        Option("theta", "A,B", "cost", "The parameters, the intercept first. Zeros by default."),
        Option("pair", "A,B", "cost", "The two parameters to draw, when there are more.", needs="plot"),
        Option("gradient", None, "cost", "Also give the gradient of J."),
        Option("learning_rate", "A", "descend", "The step is A times the gradient; A,B,C compares rates. By default a "
               "safe one is chosen.", _several(_number("a number above 0", lambda x: x > 0))),
        Option("steps", "N", "descend", "How many steps. By default, until it converges.", _whole(0, MAX_STEPS)),
        Option("start", "A,B", "descend", "The first parameters, in the data's units. Zeros by default."),
        Option("standardize", None, "descend", "Descend on columns with mean 0 and spread 1."),
        Option("momentum", "B", "descend", "Keep this share of each step in the next.",
               _number("a number from 0 up to 1, such as 0.9", lambda x: 0 <= x < 1)),
        Option("batch", "N", "descend", "Let each step see N rows. 1 is stochastic descent.", _whole(1)),
        Option("epochs", "N", "descend", "With --batch, how many passes over the rows.", _whole(1), needs="batch"),
        Option("ranges", "NAME=START:STOP:STEP", "grid", "Values to try, without the stop.", repeats=True),
        Option("fix", "NAME=VALUE", "grid", "Hold a parameter.", repeats=True),
        Option("over", "WHAT", "curves", "What grows: rows (the default), degree or ridge.",
               _word("rows", "degree", "ridge")),
        Option("at", "NAME=VALUE,...", "predict", "One new row.", repeats=True),
        Option("ahead", "N", "predict", "Forecast the next N periods, for a model with --time.", _whole(1)),
        Option("solve", "COL", "predict", "Find the value of this feature that gives each row's target.", _name),
        Option("replicates", "N", "predict", "How many readings that target is the mean of.", _whole(1), needs="solve"),
        Option("interval", "KIND", "predict", "prediction (the default) for one new row, or confidence for the mean.",
               _word("prediction", "confidence")),
        Option("original_scale", None, "predict score export", "Undo the target's transform, such as log(y)."),
        Option("to", "FORMAT", "export table", "The format to write."),
        Option("dialect", "NAME", "export", "The database that the SQL is for."),
        Option("digits", "N", "table", "How many digits each number has.", _whole(1, 17)),
        Option("no_stars", None, "table", "Leave out the stars that mark small p-values."),
        Option("add", "OLD", "summarize", "Merge in a saved summary.", repeats=True),
    ],
    "Output": [
        Option("json", None, f"peek fit predict score show compare curves summarize {LEARNING}",
               "Print one JSON object, at full precision."),
        Option("save", "FILE", "fit descend grid summarize", "Save the result as JSON, without the rows."),
        Option("plot", "FILE", f"peek cost compare curves predict {MODELS}", "Draw it, as .png, .svg or .pdf."),
        Option("report", "FILE", MODELS, "Write a report, as one offline HTML file."),
        Option("rows", "FILE", "fit", "Write each row with its fitted value, residual and influence."),
        Option("out", "FILE", "sample fit predict lab export table", "The file to write. On fit, the table of terms."),
    ],
    "Reading": [
        Option("names", "A,B,C", READING, "Name the columns.", _names),
        Option("type", "COL=TYPE", READING, "Read a column as text, number, date or local time.", repeats=True),
        Option("missing", "TEXT", READING, "Also treat this as a gap.", _texts, True),
        Option("strip", "TEXT", READING, "Take this mark off the end of numbers.", _texts, True),
        Option("sheet", "NAME", READING, "The workbook's sheet."),
        Option("query", "SQL", READING, "The rows of a database: a query, or a table's name."),
        Option("lines", "A:B", READING, "The table is on these lines, its header included."),
        Option("skip", "N", READING, "Skip this many lines at the top.", _whole(0)),
        Option("header", None, READING, "Whether the first row names the columns."),
        Option("sep", "CHAR", READING, 'The separator: a character, "tab" or "spaces".'),
        Option("decimal", "CHAR", READING, 'The decimal mark: "." or ",".'),
        Option("date_order", "dmy|mdy", READING, "Whether 03/04/2020 has the day or the month first."),
        Option("encoding", "NAME", READING, "The text's encoding."),
    ],
    "Running": [
        Option("threads", "N", READING, "How many threads. The answer does not depend on it.", _whole(1, 1024)),
        Option("scheduler", "ADDRESS", READING, 'A Dask scheduler, or "local" to start one.'),
    ],
}
# fmt: on
OPTIONS = {option.name: option for section in SECTIONS.values() for option in section}

# No option on the left goes with any on the right. `folds=loo` is that option with that value.
CONFLICTS = [
    ("weights", "counts", "choose the one that says what the column means"),
    ("ridge", "lasso", "for a mix of the two, use --lasso with --l1-ratio"),
    ("ridge lasso", "loss quantile", "each says what is minimised"),
    ("loss", "quantile", "each says what is minimised"),
    ("loss quantile", "errors=hc2 errors=hc3", "those rest on the leverages of least squares, so use hc1"),
    ("loss quantile", "folds", "folds are worked out from sums of squares, so use --holdout"),
    ("ridge lasso", "errors level test anova pairs", "a penalised fit has no standard errors"),
    ("cluster", "errors=classical errors=hc0 errors=hc2 errors=hc3 errors=hac", "clustered errors are of the kind hc1"),
    ("folds=loo", "ridge lasso cluster", "give a number of folds"),
    ("ahead", "solve where", "a forecast is of the periods that come next"),
    ("solve", "where", "every row that it is given is solved"),
    ("solve", "original_scale", "the target is already in its column's own units"),
    ("replicates", "interval=confidence", "that takes the target as exact"),
    ("time", "folds=loo", "the other rows include later ones, so give a number of folds"),
    ("errors=hac", "counts", "a row that stands for several observations has no one place in time"),
    ("time", "seed", "rows are then set aside in their order, not at random"),
    ("where", "at", "the rows are typed, so none needs choosing"),
    ("sheet", "sep encoding", "a workbook is not text"),
    ("query", "sheet sep encoding skip lines header", "a database is neither a workbook nor text"),
    ("epochs", "steps", "each says how long the descent is"),
]


def idle(command: str, given: Mapping[str, Any]) -> dict[str, str]:
    """The options that would do nothing in this call, each with the reason."""
    tuned = any(is_word(given.get(name), "cv") for name in ("ridge", "lasso"))
    dealt = command in ("compare", "curves") or tuned or ("folds" in given and not is_word(given["folds"], "loo"))
    at_random = (dealt or "holdout" in given) and "time" not in given
    found = {}
    if "seed" in given and not at_random and "batch" not in given:
        uses = "--batch" if command == "descend" else "a number of --folds, a penalty of cv or --holdout"
        found["seed"] = f"--seed needs {uses}, since nothing else is drawn at random"
    if "cluster" in given and not at_random:
        for name in given.keys() & ({"time"} if command == "curves" else {"ridge", "lasso"}):
            found["cluster"] = f"--cluster and --{name} go together only where rows are dealt at random, as by --folds"
    return found


# Words that other tools use, with fitline's way.
FOREIGN = {
    "robust": "It means two things. For errors that allow unequal spread, use --errors hc1; "
    "for a fit that resists wild rows, use --loss bisquare.",
    "alpha": "A penalty is --ridge or --lasso, a step size is --learning-rate, and an interval's level is --level.",
    "lambda penalty": "A penalty is --ridge or --lasso, and in cost, descend and grid it is --regularize.",
    "absorb fe fixef": 'Fixed effects go in the formula, as in "y ~ x | firm + year".',
    "iv instruments": 'Instruments go in the formula, as in "y ~ x | educ ~ z".',
    "fit_intercept intercept no_intercept noconstant": 'To leave out the intercept, write "y ~ 0 + x".',
    "formula features degree": 'The formula follows the data, in quotes, as in "y ~ a + poly(b, 3)".',
    "sample_weight weight aweight": "Use --weights.",
    "fweight freq_weights": "Use --counts.",
    "cov_type vcov vce se": "Use --errors or --cluster.",
    "subset filter if": "Use --where.",
    "group groups group_by groupby split": "Use --by for a fit of each group, or --cluster for their errors.",
    "panel_id panel": "Use --time and --unit.",
    "maxlags": "Use --lags.",
    "tau q": "Use --quantile.",
    "margins": "Use --effects.",
    "emmeans tukey": "Use --pairs.",
    "cv": "Use --folds.",
    "test_size": "Use --holdout.",
    "random_state": "Use --seed.",
    "lr eta": "Use --learning-rate.",
    "iterations iters max_iter": "Use --steps.",
    "horizon": "Use --ahead.",
    "output": "Use --out for a table, --save for a model, or --report for a page.",
    "delimiter": "Use --sep.",
    "na_values": "Use --missing.",
    "skiprows": "Use --skip.",
    "n_jobs": "Use --threads.",
}


def advice_for(name: str) -> str | None:
    """What to tell someone who gave a command an option that it does not have."""
    if name in OPTIONS:
        commands = OPTIONS[name].commands.split()
        return f"It belongs to {listing(commands, most=len(commands))}."
    return next((advice for words, advice in FOREIGN.items() if name in words.split()), None)
