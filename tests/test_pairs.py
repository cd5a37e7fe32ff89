"""Every pair of options that a command takes gives a right answer, or a refusal that names both.

No option may be ignored, so leaving either out must change what comes back. An option that only says how the rows are
written, chosen or run must give what the other gives alone on a plain table of those rows. And one that only asks about
a fit, or says how sure it is, must leave its estimates alone.
"""

import contextlib
import json
import sqlite3
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import fitline
from fitline.cli.commands import COMMANDS
from fitline.errors import FitlineError, UsageError
from fitline.options import OPTIONS
from fitline.spec import READ, RUNNING, WRITTEN, options_of

FORMULA = "y ~ x + g"
VALUES = {
    "where": "w > 1",
    "by": "half",
    "time": "day",
    "unit": "shop",
    "weights": "w",
    "counts": "w",
    "ridge": 5,
    "lasso": 0.1,
    "l1_ratio": 0.5,
    "loss": "huber",
    "quantile": 0.37,
    "regularize": 20,
    "errors": "hc0",
    "cluster": "firm",
    "lags": 7,
    "level": 0.8,
    "folds": 3,
    "holdout": 0.25,
    "seed": 5,
    "test": "x = 1",
    "anova": True,
    "anova_type": 1,
    "effects": True,
    "pairs": "g",
    "target": "x",
    "theta": "1,2,3",
    "pair": "Intercept,w",
    "gradient": True,
    "learning_rate": 0.01,
    "steps": 7,
    "start": "1,2,3",
    "standardize": True,
    "momentum": 0.5,
    "batch": 50,
    "epochs": 2,
    "over": "degree",
    "ranges": "x=0:3:0.1",
    "fix": "Intercept=1",
    "at": "x=2,g=b",
    "ahead": 2,
    "solve": "x",
    "replicates": 3,
    "interval": "confidence",
    "original_scale": True,
    "to": "latex",
    "dialect": "mysql",
    "digits": 6,
    "no_stars": True,
    "add": "summary.json",
    "threads": 1,
    "scheduler": "a cluster",
    "save": "out.json",
    "plot": "out.svg",
    "report": "out.html",
    "rows": "out.rows.csv",
    "out": "out.csv",
    "names": "day,shop,firm,week,half,g,w,x,y",
    "type": "g=text",
    "missing": "-77",
    "strip": "#",
    "sheet": "second",
    "query": "second",
    "lines": "",
    "skip": "",
    "header": True,
    "sep": "^",
    "decimal": ",",
    "date_order": "dmy",
    "encoding": "cp500",
    "keep_totals": True,
}
# What an option is given with, since it means nothing alone.
BESIDE = {
    "unit": {"time": "week"},
    "l1_ratio": {"lasso": 0.1},
    "lags": {"errors": "hac", "time": "day"},
    ("table", "time"): {"errors": "hac"},
    "anova_type": {"anova": True},
    "target": {"plot": "out.svg"},
    "pair": {"plot": "out.svg"},
    "epochs": {"batch": 50},
    "solve": {"at": "y=5,g=b"},
    "replicates": {"solve": "x", "at": "y=5,g=b"},
    "dialect": {"to": "sql"},
    ("fit", "seed"): {"holdout": 0.25},
    ("descend", "seed"): {"batch": 50},
    ("predict", "plot"): {"ahead": 2},
    ("export", "original_scale"): {"to": "sql"},
}
DEFAULTS = {"grid": {"ranges": "x=0:2:0.5", "fix": "Intercept=0"}, "export": {"to": "markdown"}}
DEFAULTS |= {"cost": {"theta": "3,2,1"}, "descend": {"learning_rate": 0.02}}
FORMULAS = {
    **dict.fromkeys(("fit", "summarize"), (FORMULA,)),
    **dict.fromkeys(("compare", "table"), (FORMULA, "y ~ x")),
    **dict.fromkeys(("cost", "descend", "curves"), ("y ~ x + w",)),
    **dict.fromkeys(("grid", "lab"), ("y ~ x",)),
    "peek": (),
}
LEAVE_THE_ESTIMATES = {
    "errors",
    "cluster",
    "lags",
    "level",
    "test",
    "anova",
    "anova_type",
    "effects",
    "pairs",
    *WRITTEN,
}


def table():
    random = np.random.default_rng(3)
    days = pd.date_range("2020-01-01", periods=120).strftime("%Y-%m-%d")
    rows = pd.DataFrame({"day": days, "shop": ["north"] * 60 + ["south"] * 60, "firm": np.arange(120) // 3 % 20})
    rows = rows.assign(week=np.arange(120) % 60, half=np.arange(120) % 60 // 30)
    rows = rows.assign(g=random.choice(["a", "b", "c"], 120), w=random.integers(1, 4, 120))
    rows["x"] = (random.uniform(1, 4, 120) + (rows.g == "b")).round(2)
    return rows.assign(y=(2 + rows.x + (rows.g == "c") + random.normal(size=120) / 2).round(2))


def written(rows, options):
    """The path of the rows, saved so that they need these reading options; and the options, with lines filled in."""
    rows, above = rows.copy(), []
    if "missing" in options:
        rows.loc[len(rows)] = ["2020-04-30", "south", 1, 60, 1, "a", 2, 2.5, -77]
    if "type" in options:
        rows["g"] = rows.g.map({"a": 1, "b": 2, "c": 3})
    if "date_order" in options:
        rows["day"] = pd.to_datetime(rows.day).dt.strftime("%d/%m/%Y")
    if "decimal" in options:
        rows[["x", "y"]] = rows[["x", "y"]].map(lambda value: f"{value:.3f}".replace(".", ","))
    if "strip" in options:
        rows["x"] = rows.x.astype(str) + "#"
    if "names" in options:
        rows.columns = [f"old {name}" for name in rows.columns]
    if options.keys() & {"lines", "skip"}:
        above = [list(rows.columns), *rows.head(30).to_numpy().tolist(), [None] * 9]
        options = options | {
            name: {"skip": 32, "lines": f"33:{33 + len(rows)}"}[name] for name in options.keys() & {"lines", "skip"}
        }
    cells = pd.DataFrame([*above, list(rows.columns), *rows.to_numpy().tolist()])
    if "query" in options:
        with contextlib.closing(sqlite3.connect("data.db")) as database:
            rows.head(9).to_sql("first", database, index=False, if_exists="replace")
            rows.to_sql("second", database, index=False, if_exists="replace")
        return "data.db", options
    if "sheet" in options:
        with pd.ExcelWriter("data.xlsx") as book:
            rows.head(9).to_excel(book, sheet_name="first", index=False)
            cells.to_excel(book, sheet_name="second", index=False, header=False)
        return "data.xlsx", options
    cells.to_csv("data.csv", index=False, header=False, sep=options.get("sep", ","), encoding=options.get("encoding"))
    return "data.csv", options


def figures(result):
    """Its JSON, without what only repeats the call."""
    if isinstance(result, dict):
        repeating = (
            "findings",
            "checked",
            "where",
            "excluded",
            "dropped",
            "gaps",
            "sheet",
            "reading",
            "head",
            "digits",
        )
        return {name: figures(part) for name, part in result.items() if name not in repeating}
    if isinstance(result, list | tuple | np.ndarray):
        return [figures(part) for part in result]
    return figures(result.to_dict()) if hasattr(result, "to_dict") else result


def numbers(result):
    if isinstance(result, dict | list):
        parts = result.values() if isinstance(result, dict) else result
        return [number for part in parts for number in numbers(part)]
    return [result] if isinstance(result, int | float) else []


def estimates(result):
    return [term["estimate"] for fit in result.get("fits", [result]) for term in fit["terms"]]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    from distributed import Client

    @cache
    def once(command, given, rows):
        options, shown = dict(given), table()
        if rows:
            shown = shown.query(rows).reset_index(drop=True)
        if "scheduler" in options:
            options["scheduler"] = client
        if "add" in options:
            weighting = dict.fromkeys(sorted(options.keys() & {"weights", "counts"})[:1], "w")
            fitline.summarize(table().head(40), FORMULA, save=options["add"], **weighting)
        data, options = written(shown, options)
        if command in FORMULAS:
            arguments = [data, *FORMULAS[command]]
        elif command == "predict":
            arguments = ["timed.json"] if "ahead" in options else ["logged.json", None if "at" in options else data]
        else:
            arguments = ["logged.json", data] if command == "score" else ["logged.json"]
        try:
            result = getattr(fitline, command)(*arguments, **options)
            text = result if isinstance(result, str) else getattr(result, "html", None) or repr(result)
            said = {
                "result": figures(result) if command != "lab" else None,
                "text": text if command in ("lab", "table") else "",
            }
            said["cost"] = result.cost([0, 0, 0, 0]) if command == "summarize" else None
            json.dumps(said, allow_nan=False)
        except FitlineError as error:
            return error
        for file in Path().glob("out.*"):
            said[file.name] = file.read_text()
            file.unlink()
        return said

    local = {"processes": False, "n_workers": 1, "dashboard_address": None, "set_as_default": False}
    with contextlib.chdir(tmp_path_factory.mktemp("pairs")), Client(**local) as client:
        fitline.fit(table(), "log(y) ~ x + g", save="logged.json")
        fitline.fit(table(), "log(y) ~ day", time="day", save="timed.json")
        yield lambda command, options, rows=None: once(command, frozenset(options.items()), rows)


def pairs():
    for command in (each.name for each in COMMANDS if each.name != "sample"):
        names = [name for name in options_of(command) if name != "json"]
        for pair in combinations(names, 2):
            # All commands read through the same code, so the reading options are walked in full on fit alone.
            reading = set(pair) & {*READ, *RUNNING, "keep_totals"}
            if command == "fit" or not reading or (pair[0] == names[0] and pair[1] not in ("type", "missing")):
                yield pytest.param(command, *pair, id="-".join([command, *pair]))


def with_what_it_needs(command, name):
    return {name: VALUES[name], **BESIDE.get((command, name), BESIDE.get(name, {}))}


def test_every_option_is_walked():
    assert VALUES.keys() == OPTIONS.keys() - {"json"}


@pytest.mark.parametrize(("command", "one", "other"), list(pairs()))
def test_a_pair_of_options_works_or_is_refused_by_name(run, command, one, other):
    sides = {name: with_what_it_needs(command, name) for name in (one, other)}
    # Where the two want different values of one option, the one that cannot do without has its way.
    options = {name: VALUES[name] for name in sides}
    options |= {name: value for own, side in sides.items() for name, value in side.items() if name != own}
    options = DEFAULTS.get(command, {}) | options
    both = run(command, options)
    if isinstance(both, FitlineError):
        assert isinstance(both, UsageError), both
        assert all(any(OPTIONS[name].flag in str(both) for name in side) for side in sides.values()), both
        return
    for name, partner in ((one, other), (other, one)):
        if name in sides[partner]:
            continue
        rest = DEFAULTS.get(command, {}) | {key: value for key, value in options.items() if key != name}
        if name in (*READ, *RUNNING, "keep_totals") or (name == "where" and not options.keys() & {"time", "holdout"}):
            plain = run(command, rest, VALUES["where"] if name == "where" else None)
            assert numbers(both["result"]) == approx(numbers(plain["result"]), rel=1e-7, abs=1e-9), name
            continue
        without = run(command, rest)
        assert both != without, f"{name} is ignored"
        chooses_rows = name == "cluster" and "holdout" in options  # a cluster is set aside whole
        if command == "fit" and name in LEAVE_THE_ESTIMATES and isinstance(without, dict) and not chooses_rows:
            assert estimates(both["result"]) == approx(estimates(without["result"]), rel=1e-9), name
