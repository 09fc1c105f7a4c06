import functools
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import diffusers
import numpy as np
import pytest
import torch

import reportgen
from reportgen.core.cache import without_cache
from reportgen.suites.images import sampling
from tests.support import pictures, saved, torchrun, values, write_tiny_pipeline

PLAN = """
seeds: [0, 1]
images:
  reference: real.npy
  encoders: pixels
  samples: 30
  training: training.npy
  candidates:
    - made.npy
    - generator: {folder: tiny, scheduler: ddim, steps: 2, count: 11, batch_size: 4}
"""


@pytest.fixture(autouse=True)
def project(in_empty_folder, empty_cache):
    write_tiny_pipeline()
    for seed, (name, count) in enumerate((("real", 41), ("made", 23), ("training", 37))):
        np.save(f"{name}.npy", pictures(count, seed))
    Path("reportgen.yml").write_text(PLAN)


def sampled(**keys):
    generator = {"folder": "tiny", "scheduler": "ddim", "steps": 2, "count": 11} | keys
    return reportgen.images("real.npy", {"generator": generator}, encoders="pixels", out=None)


def test_a_pipeline_is_sampled_for_each_seed():
    results = reportgen.run()
    found = next(results.select("tiny", "fid"))
    assert (found.n, len(set(found.draws)), results.sections[0].candidates[1].origin) == (11, 2, "generated")
    assert results.value("tiny", "duplicates") == 0
    assert "scheduler ddim, 2 steps" in Path("report/docs/protocol.md").read_text()


def test_batch_size_changes_nothing_and_steps_do():
    assert sampled(batch_size=3).value("tiny", "fid") == pytest.approx(sampled().value("tiny", "fid"), rel=1e-4)
    assert sampled(steps=3).value("tiny", "fid") != pytest.approx(sampled().value("tiny", "fid"), rel=1e-4)


def test_running_out_of_memory_splits_the_batch(monkeypatch):
    with without_cache():
        roomy = sampled().value("tiny", "fid")
    forward = diffusers.UNet2DModel.forward

    def hungry(self, batch, *arguments):
        if len(batch) > 3:
            raise torch.OutOfMemoryError
        return forward(self, batch, *arguments)

    monkeypatch.setattr(diffusers.UNet2DModel, "forward", hungry)
    assert sampled().value("tiny", "fid") == pytest.approx(roomy, rel=1e-4)


@pytest.mark.skipif(os.name != "posix", reason="links need privileges on Windows")
def test_pipelines_that_link_to_other_networks_give_other_pictures():
    write_tiny_pipeline("other", seed=1)
    for name in ("tiny", "other"):
        shutil.copytree(name, f"linked-{name}", ignore=shutil.ignore_patterns("unet"))
        Path(f"linked-{name}/unet").symlink_to(Path(name, "unet").absolute())
        assert values(sampled(folder=f"linked-{name}")) == values(sampled(folder=name))


def test_a_half_precision_variant_is_found_and_the_callers_logging_is_kept():
    write_tiny_pipeline("half", variant="fp16")
    verbosity = diffusers.logging.get_verbosity()
    assert sampled(folder="half").value("half", "fid") == sampled().value("tiny", "fid")
    assert diffusers.logging.get_verbosity() == verbosity > 0


def test_pictures_that_a_safety_checker_blanks_are_unreadable_and_not_scored(monkeypatch):
    plain = diffusers.DDPMPipeline.__call__

    @functools.wraps(plain)
    def checked(*arguments, **options):
        images = plain(*arguments, **options).images
        images[0] = 0
        return SimpleNamespace(images=images, nsfw_content_detected=[True] + [False] * (len(images) - 1))

    monkeypatch.setattr(diffusers.DDPMPipeline, "__call__", checked)
    for metrics in ([], ["fid"]):  # The second run finds the pictures in the cache.
        generator = {"folder": "tiny", "steps": 2, "count": 11, "batch_size": 4}
        results = reportgen.images("real.npy", {"generator": generator}, encoders="pixels", metrics=metrics, out=None)
        assert (results.value("tiny", "unreadable"), next(results.select("tiny", "fid")).n) == (3 / 11, 8)
        assert "safety checker" in results.sections[0].problems[0].cause


def test_a_diffusers_that_would_run_code_is_refused(monkeypatch):
    monkeypatch.setattr(diffusers, "__version__", "0.37.1")
    with pytest.raises(reportgen.ReportgenError, match="pip install --upgrade diffusers"):
        sampled()


def test_interrupted_sampling_resumes(monkeypatch):
    batches, opener = [], sampling.open_pipeline

    def counting(*arguments):
        draw = opener(*arguments)

        def counted(seeds, *conditions):
            batches.append(len(seeds))
            if len(batches) == 3:
                raise KeyboardInterrupt
            return draw(seeds, *conditions)

        return counted

    monkeypatch.setattr(sampling, "open_pipeline", counting)
    with pytest.raises(KeyboardInterrupt):
        sampled(batch_size=4)
    assert sampled(batch_size=4).value("tiny", "fid") > 0
    assert batches == [4, 4, 3, 3]


def test_a_function_is_called_afresh_each_run():
    brightness = [0]

    def model(count, seed):
        return torch.from_numpy(pictures(count, seed, brightness=brightness[0])).permute(0, 3, 1, 2) / 255

    def fid():
        return values(
            reportgen.images("real.npy", {"generator": {"python": model, "count": 40}}, encoders="pixels", out=None)
        )["fid", "pixels"]

    first, second = fid(), fid()
    brightness[0] = 50
    assert first == second < fid()


@pytest.mark.parametrize("scheduler", ["ddpm", "dpm-solver"])
def test_other_schedulers_give_other_pictures(scheduler):
    assert sampled(scheduler=scheduler).value("tiny", "fid") != sampled().value("tiny", "fid")


def test_settings_that_a_pipeline_does_not_take_are_named():
    with pytest.raises(reportgen.ReportgenError, match="does not work with the euler scheduler"):
        sampled(scheduler="euler")
    with pytest.raises(reportgen.ReportgenError, match="takes no 'guidance_scale'"):
        sampled(guidance_scale=3)
    with pytest.raises(reportgen.ReportgenError, match="takes no 'prompts'"):
        sampled(prompts="a cat")


WORKER = """
import os, signal
from reportgen.cli import main
from reportgen.networks import encoders

rank, plain = os.environ["RANK"], encoders._averaged_pixels
os.environ["REPORTGEN_CACHE"] = f"cache-of-host-{rank}"

def logged(batch):
    with open(f"encoded-by-{rank}", "a") as log:
        if rank == "1" and log.tell() and os.path.exists("doomed"):
            os.kill(os.getpid(), signal.SIGKILL)
        print(len(batch), file=log)
    return plain(batch)

encoders._averaged_pixels = logged
main()
"""


@pytest.mark.skipif(os.name != "posix", reason="kills a worker with a POSIX signal")
def test_two_processes_equal_one_and_a_killed_worker_loses_nothing(cli):
    Path("worker.py").write_text(WORKER)
    Path("doomed").touch()
    assert torchrun("worker.py").returncode != 0
    assert not Path("team").exists()
    Path("doomed").unlink()
    done = torchrun("worker.py")
    assert done.returncode == 0, done.stderr
    shares = [sum(map(int, Path(f"encoded-by-{rank}").read_text().split())) for rank in "01"]
    # Across both runs each picture was encoded once, but for a batch that was under way at the kill.
    assert min(shares) > 40
    assert 30 + 23 + 37 + 22 <= sum(shares) <= 30 + 23 + 37 + 22 + 19
    cli("run", "--no-site")
    team, alone = (
        [m["value"] for m in saved(folder)["measurements"] if not m["reason"]] for folder in ("team", "report")
    )
    assert team == pytest.approx(alone, rel=1e-4)
    assert done.stdout.count("Results:") == 1


def test_processes_with_different_files_pool_nothing():
    for rank in (0, 1):
        shutil.copytree(".", f"../{Path.cwd().name}-host-{rank}")
    np.save(f"../{Path.cwd().name}-host-1/real.npy", pictures(41, 9))
    Path("worker.py").write_text(
        'import os\nos.chdir(os.getcwd() + "-host-" + os.environ["RANK"])\nfrom reportgen.cli import main\nmain()'
    )
    assert "Error: the processes have different copies of real.npy" in torchrun("worker.py").stderr


def test_half_of_torchruns_variables_are_one_message(cli, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    assert "unset WORLD_SIZE" in cli("run").output
