"""What cells mean: numbers, gaps, dates, booleans and labels, at the top of a file and deep inside it."""

import math

import pytest
from sources.reading import B, kinds, opened, read, scan, skipped

from fitline.errors import FitlineError

DEEP = 3000  # rows above the awkward one: past the head, and enough for the bulk conversion


@pytest.fixture(params=[5, DEEP], ids=["top", "deep"])
def above(request):
    return request.param


def table(above, cell, usual="7"):
    return "x;y\n" + f"{usual};1\n" * above + f"{cell};2\n{usual};3\n"


@pytest.mark.parametrize(
    ("cell", "usual", "value"),
    [
        ("12,5", "7", 12.5),
        ("2.5", "7", 2.5),
        ("1,234.5", "0.5", 1234.5),
        ("1.234,5", "0,5", 1234.5),
        ("1.234", "0,5", 1234),
        ("1,234", "0.5", 1234),
        ("1\u00a0234,5", "0,5", 1234.5),
        ("1'234.5", "0.5", 1234.5),
        ("12,34,567", "0.5", 1234567),
        ("$1,200", "7", 1200),
        ("12,50 €", "0,5", 12.5),
        ("(45.00)", "0.5", -45),
        (" $(1,045.00) ", "$1.50", -1045),
        (" $-   ", "$1.50", 0),
        ("45.5-", "0.5", -45.5),
        ("−3", "0.5", -3),
        ("58.1%", "0.5", 0.581),
        ("1,5e-3", "0,5", 0.0015),
        ("1.5D+02", "0.5", 150),
        ("-.18", "0.5", -0.18),
        ("１２", "0.5", 12),
        ("-inf", "$1.50", -math.inf),
    ],
)
def test_numbers_are_read_as_people_write_them(write, above, cell, usual, value):
    assert read(write(table(above, cell, usual)))["x"][above] == value


@pytest.mark.parametrize("cell", ["NA", "n/a", "NaN", "null", "?", ":", ".", "***", "#N/A", "#DIV/0!", "", " nA "])
def test_the_usual_spellings_are_gaps_among_numbers(write, above, cell):
    assert read(write(table(above, cell)))["x"] == [7] * above + [None, 7]


@pytest.mark.parametrize("cell", ["about 1200", "3+", "0,123", "1,23.5", "1_000", "(5", "--5", "2²", "true"])
def test_a_word_among_numbers_is_an_error_at_its_true_line(write, small_partitions, above, cell):
    with pytest.raises(FitlineError) as error:
        read(write(table(above, cell, "0.5")))
    assert f'data.csv, line {above + 2}, column x: "{cell}" is not a number' in str(error.value)
    assert f'--missing "{cell}"' in str(error.value)
    assert "C(x)" in str(error.value)


def test_a_leading_zero_is_never_taken_for_thousands_in_bulk(write):
    with pytest.raises(FitlineError, match=f"line {DEEP + 2}"):
        read(write(table(DEEP, "0,123", "1,234.5")))


def test_a_word_can_be_called_missing_or_read_as_a_label(write, above):
    path = write(table(above, "3+", "2.0"))
    assert read(path, missing=["3+"])["x"][above - 1 :] == [2, None, 2]
    assert read(path, labels=["x"])["x"][above - 1 :] == ["2", "3+", "2"]
    assert len(read(path, ["y"])["y"]) == above + 2


def test_missing_matches_a_number_in_any_spelling(write, above):
    path = write(table(above, "-200,0", "0,5"))
    assert read(path, missing=["-200"])["x"][above] is None
    assert read(path, labels=["x"], missing=["-200"])["x"][above] is None


def test_a_late_decimal_is_kept(write, small_partitions):
    found = scan(write("x,y\n" + B * 4000 + "2.5,1000\n"))
    assert len(found.batches) > 10
    assert found.columns["x"] == [1, 2, 3, 4, 5] * 4000 + [2.5]


@pytest.mark.parametrize(("late", "kind", "value"), [("2,5", "number", 2.5), ("north", "label", "north")])
def test_a_column_that_starts_empty_is_judged_further_down(write, late, kind, value):
    path = write("x;y\n" + ";1\n" * 100_000 + f"{late};2\n")
    assert (kinds(path)["x"], skipped(path)) == (kind, [])
    assert read(path)["x"] == [None] * 100_000 + [value]


def test_the_search_for_a_first_value_stops_and_says_so(write, small_partitions, monkeypatch):
    monkeypatch.setattr("fitline.sources.table._PROBED_ROWS", 2000)
    path = write("x,y\n" + ",1\n" * 9000 + "2.5,2\n")
    assert opened(path).columns[0].skip == "has no values in its first 2,000 rows"
    assert read(path)["x"][-1] == 2.5


@pytest.mark.parametrize("cell", ["1,234", "1.234"])
def test_a_mark_that_nothing_settles_is_asked_for(write, above, cell):
    path = write(table(above, cell))
    with pytest.raises(FitlineError, match=f"(?s)line {above + 2}, column x.*--decimal"):
        read(path)
    assert read(path, decimal=cell[1])["x"][above] == 1.234
    assert read(path, ["y"])["y"][-1] == 3


@pytest.mark.parametrize(
    ("text", "mark"),
    [("a;b\n1,5;1,200\n2,5;950\n", "."), ("a,b\n1.5,1.200\n2.5,950\n", ","), ("a\tb\n1,5\t1,200\n2,5\t950\n", ".")],
)
def test_what_look_like_thousands_never_become_fractions_unasked(write, text, mark):
    with pytest.raises(FitlineError, match=r"(?s)line 2, column b.*--decimal"):
        read(write(text))
    assert read(write(text), decimal=mark) == {"a": [1.5, 2.5], "b": [1200, 950]}


def test_a_column_keeps_its_own_mark_beside_columns_of_the_other(write, small_partitions):
    assert read(write("a;b\n1,5;$1,200\n2,5;$3,400\n"))["b"] == [1200, 3400]
    found = read(write("a;b\n1,5;950\n" + "1,5;1,200\n" * DEEP + "2,5;3,400,000\n"))
    assert (found["a"][0], found["b"][1], found["b"][-1]) == (1.5, 1200, 3_400_000)


def test_a_given_mark_that_no_column_has_is_an_error(write):
    with pytest.raises(FitlineError, match='line 2, column a: "1,5"'):
        read(write("a;b\n1,5;2\n2,5;3\n"), decimal=".")


def test_a_mark_is_settled_by_a_cell_far_below(write, small_partitions):
    assert read(write("x;y\n" + "1,234;1\n" * DEEP + "7;2,5\n"))["x"][0] == 1.234


def test_three_decimals_in_a_comma_separated_file_are_decimals(write):
    assert read(write("x,y\n1.234,2.345\n")) == {"x": [1.234], "y": [2.345]}


@pytest.mark.parametrize(
    ("cell", "days"),
    [
        ("1970-01-31", 30),
        ("1970-01-02T12:00:00", 1.5),
        ("1970-01-02 14:00+02:00", 1.5),
        ("19700102T120000", 1.5),
        ("31/01/1970", 30),
        ("1/31/70 6:00 PM", 30.75),
        ("31.01.1970", 30),
        ("31-Jan-70", 30),
        ("January 31, 1970", 30),
        ("1970-02", 31),
    ],
)
def test_dates_are_days_since_1970(write, above, cell, days):
    path = write(table(above, "", cell))
    assert (kinds(path)["x"], skipped(path)) == ("date", ["x"])
    assert read(path)["x"] == [days] * above + [None, days]


def test_an_unsettled_date_order_is_asked_for_only_when_the_column_is_used(write):
    path = write("day,y\n03/04/1970,1\n05/04/1970,2\n")
    with pytest.raises(FitlineError, match=r"(?s)line 2, column day.*--date-order"):
        read(path)
    assert read(path, ["y"]) == {"y": [1, 2]}
    assert read(path, date_order="dmy")["day"] == [92, 94]
    assert read(path, date_order="mdy")["day"] == [62, 123]


def test_a_date_order_is_settled_by_a_cell_far_below(write, small_partitions):
    assert read(write(table(DEEP, "01/31/1970", "02/01/1970")))["x"][0] == 31


def test_true_and_false_are_booleans_but_yes_and_no_are_labels(write):
    path = write("a,b\nTRUE,yes\nfalse,no\nNA,no\n")
    assert kinds(path) == {"a": "boolean", "b": "label"}
    assert read(path)["a"] == [1, 0, None]
    assert read(path, labels=["a"])["a"] == ["True", "False", None]


def test_among_labels_only_an_empty_cell_is_a_gap(write):
    path = write("g,y\nNA,1\nNA,3\nEU,10\nEU,12\nNone,20\n,24\n")
    assert read(path)["g"] == ["NA", "NA", "EU", "EU", "None", None]
    assert read(path, missing=["NA"])["g"] == [None, None, "EU", "EU", "None", None]


def test_a_label_spelled_like_a_gap_survives_in_a_file_of_one_row(write):
    assert read(write("g,x\nNone,1\n"), labels=["g"]) == {"g": ["None"]}


def test_labels_are_trimmed_and_normalised_but_keep_their_case(write, above):
    found = scan(write("g,y\n" + "north,1\n" * above + " north ,2\nNorth,3\ne\u0301,4\né,5\n"))
    assert found.columns["g"][above:] == ["north", "North", "é", "é"]
    assert sorted(found.batches[0].labels["g"].names) == ["North", "north", "é"]


def test_long_identifiers_stay_distinct_as_labels(write):
    ids = ["9007199254740993", "9007199254740992", "-9007199254740993"]
    assert read(write("id,y\n" + "".join(f"{each},1\n" for each in ids)), labels=["id"])["id"] == ids


def test_labels_asked_for_as_numbers_are_an_error(write):
    with pytest.raises(FitlineError, match='line 2, column g: "north" is not a number'):
        read(write("g,y\nnorth,1\nsouth,2\n"), ["g"])


def test_many_numbers_beside_one_frequent_word_are_still_numbers(write):
    assert kinds(write("x,y\n" + "".join(f"{i},1\nunknown,2\nunknown,3\n" for i in range(30))))["x"] == "number"


def test_identifiers_and_empty_columns_are_marked_to_be_skipped(write):
    assert skipped(write("id,g,none,y\n" + "".join(f"r{i},{'ab'[i % 2]},,{i}\n" for i in range(6)))) == ["id", "none"]
    assert skipped(write("g,y\na,1\nb,2\nc,3\na,4\n")) == []


def test_a_last_label_called_total_is_kept_when_it_adds_nothing_up(write):
    assert read(write("brand,y\nShell,3\nEsso,4\nTotal,5\n"))["y"] == [3, 4, 5]
