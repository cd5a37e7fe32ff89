"""A model or summary remembers how its file was read, and that settles what a later file leaves open."""

import pytest

import fitline

GROUPED = "x\ty\n1.100\t2.250\n2.200\t4.350\n3.300\t6.650\n4.400\t8.750\n"


@pytest.fixture
def saved(tmp_path):
    def files(first, later, formula="y ~ x", codec="utf-8", **options):
        for name, text in (("a.txt", first), ("b.txt", later)):
            (tmp_path / name).write_bytes(text.encode(codec))
        fitline.fit(tmp_path / "a.txt", formula, save=tmp_path / "m.json", **options)
        fitline.summarize(tmp_path / "a.txt", formula, save=tmp_path / "s.json", **options)
        return fitline.load(tmp_path / "m.json"), tmp_path / "s.json", tmp_path / "b.txt"

    return files


def test_the_decimal_mark_is_remembered(saved):
    model, summary, later = saved(GROUPED, GROUPED, decimal=",")
    assert model.score(later).r2 == pytest.approx(model.r2)
    assert fitline.summarize(later, add=summary).ranges["x"] == (1100, 4400)
    assert fitline.fit(summary).score(later).r2 == pytest.approx(model.r2)
    assert fitline.predict(model, at="x=1.100").predicted == pytest.approx(model.predict({"x": [1.1]}))


def test_it_settles_a_cell_far_down_a_file(saved, small_partitions):
    _, summary, later = saved(GROUPED, "x\ty\n" + "5\t7\n" * 3000 + "9.900\t1\n", decimal=",")
    assert fitline.summarize(later, add=summary).ranges["x"] == (5, 9900)


@pytest.mark.parametrize("later", ["x\ty\n1.100\t2.25\n", "x,y\n1.100,2.250\n"])
def test_a_file_that_shows_its_own_mark_keeps_it(saved, later):
    model, _, path = saved(GROUPED, later, decimal=",")
    assert model.predict(path) == pytest.approx(model.predict({"x": [1.1]}))


def test_a_date_order_that_the_first_file_showed_is_remembered(saved):
    model, _, later = saved("x,y\n01/13/1970,12\n01/02/1970,1\n01/04/1970,3\n", "x,y\n02/01/1970,0\n")
    assert model.predict(later) == pytest.approx([31])


def test_gaps_marks_and_types_are_remembered(saved):
    first = "x,g,y\n1,1.1,2\n2*,1.10,14\n3,1.1,6\n4,1.10,18\n-99,1.1,5\n"
    options = {"missing": -99, "strip": "*", "type": "g=text"}
    model, summary, later = saved(first, "x,g,y\n-99,1.1,7\n5*,1.10,20\n", "y ~ x + g", **options)
    assert model.predict(later)[1] == pytest.approx(20)
    twice = fitline.summarize(later, add=fitline.summarize(later, add=summary))
    assert (twice.rows, list(fitline.fit(twice).coef)) == (6, pytest.approx([0, 2, 10], abs=1e-12))


def test_the_encoding_and_names_are_remembered(saved):
    rows = "север,1\nюг,5\nсевер,3\nюг,7\n"
    options = {"encoding": "cp1251", "names": "g,y", "header": False}
    model, summary, later = saved(rows, rows, "y ~ g", "cp1251", **options)
    assert fitline.summarize(later, add=summary).names == model.names
    later.write_text("g,y\nюг,0\n", "utf-8")
    assert model.predict(later) == pytest.approx([6])


def test_skipped_lines_are_not_taken_from_a_file_without_them(saved):
    table = "x,y\n1,2\n2,4\n3,7\n"
    model, _, later = saved("a,b\n1,1\n" + table, "a,b\n1,1\n" + table, skip=2)
    assert len(model.predict(later)) == 3
    later.write_text(table)
    assert len(model.predict(later)) == 3
