"""What a check is given, and what it says."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from fitline.checks.call import Call
from fitline.inference.fit import Fit
from fitline.summary.record import Summary


class Finding(NamedTuple):
    code: str
    message: str  # what was seen, and why it matters
    command: str | None = None  # what deals with it; it runs as printed


@dataclass(frozen=True, eq=False)
class Evidence:
    fit: Fit
    summary: Summary  # its sample is None if it was loaded from a file
    call: Call
