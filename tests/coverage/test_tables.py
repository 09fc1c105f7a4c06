"""Tables of points and of records, as people save them."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from reportgen.core.errors import InputError
from reportgen.inputs import number_tables
from reportgen.inputs.points import read_points
from reportgen.inputs.records import read_records
from reportgen.inputs.sources import Source

POINTS = [[1.2, 1.05], [-0.875, 1.125], [-1.0, -0.8]]
BODY = "1.2,1.05\n-0.875,1.125\n-1.0,-0.8\n"
CLEAN = "x,y\n" + BODY
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def saved(text, name="table.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path(name)


def read(text, dimension=2):
    return read_points(Source.of(saved(text)), dimension)


def from_numpy(**options):
    text = io.StringIO()
    np.savetxt(text, POINTS, **options)
    return text.getvalue()


ORDINARY = {
    "clean": CLEAN,
    "no header": BODY,
    "BOM without a header": "\ufeff" + BODY,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "semicolons and decimal commas": EUROPEAN,
    "the same without a header": EUROPEAN.split("\n", 1)[1],
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "aligned by spaces": CLEAN.replace(",", "    "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "quoted decimal commas": '"1,2","1,05"\n"-0,875","1,125"\n"-1,0","-0,8"\n',
    "title": "Samples of run 3\nSeed,7\n\n" + CLEAN,
    "title without a header": "Samples of run 3\n" + BODY,
    "Excel's separator line": "sep=;\n" + EUROPEAN,
    "capitals, columns swapped": "Y,X\n1.05,1.2\n1.125,-0.875\n-0.8,-1.0\n",
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,\n"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-", "−"),
    "two files joined": "x,y\n1.2,1.05\nx,y\n-0.875,1.125\n-1.0,-0.8\n",
    "pandas": pd.DataFrame(POINTS, columns=["x", "y"]).to_csv(),
    "pandas, from an array": pd.DataFrame(POINTS).to_csv(),
    "pandas, from an array, no index": pd.DataFrame(POINTS).to_csv(index=False),
    "pandas, no header": pd.DataFrame(POINTS).to_csv(header=False),
    "pandas, filtered and saved twice": ",Unnamed: 0,a,b\n9,4,1.2,1.05\n2,7,-0.875,1.125\n5,1,-1.0,-0.8\n",
    "R": '"x" "y"\n"1" 1.2 1.05\n"2" -0.875 1.125\n"3" -1 -0.8\n',
    "savetxt": from_numpy(),
    "savetxt with a header": from_numpy(delimiter=",", header="x,y", footer="end"),
    "units under swapped columns": "y,x\nm,m\n1.05,1.2\n1.125,-0.875\n-0.8,-1.0\n",
    "labels that are partly numbers": "x,y,label\n1.2,1.05,0\n-0.875,1.125,3\n-1.0,-0.8,outlier\n",
    "labels": 'id,note,x,y,label\n1,"a, b",1.2,1.05,0\n2,c,-0.875,1.125,3\n3,,-1.0,-0.8,1\n',
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_file_gives_the_clean_points(name):
    assert read(ORDINARY[name]).points.tolist() == POINTS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1.O,2.0\n3.5,4.5\n5.5,6.5\n", "line 2: '1.O' is not a plain number"),
        ("1.O,2.0\n3.5,4.5\n5.5,6.5\n", "line 1: '1.O' is not a plain number"),
        (CLEAN + "7.5\n", "line 5: the other rows have 2 cells"),
        (CLEAN + "1.5,2.5,3.5\n", "line 5: the other rows have 2 cells"),
        (EUROPEAN + "1.234;5,5\n", "line 5: '1.234' has another decimal mark"),
        ("x;y\n1.234,5;2.345,6\n", "line 2: '1.234,5' is not a plain number"),
        ("1,234\t5\n2,500\t7\n", "decimals or thousands"),
        ("0,1\n1,0\n-1,0\n", "could be a row of numbers or the column names"),
        ("name,x,y\na,1.5,2.5\nb,1.5,2.5\nTotal,3.0,5.0\n", "line 4: the row 'Total' sums up"),
        ("x,y,z\n1.5,2.5,3.5\n", "its points are 3-D, and the centres 2-D"),
        ("1.5,2.5,3.5\n4.5,5.5,6.5\n", "transpose it"),
        ("id,label\n1,0\n2,1\n", "no column of coordinates, only id, label"),
        ("Dear reader,\nthere are no points here.\n", "holds no rows of numbers"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("1.5," * 600_000, "a line of over"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_doubtful_file_is_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_missing_values_are_failed_points_and_not_dropped():
    points = read("x,y\nnan,1.5\n2.5,\nNA,NA\n#N/A,1.5\ninf,-inf\n1.5,2.5\n").points
    assert np.isfinite(points).all(axis=1).tolist() == [False] * 5 + [True]


def test_what_the_reader_decides_is_told():
    assert read(CLEAN).notes == []
    assert "rows of empty cells were skipped (1)" in read(CLEAN + ",\n").notes[0]
    assert "column names that pandas writes" in read("0,1\n" + BODY).notes[0]
    assert "'noise'" in read("x,y,noise\n1.5,2.5,0.1\n").notes[0]
    assert "line 2 ('failed') was not taken for a point" in read("x,y\nfailed\n" + BODY).notes[0]
    assert "taken for row numbers" in read(ORDINARY["pandas, no header"]).notes[0]


@pytest.mark.parametrize("text", ["", "x,y\n"])
def test_a_table_without_rows_is_an_empty_set(text):
    assert read(text).points.shape == (0, 2)


def test_a_long_file_keeps_its_order_and_line_numbers(monkeypatch):
    monkeypatch.setattr(number_tables, "MAX_LINE", 4000)
    points = np.random.default_rng(0).normal(size=(1500, 2))
    points[::97, 1] = np.nan
    text = pd.DataFrame(points, columns=["x", "y"]).to_csv()
    np.testing.assert_array_equal(read(text).points, points)
    with pytest.raises(InputError, match="line 1502: 'oops'"):
        read(text + "1500,oops,1.5\n")


@given(
    arrays(float, st.tuples(st.integers(1, 6), st.integers(2, 4)), elements=st.floats(-1e20, 1e20)),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ".")]),
    st.booleans(),
)
def test_whatever_pandas_writes_is_read_back_exactly(points, marks, index):
    frame = pd.DataFrame(points).add_prefix("x")
    found = read(frame.to_csv(sep=marks[0], decimal=marks[1], index=index), dimension=None)
    np.testing.assert_array_equal(found.points, points)


def test_arrays_and_numpy_files():
    np.save("fortran.npy", np.asfortranarray(POINTS))
    np.savez("one.npz", POINTS, labels=[0, 1, 2])
    np.savez("named.npz", points=POINTS, noise=np.zeros((3, 2)))
    for source in ("fortran.npy", "one.npz", "named.npz", POINTS):
        assert read_points(Source.of(source), 2).points.tolist() == POINTS
    assert read_points(Source.of(np.arange(3)), 1).points.tolist() == [[0], [1], [2]]


def test_unusable_numpy_files(monkeypatch):
    np.save("pickled.npy", np.array([{"x": 1}], object))
    np.save("cube.npy", np.zeros((2, 2, 2)))
    np.savez("two.npz", POINTS, POINTS)
    np.save("large.npy", np.zeros((6, 2)))
    monkeypatch.setattr("reportgen.inputs.points.MAX_NUMBERS", 10)
    causes = {
        "pickled.npy": "never loaded",
        "cube.npy": r"shape is \(2, 2, 2\)",
        "two.npz": "arr_0, arr_1",
        "large.npy": "over the limit",
        saved("text", "damaged.npy"): "damaged",
        saved("[[1, 2]]", "points.json"): "must come in one CSV",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_points(Source.of(name), 2)


@pytest.mark.parametrize(
    "text",
    [
        'file,alt text\na.jpg,"A dog, running"\nb.jpg,\n',
        '\ufeffFile,Alt-Text\r\n a.jpg , "A dog, running"\r\n\r\n,\r\nb.jpg\r\n',
        "File\n\nFILE;ALT TEXT;\na.jpg;A dog, running;\nb.jpg;;\n",
        "\tfile\talt_text\n0\ta.jpg\tA dog, running\n1\tb.jpg\t\n",
        'file,alt text\na.jpg,"A dog, running"\nfile,alt text\nb.jpg,\n',
    ],
)
def test_ordinary_records(text):
    expected = [{"file": "a.jpg", "alt_text": "A dog, running"}, {"file": "b.jpg", "alt_text": ""}]
    assert read_records(saved(text), ("file_name", "file")) == expected


def test_a_record_may_span_lines_or_have_one_column():
    assert read_records(saved('file,note\na.jpg,"one\r\ntwo"\n'), "file")[0]["note"] == "one\ntwo"
    assert read_records(saved("file\na.jpg\n"), "file") == [{"file": "a.jpg"}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.jpg,A dog\n", "no header row with a column named 'file'"),
        ("file,Note,note\n", "'note' is given twice"),
        ("file,note\na.jpg,A dog, running\n", "line 2: 3 cells under a header of 2"),
        ('file,note\na.jpg,x\nb.jpg,"open\nc.jpg,y\n', "line 3: a quote"),
        ("file\né.jpg\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_doubtful_records_are_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_records(saved(text), "file")
