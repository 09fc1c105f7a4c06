import csv
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from huggingface_hub import ModelCard

import reportgen
from reportgen.report.readme import END, MARK, START, updated_card
from tests.support import saved, snapshot, write_project

THEIR_RESULT = """\
    - task: {type: image-classification}   # measured by the authors
      dataset: {type: other, name: Other}
      metrics:
        - type: accuracy
          value: 0.50
"""
CARDS = {
    "rich": f"---\n# about the model\nlicense: 'mit'\nmodel-index:\n  - name: theirs\n    results:\n{THEIR_RESULT}"
    f"\n# tags follow\ntags: [b, a]\nodd_key: {{x: 1}}\n---\n# Mine\n\nWords --- and more.\n",
    "no index": "---\nlicense: mit\n---\n\nWords.",
    "no metadata": "# Mine\n",
    "windows": "---\r\nlicense: mit\r\n---\r\nWörds.\r\n",
}  # fmt: skip


@pytest.fixture
def report(cli, in_empty_folder):
    write_project()
    cli("run")


def test_the_hub_library_parses_the_card_back(report, cli):
    assert cli("card").exit_code == 0
    card = ModelCard.load("report/card/README.md")
    fid = card.data.eval_results[0]
    assert (fid.task_type, fid.dataset_name, fid.metric_type, fid.metric_config) == (
        "unconditional-image-generation",
        "real",
        "fid",
        "pixels",
    )
    assert fid.metric_value == pytest.approx(saved()["measurements"][0]["value"], rel=1e-5)
    assert "verified" not in str(card.data)
    assert "Memorization was not measured" in card.text
    figures = re.findall(r"!\[.*?\]\((.*?)\)", card.text)
    assert figures and all(Path("report/card", name).is_file() for name in figures)
    with Path("report/card/results.csv").open() as file:
        assert [float(row["value"]) for row in csv.DictReader(file)] == [m["value"] for m in saved()["measurements"]]
    assert "did you mean 'bright'" in cli("card", "--candidate", "brigth").output


@pytest.mark.parametrize("kind", CARDS)
def test_updating_a_card_keeps_every_other_line_and_is_idempotent(report, cli, kind):
    readme = Path("README.md")
    readme.write_bytes(CARDS[kind].encode())
    cli("card", "--update", readme, "--candidate", "bright")
    readme.write_bytes(readme.read_bytes() + b"Added later.")
    assert cli("card", "--update", readme).exit_code == 0
    once = snapshot(".")
    cli("card", "--update", readme)
    assert snapshot(".") == once
    lines = iter(readme.read_text(encoding="utf-8").splitlines())
    assert all(line in lines for line in [*CARDS[kind].splitlines(), START, END, "Added later."])
    assert (b"\n" not in readme.read_bytes().replace(b"\r\n", b"")) == (kind == "windows")
    found = [(result.metric_type, result.metric_value) for result in ModelCard.load(readme).data.eval_results]
    assert [value for key, value in found if key == "fid"] == [
        pytest.approx(saved()["measurements"][0]["value"], rel=1e-5)
    ]
    assert (("accuracy", 0.5) in found) == (kind == "rich")


THEIRS = "{task: {type: t}, dataset: {type: d, name: 'D # no comment'}, metrics: [{type: accuracy, value: 1}]}"
LAYOUTS = [
    "model-index: # 1\n",
    "model-index: [] # 1\n# 2\nlicense: mit\n",
    "model-index: [ # 1\n  ] # 2\n",
    "model-index:\n- name: base # 1\n  results: [] # 2\n# 3\n- name: Owner/Good\n  results: [] # 4\n",
    "model-index:\n  - name: good # 1\n    results: # 2\n  - name: base\n    results: []\n",
    "model-index:\n  - name: good # 1\n  # 2\ntags: [a]\n",
    "model-index:\n  - results: null # 1\n    name: good\n",
    f"model-index:\n  - name: good\n    results: [ # 1\n      {THEIRS}, # 2\n    ] # 3\n",
    f"model-index: [{{name: base, results: [{THEIRS}]}}, # 1\n  {{name: good}}] # 2\n",
    f"{{license: mit, # 1\n model-index: [{{name: good, results: [{THEIRS}]}}]}}\n",
    f"x: &x {THEIRS}\nmodel-index:\n- name: good\n  results:\n  - note: |\n      text\n  - *x # 1\n",
    "{license: mit} # 1\n",
    "# 1\n",
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_results_go_under_their_own_model_and_comments_stay_in_any_layout(layout, newline):
    def update(text, name, value):
        results = [{"task": {"type": "t"}, "metrics": [{"type": "fid", "value": value, "args": MARK}]}] * 2
        return updated_card(text, {"name": name, "results": results}, f"About **{name}**.\n", "card")

    def listed(text):
        models = (yaml.safe_load(text.split("---")[1]) or {}).get("model-index") or []
        return {model["name"]: model.get("results") or [] for model in models}

    original = f"---\n{layout}---\n".replace("\n", newline)
    text = update(update(original, "bright", 7), "good", 8)
    text = text.replace(f"value: 8{newline}", f"value: 8 # 9{newline}").replace(
        "value: 8,", f"value: 8, # 9{newline}    "
    )
    text = update(text, "good", 5)
    assert update(text, "good", 5) == text
    assert sorted(re.findall(r"# \d", text)) == [*re.findall(r"# \d", layout), "# 9", "# 9"]
    assert ("\n" in text.replace("\r\n", "")) == (newline == "\n")
    models = listed(text)
    (own,) = (name for name in models if name.lower().endswith("good"))
    assert [models[own].pop()["metrics"][0]["value"] for _ in range(2)] == [5, 5]
    assert models == {own: []} | listed(original)


def test_the_task_and_the_model_can_come_from_the_card_or_be_named(report, cli):
    def written(*flags):
        assert "README.md, about good" in cli("card", "--update", "README.md", *flags).output
        models = yaml.safe_load(Path("README.md").read_text().split("---")[1])["model-index"]
        return {model["name"]: [result["task"]["type"] for result in model["results"]] for model in models}

    Path("README.md").write_text("---\npipeline_tag: text-to-image\nmodel-index: [{name: mine, results: []}]\n---\n")
    assert written() == {"mine": [], "good": ["text-to-image"]}
    assert written("--model", "mine", "--task", "image-to-image") == {"mine": ["image-to-image"]}
    assert cli("verify").exit_code == 0
    assert written() == {"mine": [], "good": ["text-to-image"]}


@pytest.mark.parametrize("order", [1, -1])
def test_the_default_subject_of_a_card_does_not_depend_on_order(cli, order):
    real, made = np.random.default_rng(0).normal(size=(2, 200, 2))
    sections = [
        {"reference": real, "candidates": [{"name": name, "path": made} for name in names[::order]], "gates": gate}
        for names, gate in (("a", "fid <= 0"), ("bc", "fid <= 9"), ("de", "fid <= 9"))
    ]
    reportgen.run({"images": sections[::order]}, site=False)
    output = cli("card").output
    assert ("README.md, about b;" in output, "as well be about c, d or e" in output) == (True, True), output


@pytest.mark.parametrize("text", [f"{START}\nno end", "---\nmodel-index: 3\n---\n", "---\n: [\n---\n"])
def test_a_card_that_cannot_be_updated_safely_is_left_alone(report, cli, text):
    Path("README.md").write_text(text)
    result = cli("card", "--update", "README.md")
    assert (result.exit_code, "left as it is" in result.output, Path("README.md").read_text()) == (2, True, text)


def test_handouts_vary_by_seed_and_keep_their_answers_apart(report, cli):
    for seed in (0, 1):
        cli("handout", "--seed", seed)
    first, second, key = (
        Path("report", name).read_text() for name in ("handout-0.html", "handout-1.html", "answers-0.html")
    )
    assert re.findall("Exercise.*", first) != re.findall("Exercise.*", second)
    assert first.count("Exercise") == key.count("Exercise") >= 3
    assert ("<math" in first, "data:image/svg+xml" in first, "Recommended:" in first, "Recommended: good" in key) == (
        True,
        True,
        False,
        True,
    )
    cli("handout", "--seed", 0)
    assert Path("report/handout-0.html").read_text() == first


def test_notes_and_templates_survive_a_rerun_and_travel_with_the_report(cli):
    write_project("notes: notes\ntemplates: mine\n")
    for name, text in (
        ("notes/index.md", "Our **own** words."),
        ("mine/protocol.md.j2", "# {{ plan.title }}, our way"),
    ):
        Path(name).parent.mkdir()
        Path(name).write_text(text)
    for _ in range(2):
        cli("run")
    assert "Our <strong>own</strong> words." in Path("report/site/index.html").read_text()
    Path("notes/index.md").write_text("Newer words.")
    cli("render")
    Path("elsewhere").mkdir()
    Path("report").rename("elsewhere/report")
    assert cli("render", "elsewhere/report").exit_code == 0
    assert "Newer words." in Path("elsewhere/report/docs/index.md").read_text()
    assert "Trial, our way" in Path("elsewhere/report/docs/protocol.md").read_text()


@pytest.mark.parametrize("template", ["{% if %}", "{{ missing }}", "{{ plan.__class__.__mro__ }}", "{{ 1 / 0 }}"])
def test_a_broken_template_is_named(cli, template):
    write_project("templates: mine\n")
    Path("mine").mkdir()
    Path("mine/brief.md.j2").write_text(template)
    result = cli("run")
    assert (result.exit_code, "the template brief.md.j2" in result.output) == (2, True)


def test_pages_go_into_an_existing_site_and_touch_nothing_else(cli, visit):
    write_project("embed_in: host/docs/results\n")
    own = {
        "mkdocs.yml": b"site_name: Host\ntheme: {name: material, font: false}\nmarkdown_extensions:\n"
        b"  [admonition, attr_list, md_in_html, pymdownx.superfences, pymdownx.tabbed: {alternate_style: true}]\n",
        "docs/index.md": b"# Host",
        "docs/results/mine.md": b"# Mine",
    }
    Path("host/docs/results").mkdir(parents=True)
    for name, data in own.items():
        Path("host", name).write_bytes(data)
    cli("run")
    cli("run", "--seed", 1)
    assert own.items() <= snapshot("host").items()
    assert all(name in own or name.startswith("docs/results/") for name in snapshot("host"))
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--strict"], cwd="host", capture_output=True, check=True)
    with visit(Path("host")) as page:
        page.goto("results/images/")
        page.locator("th button").first.wait_for()
        assert page.locator(".rg-bar").first.evaluate("bar => getComputedStyle(bar).display") == "block"
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_fifty_thousand_samples_and_twenty_candidates_make_no_large_page():
    rng = np.random.default_rng(0)
    candidates = [{"name": f"model {index}", "path": rng.normal(index / 20, size=(50_000, 2))} for index in range(20)]
    images = {
        "reference": rng.normal(size=(2000, 2)),
        "candidates": candidates,
        "neighbour_samples": 500,
        "gates": "fid <= 1",
    }
    reportgen.run({"images": images, "coverage": {"candidates": candidates}})
    for page in Path("report/site").glob("*.html"):
        shown = {
            Path("report/site", name)
            for name in re.findall(r'src="(assets/(?!javascripts)[^"#]+)[#"](?!only-dark)', page.read_text())
        }
        assert sum(path.stat().st_size for path in (page, *shown)) < 2e6, page
