import csv
import functools
import tarfile
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import stats
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import reportgen
from benchmarks.paired import groups_of, in_batches, torchmetrics_lpips
from reportgen.core.errors import InputError
from reportgen.core.intervals import interval_of
from reportgen.networks import lpips
from reportgen.suites.images.paired.sets import PairedSets
from tests.support import HOSTILE, pictures, write_folder

REAL = pictures(24, side=24)
same_worker = pytest.mark.xdist_group("lpips")


def noisy(images, noise=4, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.normal(pixels, noise * rng.uniform(1, 2)).clip(0, 255).astype(np.uint8) for pixels in images]


MADE = np.stack(noisy(REAL))
PSNR = np.array([peak_signal_noise_ratio(*pair) for pair in zip(REAL, MADE, strict=True)])


def measure(reference, candidates, **keys):
    named = [{"name": name, "path": path} for name, path in candidates.items()]
    keys = {"metrics": "psnr,ssim", "encoders": "pixels", "device": "cpu", "out": None} | keys
    return reportgen.images(reference, *named, paired=True, **keys)


def held(results):
    return {hold.candidate: hold.check for hold in results.sections[0].holds}


def sample_rows():
    return list(csv.DictReader(Path("report/tables/images/samples-1.csv").read_text("utf-8-sig").splitlines()))


def test_mixed_sizes_and_grey_in_a_shuffled_archive_give_scikit_images_values():
    real = [*REAL[:6], *pictures(2, side=300)[:, :170], *REAL[6:9, :, :, 0], REAL[9, :9]]
    made = noisy(real)
    write_folder("real", real)
    with tarfile.open("made.tar.gz", "w:gz") as archive:
        for path in np.random.default_rng(0).permutation(sorted(write_folder("made", made).iterdir())):
            archive.add(path, f"out/{path.stem}x4.png")
    results = measure("real", {"made": "made.tar.gz"})
    both = [[np.atleast_3d(pixels) for pixels in pair] for pair in zip(real, made, strict=True)]
    options = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 2}
    expected = {
        "psnr": [peak_signal_noise_ratio(*pair) for pair in both],
        "ssim": [structural_similarity(*pair, **options) for pair in both[:-1]],
    }
    for key, values in expected.items():
        (found,) = results.select(metric=key)
        assert (found.n, found.value) == (len(values), pytest.approx(np.mean(values), abs=1e-5))
        assert interval_of(found) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval(), abs=1e-5)


def test_misaligned_reconstructions_lose_whatever_metrics_are_named():
    results = measure(REAL, {"right": MADE, "shuffled": np.roll(MADE, 1, 0)}, metrics="fid", training=REAL)
    (section,) = results.sections
    assert results.value("right", "fid") == pytest.approx(results.value("shuffled", "fid"))
    assert (section.rank_by, section.holds) == ("psnr", [])
    assert section.comparisons[0].first == "right" and not section.comparisons[0].too_close
    (caution,) = (text for text in section.cautions if "misaligned" in text)
    assert "shuffled (paired by position)" in caution and "right" not in caution


def test_only_the_reference_itself_is_held_as_a_copy():
    results = measure(REAL, {"itself": REAL, "good": np.concatenate([REAL[:2], MADE[2:]])})
    assert held(results) == {"itself": "reference_copies"}
    assert results.value("itself", "psnr") == pytest.approx(10 * np.log10(255**2 * REAL[0].size))
    assert any("good (2 of 24)" in text for text in results.sections[0].cautions)


@pytest.mark.parametrize("fault", ["missing", "damaged", "resized"])
def test_leaving_out_the_hardest_picture_wins_nothing(fault):
    hardest = write_folder("lazy", MADE) / f"{PSNR.argmin():04}.png"
    hardest.unlink()
    if fault == "damaged":
        hardest.write_bytes(b"no picture")
    elif fault == "resized":
        Image.fromarray(MADE[0, :20]).save(hardest)
    results = measure(write_folder("real", REAL), {"lazy": "lazy", "whole": write_folder("whole", MADE)})
    assert results.value("lazy", "psnr") == pytest.approx(np.sort(PSNR)[1:].mean())
    assert held(results) == {"lazy": "unpaired"}
    assert [problem.sample for problem in results.sections[0].problems] == [hardest.name]
    alone = measure("real", {"lazy": "lazy"}, gates="psnr >= 10")
    assert [verdict.status for verdict in alone.verdicts] == ["review"]
    assert any(hardest.name in text for text in alone.sections[0].cautions)


def test_a_gap_in_an_array_is_pointed_out():
    cautions = measure(REAL, {"made": np.delete(MADE, 21, 0)}).sections[0].cautions
    assert any("misalign every later pair: made (23 for 24)" in text for text in cautions)


def test_sets_that_cannot_be_paired_get_one_message():
    larger = REAL.repeat(2, axis=1).repeat(2, axis=2)
    with pytest.raises(InputError, match=r"it is 24×24, and its reference picture is 48×48.*--fit-reference"):
        measure(larger, {"made": MADE})
    assert measure(larger, {"made": MADE}, fit_reference=True).value("made", "psnr") > 25
    with pytest.raises(InputError, match="compares pixels"):
        measure(REAL, {"made": np.ones((24, 192), np.float32)})
    results = measure(REAL, {"made": MADE, "large": larger})
    assert held(results) == {"large": "unpaired"} and results.value("large", "psnr") is None


def test_a_quick_estimate_takes_the_same_pairs_from_every_set():
    results = measure(REAL, {"made": MADE, "other": np.stack(noisy(REAL, seed=1))}, samples=7, out="report", site=False)
    positions = [int(row["sample"][1:]) for row in sample_rows()]
    assert [float(row["psnr"]) for row in sample_rows()] == pytest.approx(PSNR[positions])
    assert len(positions) == 7 and results.value("made", "psnr") == pytest.approx(PSNR[positions].mean())
    other = [peak_signal_noise_ratio(REAL[at], noisy(REAL, seed=1)[at]) for at in positions]
    assert results.value("other", "psnr") == pytest.approx(np.mean(other))


def test_candidates_share_a_pass_and_are_measured_once(empty_cache, monkeypatch):
    passes, measured = [], PairedSets._measure
    monkeypatch.setattr(PairedSets, "_measure", lambda *given: passes.append(len(given[1])) or measured(*given))
    candidates = {f"noise {noise}": np.stack(noisy(REAL, noise)) for noise in (2, 4, 8)}
    measure(REAL, dict([*candidates.items()][:2]), metrics="psnr")
    assert measure(REAL, candidates, metrics="psnr").value("noise 4", "psnr") == pytest.approx(PSNR.mean())
    assert passes == [2, 1]


def test_the_page_names_the_worst_pairs_and_shows_them_only_with_sources():
    unlike = 255 - MADE[:, ::-1]  # No guard would know these for copies.
    results = measure(REAL, {HOSTILE: MADE, "unlike": unlike}, out="report")
    worst = results.sections[0].details["paired"]["candidates"][HOSTILE]["worst"]
    assert [pair["sample"] for pair in worst] == [f"#{at}" for at in PSNR.argsort()[:5]]
    assert not list(Path("report").glob("data/**/*.png"))
    page = Path("report/site/images.html").read_text("utf-8")
    assert "The worst reconstructions" in page and "<script>window.hacked" not in page

    measure(REAL, {"made": MADE}, out="report", site=False, show_sources=True)
    sheet, at = np.asarray(Image.open("report/data/images/rebuilt-1.png")), PSNR.argmin()
    real, made = REAL[at, 0, 0].astype(int), MADE[at, 0, 0].astype(int)
    assert sheet[::164, 0, :3].tolist() == [[*real], [*made], [4 * np.abs(real - made).max()] * 3]


@functools.cache
def networks():
    weights = lpips.lpips_weights()
    return lpips.Lpips(weights), lpips.Lpips(weights, "cpu"), torchmetrics_lpips(weights)


@same_worker
@pytest.mark.parametrize(("count", "height", "width"), [(1, 16, 16), (1, 17, 31), (9, 35, 18), (1, 150, 67)])
def test_lpips_is_that_of_torchmetrics(count, height, width):
    groups = groups_of(150, count, candidates=2)[:, :, :height, :width]
    ours, as_on_a_gpu, theirs = networks()
    expected = in_batches(theirs, groups, count)
    assert expected.max() > 0.01
    assert ours(groups) == pytest.approx(expected, abs=1e-5)
    assert as_on_a_gpu(groups) == pytest.approx(expected, abs=1e-5)
    assert ours(groups[:, [0, 0]]).max() == 0


@same_worker
def test_the_memory_of_lpips_does_not_grow_with_height():
    network, peaks = networks()[0], []
    for height in (1024, 2048):
        groups = groups_of(64, 1).repeat(height // 64, axis=2)
        tracemalloc.start()
        network(groups)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@same_worker
def test_lpips_is_measured_by_default_with_locked_weights(cli):
    np.save("real.npy", REAL[:4])
    np.save("made.npy", MADE[:4])
    plan = "images: {reference: real.npy, candidates: made.npy, paired: true, encoders: pixels}\ndevice: cpu"
    Path("reportgen.yml").write_text(plan)
    assert cli("freeze").exit_code == cli("run", "--no-site").exit_code == 0
    results = reportgen.load()
    expected = in_batches(networks()[2], np.stack([REAL[:4], MADE[:4]], axis=1), 4)
    assert [float(row["lpips"]) for row in sample_rows()] == pytest.approx(expected.ravel(), abs=1e-5)
    assert [weights.network for weights in results.sections[0].weights] == ["lpips-vgg16", "lpips-linear"]
    assert not results.declaration.changes


def test_without_the_linear_weights_lpips_names_the_package(monkeypatch, empty_cache):
    monkeypatch.setattr(lpips, "find_spec", lambda _: None)
    results = measure(REAL, {"made": MADE}, metrics="psnr,lpips")
    assert "pip install torchmetrics" in next(results.select(metric="lpips")).reason
    assert results.value("made", "psnr") == pytest.approx(PSNR.mean())


@pytest.mark.hardware
@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
def test_lpips_on_a_gpu_is_that_of_the_cpu():
    real, made = groups_of(301, 30).swapaxes(0, 1)
    gpu, cpu = (measure(real, {"made": made}, metrics="lpips", device=device) for device in ("cuda", "cpu"))
    assert gpu.value("made", "lpips") == pytest.approx(cpu.value("made", "lpips"), abs=1e-5)


def test_a_trimmed_reconstruction_is_not_told_to_resize_its_reference():
    with pytest.raises(InputError, match="crop the reference as the model's loader did"):
        measure(REAL, {"made": MADE[:, :22, :22]})


def test_several_scales_in_one_folder_are_told_to_choose_one():
    write_folder("real", REAL[:3])
    for path in sorted(write_folder("made", MADE[:3]).iterdir()):
        path.with_stem(f"{path.stem}x2").write_bytes(path.read_bytes())
        path.rename(path.with_stem(f"{path.stem}x4"))
    with pytest.raises(InputError, match="choose one kind with a quoted glob"):
        measure("real", {"made": "made"})


@pytest.mark.filterwarnings("ignore::reportgen.ReportgenWarning")
def test_a_mean_over_the_easy_pictures_is_not_compared_with_one_over_all(cli):
    measure(REAL, {"all": MADE}, out="old", site=False)
    measure(REAL, {"few": MADE[:8]}, out="new", site=False)
    assert cli("diff", "old", "new", "--fail-on-worse").exit_code == 4
    table = cli("table", "old", "new", "--format", "markdown").output
    assert "n = 8" in table.splitlines()[0] and "**" not in table


def test_numbered_shards_pair_in_the_order_of_their_numbers():
    Path("shards").mkdir()
    for number, batch in enumerate(np.split(MADE, 12)):
        np.save(f"shards/batch_{number}.npy", batch)
    assert measure(REAL, {"model": "shards"}).value("model", "psnr") == pytest.approx(PSNR.mean())
