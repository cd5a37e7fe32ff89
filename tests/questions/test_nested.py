import pytest

import fitline


@pytest.mark.parametrize(
    ("smaller", "larger", "df"),
    [
        ("y ~ year", "y ~ C(year)", 3),
        ("y ~ poly(year, 2)", "y ~ C(year)", 2),
        ("y ~ I(a + b)", "y ~ a + b", 1),
        ("y ~ a", "y ~ spline(a, 4)", 3),
        ("y ~ I(g == 'west')", "y ~ g", 1),
        ("y ~ 1", "y ~ 0 + g", 2),
        ("y ~ 0 + I(a - 3)", "y ~ a", 1),
        ("y ~ b + offset(2 * a)", "y ~ b + a", 1),
        ("y ~ I(a + 1.001 * b + z)", "y ~ I(a + b) + z", None),
        ("y ~ log(a)", "y ~ poly(a, 6) + b", None),
        ("y ~ a", "y ~ 0 + a + b + z", None),
        ("y ~ offset(z)", "y ~ a + b", None),
        ("y ~ a", "y ~ I(2 * a)", None),
    ],
)
def test_a_formula_is_tested_against_just_those_that_it_spans(table, smaller, larger, df):
    tests = fitline.compare(table, larger, smaller).nested
    assert [(test.smaller, test.df) for test in tests] == ([(smaller, df)] if df else [])


def test_a_formula_is_set_against_each_nearest_one_inside_it(table):
    tests = fitline.compare(table, "y ~ 1", "y ~ a", "y ~ b", "y ~ a + b").nested
    assert [(test.smaller[4:], test.larger[4:]) for test in tests] == [
        ("1", "a"),
        ("1", "b"),
        ("a", "a + b"),
        ("b", "a + b"),
    ]


@pytest.mark.parametrize("options", [{"errors": "hc1"}, {"errors": "hac", "time": "line()", "lags": 2}])
def test_the_test_has_the_errors_that_were_asked_for(table, options):
    comparison = fitline.compare(table, "y ~ I(a + b)", "y ~ a + b", **options)
    assert comparison.nested[0].p == pytest.approx(fitline.fit(table, "y ~ a + b", **options).test("a = b").p)
    assert comparison.to_dict()["errors"] == options["errors"]
