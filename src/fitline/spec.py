"""What a call asked for: its options, checked against the table and against each other before any data is read."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from fitline.addresses import without_secrets
from fitline.arguments import listed, plain
from fitline.errors import UsageError
from fitline.options import CONFLICTS, OPTIONS, SECTIONS, Option, advice_for, idle

F = TypeVar("F", bound=Callable[..., Any])

READ = tuple(option.name for option in SECTIONS["Reading"])
RUNNING = tuple(option.name for option in SECTIONS["Running"])
WRITTEN = ("save", "plot", "report", "rows", "out")
QUESTIONS = tuple(option.name for option in SECTIONS["What to ask of it"])
_NOT_GIVEN = dict.fromkeys(OPTIONS)


@dataclass(frozen=True)
class Spec:
    """Each option is an attribute, which is None if it was not given."""

    command: str
    given: Mapping[str, Any]  # as the caller wrote them
    checked: Mapping[str, Any]

    def __post_init__(self) -> None:
        vars(self).update(_NOT_GIVEN)
        vars(self).update(self.checked)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def some(self, *names: str) -> dict[str, Any]:
        """Those of these options that were given."""
        return {name: value for name, value in self.checked.items() if name in names}

    def changed(self, **checked: Any) -> Spec:
        """With other values, which need no check. One that is None is left out."""
        given, checked = ({**old, **checked} for old in (self.given, self.checked))
        return Spec(self.command, _without_nones(given), _without_nones(checked))

    def spelled(self) -> dict[str, Any]:
        """The options that shape or show the result, as a command takes them. A tuple is one given many times."""
        spelled = {}
        for name, value in self.given.items():
            if name in ("plot", "report"):
                value = str(value)
            elif name in (*WRITTEN, "threads") or (name == "scheduler" and not isinstance(value, str)):
                continue
            if name in ("weights", "counts", "cluster") and not names_columns(value):
                continue  # an array, which no command can spell
            if name == "holdout" and not isinstance(self.holdout, float | str):
                continue  # nor a table
            value = plain(self.holdout if name == "holdout" else value)
            if name == "holdout" and isinstance(value, str):
                value = without_secrets(value)
            if isinstance(value, Mapping):
                value = [f"{key}={each}" for key, each in value.items()]
            if isinstance(value, list | tuple | set):
                parts = tuple(str(part) for each in value for part in listed(each))
                value = parts if OPTIONS[name].repeats else ",".join(parts)
            spelled[name] = value
        return spelled | self.some("missing")


def names_columns(value: Any) -> bool:
    """Whether an option that can take an array of values was given names instead."""
    return isinstance(value, str) or (isinstance(value, tuple) and all(isinstance(each, str) for each in value))


def _are_names(values: list[Any]) -> bool:
    """A list of each row's cluster is long, or repeats itself."""
    return 0 < len(values) < 10 and all(isinstance(each, str) for each in values) and len(set(values)) == len(values)


def _without_nones(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@cache
def options_of(command: str) -> dict[str, Option]:
    return {name: option for name, option in OPTIONS.items() if command in option.commands.split()}


def spec_of(command: str, options: Mapping[str, Any]) -> Spec:
    taken, given, checked = options_of(command), {}, {}
    for name, value in options.items():
        if name not in taken or name == "json":
            raise _no_such_keyword(command, name)
        option = taken[name]
        if value is not None and not (value is False and option.value is None and name != "header"):
            if option.value is None and not isinstance(plain(value), bool):
                raise UsageError(f"{name} takes True or False, not {value!r}.")
            if name == "cluster" and isinstance(value, list) and _are_names(value):
                value = tuple(value)
            given[name] = value
            checked[name] = option.check(option.flag, value) if option.check else value
    if checked:
        _check_together(checked)
        for why in idle(command, checked).values():
            raise UsageError(f"{why}. Leave it out.")
    return Spec(command, given, checked)


def _no_such_keyword(command: str, name: str) -> UsageError:
    advice = (name != "json" and advice_for(name)) or f"help(fitline.{command}) lists the ones that it has."
    as_keywords = re.sub(r"--([\w-]+)", lambda flag: flag[1].replace("-", "_") + "=", advice)
    return UsageError(f"fitline.{command} has no option {name}. {re.sub(r'= (hc1|bisquare)', _quoted, as_keywords)}")


def _quoted(value: re.Match[str]) -> str:
    return f'="{value[1]}"'


def _check_together(checked: Mapping[str, Any]) -> None:
    for name in checked:
        needs = OPTIONS[name].needs.split()
        if needs and not any(other in checked for other in needs):
            raise UsageError(f"{OPTIONS[name].flag} needs {' or '.join(OPTIONS[other].flag for other in needs)}.")
    if checked.get("errors") == "hac" and "time" not in checked:
        raise UsageError('--errors hac needs --time.\nName the column that orders the rows, or give --time "line()".')
    if "lags" in checked and checked.get("errors") != "hac":
        raise UsageError("--lags needs --errors hac. For an earlier value as a feature, write lag(x) in the formula.")
    if len(checked) < 2:
        return
    # How each option that was given is written in CONFLICTS, and in a message.
    present = {name: OPTIONS[name].flag for name in checked}
    present |= {f"{name}={value}": f"{present[name]} {value}" for name, value in checked.items() if type(value) is str}
    for *sides, why in CONFLICTS:
        one, other = (next((present[word] for word in side.split() if word in present), None) for side in sides)
        if one and other:
            raise UsageError(f"{one} and {other} cannot go together: {why}.")


def with_options(function: F) -> F:
    """Show a command's options as its function's keywords, to `help` and to completion."""
    signature = inspect.signature(function)
    own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
    taken = [option for name, option in options_of(function.__name__).items() if name != "json"]
    added = (option.name for option in taken if option.name not in signature.parameters)
    keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in added]
    function.__signature__ = signature.replace(parameters=[*own, *keywords])  # type: ignore[attr-defined]
    function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", *(f"{o.name}: {o.help}" for o in taken)])
    return function
