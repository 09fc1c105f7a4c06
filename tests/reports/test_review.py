import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import reportgen
from reportgen.core.folder import OwnedFolder
from reportgen.core.hashing import file_digest
from reportgen.core.results import Hold
from reportgen.measuring import package_versions
from reportgen.report import brief as brief_parts
from reportgen.review import publishing
from reportgen.suites import suite_named
from reportgen.suites.recorder import Recorder
from tests.support import git, pictures, saved, snapshot, write_folder, write_project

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
    cli("cache", "--clear", "places")
    assert cli("verify").exit_code == 0
    Path("reportgen.yml").rename("other.yaml")
    assert cli("verify").exit_code == 0
    Path("other.yaml").unlink()
    lacking = cli("verify")
    assert (lacking.exit_code, "Differs" in lacking.output, "pages follow" in lacking.output) == (4, False, True)
    assert cli("verify", "--data", data.parent).exit_code == 0
    assert "good was not found" not in cli("verify", "--data", data / "good").output


@pytest.mark.parametrize("way", ["command", "python", "plan"])
def test_inputs_are_found_on_the_machine_that_made_the_report(cli, monkeypatch, tmp_path, way):
    data, project, out = (tmp_path / "someone" / "data", tmp_path / "project", tmp_path / "out")
    monkeypatch.setattr(Path, "home", lambda: data.parent)
    for folder in (data, project):
        folder.mkdir(parents=True)
        monkeypatch.chdir(folder)
        write_project()
    if way == "command":
        cli("images", data / "real.npz", "good", "--encoder", "pixels", "--no-site", "--out", out)
    elif way == "python":
        reportgen.images(data / "real.npz", "good", encoders="pixels", site=False, out=out)
    else:
        edit("reportgen.yml", "real.npz", (data / "real.npz").as_posix())
        cli("run", Path("reportgen.yml").rename("trial.plan"), "--no-site", "--out", out)
    assert (saved(out)["project"], "someone" in json.dumps(saved(out))) == (None, False)
    monkeypatch.chdir(tmp_path)
    assert cli("verify", out, "--recompute").exit_code == 0
    np.savez(data / "real.npz", pictures(120, 9))
    assert "(elsewhere)/real.npz has changed" in cli("verify", out).output
    (data / "real.npz").unlink()
    assert cli("verify", out).exit_code == 4
    (project / "good" / "0003.png").unlink()
    assert cli("verify", out).exit_code == 1


def test_the_original_does_not_vouch_for_a_changed_copy_of_the_project(cli, monkeypatch):
    Path("project").mkdir()
    monkeypatch.chdir("project")
    write_project()
    cli("run", "--no-site")
    shutil.copytree(".", "../copy")
    Path("../copy/good/0003.png").unlink()
    assert "the input good has changed" in cli("verify", "../copy/report").output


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
        (
            lambda: edit("report/results.json", '"fail"', '"pass"'),
            "the verdict on 'fid <= 3' for bright in images is pass",
        ),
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


def forge(change):
    change(results := saved())
    Path("report/results.json").write_text(json.dumps(results))
    manifest = OwnedFolder(Path("report")).written() | {"results.json": file_digest(Path("report/results.json"))}
    Path("report/.reportgen/written.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda r: r["measurements"][0].update(value=0.25), "fid of good in images (pixels) is 0.25"),
        (lambda r: r["measurements"][0].update(n=5000), "the n of fid of good in images (pixels) is 5000"),
        (lambda r: r["measurements"].insert(0, r["measurements"][0] | {"value": 0.25}), "(pixels) is 0.25 and"),
        (lambda r: r["sections"][0].update(gates=[]), "list of gates of the section images is []"),
    ],
)
def test_only_recomputing_finds_a_thorough_forgery(cli, change, named):
    write_project()
    cli("run")
    forge(change)
    cli("render")
    assert cli("verify").exit_code == 0
    result = cli("verify", "--recompute")
    assert (result.exit_code, named in result.output) == (1, True), result.output


def test_a_false_verdict_cannot_hide_behind_the_true_one(cli):
    write_project()
    cli("run", "--no-site")
    forge(lambda results: results["verdicts"].insert(0, results["verdicts"][1] | {"status": "pass"}))
    assert "for bright in images is pass and fail" in cli("verify").output


def test_recomputing_finds_a_dropped_hold_and_spares_an_earlier_release_what_it_lacked(cli, monkeypatch, empty_cache):
    def finish(recorder, plain=Recorder.finish):
        found = plain(recorder)
        recorder.section.holds.append(Hold(candidate="good", check="later", reason="a later check tripped"))
        return [*found, found[0].model_copy(update={"metric": "later"})]

    write_project()
    cli("run", "--no-site")
    monkeypatch.setattr(Recorder, "finish", finish)
    output = cli("verify", "--recompute").output
    assert "the hold 'later' on good in images is absent" in output
    assert "later of good in images (pixels) is absent" in output
    forge(lambda results: results["versions"].update(reportgen="0.0.1"))
    result = cli("verify", "--recompute")
    assert (result.exit_code, "would hold at review good in images: a later" in result.output) == (0, True)


def test_a_stored_report_verifies_as_it_is(cli):
    shutil.copytree(Path(__file__).parent / "stored", "stored")
    result = cli("verify", "stored/0.2.0/report", "--recompute")
    assert result.exit_code == 0, result.output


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


@pytest.fixture
def repository(cli, in_empty_folder):
    """A report that shows source pictures, in a repository with a remote."""
    write_project("  training: real.npz\nshow_sources: true\nembed_in: host\n")
    cli("run")
    for command in ("init --bare remote.git", "init", "config user.name Tester", "config user.email tester@example.org",
                    "remote add origin remote.git", "add reportgen.yml", "commit -m Plan"):  # fmt: skip
        git(*command.split())


def push_by_hand(name, *options):
    shutil.rmtree("pages", ignore_errors=True)
    git("clone", "--branch", "gh-pages", "remote.git", "pages")
    Path("pages", name).write_text("mine")
    for command in (["add", name], ["commit", *(options or ("-m", "Mine"))], ["push", "--force"]):
        git(*command, cwd="pages")
    return git("rev-parse", "HEAD", cwd="pages")


def test_a_withdrawn_picture_is_in_no_history_and_no_other_site(repository, cli):
    assert cli("publish").exit_code == 0
    before = snapshot("report/site")
    push_by_hand("CNAME")
    edit("reportgen.yml", "show_sources: true\n", "")
    cli("run")
    after = snapshot("report/site").values()
    withdrawn = [
        data for name, data in before.items() if name.endswith((".png", ".jpg", ".webp")) and data not in after
    ]
    for name in ("report/site/kept.png", "report/docs/assets/kept.png"):
        Path(name).write_bytes(withdrawn[0])
    cli("run")
    assert "did not write them: site/kept.png" in cli("publish").output
    blob = git("hash-object", "report/site/kept.png").strip()
    for place in (".", "remote.git"):
        assert blob not in git("rev-list", "--objects", "--all", cwd=place)
        assert (git("rev-list", "--count", "gh-pages", cwd=place), git("show", "gh-pages:CNAME")) == ("1\n", "mine")
    assert not set(withdrawn) & set(snapshot("host").values())
    cli("run", "--no-site")
    assert snapshot("host") == {}


def test_publish_destroys_no_commit_of_anyone_else(repository, cli, monkeypatch):
    def tip():
        return git("rev-parse", "gh-pages", cwd="remote.git")

    monkeypatch.setattr(publishing, "render", lambda _: None)
    git("push", "origin", "HEAD:refs/heads/gh-pages")
    monkeypatch.chdir("good")
    assert [cli("publish", "../report", *flags).exit_code for flags in ([], ["--replace"], [])] == [2, 0, 0]
    monkeypatch.chdir("..")
    assert git("log", "--format=%s", "gh-pages").splitlines() == ["Publish a reportgen report", "Plan"]
    assert git("show", "gh-pages:index.html") == Path("report/site/index.html").read_text()
    for options in ((), ("--amend", "--no-edit")):
        theirs = push_by_hand("mine.html", *options)
        assert ("did not publish" in cli("publish").output, tip()) == (True, theirs)
        assert theirs.strip() in cli("publish", "--replace").output
    push_by_hand("mine.html")
    buried = push_by_hand("index.html", "-m", "Publish a reportgen report")
    assert (cli("publish").exit_code, tip()) == (2, buried)
    cli("publish", "--replace")
    meanwhile = []
    monkeypatch.setattr(publishing, "render", lambda _: meanwhile.append(push_by_hand("late.html")))
    assert ("could not commit or push" in cli("publish").output, [tip()]) == (True, meanwhile)


def test_the_protocol_pages_steps_work_as_printed_and_leave_the_report_alone(cli, monkeypatch, tmp_path):
    def follow():
        steps = re.findall("^reportgen (.*)", Path("report/docs/protocol.md").read_text(), re.MULTILINE)
        return [cli(*step.replace("REPORT_DIR", "report").split()) for step in steps]

    for name in ("project", "someone"):
        Path(name).mkdir()
    monkeypatch.chdir("project")
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "someone")
    write_project()
    reference = Path("real.npz").rename(tmp_path / "someone" / "real.npz")
    cli("images", reference, "good", "--encoder", "pixels")
    before = snapshot("report")
    done = follow()
    assert [result.exit_code for result in done] == [0, 0, 0]
    assert ("No value changed" in done[-1].output, "### Plan" in done[-1].output) == (True, False)
    assert [cli("run", "report", *out).exit_code for out in ([], ["--out", "report"])] == [2, 2]
    assert snapshot("report") == before
    forge(lambda results: results["measurements"][0].update(value=0.25))
    cli("render")
    assert (follow()[0].exit_code, fid_of_good()) == (1, "0.25")


def test_a_rejection_fails_the_run_until_its_own_signer_takes_it_back(cli):
    write_project("human_checks: The licence fits.\n")
    edit("reportgen.yml", "[good, bright.npy]", "good")
    cli("run")
    rejecting = cli("sign", "--by", "Legal", "--check", 1, "--reject", "--note", "No consent.")
    other = cli("sign", "--by", "The author", "--check", 1, "--note", "Looks fine.")
    assert "still due: 0. Rejected: 1" in other.output
    run, verify = cli("run"), cli("verify")
    assert all(re.search("Rejected by Legal.*No consent", done.output) for done in (rejecting, other, run, verify))
    assert all("Looks fine." in done.output for done in (other, run, verify))
    assert (run.exit_code, verify.exit_code, saved()["verdicts"][-1]["status"]) == (1, 0, "fail")
    assert "No candidate qualifies" in brief()
    cli("sign", "--by", "Legal", "--check", 1)
    assert (cli("run").exit_code, "Recommended: good" in brief()) == (0, True)


def test_signatures_survive_a_rerun_with_the_same_numbers(cli, empty_cache, monkeypatch):
    write_folder("photos", pictures(1, side=32))
    write_project(CHECKS + "synthesis: {candidates: photos/0000.png, network: pixel, steps: 2, size: 32}\n")
    edit("reportgen.yml", "[good, bright.npy]", "[{path: good, description: Ours}]")
    cli("freeze")
    first = cli("run", "--no-site")
    assert cli("sign", "--by", "The reviewer", "--check", 1, "--check", 2).exit_code == 0, first.output
    shutil.rmtree(empty_cache)
    edit("reportgen.yml", "title: Trial", "title: Final")
    edit("reportgen.yml", "description: Ours}]", "description: Our model}]\n  title: Quality")
    for key, words in {"meaning": "Other words.", "label": "Distance"}.items():
        monkeypatch.setattr(suite_named("images").metrics[0].about, key, words)
    assert cli("run", "--no-site").exit_code == 0
    assert {verdict["status"] for verdict in saved()["verdicts"]} == {"pass"}
    assert not any(section["reused"] for section in saved()["sections"])
    assert "seconds" in {found["metric"] for found in saved()["measurements"]}


@pytest.mark.parametrize("way", ["replace", "deleted after a run", "deleted from git", "renamed", "renamed in git"])
def test_a_loosened_lock_shows_on_the_brief_and_the_card(cli, way):
    write_project()
    plan = Path("reportgen.yml")
    cli("freeze")
    if "run" in way:
        cli("run", "--no-site", "--gate", "fid <= 9")
    if "git" in way:
        for command in ("init", "add reportgen.lock", "commit -m Lock", "rm reportgen.lock", "commit -m Tidy"):
            git(*command.split())
    if "deleted" in way:
        Path("reportgen.lock").unlink(missing_ok=True)
    if "renamed" in way:
        plan = plan.rename("final.yml")
    for old, new in (("fid <= 3", "fid <= 30"), ("fid <= 30", "fid <= 300")):
        edit(plan, old, new)
        assert "This replaces the lock" in cli("freeze", plan, "--replace").output
    cli("run", plan)
    cli("card")
    assert [len(step["changes"]) for step in saved()["declaration"]["history"]] == [1, 1]
    for text in (brief(), Path("report/card/README.md").read_text()):
        assert "which replaced an earlier lock" in text
        assert "| fid &#60;= 3 | fid &#60;= 30 |" in text
        assert "| fid &#60;= 30 | fid &#60;= 300 |" in text


def test_a_second_plan_or_an_unchanged_one_replaces_no_lock(cli):
    write_project()
    cli("freeze")
    cli("run", "--no-site")
    Path("reportgen.lock").unlink()
    Path("poetry.lock").write_text("mine")
    cli("freeze")
    edit(shutil.copy("reportgen.yml", "other.yml"), "fid <= 3", "fid <= 1")
    cli("run", "--no-site")
    cli("freeze", "other.yml")
    assert [json.loads(Path(name).read_text())["history"] for name in ("reportgen.lock", "other.lock")] == [[], []]
