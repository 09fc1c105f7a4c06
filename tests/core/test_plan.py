from pathlib import Path

import numpy as np
import pytest

import reportgen
from reportgen.core import progress
from reportgen.plan import load_plan
from tests.support import pictures, saved, write_folder, write_project


def test_all_errors_come_at_once_with_suggestions_and_before_any_work(cli):
    write_project()
    Path("empty").mkdir()
    Path("reportgen.yml").write_text(
        "titel: x\ndevice: tpu\nimages:\n  refrence: real.npz\n  encoders: [dinov2-smal]\n"
        "  candidates: [gone, empty, {path: good, origin: fake}]\n  gates: [fdi <= 3, recall >= 75, nonsense]\n"
    )
    result = cli("run")
    assert result.exit_code == 2
    for expected in (
        "reportgen.yml has 10 errors",
        "titel: unknown key; did you mean 'title'?",
        "images.refrence: unknown key; did you mean 'reference'?",
        "did you mean 'dinov2-small'?",
        "'gone' does not exist",
        "images.candidates[2].path: the folder 'empty' is empty",
        "images.candidates[3].origin",
        "no metric 'fdi'; did you mean 'fid'?",
        "recall is a share from 0 to 1",
        "cannot read the gate 'nonsense'",
        "unknown device 'tpu'",
    ):
        assert expected in result.output
    assert not Path("report").exists()


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "---\n# a comment\n\n" + text + "\n\n",
        lambda text: (
            text.replace("images:", "Images:").replace("reference", "REFERENCE").replace("intended_use", "Intended use")
        ),
        lambda text: text.replace("pixels", "Pixels").replace("fid <= 3", "FID<=3") + "human_checks:\n",
    ],
)
def test_a_plan_as_people_type_it(change):
    write_project()
    clean = load_plan(Path("reportgen.yml")).record()
    Path("reportgen.yml").write_bytes(change(Path("reportgen.yml").read_text()).encode())
    assert load_plan(Path("reportgen.yml")).record() == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title: a\ntitle: b\n", "line 2: the key 'title' is given twice"),
        ("title: a\nTitle: b\n", "the key 'title' is given twice"),
        ("schema: 2\n", "upgrade"),
        ("title: a\n", "nothing to measure"),
        ("", "must hold keys"),
        ("images:\n\treference: a\n", "line 2"),
        ("title: !!python/object/apply:os.getcwd []\n", "could not determine a constructor"),
        ("a: " + "[" * 5000 + "]" * 5000, "nested"),
        ("a: &a [*a]", "nested"),
        ("#" * 300_000, "the limit is"),
        ("a0: &a0 [x, x, x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12)), "aliases"),
        (
            "a0: &a0 {x: 1}\n" + "".join(f"a{i + 1}: &a{i + 1} {{<<: [{f'*a{i}, ' * 9}]}}\n" for i in range(8)),
            "aliases",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_bad_plans_get_one_message(cli, text, message):
    Path("reportgen.yml").write_text(text)
    result = cli("run")
    assert (result.exit_code, message in result.output) == (2, True), result.output


def test_names_that_yaml_would_turn_into_something_else_stay_as_typed():
    write_folder("1.10", pictures(2))
    Path("plan.yml").write_text("images:\n  candidates: [1.10, {path: 1.10, name: no}, {path: 1.10, name: 007}]\n")
    assert [c.name for c in load_plan(Path("plan.yml")).sections[0].candidates] == ["1.10", "no", "007"]


def test_paths_start_from_the_plan_and_out_from_the_working_folder(cli, monkeypatch, tmp_path):
    write_project()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert cli("run", "../reportgen.yml", "--no-site").exit_code == 1
    assert (tmp_path / "report" / "results.json").exists()
    cli("run", "../reportgen.yml", "--no-site", "--out", "here", "--seed", 5, "--gate", "recall >= 0.1")
    assert saved("here")["plan"]["seeds"] == [5]
    assert {verdict["gate"] for verdict in saved("here")["verdicts"]} == {"fid <= 3", "recall >= 0.1"}
    assert sorted(path.name for path in Path("here").iterdir()) == [".reportgen", "data", "results.json", "tables"]


def test_a_suite_command_builds_the_same_plan_as_a_file(cli):
    write_project()
    Path("reportgen.yml").write_text(Path("reportgen.yml").read_text().replace("  least_samples: 50\n", ""))
    cli("run", "--no-site")
    cli(
        "images",
        "real.npz",
        "good",
        "bright.npy",
        "--encoder",
        "pixels",
        "--gate",
        "fid <= 3",
        "--no-site",
        "--out",
        "b",
    )
    assert saved("b")["plan"]["images"] == saved()["plan"]["images"]
    assert saved("b")["measurements"] == saved()["measurements"]


def test_python_code_needs_the_flag(cli):
    write_project()
    Path("mine.py").write_text("open('ran', 'w').close()\ndef means(batch):\n    return batch.mean((1, 2))\n")
    Path("reportgen.yml").write_text(Path("reportgen.yml").read_text().replace("pixels", "mine.py:means"))
    refused = cli("run", "--no-site")
    assert (refused.exit_code, "--allow-code" in refused.output, Path("ran").exists()) == (2, True, False)
    cli("run", "--no-site", "--allow-code")
    assert saved()["measurements"][0]["encoder"] == "means"


@pytest.mark.parametrize("role", ["model-card", "course", "review"])
def test_init_writes_a_valid_plan_and_never_overwrites(cli, role):
    assert cli("init", "project", "--for", role).exit_code == 0
    for name in ("data/real", "data/train", "samples"):
        write_folder(f"project/{name}", pictures(1))
    assert load_plan(Path("project/reportgen.yml")).sections
    Path("project/reportgen.yml").write_text("mine")
    assert cli("init", "project").exit_code == 2
    assert Path("project/reportgen.yml").read_text() == "mine"


def test_python_keywords_are_checked_like_plan_keys():
    with pytest.raises(reportgen.ReportgenError, match="samples"):
        reportgen.images(np.ones((9, 3)), np.ones((9, 3)), samples=1)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("images: {reference: ., candidates: .}\ngates: [fid <= 3]", "indent it under 'images'"),
        ("title: DDPM: a study", "put quotes round"),
        ("images: {reference: ., candidates: ., encoders: inception}", "'inception-2015'"),
    ],
)
def test_common_slips_get_their_remedy(cli, text, hint):
    Path("reportgen.yml").write_text(text)
    assert hint in cli("run", ".").output


def test_long_work_shows_progress_in_a_log(monkeypatch, caplog):
    monkeypatch.setattr(progress, "_LOG_EVERY_SECONDS", -1)
    with caplog.at_level("INFO", "reportgen"), progress.progress("Encoding", 8) as advance:
        advance(2)
    assert caplog.messages == ["Encoding: 25%"]
