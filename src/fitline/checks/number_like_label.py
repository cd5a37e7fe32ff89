"""A column of codes, such as store numbers or postal codes, that is fitted as a quantity."""

from __future__ import annotations

import numpy as np

from fitline.checks.finding import Evidence, Finding
from fitline.checks.rewrite import in_place_of, terms_using
from fitline.checks.row_counter import TIMES, WORD
from fitline.checks.sampled import Sampled
from fitline.doubled import Array
from fitline.formula.tree import Name, quoted
from fitline.inference.distributions import f_tail
from fitline.words import percentage

THINGS = {"store", "shop", "branch", "region", "district", "county", "state", "site", "firm", "school", "hospital"}
CODES = THINGS | {"zip", "zipcode", "postcode", "postalcode", "plz", "fips", "sku", "code", "id", "storeid", "dept"}
NUMBERINGS = {"no", "nr", "num", "number"}  # as in store_no
COUNTING = {"n", "per", "of", "in", "by", "at", "to"} | NUMBERINGS  # as in num_store, or sales_per_store
FEWEST_CODES, FEWEST_UNNAMED, MOST_CODES = 3, 8, 2000
ROWS_EACH = 3
SMALLEST_SHARE = 0.1  # of the squared error, that the codes of a column with an ordinary name must explain
MOST_COLUMNS = 200


def check(evidence: Evidence, rows: Sampled) -> Finding | None:
    design = rows.fit.design
    names = design.features.numbers[:MOST_COLUMNS]
    whole = [name for name in names if all(end.is_integer() and end >= 0 for end in rows.fit.profile.ranges[name])]
    for name in (name for name in whole if name not in design.dates and name != design.time):
        values, terms = rows.batch.numbers[name], terms_using(design, [name])
        if len(terms) != 1 or [factor.node for factor in terms[0].factors] != [Name(name)] or (values % 1).any():
            continue
        codes, groups = np.unique(values, return_inverse=True)
        if not FEWEST_CODES <= len(codes) <= min(MOST_CODES, len(values) / ROWS_EACH) or terms[0] in design.endogenous:
            continue
        words = [word.lower() for word in WORD.findall(name)]
        named, share = _is_named_like_a_code(words), _jagged_share(rows, groups, len(whole))
        unnamed = _is_spaced_like_codes(codes) and TIMES.isdisjoint(word.removesuffix("s") for word in words)
        if named or (unnamed and share >= SMALLEST_SHARE):
            seen = f"{name} {'is named' if named else 'behaves'} like a code, but is fitted as a quantity"
            message = f"{seen}, with one slope for its {len(codes):,} values."
            if share:
                message += f" The errors jump from one value to the next, by {percentage(share)} of the squared error."
            message += " If the numbers only name things, give each its own effect."
            formula = in_place_of(design, terms, [f"C({quoted(name)})"])
            return rows.finding("number-like-label", message, evidence.reread(formula))
    return None


def _is_named_like_a_code(words: list[str]) -> bool:
    """By its last word: `store_id` is, and `store_size`, `stores` and `sales_per_store` are not."""
    if len(words) > 1 and words[-1] in NUMBERINGS:
        words = words[:-1]
    return bool(words) and words[-1] in CODES and COUNTING.isdisjoint(words[:-1])


def _is_spaced_like_codes(codes: Array) -> bool:
    """Numbered in turn, or all with the same four or five digits and not round, as postal codes are."""
    digits = {len(f"{code:.0f}") for code in codes[[0, -1]]}
    in_turn = codes[-1] - codes[0] < 2 * len(codes)
    return len(codes) >= FEWEST_UNNAMED and bool(in_turn or (digits in ({4}, {5}) and np.mean(codes % 10 == 0) < 0.5))


def _jagged_share(rows: Sampled, groups: Array, tries: int) -> float:
    """Of the squared error that is between the groups. It is 0 if chance explains that, or a smooth curve does."""
    errors = rows.levelled(rows.results.residual)
    most = np.quantile(np.abs(errors), 0.98)  # so that one wild row does not make its group differ
    errors, counts = errors.clip(-most, most), np.bincount(groups)
    errors -= errors.mean()
    means = np.bincount(groups, errors) / counts
    between, total = float(counts @ means**2), float(errors @ errors)
    df, spare = len(counts) - 2, len(errors) - len(counts)
    within = (total - between) / spare
    # Neighbours on a curve are alike. Unrelated ones differ, on average, by twice the variance of all.
    pairs = np.minimum(counts[1:], counts[:-1])
    jagged = np.average(np.diff(means) ** 2, weights=pairs) > between / len(errors)
    clear = f_tail(between / df / within, df, spare) * tries < rows.false_alarms / 10
    return (between - df * within) / total if jagged and clear else 0.0
