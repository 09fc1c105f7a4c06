"""No fault costs the user a report, a file of their own, or finished work."""

import errno
import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import reportgen
from reportgen.core.folder import OwnedFolder
from reportgen.review.verifying import Findings, verify
from reportgen.suites.images import measure as images_measure
from tests.support import REPORTGEN, pictures, saved, snapshot, values, write_project

posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and limits")


@pytest.mark.parametrize("own", ["docs/index.md", "mkdocs.yml", "results.json", "data/x.npy"])
def test_out_at_a_folder_of_the_users_own_destroys_nothing(cli, own):
    write_project()
    (Path("mine") / own).parent.mkdir(parents=True)
    (Path("mine") / own).write_text("mine")
    result = cli("run", "--out", "mine")
    assert (result.exit_code, "was not written by reportgen" in result.output) == (2, True)
    assert snapshot("mine") == {own: b"mine"}


def test_added_files_survive_and_edited_pages_are_not_overwritten(cli):
    write_project()
    cli("run")
    for name in ("notes.txt", "docs/assets/mine.txt"):
        (Path("report") / name).write_text("mine")
    cli("run", "--seed", 1)
    assert snapshot("report")["notes.txt"] == snapshot("report")["docs/assets/mine.txt"] == b"mine"
    Path("report/docs/index.md").write_text("edited")
    for command in ("run", "render"):
        assert "index.md was edited" in cli(command).output
    assert Path("report/docs/index.md").read_text() == "edited"


def test_results_only_leaves_no_stale_site(cli):
    write_project()
    cli("run")
    cli("run", "--no-site", "--seed", 1)
    assert not Path("report/site").exists()
    assert cli("render").exit_code == 0
    assert Path("report/site/index.html").exists()


def test_bad_input_leaves_the_earlier_report(cli):
    write_project()
    cli("run", "--no-site")
    before = snapshot("report")
    Path("bright.npy").write_bytes(Path("bright.npy").read_bytes()[:999])
    result = cli("run")
    assert (result.exit_code, "bright.npy is cut short" in result.output) == (2, True)
    assert snapshot("report") == before


def test_a_failing_suite_exits_3_and_the_others_still_report(cli, monkeypatch, tmp_path, empty_cache):
    write_project("coverage:\n  candidates: points.npy\n")
    np.save("points.npy", np.ones((5, 2)))

    def fail(*_):
        raise RuntimeError(f"broke on {tmp_path / 'secret.npz'}")

    monkeypatch.setattr(images_measure, "measure", fail)
    assert cli("run").exit_code == 3
    assert [(s["status"], s["error"]) for s in saved()["sections"]] == [
        ("failed", "RuntimeError: broke on secret.npz"),
        ("complete", None),
    ]
    assert {verdict["status"] for verdict in saved()["verdicts"]} == {"unmeasured"}
    before = snapshot("report")
    assert cli("images", "real.npz", "good").exit_code == 3
    assert snapshot("report") == before


def test_a_swap_cut_short_at_any_rename_is_finished_by_the_next_reader(monkeypatch):
    class Killed(BaseException):
        pass

    def write(folder, text, entries):
        with folder.replacing(["a", "b", "c"]) as staging:
            for entry in entries:
                (staging / entry).mkdir()
                (staging / entry / "file").write_text(text)

    rename = Path.rename
    for fatal in range(6):
        folder = OwnedFolder(Path(f"out{fatal}"))
        write(folder, "old", "abc")
        calls = iter(range(99))

        def dying(path, target, calls=calls, fatal=fatal):
            if next(calls) == fatal:
                raise Killed
            return rename(path, target)

        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(Path, "rename", dying)
            write(folder, "new", "ac")
        folder.recover()
        expected = (
            dict.fromkeys(["a/file", "c/file"], b"new")
            if fatal
            else dict.fromkeys(["a/file", "b/file", "c/file"], b"old")
        )
        assert snapshot(folder.path) == expected
        assert set(folder.written()) == set(expected)


@posix_only
def test_killed_at_twenty_random_moments_the_report_is_always_whole(cli):
    write_project()
    started = time.perf_counter()
    subprocess.run([*REPORTGEN, "run"], capture_output=True, check=False)
    duration, rng = time.perf_counter() - started, random.Random(0)
    for attempt in range(20):
        process = subprocess.Popen(
            [*REPORTGEN, "run", "--seed", str(attempt + 1)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        time.sleep(rng.uniform(0.1, 1.05) * duration)
        process.send_signal(signal.SIGKILL if attempt % 2 else signal.SIGINT)
        process.wait()
        folder = OwnedFolder(Path("report"))
        folder.recover()
        assert folder.check_untouched(["results.json", "docs", "site", "data", "tables"]) == []
        assert set(snapshot("report")) == set(folder.written())
    assert verify(Path("report")) == Findings([], [])
    assert cli("run").exit_code == 1


SLOW_RUN = """
import time, reportgen
from reportgen.networks import encoders
plain = encoders._averaged_pixels
encoders._averaged_pixels = lambda batch: (print(len(batch), flush=True), time.sleep(0.25), plain(batch))[2]
reportgen.images(None, "many.npy", encoders="pixels", metrics="vendi", out=None)
"""


@posix_only
def test_a_killed_run_repeats_only_its_last_moments_of_extraction(empty_cache):
    np.save("many.npy", pictures(64 * 16))
    with subprocess.Popen([sys.executable, "-c", SLOW_RUN], stdout=subprocess.PIPE) as process:
        for _ in range(12):
            process.stdout.readline()
        process.kill()
    again = subprocess.run([sys.executable, "-c", SLOW_RUN], capture_output=True, check=True)
    assert len(again.stdout.split()) <= 16 - 12 + 6


def test_two_runs_share_a_cache(empty_cache):
    write_project()
    runs = [subprocess.Popen([*REPORTGEN, "run", "--no-site", "--out", out], stdout=subprocess.DEVNULL) for out in "ab"]
    assert [run.wait() for run in runs] == [1, 1]
    assert saved("a")["measurements"] == saved("b")["measurements"]


def test_two_runs_cannot_write_one_report(cli):
    write_project()
    with OwnedFolder(Path("report")).replacing(["x"]):
        assert "another reportgen is writing" in cli("run").output


def test_of_two_runs_into_one_new_folder_one_succeeds(monkeypatch):
    first, mkdir, overtaking = OwnedFolder(Path("new")).replacing(["x"]), Path.mkdir, []

    def overtaken(path, **keys):
        """The other run takes the folder just after this one has seen that it is new."""
        monkeypatch.setattr(Path, "mkdir", mkdir)
        overtaking.append(first.__enter__())
        mkdir(path, **keys)

    monkeypatch.setattr(Path, "mkdir", overtaken)
    with pytest.raises(reportgen.ReportgenError, match="another reportgen"), OwnedFolder(Path("new")).replacing(["x"]):
        pass
    (overtaking[0] / "x").write_text("first")
    first.__exit__(None, None, None)
    assert snapshot("new") == {"x": b"first"}


@pytest.mark.parametrize("damage", ["truncate", "garble", "rows"])
def test_damaged_cache_entries_are_made_again(empty_cache, damage):
    write_project()
    expected = values(reportgen.run(out=None))
    for path in (path for path in empty_cache.rglob("*.*") if path.stat().st_size):
        data = path.read_bytes()
        if damage == "rows" and path.suffix == ".sqlite":
            with closing(sqlite3.connect(path)) as database, database:
                database.execute("UPDATE features SET vectors = zeroblob(length(vectors)) WHERE rowid % 2")
        else:
            path.write_bytes(data[: len(data) // 2] if damage == "truncate" else data[:70] + bytes(200) + data[270:])
    results = reportgen.run(out=None)
    assert (values(results), results.sections[0].reused) == (expected, False)


@posix_only
def test_a_full_disk_gives_a_message_and_keeps_the_report(cli, empty_cache):
    import resource

    write_project()
    cli("run")
    before = snapshot("report")
    for limit in (2_000, 60_000):
        done = subprocess.run(
            [*REPORTGEN, "run", "--seed", "1"],
            preexec_fn=lambda limit=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
            capture_output=True,
            text=True,
            check=False,
        )
        assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
        assert "File too large" in done.stderr or "free some space" in done.stderr
        assert snapshot("report") == before


def test_a_read_only_folder_gives_a_message(cli, monkeypatch):
    write_project()

    def refuse(path, **_):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    monkeypatch.setattr(Path, "mkdir", refuse)
    result = cli("run")
    assert (result.exit_code, "report" in result.output, "Read-only file system" in result.output) == (2, True, True)


def test_the_cache_command_shows_and_clears_only_its_own(cli, empty_cache):
    write_project()
    (empty_cache / "samples").mkdir()
    (empty_cache / "samples" / "mine.png").write_text("mine")
    cli("run", "--no-site")
    assert "features    0 bytes" not in cli("cache").output
    assert "features    0 bytes" in cli("cache", "--clear").output
    assert (empty_cache / "samples" / "mine.png").exists()
    assert "did you mean 'features'" in cli("cache", "--clear", "feature").output


def test_newer_or_damaged_results_are_refused(cli):
    write_project()
    cli("run", "--no-site")
    for text, message in ((json.dumps(saved() | {"schema": 3}), "upgrade"), ("{", "not valid JSON"), ("{}", "damaged")):
        Path("report/results.json").write_text(text)
        result = cli("render")
        assert (result.exit_code, message in result.output) == (2, True)
