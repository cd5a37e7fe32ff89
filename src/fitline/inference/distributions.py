"""The tails of t and F. `scipy.special` is slow to load, so it loads only when one is asked for."""

from __future__ import annotations

from typing import Any


def t_tail(t: Any, df: Any) -> Any:
    """The two-sided p-value."""
    from scipy.special import stdtr

    return 2 * stdtr(df, -abs(t))


def t_multiplier(level: float, df: float) -> float:
    """How many standard errors an interval reaches on each side."""
    from scipy.special import stdtrit

    return -float(stdtrit(df, (1 - level) / 2))


def chi2_tail(chi2: float, df: float) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(df, chi2))


def f_tail(f: float, df_model: float, df_resid: float) -> float:
    from scipy.special import fdtrc

    return float(fdtrc(df_model, df_resid, f))
