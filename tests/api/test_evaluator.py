"""The Evaluator, as a training loop uses it."""

import gc
import json
import math
import os
import random
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from threadpoolctl import threadpool_info
from torch import nn

import reportgen
from reportgen import Evaluator, ReportgenError, ReportgenWarning
from tests.support import pictures, saved

REAL, SAMPLES = pictures(120, 0), pictures(101, 1)
SAMPLES[:10] //= 100  # The first batch is nearly black, the last has one picture.
SAMPLES[-1, 0, 0] = 255
METRICS = ["fid", "kid", "precision", "recall"]


def floats(pixels=SAMPLES):
    return torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255


def evaluator(**keys):
    return Evaluator(REAL, **{"encoders": "pixels", "metrics": METRICS} | keys)


def feed(evaluator, samples, size=10, **params):
    for start in range(0, len(samples), size):
        evaluator.update(samples[start : start + size])
    return evaluator.compute(**params)


def at_once(samples, reference=REAL, **keys):
    results = reportgen.images(
        reference, {"all": samples}, **{"encoders": "pixels", "metrics": METRICS} | keys, out=None
    )
    return {key: results.value("all", key) for key in METRICS}


def test_it_gives_the_command_lines_numbers(cli):
    np.save("real.npy", REAL)
    np.save("samples.npy", SAMPLES)
    cli("images", "real.npy", "samples.npy", "--encoder", "pixels", "--no-site")
    expected = {found["metric"]: found["value"] for found in saved()["measurements"]}
    assert feed(Evaluator("real.npy", encoders="pixels"), SAMPLES) == expected


FORMS = {
    "NCHW bytes": lambda: SAMPLES.transpose(0, 3, 1, 2),
    "0 to 1": floats,
    "-1 to 1": lambda: floats() * 2 - 1,
    "0 to 255": lambda: floats() * 255,
    "NHWC": lambda: floats().permute(0, 2, 3, 1).numpy(),
    "float16": lambda: (floats() * 2 - 1).half(),
    "bfloat16": lambda: (floats() * 2 - 1).bfloat16(),
    "with gradients": lambda: floats().requires_grad_() * 1,
    "integers": lambda: torch.from_numpy(SAMPLES).long(),
    "list of tensors": lambda: list(floats() * 2 - 1),
    "list of PIL images": lambda: list(map(Image.fromarray, SAMPLES)),
}


@pytest.mark.parametrize("form", FORMS)
def test_batches_are_read_as_the_whole_set_is(form):
    samples = FORMS[form]()
    assert feed(evaluator(), samples) == at_once(samples if form == "bfloat16" else SAMPLES)


def test_a_bright_first_picture_does_not_settle_the_range():
    bright = np.linspace(130, 255, SAMPLES[0].size).astype(np.uint8).reshape(SAMPLES[:1].shape)
    samples = np.concatenate([bright, SAMPLES])
    assert feed(evaluator(), floats(samples) * 2 - 1, size=1) == at_once(samples)


def test_a_dark_checkpoint_keeps_the_range_of_earlier_ones():
    feed(running := evaluator(), floats() * 2 - 1)
    assert feed(running, floats(SAMPLES // 8) * 2 - 1) == at_once(SAMPLES // 8)
    with pytest.raises(ReportgenError, match="pixel_range"):
        running.update(floats() * 255)


def test_an_unclear_range_must_be_stated():
    with pytest.raises(ReportgenError, match=r"not clearly.*pixel_range"):
        feed(evaluator(), floats(SAMPLES // 8))
    overshooting = floats() * 2.2 - 1.1
    with pytest.raises(ReportgenError, match="pixel_range"):
        evaluator().update(overshooting[:4])
    assert feed(evaluator(pixel_range=(-1, 1)), overshooting) == at_once(overshooting, pixel_range=(-1, 1))


@pytest.mark.filterwarnings("error::reportgen.ReportgenWarning")
def test_a_reference_in_another_range_is_pointed_out():
    Evaluator(floats(REAL) * 2 - 1, encoders="pixels", pixel_range=(-1, 1))
    with pytest.warns(ReportgenWarning, match="seems to run from 0 to 1"):
        Evaluator(floats(REAL), encoders="pixels", pixel_range=(-1, 1))


def test_a_checkpoint_is_gated_against_a_baseline():
    reportgen.images(REAL, SAMPLES, encoders="pixels", metrics="fid", out="earlier", site=False)
    running = evaluator(metrics="fid")
    feed(running, SAMPLES, step=1)
    feed(running, SAMPLES // 2, step=2)
    results = running.report(None, gates="fid <= baseline + 50%", baseline="earlier")
    assert [verdict.status for verdict in results.verdicts] == ["pass", "fail"]


def test_a_last_batch_of_three_grey_pictures_and_an_empty_one():
    grey, running = SAMPLES[:13, ..., 0], evaluator()
    running.update(grey[:0])
    assert feed(running, grey) == at_once(grey)


def test_it_keeps_no_batch_and_the_caller_may_reuse_its_memory():
    running, samples = evaluator(), floats().numpy()
    buffer = np.empty_like(samples[:1])
    for picture in samples:
        buffer[0] = picture
        running.update(buffer)
    alive = weakref.ref(buffer)
    del buffer
    gc.collect()
    assert alive() is None
    assert running.compute() == at_once(SAMPLES)


def test_samples_with_nan_are_counted_as_unreadable():
    samples = floats()
    samples[:10] = math.nan
    with pytest.warns(ReportgenWarning, match=r"samples could not be judged \(10\)"):
        assert feed(evaluator(metrics=["fid"]), samples)["fid"] == at_once(SAMPLES[10:])["fid"]


def test_every_picture_is_encoded_once():
    seen = []

    def corners(batch):
        seen.append(len(batch))
        return batch[:, ::8, ::8].reshape(len(batch), -1)

    running = evaluator(encoders=corners)
    feed(running, SAMPLES, step=1)
    feed(running, pictures(50, 2), step=2)
    running.report(None)
    assert sum(seen) == len(REAL) + len(SAMPLES) + 50


def loop_state(module):
    return (
        torch.get_rng_state().tolist(),
        np.random.get_state()[1].tolist(),
        np.random.get_state()[2],
        random.getstate(),
        torch.is_grad_enabled(),
        torch.is_autocast_enabled("cpu"),
        torch.get_num_threads(),
        [pool["num_threads"] for pool in threadpool_info()],
        [part.training for part in module.modules()],
        [tensor.tolist() for tensor in module.state_dict().values()],
    )


def test_it_leaves_the_loop_as_it_was():
    module = nn.Sequential(nn.Conv2d(3, 2, 4, 4), nn.BatchNorm2d(2), nn.Dropout(), nn.BatchNorm2d(2))
    module[3].eval()
    expected = at_once(SAMPLES, encoders=module)

    @reportgen.metric(better=None, question="fidelity", meaning="It draws, and says whether autocast is on.")
    def restless(pictures):
        random.random(), np.random.rand(), torch.rand(1)
        return [torch.is_autocast_enabled("cpu")] * len(pictures)

    loader = torch.utils.data.DataLoader(torch.from_numpy(REAL), batch_size=32, shuffle=True)
    with torch.autocast("cpu"):
        before = loop_state(module)
        running = Evaluator(loader, encoders=module, metrics=[*METRICS, restless])
        found = feed(running, SAMPLES)
        running.report(None)
        assert loop_state(module) == before
    assert found == pytest.approx(expected | {"restless": 0}, rel=1e-4, abs=1e-6)


def test_an_encoder_that_goes_on_training_is_refused():
    running = evaluator(encoders=(module := nn.Conv2d(3, 2, 4, 4)))
    module.weight.data *= 1.001
    with pytest.raises(ReportgenError, match="weights of the encoder Conv2d have changed"):
        feed(running, SAMPLES)


def test_the_report_holds_each_checkpoint():
    running = evaluator(gates="fid <= 3", class_names=["cat", "dog"])
    first = feed(running, SAMPLES // 2, step=torch.tensor(100))
    running.update(pictures(120, 2), labels=torch.arange(120)[:, None] % 2)
    second = running.compute(step=200)
    results = running.report()
    frame = reportgen.load().to_frame().query("metric == 'fid'")
    assert frame[["candidate", "step", "value"]].to_numpy().tolist() == [
        ["step=100", 100, first["fid"]],
        ["step=200", 200, second["fid"]],
    ]
    assert [verdict.status for verdict in results.verdicts] == ["fail", "pass"]
    assert ",dog," in Path("report/tables/images/samples-2.csv").read_text()
    assert Path("report/site/index.html").exists()


def test_the_same_name_again_adds_a_draw():
    running = evaluator()
    draws = [feed(running, pictures(50, seed), name="final")["fid"] for seed in (2, 3)]
    assert next(running.report(None).select("final", "fid")).draws == draws


def test_a_refusal_neither_loses_nor_mixes_samples():
    running = evaluator()
    with pytest.raises(ReportgenError, match="call update first"):
        running.compute()
    running.update(SAMPLES // 2)
    running.reset()
    with pytest.raises(ReportgenError, match="give 101 single labels"):
        running.update(SAMPLES, labels=[0])
    running.update(SAMPLES)
    for bad in (None, [1, 2], torch.ones(2)):
        with pytest.raises(ReportgenError, match="one number or text"):
            running.compute(step=bad)
    assert running.compute() == at_once(SAMPLES)


def test_too_few_samples_give_nan_and_the_reason():
    with pytest.warns(ReportgenWarning, match="fid is undefined: it needs at least 2"):
        assert math.isnan(feed(evaluator(metrics="fid"), SAMPLES[:1])["fid"])


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_long_run_opens_no_more_files():
    running = evaluator(metrics="fid")
    counts = []
    for step in range(5):
        feed(running, SAMPLES[:20], step=step)
        counts.append(len(list(Path("/proc/self/fd").iterdir())))
    assert counts[-1] <= counts[0]


@pytest.mark.filterwarnings("ignore::reportgen.ReportgenWarning")
@pytest.mark.parametrize("role", ["reference", "training"])
def test_no_private_picture_enters_the_report(role):
    private = pictures(120, 5)
    running = Evaluator(**{"reference": REAL, role: private}, encoders="pixels")
    feed(running, private, name="copies")
    feed(running, floats(private) * 0.98 + 0.02, name="near copies")
    feed(running, pictures(120, 6), name="new")
    running.report(site=False)
    shown = {path.name for path in Path("report/data").rglob("*.png")}
    assert "draw-3.png" in shown and all(name.endswith("-3.png") for name in shown)


RANK = """
import json, sys, warnings
import numpy as np, torch, reportgen

rank = int(sys.argv[1])
torch.distributed.init_process_group("gloo", init_method=sys.argv[2], rank=rank, world_size=2)
samples = np.load("samples.npy") / 127.5 - 1
evaluator = reportgen.Evaluator("real.npy", encoders="pixels", metrics="fid,kid,precision,recall")
evaluator.update(samples[10:] if rank else samples[:10])
found = {"pooled": evaluator.compute(all_ranks=True)}
evaluator.update(samples if rank else samples[:0])
found["one idle"] = evaluator.compute(all_ranks=True)
evaluator.update(samples)
with warnings.catch_warnings(record=True) as caught:
    evaluator.compute(all_ranks=True)
found["warnings"] = " ".join(str(warning.message) for warning in caught)
if rank == 0:
    found["reported"] = evaluator.report(None).value("candidate 1", "fid")
print(json.dumps(found))
torch.distributed.destroy_process_group()
"""


def test_two_ranks_are_pooled(tmp_path):
    np.save("real.npy", REAL)
    np.save("samples.npy", SAMPLES)
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    commands = ([sys.executable, "-c", RANK, rank, (tmp_path / "meeting").as_uri()] for rank in "01")
    ranks = [subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) for command in commands]
    try:
        outputs = [json.loads(rank.communicate(timeout=120)[0].splitlines()[-1]) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    expected = at_once(SAMPLES)
    for found in outputs:
        assert found["pooled"] == found["one idle"] == pytest.approx(expected)
        assert "several ranks gave the same samples" in found["warnings"]
    assert outputs[0]["reported"] == pytest.approx(expected["fid"])


@pytest.mark.filterwarnings("ignore::reportgen.ReportgenWarning")
def test_a_checkpoint_that_diverged_stops_nothing():
    @reportgen.metric(better="higher", question="fidelity", meaning="The mean pixel value.")
    def brightness(pictures):
        return pictures.mean(axis=(1, 2, 3))

    running = Evaluator(REAL, training=pictures(60, 7), encoders="pixels", metrics=["all", brightness])
    feed(running, floats(), step=1)
    found = feed(running, floats() * math.nan, step=2)
    assert math.isnan(found["fid"]) and math.isnan(found["brightness"]) and found["unreadable"] == 1
    assert running.report(site=False).value("step=1", "brightness") == pytest.approx(SAMPLES.mean())


def test_a_further_encoder_has_keys_of_its_own():
    def corner(batch):
        return batch[:, 0, 0]

    found = feed(evaluator(encoders=["pixels", corner], metrics="fid"), SAMPLES)
    assert found == {"fid": at_once(SAMPLES)["fid"], "fid[corner]": at_once(SAMPLES, encoders=corner)["fid"]}
