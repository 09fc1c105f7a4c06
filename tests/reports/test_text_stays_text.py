import csv
import html
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import markdown
import numpy as np
import pytest
from huggingface_hub import ModelCard
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import reportgen
from reportgen.core.progress import log
from reportgen.report.markdown import escape
from tests.support import HOSTILE, pictures, write_folder, write_project

EXTENSIONS = ["admonition", "attr_list", "md_in_html", "tables", "footnotes", "def_list"] + [
    f"pymdownx.{name}"
    for name in ("details", "magiclink", "emoji", "caret", "tilde", "mark", "keys", "arithmatex", "snippets")
]
PIECES = [
    *"\\`*_{}[]()<>#+-.!|&~^$\"':@=/? \nab1",
    "http://a.b",
    "www.a.bc",
    "a@b.cd",
    ":smile:",
    "1. ",
    "!!! a",
    "--8<--",
]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=9).map("".join).filter(str.strip))
@pytest.mark.parametrize(
    ("pattern", "tag"), [("{}", "p"), ("## {}", "h2"), ("- {}", "li"), ("| a |\n|--|\n| {} |", "td")]
)
def test_any_text_comes_out_as_it_went_in(pattern, tag, text):
    inner = re.search(f"<{tag}>(.*)</{tag}>", markdown.markdown(pattern.format(escape(text)), extensions=EXTENSIONS))[1]
    assert "<" not in inner
    assert html.unescape(inner) == " ".join(text.split())


def test_hostile_names_stay_text_everywhere(cli, visit):
    file_name = HOSTILE.replace("/", "")
    for label in (file_name, "_plain"):
        write_folder(Path("real") / label, pictures(30, len(label)))
    made = write_folder(Path("made") / file_name, pictures(30, 1))
    (made / f"{file_name}.png").write_bytes(b"junk")
    Image.fromarray(pictures(1, 7)[0]).save(made / f"2{file_name}.png")
    np.save(f"{file_name}.npy", np.random.default_rng(0).normal(size=(30, 2)))
    reportgen.scm_generate("alphabet", 2, "letters").joinpath(f"{file_name}.png").write_bytes(b"junk")
    photos = write_folder("photos", pictures(2, side=64))
    with (photos / "receipts.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [["file", "source", "author", "licence", "alt", "transformations"], ["0000.png", *[HOSTILE] * 5]]
        )

    def section(path, **keys):
        return {"title": HOSTILE, "candidates": {"name": HOSTILE, "description": HOSTILE, "path": path}, **keys}

    reportgen.run(
        {
            "title": HOSTILE,
            "intended_use": HOSTILE,
            "human_checks": [HOSTILE],
            "images": section(made.parent, reference="real", training="real", encoders="pixels", gates="fid <= 0"),
            "coverage": section(f"{file_name}.npy", contract="broad-coverage"),
            "scm": section("letters", kind="alphabet"),
            "gallery": section(photos),
        }
    )
    for command in (["sign", "--by", HOSTILE, "--note", HOSTILE, "--check", 1], ["card"], ["handout"]):
        assert cli(*command).exit_code == 0
    card = ModelCard.load("report/card/README.md")
    extras = {"card.html": card.text, "diff.html": cli("diff", "report", "report").output}
    for name, text in extras.items():
        Path("report/site", name).write_text(
            '<meta charset="utf-8">' + re.sub("<img.*?>", "", markdown.markdown(text, extensions=EXTENSIONS))
        )
    for name in ("handout-0.html", "answers-0.html"):
        Path("report/site", name).write_bytes(Path("report", name).read_bytes())
    Path("report/site/favicon.ico").touch()
    with visit(Path("report")) as page:
        for path in sorted(Path("report/site").glob("[!4]*.html")):
            page.goto(path.name)
            assert page.evaluate("window.hacked") is None, path
            assert page.locator("[onclick], a[href*='//evil']").count() == 0, path
            assert HOSTILE in page.locator("body").text_content(), path
            assert "<" not in page.title()
        page.goto("index.html")
        page.get_by_role("textbox", name="Search").press_sequentially("onclick")
        page.locator(".md-search-result__link").first.wait_for()
        assert (page.evaluate("window.hacked"), page.locator("[onclick]").count()) == (None, 0)
    for path in Path("report").rglob("*.svg"):
        assert not [element for element in ElementTree.parse(path).iter() if element.tag.endswith("script")]
    for path in Path("report").rglob("*.csv"):
        with path.open(newline="", encoding="utf-8") as file:
            assert not [cell for row in csv.reader(file) for cell in row if cell.startswith("=")], path
    latex = Path("report/card/results.tex").read_text()
    assert (r"\frac" not in latex, r"\$\textbackslash{}frac\$" in latex, r"\#\_d\_ \&amp;" in latex) == (
        True,
        True,
        True,
    )


def test_control_characters_reach_no_terminal(cli, caplog):
    trick = "a\x1b]0;title\x07\x9b2J\r\u202e\nForged"
    write_project(f"  title: {json.dumps(trick)}\nhuman_checks: {json.dumps(trick)}\n")
    np.save(f"{trick}.npy", pictures(60, 3))
    Path("reportgen.yml").write_text(
        Path("reportgen.yml").read_text().replace("bright.npy", json.dumps(f"{trick}.npy"))
    )
    commands = [["run"], ["sign", "--by", trick], ["sign", "--by", trick, "--note", trick, "--check", 1], ["run"],
                ["card", "--candidate", f"{trick}!"], ["verify", trick], ["verify", "report", trick],
                ["diff", "report", "report"]]  # fmt: skip
    outputs = [cli(*command).output for command in commands]
    Path(f"{trick}.npy").unlink()
    outputs += [cli("verify").output, cli("run").output]
    with pytest.raises(reportgen.ReportgenError) as error:
        reportgen.run()
    log.warning("%s", trick)
    for output in (*outputs, str(error.value), caplog.messages[-1]):
        assert "Forged" in output
        assert not re.search("[\x1b\x07\x9b\r\u202e]", output), output
    assert "\nForged" not in "".join(outputs[-2:])
