import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import reportgen
from reportgen import ReportgenError
from reportgen.networks import extraction
from tests.study.simulated import liking, make_study, write_votes
from tests.support import pictures, snapshot, write_folder

BRIGHT = liking("bright", "dark")


def statuses(results):
    return {verdict.candidate: verdict.status for verdict in results.verdicts if "@" in verdict.gate}


def test_votes_of_both_studies_reach_gates_and_the_page(measure):
    better, real = make_study(), make_study("turing", ask="real")
    for n in range(6):
        write_votes(better, f"votes/better/alice{n}.json", BRIGHT if n else liking("dark", "bright"), 60 if n else 20)
        write_votes(real, f"votes/real/alice{n}.json", lambda names: int(names == ["dark"]))
    results = measure(votes="votes", gates="preferred >= 0.5 @ 95%", site=True)
    assert [results.value(name, "preferred") for name in ("bright", "dark")] == [300 / 320, 20 / 320]
    assert [results.value(name, "fooled") for name in ("bright", "dark")] == [0.5, 0]
    assert statuses(results) == {"bright": "pass", "dark": "fail"}
    page = Path("report/docs/images.md").read_text(encoding="utf-8")
    assert "6 anonymous raters gave 320 votes on 60 pairs" in page and "gave 360 votes on 60 pictures" in page
    assert Path("report/tables/images/votes-better.csv").read_text().count("\n") == 321
    assert not any(b"alice" in content for content in snapshot("report").values())


def test_one_rater_decides_no_gate_with_a_level(measure):
    votes = write_votes(make_study(), "one.json", BRIGHT)
    results = measure(votes=votes, gates="preferred >= 0.5 @ 95%")
    assert set(statuses(results).values()) == {"inconclusive"}
    assert not list(results.select(metric="fooled"))


def test_votes_follow_pictures_and_not_names_or_containers(measure):
    votes = write_votes(make_study(), "one.json", BRIGHT)
    write_folder("moved", np.load("bright.npy")[::-1])
    results = measure({"dark": "moved", "bright": "dark", "new": "real.npz"}, votes=votes)
    assert [results.value(name, "preferred") for name in ("dark", "bright", "new")] == [1, 0, None]


def test_votes_for_other_pictures_are_refused(measure):
    write_votes(make_study(), "better.json", BRIGHT)
    write_votes(make_study("again"), "again.json", BRIGHT)
    write_votes(make_study("turing", ask="real"), "real.json", lambda _: 0)
    with pytest.raises(ReportgenError, match=r"again.json is from another study .* than better.json"):
        measure(votes=["better.json", "again.json"])
    with pytest.raises(ReportgenError, match=r"better.json holds votes for other pictures: the study showed bright"):
        measure("dark", votes="better.json")
    np.savez("real.npz", pictures(60, 8))
    with pytest.raises(ReportgenError, match=r"real.json holds votes for other pictures: those of the reference"):
        measure(votes="real.json")
    write_folder("dark", pictures(1, 9))
    with pytest.raises(ReportgenError, match=r"better.json holds votes for other pictures: those of dark"):
        measure(votes="better.json")


def test_repeated_and_damaged_files_are_refused_by_name(measure):
    whole = json.loads(write_votes(make_study(), "first.json", BRIGHT).read_text())
    for text, message in (
        (json.dumps(whole, indent=2, sort_keys=True), "and first.json are from the same rater"),
        (json.dumps(whole | {"votes": whole["votes"][:3]}), r"same rater \(3 and 60 votes"),
        (json.dumps(whole | {"rater": "other"}), "same rater"),
        (json.dumps(whole | {"rater": "other", "votes": [[1, 0], [1, 0]]}), "altered"),
        (json.dumps(whole | {"rater": "other", "votes": [[60, 0]]}), "altered"),
        (json.dumps(whole | {"votes": [[0, 2]]}), "votes.0.1"),
        (json.dumps(whole)[:-9], "not JSON"),
        ("[]", "something else"),
    ):
        Path("second.txt").write_text(text, encoding="utf-16")
        with pytest.raises(ReportgenError, match=f"second.txt .*{message}"):
            measure(votes=["first.json", "second.txt"])


def test_the_key_is_found_in_the_cache_or_beside_the_votes(measure, request):
    study = make_study("elsewhere/study")
    write_votes(study, "votes/one.json", BRIGHT)
    assert measure(votes="votes").value("bright", "preferred") == 1
    request.getfixturevalue("empty_cache")
    Path("votes/study.key.json").write_text(study.key_file.read_text().replace('"owner":0', '"owner":1', 1))
    with pytest.raises(ReportgenError, match=r"one.json .* key was not found.* beside the votes"):
        measure(votes="votes")
    shutil.copy(study.key_file, "votes")
    assert measure(votes="votes").value("bright", "preferred") == 1


def test_votes_join_a_locked_plan_without_changing_it_or_encoding_again(measure, cli, monkeypatch):
    plan = "images:\n  reference: real.npz\n  encoders: pixels\n  metrics: fid\n  candidates: [dark, bright.npy]\n"
    plan += "  gates: [preferred >= 0.5 @ 95%]\n"
    Path("reportgen.yml").write_text(plan)
    assert cli("freeze").exit_code == 0
    before = reportgen.run(site=False)
    assert all(v.status == "unmeasured" and "reportgen study" in v.reason for v in before.verdicts)
    study = make_study()
    for n in range(5):
        write_votes(study, f"votes/{n}.json", BRIGHT)
    Path("reportgen.yml").write_text(plan + "  votes: votes\n")
    with monkeypatch.context() as patch:
        patch.setattr(extraction, "decode_all", lambda *_: pytest.fail("encoded again"))
        after = reportgen.run(site=False)
    assert after.declaration.changes == [] and statuses(after) == {"bright": "pass", "dark": "fail"}
    assert cli("verify", "--recompute").exit_code == 0


def test_votes_are_read_out_of_saved_messages(measure):
    study = make_study()
    first, second = (write_votes(study, f"{n}.json", BRIGHT, 20 + n).read_text() for n in range(2))
    quoted = "> " + first.replace(", ", ",\r\n> ").replace('"kind"', "“kind”")
    Path("votes").mkdir()
    Path("votes/Thumbs.db").write_bytes(b"\xd0\xcf")
    Path("votes/mail.txt").write_text(f"Here are my votes:\n{quoted}\n\nAnd hers: {second}\nBye", encoding="utf-8")
    assert next(measure(votes="votes").select("bright", "preferred")).n == 41
    Path("votes/mail.txt").write_text(f"{first[:-9]}\n{second}")
    with pytest.raises(ReportgenError, match=r"mail.txt \(part 1\) is not a file of votes"):
        measure(votes="votes")
    Path("votes/mail.txt").write_text(f"{first}\n{second[30:]}")
    with pytest.raises(ReportgenError, match="beginning is cut off"):
        measure(votes="votes")
