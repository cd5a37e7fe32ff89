"""Finding the separator, the encoding, and where the table starts."""

import pytest
from sources.reading import B_COLUMNS, B, opened, read, scan, skipped

from fitline.errors import FitlineError, UsageError

TABLE = "x,y\n" + B


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TABLE,
        TABLE.rstrip(),
        TABLE.replace(",", " | "),
        TABLE.replace(",", "   ").replace("\n", "\n  "),
        TABLE.replace("\n", ",,\n") + ",,,\n,,,\n",
        TABLE.replace("\n", ",\n").replace("y,", "y"),
        TABLE.replace("y\n", "y,\n"),
        "," + TABLE.replace("\n", "\n,"),
        "Sales, by year, in full\n\n" + TABLE,
        "Report,\n,\n" + TABLE,
        "Source,somewhere\n\n" + TABLE,
        "Exported:,2020-12-03\nRows,5\n" + TABLE,
        "# made by hand, twice\n" * 2000 + TABLE,
        "# " + TABLE,
        "# " + TABLE.replace(",", " "),
        "sep=;\n" + TABLE.replace(",", ";"),
        "x,y\nkg,(m/s)\n" + B,
        "x,y\n---,---\n" + B,
        "| x | y |\n|---|---:|\n" + "".join(f"| {row.replace(',', ' | ')} |\n" for row in B.split()),
        "#x  y\n#yr degC\n" + B.replace(",", "  "),
        TABLE.replace(",", "\t").replace("3\t", "3\t\t"),
        "```csv\n" + TABLE + "```\n",
        ' "x" , "y"\n' + B,
    ],
    ids=lambda text: repr(text[:24]),
)
def test_the_table_is_found_however_it_is_dressed(write, text):
    assert read(write(text)) == B_COLUMNS


@pytest.mark.parametrize("text", [B, "A title\n" + B, "# note\n" + B, B.replace(",", "\t")])
def test_without_a_header_every_row_is_data(write, text):
    assert not opened(write(text)).named
    assert read(write(text)) == {"x1": B_COLUMNS["x"], "y": B_COLUMNS["y"]}


def test_a_first_row_with_labels_and_gaps_is_still_data(write):
    assert read(write("a,NA,1\nb,2,3\na,4,5\n")) == {"x1": ["a", "b", "a"], "x2": [None, 2, 4], "y": [1, 3, 5]}


def test_decimal_commas_are_not_separators(write):
    for sep in (";", "\t", "  "):
        assert read(write(f"1,5{sep}2,5\n3,5{sep}4,5\n")) == {"x1": [1.5, 3.5], "y": [2.5, 4.5]}


def test_spaces_inside_cells_are_not_separators(write):
    assert read(write("g\ty\nLot 1\t5\nLot 2\t6\n"))["g"] == ["Lot 1", "Lot 2"]
    assert read(write("town\nOld Town\nNew Town\n")) == {"town": ["Old Town", "New Town"]}


@pytest.mark.parametrize("header", ['"","x","y"', '"x","y"', "Unnamed: 0,x,y"])
def test_row_names_are_a_column_to_skip(write, header):
    path = write(header + "\n" + "".join(f'"{i}",{row}\n' for i, row in enumerate(B.split(), 1)))
    assert skipped(path) == [opened(path).columns[0].name]
    assert read(path, ["x", "y"]) == B_COLUMNS


@pytest.mark.parametrize("top", ["g,x,y\n\na,unknown,unknown\n", ",x,y\n\n0,unknown,low\n"])
def test_a_first_row_of_words_is_not_taken_for_the_header(write, top):
    path = write(top + "".join(f"{i},{row}\n" for i, row in enumerate(B.split(), 1)))
    with pytest.raises(FitlineError, match='line 3, column x: "unknown"'):
        read(path, ["x"])


@pytest.mark.parametrize("rows", ["1500,12,5\n1600,13,75\n", "1500,$120,000\n1600,$130,500\n"])
def test_a_comma_inside_numbers_does_not_turn_the_first_column_into_row_names(write, rows):
    with pytest.raises(FitlineError, match="line 1: the rows have one field more than the header"):
        opened(write("size,price\n" + rows))
    assert read(write("x,y\n1,12,5\n2,13,75\n"), ["x", "y"]) == {"x": [12, 13], "y": [5, 75]}


def test_a_first_row_with_a_label_of_the_others_is_not_a_row_of_units(write):
    with pytest.raises(FitlineError, match="2"):
        read(write("g,x,y\na,(none),(none)\na,1,2\nb,3,4\nb,5,7\n"))
    assert read(write("g,x,y\nname,(m),(kg)\na,1,2\nb,3,4\nb,5,7\n"))["x"] == [1, 3, 5]


def test_one_column_with_decimal_commas_is_not_two(write):
    assert read(write("size\n1650,5\n1700\n1800,25\n")) == {"size": [1650.5, 1700, 1800.25]}


def test_too_many_columns_are_refused(write):
    with pytest.raises(FitlineError, match="60,001 columns, and the limit is 50,000"):
        opened(write("a," * 60_000 + "b\n"))


def test_years_and_dates_can_be_names(write):
    assert read(write("1/22/20,1/23/20\n" + B)) == {"1/22/20": B_COLUMNS["x"], "1/23/20": B_COLUMNS["y"]}
    assert read(write("town,2019,2020\na,1,2\na,3,4\n")) == {"town": ["a", "a"], "2019": [1, 3], "2020": [2, 4]}


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("about 1,2\n" + B, "--no-header"),
        ("0,1,2\n0.5,1.5,2.5\n", "--no-header"),
        ("x,y\nwide,tall\n" + B, "--skip"),
        ("x,y,z\n" + B, "line 1: 3 names"),
    ],
)
def test_a_doubtful_header_is_not_guessed(write, text, advice):
    with pytest.raises(FitlineError, match=advice):
        opened(write(text))


def test_options_override_each_choice(write):
    assert read(write(B), header=True) == {"1": [2, 3, 4, 5], "2": [4, 5, 4, 5]}
    assert read(write("a,b\nc,d\n"), header=False) == {"x1": ["a", "c"], "y": ["b", "d"]}
    assert read(write("7,7\n8,8\n" + TABLE), skip=2) == B_COLUMNS
    assert read(write(TABLE.replace(",", ":")), sep=":") == B_COLUMNS
    assert read(write(B), names=["x", "y"]) == read(write("a,b\n" + B), names=["x", "y"]) == B_COLUMNS
    assert read(write("цена,y\n1,2\n".encode("cp1251")), encoding="cp1251") == {"цена": [1], "y": [2]}


@pytest.mark.parametrize(
    "options",
    [
        {"sheet": "a"},
        {"sep": "ab"},
        {"decimal": "x"},
        {"date_order": "ymd"},
        {"encoding": "hex"},
        {"skip": -1},
        {"names": ["a"]},
    ],
)
def test_senseless_options_are_refused(write, options):
    with pytest.raises(UsageError, match="--" + next(iter(options)).replace("_", "-")):
        opened(write(TABLE), **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
def test_the_encoding_is_found(write, encoding):
    assert read(write("Größe,Ort\n1 €,Köln\n".encode(encoding))) == {"Größe": [1], "Ort": ["Köln"]}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_late_accent_is_decoded(write, encoding):
    assert read(write(("g,y\n" + "north,1\n" * 40_000 + "Genève,2\n").encode(encoding)))["g"][-1] == "Genève"


def test_a_label_in_another_encoding_is_an_error(write):
    with pytest.raises(FitlineError, match=r"(?s)line 40002, column g.*--encoding"):
        read(write(("g,y\n" + "Zürich,1\n" * 40_000).encode() + "Genève,2\n".encode("cp1252")))


def test_a_header_alone_has_columns_and_no_rows(write):
    assert (opened(write("x,y\n")).size, read(write("x,y\n"))) == (0, {"x": [], "y": []})


def test_a_repeated_name_is_an_error_only_when_used(write):
    path = write("a,b,a \n1,2,3\n")
    assert read(path, ["b"]) == {"b": [2]}
    with pytest.raises(FitlineError, match="columns 1 and 3"):
        read(path, ["a"])


def test_the_choices_are_reported(write):
    path = write("Title\nx;y\n1,5;2\n\n2,5;3\n")
    said = {"encoding": "UTF-8", "separator": "semicolon", "header": "line 2", "decimal mark": "comma"}
    assert opened(path).choices == {"format": "text", **said}
    assert scan(path).lines == [3, 5]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b" \n\n",
        bytes(range(256)) * 9,
        b"\0" * 99,
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81\x8d",
        b"[[1, 2], [3, 4]]",
        b"\xff" * 5,
    ],
)
def test_what_is_no_table_is_refused_by_name(write, content):
    with pytest.raises(FitlineError, match=r"data\.csv"):
        opened(write(content))
