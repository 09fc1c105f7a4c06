import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from reportgen.core.folder import OwnedFolder
from reportgen.core.hashing import file_digest
from reportgen.measuring import package_versions
from reportgen.report import brief as brief_parts
from tests.support import git, pictures, saved, write_project

CHECKS = "human_checks: [I looked at the samples., The licence fits.]\n"


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def brief():
    return Path("report/docs/index.md").read_text()


def test_a_lock_is_written_before_the_samples_exist_and_every_change_is_listed(cli):
    write_project()
    Path("good").rename("later")
    assert cli("freeze").exit_code == 0
    Path("later").rename("good")
    cli("run")
    assert "**as declared**" in brief()
    assert "not committed to git" in Path("report/docs/protocol.md").read_text()
    git("init")
    git("add", "reportgen.lock")
    git("commit", "-m", "Lock")
    edit("reportgen.yml", "fid <= 3", "fid <= 30")
    np.savez("real.npz", pictures(120, 9))
    cli("run", "--seed", 4)
    declaration = saved()["declaration"]
    assert declaration["commit"] == git("rev-parse", "HEAD").strip()
    changes = {change["key"]: (change["old"], change["new"]) for change in declaration["changes"]}
    assert changes.pop("images.reference (SHA-256)")[1] == file_digest(Path("real.npz"))
    assert changes == {"seeds": ([0], [4]), "images.gates": (["fid <= 3"], ["fid <= 30"])}
    assert "| images.gates | fid &#60;= 3 | fid &#60;= 30 |" in brief()
    assert "--replace" in cli("freeze").output
    assert cli("freeze", "--replace").exit_code == 0


def test_putting_another_encoder_first_is_a_change_of_plan(cli):
    write_project("  samples: 8\n")
    edit("reportgen.yml", "encoders: pixels", "encoders: [pixels, resnet18]")
    cli("freeze")
    cli("run", "--no-site", "--out", "old")
    edit("reportgen.yml", "[pixels, resnet18]", "[resnet18, pixels]")
    cli("run", "--no-site")
    change = {"key": "images.encoders", "old": ["pixels", "resnet18"], "new": ["resnet18", "pixels"]}
    assert (saved("old")["declaration"]["changes"], saved()["declaration"]["changes"]) == ([], [change])
    assert "| images.encoders | pixels; resnet18 | resnet18; pixels |" in cli("diff", "old", "report").output


def test_freeze_leaves_a_file_that_is_not_its_own(cli):
    write_project()
    Path("reportgen.lock").write_text("mine")
    assert (cli("freeze", "--replace").exit_code, Path("reportgen.lock").read_text()) == (2, "mine")


def test_a_cloned_project_verifies(cli, monkeypatch):
    Path("project").mkdir()
    monkeypatch.chdir("project")
    write_project(CHECKS)
    cli("run")
    Path(".gitignore").write_text("site\n")
    git("init")
    git("add", ".")
    git("commit", "-m", "Report")
    monkeypatch.chdir("..")
    git("clone", "project", "clone")
    Path("project").rename("gone")
    result = cli("verify", "clone/report", "--recompute")
    assert result.exit_code == 0, result.output
    Path("clone/report").rename("alone")
    assert "real.npz was not found" in cli("verify", "alone").output
    assert cli("verify", "alone", "--project", "clone").exit_code == 0


def test_inputs_from_elsewhere_are_found_through_the_plan_or_near_a_named_folder(cli, monkeypatch):
    data = Path.cwd() / "someone" / "data"
    data.mkdir(parents=True)
    Path("project").mkdir()
    monkeypatch.chdir("project")
    write_project()
    monkeypatch.setattr(Path, "home", lambda: data.parent)
    for name, key in (("real.npz", "reference: real.npz"), ("good", "[good")):
        Path(name).rename(data / name)
        edit("reportgen.yml", key, key.replace(name, (data / name).as_posix()))
    cli("run")
    assert "someone" not in json.dumps(saved())
    assert cli("verify", "--recompute").exit_code == 0
    Path("reportgen.yml").unlink()
    lacking = cli("verify")
    assert (lacking.exit_code, "Differs" in lacking.output, "pages follow" in lacking.output) == (1, False, True)
    assert cli("verify", "--data", data.parent).exit_code == 0
    assert "good was not found" not in cli("verify", "--data", data / "good").output


def test_a_card_must_follow_from_the_results_and_its_authors_own_words_are_free(cli):
    write_project()
    cli("run")
    cli("card", "--candidate", "bright", "--dataset", "owner/set")
    cli("card", "--candidate", "bright")
    assert "type: owner/set" in Path("report/card/README.md").read_text()
    edit("report/card/README.md", "# bright\n", "# bright\n\nMy own words.\n")
    assert cli("verify").exit_code == 0
    edit("report/card/README.md", "| fail |", "| pass |")
    assert "card/README.md was edited" in cli("verify").output
    shutil.rmtree("report/card")
    cli("card")
    cli("handout")
    np.savez("real.npz", pictures(120, 9))
    assert "written again: answers-0.html, card, handout-0.html" in cli("run").output
    assert "older than the results" in cli("verify").output
    cli("card")
    assert (cli("verify").exit_code, "owner/set" in Path("report/card/README.md").read_text()) == (0, False)


def test_edited_results_reach_no_card_or_handout(cli):
    write_project()
    cli("run", "--no-site")
    edit("report/results.json", fid_of_good(), "0.25")
    for command in (["card"], ["handout"], ["diff", "report", "report"]):
        assert "edited after reportgen wrote" in cli(*command).output


def test_pages_of_another_version_are_held_to_their_hashes(cli, monkeypatch):
    write_project()
    with monkeypatch.context() as earlier:
        earlier.setitem(package_versions(), "reportgen", "0.0.1")
        earlier.setitem(brief_parts.ASKS, "fidelity", "Earlier words.")
        cli("run")
        cli("card")
    result = cli("verify")
    assert (result.exit_code, "only held to their recorded hashes" in result.output) == (0, True), result.output
    edit("report/docs/index.md", "Recommended: good", "Recommended: bright")
    assert "docs/index.md was edited" in cli("verify").output


def fid_of_good():
    return str(saved()["measurements"][0]["value"])


@pytest.mark.parametrize(
    ("tamper", "named"),
    [
        (lambda: Path("good/0003.png").unlink(), "the input good has changed"),
        (lambda: edit("report/results.json", fid_of_good(), "0.25"), "fid of good in images (pixels) is 0.25"),
        (lambda: edit("report/results.json", '"fail"', '"pass"'), "the verdict on 'fid <= 3' for bright is pass"),
        (
            lambda: edit("report/docs/index.md", "Recommended: good", "Recommended: bright"),
            "docs/index.md does not follow",
        ),
        (lambda: edit("report/site/images.html", "Blind spot", "Strength"), "site/images.html does not follow"),
        (lambda: edit("report/tables/images/samples-1.csv", "0001", "9999"), "samples-1.csv is missing, or is not"),
    ],
)
def test_verify_names_each_edit(cli, tamper, named):
    write_project()
    cli("run")
    tamper()
    result = cli("verify")
    assert (result.exit_code, named in result.output) == (1, True), result.output


def test_only_recomputing_finds_a_thorough_forgery(cli):
    write_project()
    cli("run")
    edit("report/results.json", fid_of_good(), "0.25")
    manifest = OwnedFolder(Path("report")).written() | {"results.json": file_digest(Path("report/results.json"))}
    Path("report/.reportgen/written.json").write_text(json.dumps(manifest))
    cli("render")
    assert cli("verify").exit_code == 0
    assert "fid of good in images (pixels) is 0.25" in cli("verify", "--recompute").output


def test_signatures_hold_for_these_results_only(cli):
    write_project(CHECKS)
    edit("reportgen.yml", "[good, bright.npy]", "good")
    assert cli("run").exit_code == 1
    assert "Recommended once the human checks are signed: good" in brief()
    assert "2. The licence fits." in cli("sign", "--by", "The reviewer").output
    assert "still due: 0" in cli("sign", "--by", "The reviewer", "--check", 1, "--check", 2).output
    assert ("Recommended: good" in brief(), cli("verify").exit_code, cli("run").exit_code) == (True, 0, 0)
    assert "signed report of another plan" in cli("images", "real.npz", "good", "--encoder", "pixels").output
    Path("good/0003.png").unlink()
    result = cli("run")
    assert (result.exit_code, "signatures of The reviewer are void" in result.output) == (1, True)
    assert "is void" in brief()


def test_diff_shows_changes_and_declines_across_protocols(cli):
    write_project()
    cli("run", "--no-site", "--out", "old")
    np.save("bright.npy", pictures(60, 2))
    cli("run", "--no-site", "--out", "new")
    text = cli("diff", "old", "new").output
    assert "| bright | fid ≤ 3 | fail | pass |" in text
    assert [line for line in text.splitlines() if line.startswith("| bright | FID (pixels)") and "(better)" in line]
    assert "| good |" not in text
    np.savez("real.npz", pictures(120, 9))
    cli("run", "--no-site", "--out", "new")
    text = cli("diff", "old", "new").output
    assert ("not compared, because the protocol differs" in text, "FID" in text) == (True, False)


def test_publish_pushes_the_site_and_spares_a_branch_of_the_users_own(cli):
    write_project()
    cli("run", "--no-site")
    assert "inside a git repository" in cli("publish").output
    git("init", "--bare", "remote.git")
    for command in (["init"], ["config", "user.name", "Tester"], ["config", "user.email", "tester@example.org"]):
        git(*command)
    git("add", "reportgen.yml")
    git("commit", "-m", "Plan")
    assert "no remote named 'origin'" in cli("publish").output
    git("remote", "add", "origin", "remote.git")
    for _ in range(2):
        assert cli("publish").exit_code == 0
    assert git("show", "gh-pages:index.html", cwd="remote.git") == Path("report/site/index.html").read_text()
    git("clone", "--branch", "gh-pages", "remote.git", "pages")
    Path("pages/CNAME").write_text("reports.example.org")
    for command in (["add", "CNAME"], ["commit", "-m", "Create CNAME"], ["push"]):
        git(*command, cwd="pages")
    assert cli("publish").exit_code == 0
    assert git("show", "gh-pages:CNAME", cwd="remote.git") == "reports.example.org"
    git("branch", "docs")
    assert "git could not commit" in cli("publish", "--branch", "docs/report").output
    git("push", "origin", "HEAD:refs/heads/mine")
    assert "did not publish" in cli("publish", "--branch", "mine").output
    assert git("ls-tree", "--name-only", "mine", cwd="remote.git") == "reportgen.yml\n"
