"""The metadata files of an imagefolder, as people save them."""

import json
import unicodedata
from pathlib import Path

import pytest

from reportgen.core.errors import InputError
from reportgen.inputs.image_sets import open_images
from reportgen.inputs.sources import Source

EXPECTED = [("0", "A dog, running"), ("1", "A cat at the café")]
CSV = 'file_name,label,text\na.png,0,"A dog, running"\nsub/café.png,1,A cat at the café\n'
ROWS = [
    {"file_name": "a.png", "label": 0, "text": "A dog, running"},
    {"file_name": "sub/café.png", "label": 1, "text": "A cat at the café"},
]


def decomposed(text):
    return unicodedata.normalize("NFD", text)


def as_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


JSONL = as_lines(ROWS)


def annotated(suffix, text, names=("a.png", "sub/café.png"), under="set"):
    for name in names:
        Path(under, name).parent.mkdir(parents=True, exist_ok=True)
        Path(under, name).touch()
    Path(under, f"metadata.{suffix}").write_bytes(text if isinstance(text, bytes) else text.encode())
    return [(sample.label, sample.prompt) for sample in open_images(Source.of("set"))]


ORDINARY = {
    "clean": lambda text: text,
    "BOM, CRLF and empty lines": lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
    "decomposed accents": decomposed,
    "capitals": lambda text: text.replace("file_name", "File Name").replace(".png", ".PNG"),
    "another column name": lambda text: text.replace("file_name", "filename"),
    "no-break spaces": lambda text: text.replace("A ", "A\xa0"),
    "no suffixes": lambda text: text.replace(".png", ""),
    "paths from the folder above": lambda text: text.replace("a.png", "set/a.png").replace("sub/", "./set/sub/"),
    "labels as floats": lambda text: text.replace("0,", "0.0,").replace("1,", "1.0,"),
}


@pytest.mark.parametrize("change", ORDINARY)
@pytest.mark.parametrize(("suffix", "text"), [("csv", CSV), ("jsonl", JSONL)], ids=["csv", "jsonl"])
def test_an_ordinary_file_gives_the_clean_annotations(suffix, text, change):
    assert annotated(suffix, ORDINARY[change](text)) == EXPECTED


def test_files_saved_by_macos_and_named_on_windows():
    names = ("a.png", decomposed("sub/café.png"))
    assert annotated("csv", CSV.replace("/", "\\"), names, under="set/train") == EXPECTED


def test_a_class_folder_saved_by_macos():
    assert annotated("jsonl", "", [decomposed("café/a.png")]) == [("café", None)]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"label": float("nan"), "text": " "}, (None, None)),
        ({"label": "−1", "text": "['First', 'Second']"}, (None, "First")),
        ({"label": "1.20e+01", "text": "[not a list]"}, ("12", "[not a list]")),
        ({"label": "007"}, ("007", None)),
        ({"label": " dog ", "caption": ["First", "Second"]}, ("dog", "First")),
        ({"label": "half an emoji \ud83d"}, ("half an emoji ?", None)),
    ],
)
def test_json_values(row, expected):
    assert annotated("jsonl", json.dumps({"file_name": "a.png"} | row), ["a.png"]) == [expected]


def test_the_row_of_a_removed_picture_does_not_replace_its_namesakes():
    assert annotated("csv", "file_name,label\nsub/a.png,dog\na.png,cat\n", ["sub/a.png"]) == [("dog", None)]


def test_rows_without_a_file_are_told(cli):
    annotated("csv", CSV + "gone.png,2,\n")
    output = cli("images", "set", "set", "--encoder", "pixels").output
    assert "rows that name no file were passed over (1), such as 'gone.png'" in output


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        ("csv", "", "no header row with a column named 'file_name'"),
        ("csv", CSV + ",2,A bird\n", "needs a 'file_name'.*A bird"),
        ("jsonl", JSONL + '{"file_name": "b.png",}\n', "line 3: each line must hold one JSON object"),
        ("jsonl", json.dumps(ROWS), "line 1: each line must hold one JSON object"),
        ("jsonl", "[" * 100_000, "line 1: each line must hold one JSON object"),
        ("jsonl", JSONL.encode("cp1252"), "not UTF-8"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_doubtful_file_is_refused_with_the_cause(suffix, text, cause):
    with pytest.raises(InputError, match=cause):
        annotated(suffix, text)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("id,label\n0,cat\n1,dog\n2,cat\n", ["cat", "dog", "cat"]),
        ("My labels\nFile Name;Class\n0.png;3\n\n1.PNG;4\n", ["3", "4", None]),
        ("id,label\n0,a class's name\n7,another\n", [None] * 3),
        ("cat\ndog\n", [None] * 3),
    ],
)
def test_a_table_of_labels_counts_only_where_it_describes_the_pictures(text, labels):
    Path("set").mkdir()
    Path("set/labels.csv").write_text(text)
    found = annotated("csv", "file_name,text\n0.png,one\n1.png,two\n", names=("0.png", "1.png", "2.png"))
    assert found == list(zip(labels, ["one", "two", None], strict=True))
