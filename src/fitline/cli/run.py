"""Calling a command's function, and printing what it gives."""

from __future__ import annotations

import json
import os
import shutil
import sys
from typing import Any, TextIO

import fitline
from fitline.display.layout import as_text, visible
from fitline.errors import Diverged, UsageError
from fitline.options import OPTIONS
from fitline.spec import WRITTEN
from fitline.words import Line, Paragraph

DEFAULT_FILES = {"lab": "lab.html", "sample": "{table}.csv"}


def _as_keywords(given: dict[str, Any]) -> dict[str, Any]:
    """What was given, without the tuple that click puts around the value of an option that is given once."""
    keywords = {name: value for name, value in given.items() if value not in (None, ())}
    for name, values in keywords.items():
        if name in OPTIONS and OPTIONS[name].value:
            if len(values) == 1:
                keywords[name] = values[0]
            elif not OPTIONS[name].repeats:
                raise UsageError(f"{OPTIONS[name].flag} is given {len(values)} times, and takes one value. Choose one.")
    return keywords


def run(command: str, given: dict[str, Any]) -> None:
    from fitline.api.reading_notes import collected_notes, untold_notes, with_notes

    options = _as_keywords(given)
    as_json = options.pop("json", False)
    if command in DEFAULT_FILES:
        options.setdefault("out", DEFAULT_FILES[command].format(table=options.get("table", "houses").lower()))
    written = [options[name] for name in WRITTEN if name in options]
    if command == "predict" and as_json and "out" in options:
        raise UsageError("--json prints the predictions and --out writes them. Choose one.")
    if command == "predict" and not as_json:
        options.setdefault("out", sys.stdout.buffer)
    if command == "export" and "to" not in options:
        raise UsageError("export needs --to sql, excel, markdown, latex or csv.")
    arguments = [options.pop("data"), *options.pop("formulas")] if command == "compare" else options.pop("models", ())
    try:
        with collected_notes() as notes:
            result = getattr(fitline, command)(*arguments, **options)
    except Diverged as error:
        if as_json:
            print(json.dumps(error.result, allow_nan=False))
        raise

    if as_json:
        facts = _cost_facts(result) if command == "cost" else result.to_dict()
        print(json.dumps(with_notes(facts, notes), allow_nan=False))
    elif command == "export":
        _print_export(result, options)
    elif command == "table":
        _print_text(result, options)
        remarks: list[Paragraph] = [[Line(remark, "quiet") for remark in result.remarks]] if result.remarks else []
        if said := remarks + untold_notes([], notes[:1]):
            _say(said, sys.stderr)
    else:
        paragraphs = _paragraphs(command, result)
        if said := paragraphs + untold_notes(paragraphs, notes):
            _say(said, sys.stderr if command == "predict" else sys.stdout)
    if written:
        sys.stdout.flush()
        _say([[Line(f"Wrote {', '.join(written)}.", "quiet", wrap=False)]], sys.stderr)


def _cost_facts(result: Any) -> dict[str, Any]:
    return {"cost": result[0], "gradient": result[1].tolist()} if isinstance(result, tuple) else {"cost": result}


def _paragraphs(command: str, result: Any) -> list[Paragraph]:
    from fitline.display.shown import findings_of

    if command == "cost":
        facts = _cost_facts(result)
        gradient = [Line(f"gradient = {facts['gradient']}")] if "gradient" in facts else []
        return [[Line(f"J = {facts['cost']!r}", "strong"), *gradient]]
    if command == "predict":
        return [[Line(f"The predictions are of {result.scale}.", "quiet")], *findings_of(result.findings)]
    return [] if command in DEFAULT_FILES else result.paragraphs()


def _print_text(text: str, options: dict[str, Any]) -> None:
    if "out" not in options:
        print(visible(text) if sys.stdout.isatty() else text, flush=True)


def _print_export(text: str, options: dict[str, Any]) -> None:
    from fitline.display.exports import export_note

    _print_text(text, options)
    saved = fitline.load(options["model"])
    if note := export_note(getattr(saved, "router", saved), options["to"].lower(), "original_scale" in options):
        _say([[Line(note, "quiet")]], sys.stderr)


def _say(paragraphs: Any, stream: TextIO) -> None:
    terminal = stream.isatty()
    width = max(min(shutil.get_terminal_size().columns, 100), 40) if terminal else 100
    colour = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    print(as_text(paragraphs, width, colour), file=stream, flush=True)
