"""Invented tables, dressed as statistics offices, weather services, finance sites, survey tools and loggers do it."""

import openpyxl
import pytest
from sources.reading import batches, opened, read

from fitline.errors import FitlineError, UsageError
from fitline.sources.base import Request

X, Y = [1.5, 2.5, 3.5, 4.5, 5.5, 6.5], [20, 41, 52, 43, 54, 65]
KEYS = {
    "year": [str(2010 + i) for i in range(6)],
    "day": [f"2024-01-0{i + 1}" for i in range(6)],
    "place": ["Aland", "Borland", "South Corland", "Dorland", "Erland", "Forland"],
}


def body(key, form="{},{},{}"):
    return "".join(form.format(*row) + "\n" for row in zip(KEYS[key], X, Y, strict=True))


YEARS, DAYS, PLACES = "year,x,y\n" + body("year"), "day,x,y\n" + body("day"), "place,x,y\n" + body("place")
ALIGNED = "year   x    y\n" + body("year", "{}  {}   {}")
DRESSED = {
    "a source line": PLACES + "Source: Office of Figures\n",
    "a source line with a year": PLACES + "Source: Office of Figures, 2020, 2021\n",
    "padded notes": PLACES + ",,\n,,\nData from database: Indicators,,\nLast Updated: 05/30/2024,,\n",
    "a sentence": PLACES + "All of these figures are rounded to one decimal\n",
    "a sentence with commas": YEARS + "\nFigures are rounded, may be revised, and are not to be quoted, ever.\n",
    "numbered footnotes": YEARS + '\nFootnotes:\n1,"Revised in May."\n2,"Without the islands."\n\n"How to cite: us"\n',
    "a note of several lines": YEARS + '"Note: these were\ncounted by hand,\n2015,1,2"\n',
    "a legend": PLACES + "\nSpecial value\n:,not available\n\nAvailable flags:\nb,break in time series\n",
    "a source in two cells": PLACES + "Source,Office of Figures,\n",
    "a sentence of three parts": PLACES + "Figures are all rounded, may be revised, and are not final\n",
    "a star": PLACES + "* provisional\n",
    "an end mark": DAYS + "END\n",
    "a count of rows": DAYS + "(6 rows)\n",
    "a comment at the end": DAYS + "# logging stopped at 12:00, battery 11.2\n",
    "many notes": YEARS + "".join(f"Note {i}: something to know\n" for i in range(80)),
    "a total": PLACES + "Total,24,275\n",
    "a total under the years": YEARS + "Total,24,275\nAverage,4,45.8\n",
    "an average and a grand total": PLACES + "Average,4,45.8\nGrand Total,24,275\nSource: us\n",
    "a total of all": PLACES + "All places,24,275\n",
    "a longer table": YEARS + "\nBy month\nmonth,a,b,c\n" + "1,2,3,4\n" * 200,
    "a table without a title": YEARS + "\nyear,change,share\n" + body("year"),
    "a table of years": PLACES + "\nTable 2: by year\nplace,2019,2020,2021\nAland,1,2,3\nBorland,4,5,6\n",
    "a table with units": YEARS + "\nTable 2\nyear,a,b\n,kg,kg\n" + body("year"),
    "a narrower table": DAYS + "\ncode,share\na,0.5\nb,0.5\n",
    "a table of one row above": "latitude,longitude,height,zone\n52.5,13.4,38,GMT\n\n" + DAYS,
    "settings above": "".join(f"setting {i},{i}\n" for i in range(70)) + "\n" + DAYS,
    "a long preamble": "".join(f"This is line {i} of what the lawyers want\n" for i in range(90)) + DAYS,
    "a header block": "-BEGIN HEADER-\nDates (month/day/year): 01/01/2024 through 01/06/2024\n-END HEADER-\n" + DAYS,
    "group headings": ",Measured,\n" + DAYS,
    "tickers": "day,x,y\nTicker,ABC,ABC\nDate,,\n" + body("day"),
    "two tickers": "day,x,y\nTicker,ABC,DEF\nDate,,\n" + body("day"),
    "question texts": "day,x,y\nStart Date,How old are you?,What do you earn?\n" + body("day"),
    "question texts and codes": 'day,x,y\nStart Date,Age,Pay\n"{""Id"":""a""}","{""Id"":""b""}","{""Id"":""c""}"\n'
    + body("day"),
    "answer kinds": "day,x,y\n,Open-Ended Response,Response\n" + body("day"),
    "a logger": '"LOG","Site","Box","7","v2"\nday,x,y\n"TS","Volts","Deg C"\n"","Min","Avg"\n' + body("day"),
    "many details": "year,x,y\nUnits,kg,tons\n" + "Frequency,Annual,Annual\n" * 30 + body("year"),
    "details with numbers": "day,x,y\nMultiplier,1,1\nMonth,1,1\nRows,6,6\nBase,5,5\nFrequency,Daily,Daily\n"
    + body("day"),
    "settings right above": "Model,AB12\nFirmware,1.2\nLength,2500\nScale,2\nRate,5\nx,y\n" + body("day", "{1},{2}"),
    "field formats": "# about\n#\nday\tx\ty\n20d\t14n\t10s\n" + body("day", "{}\t{}\t{}"),
    "remarks": ALIGNED.replace("65\n", "65  Provisional\n").replace("41\n", "41  Moved to site 2\n") + "Site closed\n",
    "remarks on most rows": "year   x    y\n"
    + body("year", "{}  {}   {}  Provisional").replace("  Provisional", "", 1),
    "prose around an aligned table": "Opened in 1931 at 25 m\n" + ALIGNED + "\nValues for 2015 are not final\n",
    "percent comments": "% made by us\n% in 2020, by hand\n" + YEARS,
    "a separator line": "sep=^\n" + YEARS.replace(",", "^"),
    "semicolons and prose": YEARS.replace(",", ";") + "____\n" + "Some words, more words, and more, here\n" * 12,
}


def passed(path, **options):
    source = opened(path, **options)
    batches(source, Request(("x",)))
    return [(stretch.side, stretch.first, stretch.last, stretch.table) for stretch in source.passed]


def as_workbook(text, path):
    import csv

    def typed(cell):
        return float(cell) if cell.replace(".", "", 1).isdigit() else cell or None

    book = openpyxl.Workbook()
    for row in csv.reader(text.splitlines(keepends=True)):
        book.active.append([typed(cell) for cell in row])
    book.save(path)
    return path


@pytest.mark.parametrize("name", DRESSED)
def test_the_table_is_found_in_text(write, name):
    assert read(write(DRESSED[name]), ["x", "y"]) == {"x": X, "y": Y}


@pytest.mark.parametrize("name", [name for name, text in DRESSED.items() if ",x,y" in text])
def test_the_table_is_found_in_a_sheet(tmp_path, name):
    assert read(as_workbook(DRESSED[name], tmp_path / "book.xlsx"), ["x", "y"]) == {"x": X, "y": Y}


def test_the_lines_that_were_passed_over_are_told(write):
    assert passed(write("Title\n\n" + YEARS)) == []
    assert passed(write(DRESSED["padded notes"] + "\n,,\n")) == [("below", 10, 11, None)]
    assert passed(write(DRESSED["a longer table"])) == [("below", 9, 210, 10)]
    assert passed(write(DRESSED["tickers"])) == [("between", 2, 3, None)]
    assert passed(write(DRESSED["a table of one row above"])) == [("above", 1, 2, 1)]


@pytest.mark.parametrize("sheet", [False, True])
@pytest.mark.parametrize(("lines", "rows"), [("10:", 1500), ("10:1400", 1390), ("9:12", 2)])
def test_lines_choose_another_table(write, tmp_path, small_partitions, sheet, lines, rows):
    text = YEARS + "\nBy month\nmonth,a,b,c\n" + "1,2,3,4\n" * 1500 + "Source: us\n"
    path = as_workbook(text, tmp_path / "book.xlsx") if sheet else write(text)
    assert read(path, ["c"], lines=lines) == {"c": [4] * rows}


@pytest.mark.parametrize("options", [{"lines": "5"}, {"lines": "0:4"}, {"lines": "9:3"}, {"lines": "1:3", "skip": 1}])
def test_senseless_lines_are_refused(write, options):
    with pytest.raises(UsageError, match="--lines"):
        opened(write(YEARS), **options)


def test_names_that_repeat_take_the_row_under_them(write):
    text = "Price,Close,Close,Open,Open\nTicker,AB,CD,AB,CD\nDate,,,,\n" + body("day", "{0},{1},{2},1,2")
    assert read(write(text), ["Close AB", "Close CD"]) == {"Close AB": X, "Close CD": Y}


@pytest.mark.parametrize(
    "years", [["2001", "2002"], ["1990", "2000", "2010", "2015", "2019"], ["2022", "2021", "2020"]]
)
def test_years_are_names_though_a_later_row_looks_like_them(write, years):
    rows = [[610 + 1000 * row + 7 * i for i in range(len(years))] for row in range(5)]
    rows[2] = [1850 + 10 * i for i in range(len(years))]
    text = "".join(",".join(map(str, ["Land", *row])) + "\n" for row in [years, *rows])
    assert read(write(text), years[:1]) == {years[0]: [row[0] for row in rows]}


def test_rows_of_years_with_no_header_are_all_data(write):
    assert len(read(write("".join(f"{1900 + i},{1905 + 2 * i}\n" for i in range(9))))["y"]) == 9


@pytest.mark.parametrize("last", ["Zedland,,", "Zed and Wye,,", "Total,7,50", "#1 Land,7,50", "All Saints,7,50"])
def test_a_last_row_that_could_be_data_is_kept(write, last):
    assert read(write(PLACES + last + "\n"), labels=["place"])["place"][-1] == last.partition(",")[0]


def test_a_label_total_that_other_rows_have_is_kept(write):
    assert read(write("sex,y\n" + "Men,1\nWomen,2\nTotal,3\n" * 3 + "Men,10\nWomen,20\nTotal,48\n"))["y"][-1] == 48


@pytest.mark.parametrize("between", ["", "\n"])
def test_a_header_that_comes_again_is_an_error(write, between):
    with pytest.raises(FitlineError, match=f"line {8 + len(between)}"):
        read(write(YEARS + between + YEARS))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (PLACES.replace("Aland,1.5,20", "Aland,unknown,unknown"), 2),
        (YEARS.replace("2010,1.5,20", "2010,see the note below,"), 2),
        (YEARS + "2016,see the note below,\n", 8),
        (YEARS + "2016,oops,oops\nSource: us\n", 8),
        (PLACES + "Gorland,7.5\nSource: us\n", 8),
        (PLACES + "Isle of Gor and Hor,did not report,did not report\n", 8),
        (PLACES + "Gorland,sample lost,\n", 8),
        (PLACES.replace("Aland,1.5,20", "Isle of Gor,did not report,did not report"), 2),
        (YEARS + "2016;7.5;70\n", 8),
        (YEARS.replace("2010,1.5,20", "2010 1.5 20"), 2),
        ("year,x,y\n2008,1,2\n2009,2,3\n\n" + YEARS, 5),
        (ALIGNED + "2016  7.5\n", 8),
        (ALIGNED + "2016  7.5  70  8\n", 8),
    ],
)
def test_a_damaged_row_at_either_end_is_an_error(write, text, line):
    with pytest.raises(FitlineError, match=rf"line {line}\b"):
        read(write(text), ["x", "y"])


@pytest.mark.parametrize(
    ("first", "rows"),
    [
        ("2023-12-31,lost,unread", body("day")),
        ("2009;0.5;19", body("year")),
        ("Zedland,0.5", body("place")),
        ("Aland", body("place")),
    ],
)
def test_a_damaged_first_row_is_no_header_or_title(write, first, rows):
    with pytest.raises(FitlineError, match=r"line 1\b"):
        read(write(f"{first}\n{rows}"))


@pytest.mark.parametrize("names", ["Aland,x,y,z", "place,inf,y,z", "place,mean,50%,max", "place,x,y,0"])
def test_names_may_look_a_little_like_data(write, names):
    assert list(read(write(f"{names}\n" + body("place", "{},{},{},1")))) == [*names.split(",")[1:], names.split(",")[0]]


def test_years_under_details_are_names_and_one_year_is_asked_about(write):
    text = "Source,office,unit,tons\n\nplace,2019,2020,2021\n" + body("place", "{0},{1},{2},1")
    assert read(write(text), ["2019"]) == {"2019": X}
    path = write("place,2020\n" + body("place", "{0},{2}"))
    with pytest.raises(FitlineError, match="line 1 could be column names or data"):
        opened(path)
    assert read(path, ["2020"], header=True) == {"2020": Y}


def test_a_chart_is_not_the_table(tmp_path):
    from openpyxl.chart import BarChart, Reference

    path = as_workbook(YEARS, tmp_path / "book.xlsx")
    book, chart = openpyxl.load_workbook(path), BarChart()
    chart.add_data(Reference(book.active, 2, 1, 2, 7))
    book.create_chartsheet("Plot", 0).add_chart(chart)
    book.save(path)
    assert read(path, ["x"]) == {"x": X}
