"""`doubled.py` for compiled loops: a number is a pair of floats. Each step rounds just as it does there."""

from __future__ import annotations

Pair = tuple[float, float]


def exact_sum(a: float, b: float) -> Pair:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def exact_product(a: float, b: float) -> Pair:
    product, a_spread, b_spread = a * b, a * 134217729.0, b * 134217729.0  # 2**27 + 1 cuts a float in halves
    a_top, b_top = a_spread - (a_spread - a), b_spread - (b_spread - b)
    a_rest, b_rest = a - a_top, b - b_top
    return product, ((a_top * b_top - product) + a_top * b_rest + a_rest * b_top) + a_rest * b_rest


def renormalised(large: float, small: float) -> Pair:
    total = large + small
    return total, small - (total - large)


def plus(a: Pair, b: Pair) -> Pair:
    total, error = exact_sum(a[0], b[0])
    return renormalised(total, error + (a[1] + b[1]))


def minus(a: Pair, b: Pair) -> Pair:
    return plus(a, (-b[0], -b[1]))


def times(a: Pair, b: Pair) -> Pair:
    product, error = exact_product(a[0], b[0])
    return renormalised(product, error + (a[0] * b[1] + a[1] * b[0]))


def over(a: Pair, b: Pair) -> Pair:
    rough = a[0] / b[0]
    return renormalised(rough, minus(a, times(b, (rough, 0.0)))[0] / b[0])
