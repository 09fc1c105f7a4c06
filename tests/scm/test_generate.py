from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import stats

import reportgen
from reportgen.core import parallel
from reportgen.suites.scm.alphabet.letters import LETTERS
from reportgen.suites.scm.alphabet.painting import arrange
from reportgen.suites.scm.flags.patterns import built_in_masks
from reportgen.suites.scm.kinds import FAULTS, RULES
from tests.scm import by_the_rules as rules
from tests.support import snapshot


def images(folder):
    return [np.asarray(Image.open(path)) for path in sorted(folder.iterdir())]


def test_the_built_in_masks_follow_the_rules():
    masks = built_in_masks()
    assert masks.sum(axis=1).tolist() == [80] * 8
    assert (~masks.any(axis=0)).sum() == 24
    assert len(np.unique(masks, axis=0)) == 8


def test_flag_pixels_follow_their_laws():
    for pixels in images(reportgen.scm_generate("flags", 3, "set")):
        bright = np.kron(pixels.reshape(16, 16, 16, 16).mean(axis=(1, 3)) > 135, np.ones((16, 16))) > 0
        unrounded = pixels + np.random.default_rng(0).uniform(-0.5, 0.5, pixels.shape)
        assert stats.kstest(unrounded[bright], stats.beta(4, 2, 96, 152).cdf).pvalue > 1e-3
        assert stats.kstest(unrounded[~bright], stats.beta(2, 4, 8, 192).cdf).pvalue > 1e-3


@pytest.mark.parametrize("borders", [True, False])
def test_voronoi_shades_rise_with_area(borders):
    for pixels in images(reportgen.scm_generate("voronoi", 20, "set", borders=borders)):
        shades, areas = np.unique(pixels[pixels > 0], return_counts=True)
        assert len(shades) in (16, 32, 48, 64) and shades[0] >= 12 and shades[-1] <= 251
        assert (np.diff(areas) >= 0).all()
        assert (pixels == 0).any() == borders


def test_layouts_have_their_counts_and_pairs():
    for seed in range(100):
        grid = np.array(list(LETTERS))[arrange(np.random.default_rng(seed))].reshape(8, 8)
        assert "".join(sorted(grid.flat)) == "H" * 24 + "KK" + "L" * 16 + "VW" + "X" * 8 + "Y" * 8 + "ZZZZ"
        assert sum("".join(row).count("XY") for row in grid) == 8
        assert sorted(grid[1:][grid[:-1] == "Z"]) == list("KKVW")


@pytest.mark.parametrize(("kind", "fault"), [(kind, fault) for kind in FAULTS for fault in (None, *FAULTS[kind])])
def test_written_sets_break_the_rule_asked_for(kind, fault):
    results = reportgen.scm(kind, reportgen.scm_generate(kind, 12, "set", fault=fault), out=None)
    assert results.value("set", "valid") == (0 if fault else 1)
    if fault:
        assert results.value("set", FAULTS[kind][fault]) == 0


@pytest.mark.parametrize("kind", RULES)
def test_a_seed_gives_the_same_files_on_any_number_of_cores(kind, monkeypatch):
    def written(cores, seed):
        monkeypatch.setattr(parallel, "cores", lambda: cores)
        return [
            path.read_bytes()
            for path in sorted(reportgen.scm_generate(kind, 40, f"{cores}-{seed}", seed=seed).iterdir())
        ]

    first = written(1, 5)
    assert first == written(3, 5)
    assert len({*first, *written(1, 6)}) == 80


def test_published_patterns_are_painted(shared):
    folder = shared / "scm-patterns"
    (pixels,) = images(reportgen.scm_generate("flags", 1, "flags", patterns=folder / "flags_masks"))
    bright = pixels.reshape(16, 16, 16, 16).mean(axis=(1, 3)) > 135
    assert any((bright == mask).all() for mask in rules.published_masks(folder))
    (pixels,) = images(reportgen.scm_generate("alphabet", 1, "letters", patterns=folder))
    assert any((pixels[:32, :32] == tile).all() for tile in rules.published_letters(folder).values())


def test_nothing_is_overwritten(cli, tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "flags-000000.png").write_text("mine")
    for out in ("set", "set/flags-000000.png"):
        result = cli("scm", "generate", "flags", "-n", 2, "--out", out)
        assert result.exit_code == 2 and "not an empty folder" in result.output
    assert [path.read_text() for path in (tmp_path / "set").iterdir()] == ["mine"]


def test_an_interrupted_run_leaves_whole_images_and_only_the_same_request_goes_on(cli, monkeypatch):
    def generate(*flags, out="set"):
        return cli("scm", "generate", "alphabet", "-n", 40, "--out", out, *flags).exit_code

    def cut_short(image, path, *arguments, save=Image.Image.save, **keys):
        if len(list(Path("set").glob("*.png"))) >= 5:
            path.write_bytes(b"\x89PNG")
            raise KeyboardInterrupt
        save(image, path, *arguments, **keys)

    generate(out="whole")
    with monkeypatch.context() as patch:
        patch.setattr(Image.Image, "save", cut_short)
        assert generate() == 130
    left = {path: path.stat().st_mtime_ns for path in Path("set").rglob("*.png")}
    assert 5 <= len(left) < 40
    assert all(path.read_bytes() == Path("whole", path.name).read_bytes() for path in left)
    assert [generate("--seed", 1), generate("--fault", "broken-pair"), generate("-n", 41)] == [2, 2, 2]
    Path("set/mine.png").touch()
    assert generate() == 2
    Path("set/mine.png").unlink()
    assert (generate(), snapshot("set") == snapshot("whole"), generate()) == (0, True, 2)
    assert left == {path: path.stat().st_mtime_ns for path in left}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("flags -n 0", "from 1 to 1,000,000"),
        ("flags -n 99999999", "from 1 to 1,000,000"),
        ("flags -n 1 --seed -1", "negative"),
        ("flags -n 1 --fault gausian", "did you mean 'gaussian'"),
        ("flags -n 1 --patterns missing", "missing is not a folder"),
        ("flags -n 1 --patterns .", "holds 0 flag masks"),
        ("flags -n 1 --no-borders", "only voronoi"),
        ("alphabet -n 1 --patterns .", "lacks H.png"),
        ("voronoi -n 1 --patterns .", "no patterns"),
    ],
)
def test_bad_requests_write_nothing(arguments, message, cli, tmp_path):
    result = cli("scm", "generate", *arguments.split(), "--out", "set")
    assert result.exit_code == 2 and message in result.output
    assert not (tmp_path / "set").exists()
