import io
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

import reportgen
from reportgen import ReportgenError
from reportgen.suites.images import opening
from tests.study.simulated import file_of, liking, make_study, page_data, write_votes
from tests.support import HOSTILE, git, pictures, snapshot, write_folder


@pytest.mark.parametrize("side", [16, 160])
def test_nothing_but_pixels_tells_real_from_generated(side):
    noise = np.random.default_rng(0).integers(0, 256, (12, side * 2, side * 3, 3), dtype=np.uint8)
    write_folder("photographs", noise, ".jpg")
    Path("secret-model").mkdir()
    notes = PngImagePlugin.PngInfo()
    notes.add_text("parameters", "secret-setting")
    for n, pixels in enumerate(pictures(12, side=side)):
        Image.fromarray(pixels).convert("L").save(f"secret-model/secret-{n}.png", pnginfo=notes)
    reportgen.images("photographs", "secret-model", encoders="pixels", metrics="fid", title="secret", site=False)
    study, again = make_study(trials=8), make_study("again", trials=8)
    data = page_data(study)
    files = [file_of(address) for trial in data["trials"] for address in trial["pictures"]]
    looks = {(len(f), (i := Image.open(io.BytesIO(f))).size, i.mode, i.format, str(i.info)) for f in files}
    assert len(looks) == 1 and looks.pop()[1] == (side, side)
    assert b"secret" not in b"".join([study.page.read_bytes(), *files])
    assert set(data) == {"study", "block", "trials"} and {trial["caption"] for trial in data["trials"]} == {""}
    assert list(snapshot("study")) == ["index.html"] and study.key.salt not in study.page.read_text(encoding="utf-8")
    owners = np.array([shown.owner for (shown,) in study.key.trials])
    assert owners.reshape(3, 8).sum(axis=1).tolist() == [4, 4, 4]
    assert [np.ptp(np.asarray(Image.open(io.BytesIO(f))), axis=2).max() > 9 for f in files] == (owners == 1).tolist()
    assert study.key.trials != again.key.trials and study.key.study != again.key.study


def test_pairs_share_a_position_and_show_the_sets_own_pixels(measure):
    measure("dark", "bright.npy", {"path": "real.npz", "name": "third"})
    study = make_study(trials=30)
    sets = [pictures(60, 1) // 2, np.load("bright.npy"), pictures(60, 0)]
    for shown, trial in zip(study.key.trials, page_data(study)["trials"], strict=True):
        seen = [np.asarray(Image.open(io.BytesIO(file_of(address)))) for address in trial["pictures"]]
        first, second = ((sets[s.owner] == p).all(axis=(1, 2, 3)) for s, p in zip(shown, seen, strict=True))
        assert first.any() and (first == second).all()
    assert set(Counter(frozenset(s.owner for s in trial) for trial in study.key.trials[:30]).values()) == {10}
    assert {first.owner < second.owner for first, second in study.key.trials} == {True, False}


@pytest.mark.parametrize("kind", ["prompt", "class", "name or position"])
def test_pairs_are_matched_whatever_the_order_and_gaps(measure, kind):
    for model, numbers in (("a", range(8)), ("b", range(7, 0, -1))):
        for place, (number, pixels) in enumerate(zip(numbers, pictures(8, ord(model)), strict=False)):
            name = {"prompt": f"{place}-{number}", "class": f"kind{number % 2}/{model}-{number}"}.get(kind, number)
            path = Path(model, f"{name}.png")
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(path)
            if kind == "prompt":
                path.with_suffix(".txt").write_text(f"{HOSTILE} {number}")
    measure("a", "b")
    study = make_study()
    assert (study.key.matched_by, len(study.key.trials)) == (kind, 7)
    for shown, trial in zip(study.key.trials, page_data(study)["trials"], strict=True):
        first, second = (int(own.sample[-5]) for own in shown)
        assert first % 2 == second % 2 if kind == "class" else first == second
        assert trial["caption"] == {"prompt": f"{HOSTILE} {first}", "class": f"Class: kind{first % 2}"}.get(kind, "")


def test_a_study_never_enters_a_site(measure, cli):
    measure(site=True, embed_in="host/evaluation")
    Path("link").symlink_to("report/site")
    for out in ("report/site", "report/docs/a/b", "report/custom/notes", "link/study", "host/evaluation/study"):
        done = cli("study", "--out", out)
        assert done.exit_code == 2 and "what a site publishes" in done.output
    assert cli("study", "--out", "report/study").exit_code == 0
    for folder in ("docs", "site"):
        shutil.copy("report/study/index.html", f"report/{folder}/study.html")
    measure(site=True, embed_in="host/evaluation")
    for command in ("init", "config user.name T", "config user.email t@example.org", "init --bare remote.git"):
        git(*command.split())
    git("remote", "add", "origin", "remote.git")
    assert cli("publish", "report").exit_code == 0
    published = git("ls-tree", "-r", "--name-only", "gh-pages")
    assert "images.html" in published and "study" not in published + " ".join(snapshot("host"))


def test_nothing_is_overwritten(measure):
    study = make_study()
    key = study.key_file.read_bytes()
    shutil.rmtree("study")
    for out, message in (("study", "key of an earlier study"), ("report", "not an empty"), ("dark/a", "inside the")):
        with pytest.raises(ReportgenError, match=message):
            make_study(out)
    assert study.key_file.read_bytes() == key and not Path("study").exists()


def test_what_cannot_be_studied_is_named(measure):
    for options, message in (
        ({"candidates": "drak"}, "did you mean 'dark'"),
        ({"candidates": "dark", "ask": "better"}, "needs two candidates"),
        ({"section": "other"}, "no images section 'other'"),
        ({"trials": 0}, "from 2 to"),
    ):
        with pytest.raises(ReportgenError, match=message):
            make_study(**options)
    Path("dark/0000.png").unlink()
    with pytest.raises(ReportgenError, match="dark of report has changed"):
        make_study()
    assert make_study(candidates="bright").key.ask == "real"


def test_a_generators_first_draw_is_studied_beside_a_nested_set(measure):
    Path("model.py").write_text(
        "import numpy as np\n"
        "def draw(n, seed):\n    return np.random.default_rng(seed).integers(0, 256, (n, 16, 16, 3), dtype='uint8')\n"
    )
    write_folder("dark/train", pictures(20, 7))
    sets = {"name": "noise", "generator": {"python": "model.py:draw", "count": 20}}, "dark"
    keys = {"seeds": [3, 4], "training": "dark/train"}
    measure(*sets, **keys)
    with pytest.raises(ReportgenError, match="allow-code"):
        make_study()
    study = make_study(allow_code=True)
    for n in range(5):
        write_votes(study, f"votes/{n}.json", liking("noise", "dark"))
    (found,) = measure(*sets, **keys, votes="votes").select("noise", "preferred")
    assert (found.value, found.n, found.clusters, found.draws) == (1, 100, 5, [])


def test_the_sections_prompts_are_shown(measure, monkeypatch):
    monkeypatch.setattr(opening, "_added_clip", lambda *_: None)  # No CLIP score is needed here.
    prompts = [f"a picture of {n} things" for n in range(60)]
    Path("prompts.txt").write_text("\n".join(prompts))
    measure(prompts="prompts.txt")
    page = reportgen.study("report", "study").read_text(encoding="utf-8")
    assert all(prompt in page for prompt in prompts)


@pytest.mark.filterwarnings("ignore::reportgen.ReportgenWarning")
def test_reconstructions_are_paired_as_the_report_paired_them():
    real = pictures(12, side=24)
    for folder, name, skipped in (("real", "{}", None), ("a", "{}x4", None), ("b", "{}_out", 0)):
        Path(folder).mkdir()
        for number in set(range(12)) - {skipped}:
            Image.fromarray(real[number] ^ len(name)).save(f"{folder}/{name.format(number + 10)}.png")
    reportgen.images("real", "a", "b", paired=True, metrics="psnr", encoders="pixels", site=False)
    trials = make_study().key.trials
    assert len(trials) == 11 and all(first.sample[:2] == second.sample[:2] for first, second in trials)
