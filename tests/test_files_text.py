"""Delimited text gives every row and value, or says what is in the way."""

import datetime
import doctest
import gzip
import pickle

import numpy as np
import pyarrow as pa
import pytest

import gpusub.io.formats
import gpusub.io.options
from gpusub import InputError, TextOptions, read_file


@pytest.fixture
def read(tmp_path):
    def read(text, target="y", **options):
        (tmp_path / "in.txt").write_bytes(text.encode())
        return read_file(tmp_path / "in.txt", target, text=TextOptions(**options))

    return read


def written(file):
    return file.rows(np.arange(len(file.stored)), as_text=False)


# Mixed line endings send a file past DuckDB, to the other reader.
either_reader = pytest.mark.parametrize("title", ["", "Parts\n", "Parts\r\n"])


@either_reader
@pytest.mark.parametrize(
    "notes",
    [['"wide', "b", "c", '3"'], ['"wide', '3"', "c", "d"], ["a", '"open'], ['"A" side', "b"]],
)
def test_stray_quotes_between_tabs_are_ordinary_characters(read, title, notes):
    file = read(title + "x\tnote\ty\n" + "".join(f"1\t{note}\t0\n" for note in notes))
    assert file.features["note"].to_pylist() == notes


@either_reader
def test_stray_quotes_between_commas_need_a_decision(read, title):
    text = title + 'x,note,y\n1,"wide,0\n2,b,1\n3,4",0\n5,c,1\n'
    with pytest.raises(InputError, match=r"may hold rows.*quotes=True.*quotes=False"):
        read(text)
    assert read(text, quotes=False).features["note"].to_pylist() == ['"wide', "b", '4"', "c"]
    assert read(text, quotes=True).features["x"].to_pylist() == [1, 5]
    with pytest.raises(InputError, match=f"Line {3 + bool(title)} opens a quote"):
        read(title + 'x,note,y\n1,a,0\n2,"open,1\n3,b,0\n')


@either_reader
@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_cell_of_several_lines_survives_an_earlier_inch_mark(read, title, separator):
    note = "one\r\n  \ntwo\n"
    text = f'x,note,y\n1,5" bore,0\n2,"{note}",1\n'.replace(",", separator)
    assert read(title + text).stored["note"].to_pylist() == ['5" bore', note]


def test_quotes_escaped_with_a_backslash(read):
    file = read("note,y\n" + "C:\\tmp,0\n" * 300 + r'"a \"b\", c",1')
    assert file.features["note"].to_pylist()[-2:] == ["C:\\tmp", 'a "b", c']


SAME_CELLS = {
    "aligned": '  x  note   y\n1.5 "a, b"  0\n 22  c      1  \n',
    "spaces after commas": 'x,  note, y\n1.5,  "a, b", 0\n22,  c, 1\n',
    "spaces after quotes": 'x, note, y\n1.5 , "a, b" , 0\n22 , "c"  , 1\n',
    "only the header ends in a separator": "x;note;y;\n1.5;a, b;0\n22;c;1\n",
    "only the rows do": "x;note;y\n1.5;a, b;0;\n22;c;1;\n",
    "no header, and the rows do": "1.5;a, b;0;\n22;c;1;\n",
    "no header, and a title": "Parts\n\n1.5;a, b;0\n22;c;1\n",
    "no header, and a padded title": "Parts;;\n1.5;a, b;0\n22;c;1\n",
    "years": "2020;2021;2022\n1.5;a, b;0\n22;c;1\n",
    "years and a name": "2021;note;2020\n1.5;a, b;0\n22;c;1\n",
    "rows of blanks": "x;note;y\n;;\n1.5;a, b;0\n \t; ;\n22;c;1\n",
}


@pytest.mark.parametrize("case", SAME_CELLS)
def test_layouts_give_the_same_cells(read, case):
    file = read(SAME_CELLS[case], -1)
    assert [column.to_pylist() for column in written(file)] == [[1.5, 22], ["a, b", "c"], [0, 1]]
    assert file.target.to_pylist() == [0, 1]


@either_reader
@pytest.mark.parametrize(("separator", "spelled"), [("::", "::"), ("\t", r"\t"), (" ", " ")])
def test_a_given_separator_keeps_empty_cells(read, title, separator, spelled):
    file = read(title + "x,z,y\n1,,0\n2,3,1\n4,5,0\n".replace(",", separator), separator=spelled)
    assert file.features.to_pydict() == {"x": [1, 2, 4], "z": [None, 3, 5]}


def test_commas_divide_fields_unless_they_all_may_mark_decimals(read):
    assert read("1,a;b,0\n2,c;d,1\n", -1).features[1].to_pylist() == ["a;b", "c;d"]
    assert read("1,5;2,5\n3,5;4,5\n", -1).target.to_pylist() == [2.5, 4.5]


def test_a_year_names_the_target_and_years_below_are_data(read):
    assert read("land,2020\nPeru,5\nChad,7\n", "2020").target.to_pylist() == [5, 7]
    assert len(read("2019,2020,a\n1990,1995,b\n2001,2003,a\n", -1).features) == 3


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("Made,2024\n\n1,2,a\n3,4,b\n", "skip_rows=1 "),
        ("x\n1,5\n2,25\n", "skip_rows=1 "),
        ("Parts,,\nbolt,2,a\nnut,4,b\n", "title or data. Pass skip_rows"),
        ("1950,2011,a\n1,2,b\n3,4,a\n", "header=True or header=False"),
        ("x;y\n1,234;a\n", "decimal=',' or decimal='.'"),
        ("x,y\n1,a\n2,a\n--skip {0},b\n", "missing=['--skip {0}']"),
        ("x,y\n30/01/2024,a\n31/02/2024,b\n", "date_format"),
    ],
)
def test_errors_name_the_python_option(read, text, advice):
    with pytest.raises(InputError) as caught:
        read(text, -1)
    assert advice in str(pickle.loads(pickle.dumps(caught.value)))


@pytest.mark.parametrize(
    "cells",
    [
        ["98765432109876543.21", "2.5"],
        ["0.12345678901234567890123", "1"],
        ["1e-400", "1"],
        ["  indented", "trailing "],
        ["2024-03-01T10:00:00+02:00", "2024-03-01T10:00:00Z"],
        ["2024-03-01 10:00:00-00:30"],
        ["10:30:05.1234"],
        ["31/03/99 10:30:05.1234"],
    ],
)
def test_what_a_type_would_change_stays_text(read, cells):
    file = read("x,y\n" + "".join(f'"{cell}",0\n' for cell in cells))
    assert written(file)["x"].to_pylist() == cells


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        (repr(1 / 7), 1 / 7),
        (f"{1 / 7:.18e}", 1 / 7),
        (f"{0:.18e}", 0.0),
        ("1,234.50-", -1234.5),
        ("12-", -12),
        ("01/13/2024 03:30", datetime.datetime(2024, 1, 13, 3, 30)),
        ("2024/01/03 03:31", datetime.datetime(2024, 1, 3, 3, 31)),
        ("25.12.2023 08:00:01,25", datetime.datetime(2023, 12, 25, 8, 0, 1, 250_000)),
        ("12/25/2023 8:00:01.5 PM", datetime.datetime(2023, 12, 25, 20, 0, 1, 500_000)),
        ("2023-12-25T08:00:00+00:00", datetime.datetime(2023, 12, 25, 8, tzinfo=datetime.UTC)),
    ],
)
def test_what_a_type_holds_exactly_gets_it(read, cell, value):
    assert written(read(f'x,y\n"{cell}",0\n,1\n'))["x"].to_pylist() == [value, None]


def test_brackets_are_minus_signs_only_beside_other_numbers(read):
    assert read("x,y\n(1.5),0\n2,1\n").features["x"].to_pylist() == [-1.5, 2]
    with pytest.raises(InputError, match="looks like numbers"):
        read("x,y\n(1),0\n(2),1\n")


@pytest.mark.parametrize("title", ["\n\nParts\n\n\nMay\n\n", '"Parts\nin May"\n'])
def test_skipping_titles_skips_no_row(read, title):
    assert read(title + "1,5,a\n2,6,b\n3,7,a\n", -1).features[0].to_pylist() == [1, 2, 3]


def test_nanoseconds_with_a_given_format(read):
    file = read("x,y\n01/02/1970 00:00:00.000000007,0\n", date_format="%m/%d/%Y %H:%M:%S.%f")
    assert file.features["x"].cast(pa.int64()).to_pylist() == [86_400 * 10**9 + 7]


def test_a_cut_off_download_is_refused(tmp_path):
    whole = gzip.compress("".join(f"{i},{i * i}\n" for i in range(60_000)).encode())
    for end in range(len(whole) - 40, len(whole) - 10, 10):
        (tmp_path / "in.csv.gz").write_bytes(whole[:end])
        with pytest.raises(InputError, match="Truncated"):
            read_file(tmp_path / "in.csv.gz")


@pytest.mark.parametrize("module", [gpusub.io.options, gpusub.io.formats])
def test_the_docstrings_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed
