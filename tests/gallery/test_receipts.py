import json
from pathlib import Path
from unicodedata import normalize

import pytest
import yaml

import reportgen
from reportgen.core.errors import InputError
from reportgen.core.hashing import file_digest
from reportgen.inputs.file_index import FileIndex
from reportgen.inputs.receipt_files import read_receipts
from reportgen.inputs.receipts import Receipt
from reportgen.suites.gallery.licences import read_licence

CLEAN = Receipt(file="dogs/a.jpg", author="Musée Bleu", licence="CC-BY-4.0", origin="real", sha256="ab" * 32)
ROW = CLEAN.model_dump(exclude_defaults=True)
HASH = "ab" * 32


def read(name, text):
    Path(name).write_bytes(text.encode())
    return read_receipts(Path(name))[0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.csv", f"file,author,licence,origin,sha256\ndogs/a.jpg,Musée Bleu,CC-BY-4.0,real,{HASH}\n"),
        (
            "r.CSV",
            "\ufeffMy receipts\r\n\r\n;File name;Creator;License;Origin;SHA-256;Source\r\n;;;;;;\r\n"
            f"0;.\\dogs\\a.jpg; Musée\xa0Bleu ;CC-BY-4.0;Photo.;sha256:{HASH.upper()};N/A\r\n",
        ),
        ("r.json", json.dumps([ROW, ROW])),
        ("r.json", "\ufeff" + json.dumps({"version": 2, "Receipts": [ROW | {"label": None}]})),
        ("r.yml", yaml.safe_dump([ROW])),
        ("r.yml", yaml.safe_dump(ROW)),
        ("r.yml", yaml.safe_dump({"path": "photos", "receipts": [ROW]})),
        ("r.yml", yaml.safe_dump({"receipts": {"dogs/a.jpg": ROW}})),
        ("r.yaml", yaml.safe_dump({"dogs/a.jpg": {key: value for key, value in ROW.items() if key != "file"}})),
    ],
)
def test_receipts_as_people_save_them(name, text):
    assert read(name, text) == [CLEAN]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("r.csv", "file,author\n", "holds no receipts"),
        ("r.csv", "file,author\n,NASA\n", "receipt 1, file: it names no file"),
        ("r.csv", "file,author\na.jpg,NASA\na.jpg,ESA\n", "a.jpg already has a different receipt"),
        ("r.csv", "file,sha256\na.jpg,1.2E+63\n", "is not a SHA-256"),
        ("r.csv", "file,origin\na.jpg,maybe\n", "origin: .*'real'.*not 'maybe'"),
        ("r.json", '[{"file": "a.jpg", "file": "b.jpg"}]', "'file' is given twice"),
        ("r.json", '[{"file": "a.jpg"},]', "line 1: not valid JSON"),
        ("r.json", '[{"file": "a.jpg", "author": {"name": "NASA"}}]', "receipt 1, author"),
        pytest.param("r.json", "[" * 100_000, "not valid JSON", id="deep"),
        ("r.yml", "- a.jpg", "expected keys"),
        ("r.yml", "hello", "a list of receipts"),
        ("r.xlsx", "", "CSV, YAML or JSON"),
    ],
)
def test_bad_receipts_name_their_cause(name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(name, text)


@pytest.mark.parametrize("path", ["../a.jpg", "x/../../a.jpg", "/a.jpg", "..\\a.jpg", "C:\\a.jpg", "~/a.jpg"])
def test_no_path_leads_outside_the_gallery(path):
    with pytest.raises(InputError, match="outside the gallery"):
        read("r.json", json.dumps([{"file": path}]))


def test_a_credit_beside_the_list_is_not_dropped_in_silence(caplog):
    assert read("r.yml", "author: A lab\nfiles:\n- file: a.jpg\n") == [Receipt(file="a.jpg")]
    assert "'author' beside the list was not read" in caplog.text


def test_names_match_however_they_are_typed():
    index = FileIndex("photos", ["dogs/cafe\u0301.JPG", "a/x.png", "b/x.png"])
    for written in ("dogs/café.jpg", "photos/dogs/Café.jpg", "café.jpg", "café"):
        assert index.find(written) == "dogs/cafe\u0301.JPG"
    assert index.find("cats/café.jpg") is None
    with pytest.raises(InputError, match=r"could be a/x\.png or b/x\.png"):
        index.find("x.png")


@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_accents_match_in_either_form_even_among_namesakes(stored, typed):
    names = ["é.png", "É.png", "sub/é.png"]
    index = FileIndex("photos", [normalize(stored, name) for name in names])
    assert [index.find(normalize(typed, name)) for name in names] == [normalize(stored, name) for name in names]


def test_receipts_find_pictures_saved_by_macos(folder):
    (folder / "coffee.jpg").rename(folder / normalize("NFD", "café.jpg"))
    (folder / "receipts.csv").write_text("file,author,licence\ncafé.jpg,A lab,CC0\n", encoding="utf-8")
    results = reportgen.gallery(folder, out=None)
    assert (results.value("photos", "licensed"), results.value("photos", "missing_files")) == (1 / 2, 0)


@pytest.mark.parametrize("name", [" a.jpg", "a: a dog.jpg"])
def test_odd_names_keep_their_receipts(name):
    assert FileIndex("photos", [name]).find(Receipt(file=name).file) == name


@pytest.mark.parametrize("name", ["receipts.csv", "receipts.yml", "receipts.json"])
def test_started_receipts_are_found_and_catch_a_changed_file(cli, folder, name):
    (folder / "cat.jpg").rename(folder / "-cat é.jpg")
    assert cli("receipts", folder, "--out", folder / name).exit_code == 0
    assert {r.file: r.sha256 for r in read_receipts(folder / name)[0]} == {
        path.name: file_digest(path) for path in folder.glob("*.jpg")
    }
    again = cli("receipts", folder)
    assert (again.exit_code, "exists already" in again.output) == (2, True)
    with (folder / "coffee.jpg").open("ab") as file:
        file.write(b"\0")
    results = reportgen.gallery(folder, out=None)
    assert results.value("photos", "hash_ok") == 1 / 2
    assert (results.value("photos", "licensed"), results.value("photos", "missing_alt_text")) == (0, 2)


def test_receipts_join_sources_and_report_what_they_miss(folder):
    Path("r.csv").write_text(
        "file,source,auther\ncat.jpg,https://example.org/1/,A\ncoffee.jpg,example.org/1,B\ngone.jpg,,C\n"
    )
    results = reportgen.gallery(folder, receipts="r.csv", out=None)
    assert [results.value("photos", key) for key in ("sources", "missing_files", "hash_ok")] == [1, 1, None]
    cautions = " ".join(results.sections[0].cautions)
    assert "did you mean 'author'" in cautions
    assert "gone.jpg" in cautions


def test_galleries_that_share_receipts_miss_only_what_none_has(folder):
    Path("more").mkdir()
    (folder / "coffee.jpg").rename("more/coffee.jpg")
    Path("r.csv").write_text("file\ncat.jpg\nmore/coffee.jpg\ngone.jpg\n")
    results = reportgen.gallery(folder, "more", receipts="r.csv", out=None)
    assert [results.value(name, "missing_files") for name in ("photos", "more")] == [1, 1]


def test_own_work_is_not_one_source(folder):
    (folder / "receipts.csv").write_text("file,source\ncat.jpg,Own work\ncoffee.jpg,Own work\n")
    assert reportgen.gallery(folder, out=None).value("photos", "sources") == 2


@pytest.mark.parametrize(
    ("written", "name", "terms"),
    [
        ("cc-by-4.0", "CC-BY-4.0", ""),
        ("CC BY-SA 4.0", "CC-BY-SA-4.0", "SA"),
        ("CC BY-NC 2", "CC-BY-NC-2.0", "NC"),
        ("CC BY-SA 3.0 IGO", "CC-BY-SA-3.0-IGO", "SA"),
        ("CC BY-NC", "CC BY-NC", "NC"),
        ("https://creativecommons.org/licenses/by-nc-nd/4.0/deed.en", "CC-BY-NC-ND-4.0", "NC ND"),
        ("https://creativecommons.org/publicdomain/zero/1.0/", "CC0-1.0", ""),
        ("Creative Commons Attribution-NonCommercial-ShareAlike 4.0 International", "CC-BY-NC-SA-4.0", "NC SA"),
        ("Attribution-NonCommercial 4.0 International (CC BY-NC 4.0)", "CC-BY-NC-4.0", "NC"),
        ("Creative Commons Attribution 4.0 (CC BY) licence", "CC-BY-4.0", ""),
        ("Creative Commons Attribution (CC BY-NC 4.0)", "Creative Commons Attribution (CC BY-NC 4.0)", None),
        ("CC BY–SA 4.0.", "CC-BY-SA-4.0", "SA"),
        ("CC BY-ND 4.0 Deed", "CC-BY-ND-4.0", "ND"),
        ("https://creativecommons.org/licenses/by-sa/2.1/jp/", "CC-BY-SA-2.1-JP", "SA"),
        ("CC0", "CC0-1.0", ""),
        ("Public Domain", "Public domain", ""),
        ("MIT License", "MIT", ""),
        ("Apache 2.0", "Apache-2.0", ""),
        ("GPL-3.0-or-later", "GPL-3.0-or-later", "SA"),
        ("CC BY 4.0 (research only)", "CC BY 4.0 (research only)", None),
        ("MIT AND CC-BY-NC-4.0", "MIT AND CC-BY-NC-4.0", None),
        ("Our house terms", "Our house terms", None),
    ],
)
def test_licence_names(written, name, terms):
    licence = read_licence(written)
    assert (licence.name, licence.terms) == (name, terms if terms is None else set(terms.split()))


@pytest.mark.parametrize(
    "written",
    [
        "Copyright",
        "© 2024",
        "Not licensed.",
        "© A lab. All rights reserved",
        "LicenseRef-AllRightsReserved",
        "LicenseRef-Proprietary",
        "All right reserved",
        "Copyright 2024 A lab",
        "A lab © 2024",
        "(c) A lab, no use without permission",
    ],
)
def test_a_claim_of_copyright_is_no_licence(written):
    assert not read_licence(written).granted


@pytest.mark.parametrize("written", ["© 2024 A lab, CC BY 4.0", "Copyright A lab, MIT", "No known copyright"])
def test_a_notice_may_go_on_to_grant_a_licence(written):
    assert read_licence(written).granted


@pytest.mark.parametrize(
    ("licence", "use", "status"),
    [
        ("CC BY-NC 4.0", "commercial", "review"),
        ("CC BY-NC 4.0", "modified", "pass"),
        ("CC BY-SA 4.0", "relicensed", "review"),
        ("CC BY-SA 4.0", "commercial", "pass"),
        ("CC BY-ND 4.0", "modified", "review"),
        ("All rights reserved", "modified", "review"),
        ("Our house terms", "commercial", "review"),
    ],
)
def test_licences_against_the_use_go_to_review(folder, licence, use, status):
    results = reportgen.gallery(folder, credit={"author": "A lab", "licence": licence}, use=use, out=None)
    assert [verdict.status for verdict in results.verdicts] == [status]
    assert results.value("photos", "licensed") == (licence != "All rights reserved")
