"""`reportgen table`: what shares a column, what is bold, and what is refused."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pytest

import reportgen
from reportgen.core.results import About, CandidateRecord, Hold, Measurement, Results, Section
from reportgen.report.exports import table_markdown
from reportgen.report.latex import escape
from reportgen.report.latex_table import table_latex
from reportgen.report.paper_table import paper_table
from tests.support import HOSTILE, pictures


def about(label, kind="number", better="lower", **keys):
    return About(
        label=label, question="fidelity", kind=kind, better=better, meaning="", blind_spot="", headline=True, **keys
    )


def results(values, metric=None, origins=None, holds=(), encoders=("net",), **keys):
    """One metric, with a value or a (value, error) for each name."""
    pairs = {name: value if isinstance(value, tuple) else (value, None) for name, value in values.items()}
    section = Section(
        name="images",
        suite="images",
        title="Faces",
        candidates=[CandidateRecord(name=name, origin=(origins or {}).get(name, "generated")) for name in values],
        gates=[],
        rank_by="fid",
        holds=[Hold(candidate=name, check="copies", reason="it copies") for name in holds],
        metrics={"fid": metric or about("FID")},
    )
    common = {"suite": "images", "section": "images", "metric": "fid", "n": 100} | keys
    found = [
        Measurement(candidate=name, encoder=encoder, value=value, standard_error=error, **common)
        for encoder in encoders
        for name, (value, error) in pairs.items()
    ]
    return Results(created="", plan={}, versions={}, seconds=0, sections=[section], measurements=found)


def grid(text):
    rows = [line.strip("| ").split(" | ") for line in text.splitlines() if line.startswith("| ")]
    return {row[0]: row[1:] for row in rows if row[0] != ":--"}


def shown(*reports):
    return grid(table_markdown(paper_table({str(number): report for number, report in enumerate(reports)})))


def measure(out, candidates, reference=0, count=40):
    np.save("real.npy", pictures(60, reference))
    sets = {name: pictures(count, seed, brightness=10 * seed) for name, seed in candidates.items()}
    return reportgen.images("real.npy", sets, encoders="pixels", metrics="fid,recall", out=out, site=False)


def test_only_models_are_bold_and_ties_are():
    values = {"real": 1.0, "trick": 2.0, "copier": 3.0, "b": 4.0, "a": 4.0000001, "c": 15.5}
    assert shown(results(values, origins={"real": "real", "trick": "constructed"}, holds=["copier"])) == {
        "Model": ["FID ↓"],
        "real (real)": ["1.00"],
        "trick (constructed)": ["2.00"],
        "copier (held at review)": ["3.00"],
        "b": ["**4.00**"],
        "a": ["**4.00**"],
        "c": ["15.50"],
    }
    assert shown(results({"a": 1.0, "b": 2.0}, substitute=True))["a"] == ["1.00"]
    assert shown(results({"a": 1.0, "b": 2.0}, origins={"b": "real"}))["a"] == ["1.00"]
    density = shown(results({"a": 0.9, "b": 1.1, "c": 1.5}, about("Density", better="higher", ideal=1)))
    assert list(density.values()) == [["Density (best: 1)"], ["**0.900**"], ["**1.100**"], ["1.500"]]


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ([(68.551, 2.34), (176.1, 11.0)], "number", ["68.6 ± 2.3", "176.1 ± 11.0"]),
        ([(-0.00042, 0.00031), (0.0123, 0.002)], "number", ["-0.00042 ± 0.00031", "0.01230 ± 0.00200"]),
        ([-1e-13, 250.0], "number", ["0", "250"]),
        ([0.9996, 0.5], "share", ["99.96", "50.00"]),
        ([120.12, 120.38], "number", ["120.1", "120.4"]),
        ([4.0, 25.0], "count", ["4", "25"]),
    ],
)
def test_a_column_has_even_decimals(values, kind, expected):
    rows = shown(results(dict(zip("ab", values, strict=True)), about("M", kind, None)))
    assert rows["a"] + rows["b"] == expected


def test_another_n_or_version_gets_its_own_column():
    rows = shown(results({"a": 5.0}), results({"b": 4.0}, n=99, left_out=1), results({"a": 3.0}, n=2000))
    assert rows == {"Model": ["FID ↓<br>n = 100", "FID ↓<br>n = 2,000"], "a": ["5.00", "3.00"], "b": ["**4.00**", "–"]}
    assert shown(results({"a": 5.0}), results({"a": 4.0}, about("FID", version="2")))["a"] == ["5.00", "4.00"]


def test_the_notes_say_whose_values_come_from_mixed_precision():
    exact, fast = results({"a": 1.0}), results({"b": 2.0}, rounding=0.01)
    assert "mixed" not in table_markdown(paper_table({"exact": exact}))
    assert "net in mixed precision." in table_markdown(paper_table({"fast": fast}))
    assert "net in mixed precision for b." in table_markdown(paper_table({"exact": exact, "fast": fast}))


def test_reports_join_only_where_their_numbers_compare(cli):
    first, second = measure("one", {"z": 3, "a": 1}), measure("two", {"a": 1, "m": 2})
    rows = list(csv.DictReader(io.StringIO(cli("table", "one", "two", "--format", "csv").stdout)))
    assert [(row["model"], float(row["real / pixels / fid"]), row["real / pixels / fid: best"]) for row in rows] == [
        ("z", first.value("z", "fid"), ""),
        ("a", first.value("a", "fid"), "yes"),
        ("m", second.value("m", "fid"), ""),
    ]
    measure("other", {"a": 1}, reference=9)
    apart = cli("table", "one", "other", "--metrics", "FID", "--format", "markdown").stdout
    assert (grid(apart)["Model"], "by reference" in apart) == (["real (1)<br>FID ↓", "real (2)<br>FID ↓"], True)
    measure("again", {"a": 4})
    refused = cli("table", "one", "again")
    assert refused.exit_code == 2 and re.search(r"FID of 'a' on real is .* in one and .* in again", refused.output)
    assert cli("table", "one", "again", "--candidate", "z").exit_code == 0
    assert "did you mean 'recall'" in cli("table", "one", "--metrics", "recal").output
    Path("one/results.json").write_text(Path("one/results.json").read_text() + " ")
    assert "was edited" in cli("table", "one").output


def test_out_replaces_only_an_unedited_table_and_the_card_has_the_same(cli):
    measure("report", {"a": 1, "b": 2})
    assert [cli("table", "--out", "t.tex", "--metrics", key).exit_code for key in ("fid", "recall")] == [0, 0]
    edited = Path("t.tex").read_text().replace("Recall", "Mine")
    for name, text in (("t.tex", edited), ("mine.csv", "a,b\n")):
        Path(name).write_text(text)
        assert (cli("table", "--out", name).exit_code, Path(name).read_text()) == (2, text)
    cli("card", "report")
    assert Path("report/card/results.tex").read_text(encoding="utf-8") == cli("table").stdout


def test_quoted_results_are_marked_and_never_bold(cli):
    measure("report", {"a": 1, "b": 2})

    def quoting(text):
        Path("quoted.csv").write_text(text, encoding="utf-8")
        return cli("table", "--quoted", "quoted.csv", "--metrics", "fid,recall", "--format", "csv")

    text = "Method;Source;n;FID ↓;Recall (%)\na;Paper A;;0,001 ± 0,0005;100\nBig;Paper B;50k;3,17;-\n"
    rows = list(csv.DictReader(io.StringIO(quoting(text).stdout)))
    fid = "real / pixels / fid, n = 40"
    assert [(row["model"], row["source"], row[f"{fid}: best"]) for row in rows] == [
        ("a", "", "yes"),
        ("b", "", ""),
        ("a", "Paper A", ""),
        ("Big", "Paper B", ""),
    ]
    assert [rows[2][key] for key in (fid, f"{fid}: standard error", "real / pixels / recall")] == [
        "0.001",
        "0.0005",
        "1.0",
    ]
    assert (rows[3][fid], rows[3]["real / pixels / fid, n = 50,000"]) == ("", "3.17")
    for text, cause in {
        "model,fid\nX,3\n": "'X' has no source",
        "model,source,recall\nX,P,57\n": "write it as 0.57 or as 57%",
        "model,source,fid\nX,P,low\n": "'low' is not a number",
        "model,source,fid\nX,P,3\nX,P,4\n": "quoted twice",
        "model,source,dataset,fid\nX,P,CIFAR,3\n": "no dataset 'CIFAR'",
        "model,source,fdi\nX,P,3\n": "a column named fid or recall",
    }.items():
        refused = quoting(text)
        assert refused.exit_code == 2 and cause in refused.output


def test_users_text_stays_text():
    table = paper_table({"report": results({HOSTILE: 1.0, "b": 2.0}, holds=[HOSTILE])})
    markdown = table_markdown(table)
    assert ("<script>" in markdown, "[x]" in markdown, list(map(len, grid(markdown).values()))) == (
        False,
        False,
        [1] * 3,
    )
    assert r"\frac" not in table_latex(table)
    assert escape("β-VAE é 猫 a--b 5%\n_") == r"$\beta$-VAE \'{e} {[}U+732B{]} a-{}-b 5\% \_"


def test_a_large_table_is_split_and_loses_no_value():
    values = {f"model{row}": (100.0 + row, 1.5) for row in range(50)}
    latex = table_latex(paper_table({"report": results(values, encoders=[f"net{i}" for i in range(12)])}))
    parts = latex.split(r"\begin{table}")[1:]
    assert max(len(columns) for columns in re.findall(r"\{@\{\}l(r+)@", latex)) == 5
    assert max(len(re.findall(r"^model", part, re.M)) for part in parts) <= 34
    assert (latex.count(r"$\pm$\,1.5"), latex.count(r"\textbf{100.0}")) == (600, 12)
