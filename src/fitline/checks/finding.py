"""What a check is given, and what it says."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from fitline.arguments import listed
from fitline.call import Call
from fitline.inference.estimate import Estimate
from fitline.options import CONFLICTS, OPTIONS
from fitline.series.glimpse import Glimpse
from fitline.spec import options_of
from fitline.summary.record import Summary

ROWS_FILE = "fitline-rows.csv"


class Finding(NamedTuple):
    code: str
    message: str  # what was seen, and why it matters
    command: str | None = None  # what deals with it; it runs as printed


class Verdict(NamedTuple):
    findings: tuple[Finding, ...] = ()  # the most important first
    checked: tuple[str, ...] = ()  # the codes of the checks that ran


@dataclass(frozen=True, eq=False)
class Evidence:
    fit: Estimate
    summary: Summary  # its sample is None if it was loaded from a file
    call: Call
    fits: int = 1  # how many are checked together, and so share the chance of a false alarm
    glimpse: Glimpse | None = None  # for the checks of time
    zoned: tuple[str, ...] = ()  # the dates that have a zone, and were read in UTC

    def refit(self, formula: str | None) -> str | None:
        """The call with fewer terms, which a summary can also answer."""
        return with_formula(self.call, formula)

    def reread(self, formula: str | None = None, **options: Any) -> str | None:
        """The call with a change that needs the rows again, unless a saved summary is all there is."""
        if self.summary.sample is None:
            return None
        design = self.fit.design  # a call on a summary in memory does not name its weights
        call = self.call.changed(**{"weights": design.weights, "counts": design.counts} | options)
        return str(call) if formula is None else with_formula(call, formula)

    def instead(self, **options: Any) -> str | None:
        """A `fit` with these options, and without any of the call's that cannot go with them."""
        unwanted = {name for name in self.call.options if name not in options_of("fit")}
        for *sides, _ in CONFLICTS:
            for ours, theirs in (sides, sides[::-1]):
                unwanted.update(theirs.split() if options.keys() & ours.split() else ())
        unwanted |= {name for name in self.call.options if OPTIONS[name].needs in unwanted}
        dropped = {name: None for name, value in self.call.options.items() if {name, f"{name}={value}"} & unwanted}
        return replace(self, call=self.call.changed(command="fit")).reread(**dropped | options)

    def given(self, option: str) -> tuple[str, ...]:
        """The values of an option that can be repeated."""
        return tuple(listed(self.call.options.get(option)))

    def as_missing(self, *texts: str) -> str | None:
        return self.reread(missing=tuple(dict.fromkeys([*self.call.options.get("missing", ()), *texts])))

    def by_row(self) -> str | None:
        """The call that also writes out each row's error and influence."""
        if self.call.command != "fit":
            return None
        reads_one = any(path.endswith(ROWS_FILE) for path in self.call.paths)
        return self.reread(rows=ROWS_FILE.replace(".", "-2.") if reads_one else ROWS_FILE)


def with_formula(call: Call | None, formula: str | None) -> str | None:
    """A grid's ranges and a descent's start are for the old terms. The first cannot be done without."""
    if call is None or formula is None or call.command == "grid":
        return None
    return str(call.changed(formula, start=None))
