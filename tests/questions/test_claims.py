import numpy as np
import pytest

import fitline

pytestmark = pytest.mark.filterwarnings("ignore::fitline.errors.FitlineWarning")

WITH_A_COVARIANCE = [
    ("y ~ a + b + h", {}),
    ("y ~ a + b + h", {"errors": "hac", "time": "line()", "lags": 3}),
    ("y ~ a + b + h", {"cluster": ["firm", "year"]}),
    ("y ~ a + b + h | firm", {}),
    ("y ~ a + h | b ~ z", {"errors": "hc1"}),
    ("y ~ a + h | firm | b ~ z", {"cluster": "firm"}),
    ("y ~ a + b + h", {"loss": "huber"}),
    ("y ~ a + b + h", {"loss": "bisquare"}),
    ("y ~ a + b + h", {"quantile": 0.5}),
]


@pytest.mark.parametrize(("formula", "options"), WITH_A_COVARIANCE)
def test_every_question_uses_the_methods_own_covariance(table, tmp_path, formula, options):
    fitline.fit(table, formula, save=tmp_path / "model.json", **options)
    model = fitline.load(tmp_path / "model.json")
    both = [model.names.index(name) for name in "ab"]
    gap = model.coef[both] - [1, 2]
    assert model.test("a = 1, b = 2").f == pytest.approx(gap @ np.linalg.solve(model.cov[np.ix_(both, both)], gap) / 2)
    assert [row.p for row in model.anova()] == pytest.approx([t["p"] for t in model.terms if t["name"] != "Intercept"])
    label, (pair,) = model.term("h[T.yes]"), model.pairs("h")
    effect = next(effect for effect in model.effects() if effect.column == "h")
    for row in (pair, effect, model.test("h[T.yes]")):
        assert (row.estimate, row.stderr, row.low) == pytest.approx((label.estimate, label.stderr, label.low))


@pytest.fixture(scope="module")
def model(table):
    return fitline.fit(table.assign(twice=2 * table.z, one=1.0), "y ~ a + a^2 + log(a) + b * g + z + twice + one")


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("a = b = 0", "a = 0, b = 0"),
        ("a == b, b = 0, 3 * a = 0, a + b = 0", "a = 0, b = 0"),
        ("a = 0.1, b = 0.2, a + b = 0.3", "a = 0.1, b = 0.2"),
        ("a^2 = log(a)", "`a^2` = `log(a)`"),
        ("a ** 2 = 0", "`a^2` = 0"),
        ("b:g[T.west] = g[T.west]", "`b:g[T.west]` = `g[T.west]`"),
        ("A = 2 * (B - 1)", "a - 2 * b = -2"),
    ],
)
def test_the_ways_to_write_one_claim_agree(model, typed, plain):
    one, other = model.test(typed, plain)
    assert one.f == pytest.approx(other.f) and one.df == other.df == plain.count("=")


@pytest.mark.parametrize(
    ("claim", "why"),
    [
        ("a = 0, a = 1", "contradict"),
        ("a = b, b = 1, a = 2", "contradict"),
        ("a - a = 1", "never hold"),
        ("a = a", "does not depend"),
        ("twice = 0", "cannot tell twice from z"),
        ("z = 0, a = 0", "cannot tell twice from z"),
        ("one", "one never varies"),
        ("a / twice", "twice has no estimate"),
        ("sqrt(-abs(a))", "no finite value"),
    ],
)
def test_a_claim_that_cannot_be_judged_gets_a_reason_and_no_number(model, claim, why):
    (row,) = answer = model.test(claim)
    assert set(row[1:-1]) == {None} and why in row.note and "No answer" in repr(answer)


def test_what_aliased_terms_do_together_can_be_tested(table, model):
    alone = fitline.fit(table, "y ~ a + a^2 + log(a) + b * g + z").term("z")
    assert model.test("z + 2 * twice = 0").p == pytest.approx(alone.p)


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("aa = 0", 'no term "aa". Did you mean a'),
        ("g = 0", "g stands for several terms"),
        ("a > 0", "neither a term nor arithmetic"),
        ("a = 'x'", "neither a term nor arithmetic"),
        ("lag(a) = 0", "neither a term nor arithmetic"),
        ("a, b", 'needs an "="'),
        ("a =", "is empty"),
        ("", "is empty"),
        ("1 = 2", "names no term"),
        ("a + = 0", "ends where"),
        ("(" * 200 + "a" + ")" * 200, "nested more than"),
    ],
)
def test_a_mistyped_claim_gets_one_message(model, claim, message):
    with pytest.raises(fitline.FitlineError, match=message):
        model.test(claim)


def test_too_few_clusters_give_no_test_of_many_coefficients(table):
    model = fitline.fit(table, "y ~ a + b + z", cluster="g")
    assert model.test("a = b = 0").f > 0
    assert "too few clusters" in model.test("a = b = z = 0").note


def test_a_large_offset_costs_no_digits(table):
    near = fitline.fit(table, "y ~ year * h + a")
    far = fitline.fit(table.assign(year=table.year + 1e7), "y ~ year * h + a")
    for ask in (lambda model: model.anova(), lambda model: model.effects(), lambda model: model.pairs("h")):
        assert [row.p for row in ask(far)] == pytest.approx([row.p for row in ask(near)], rel=1e-5)


def test_a_fit_with_no_errors_refuses_what_needs_them(table):
    model = fitline.fit(table, "y ~ a + g", ridge=1)
    for ask in (lambda: model.test("a = 0"), model.anova, lambda: model.pairs("g")):
        with pytest.raises(fitline.FitlineError, match=r"needs standard errors, and this model \(ridge\)"):
            ask()
