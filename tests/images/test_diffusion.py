"""What is recorded of a pipeline is what made its pictures. On tiny pipelines of the real classes."""

import functools
import json
import shutil
from importlib import metadata
from pathlib import Path

import diffusers
import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import reportgen
from reportgen import measuring
from reportgen.networks import diffusion
from reportgen.networks.diffusion_files import PipelineFiles
from reportgen.suites.images import sampling
from tests.support import pictures, write_tiny_pipeline

UNET = Path("tiny/unet/diffusion_pytorch_model.safetensors")


@pytest.fixture(autouse=True)
def project(in_empty_folder, empty_cache):
    write_tiny_pipeline()


@pytest.fixture
def on_the_hub(monkeypatch):
    """The model `some/tiny`, whose files are no input of the plan."""
    monkeypatch.setattr(sampling, "pipeline_folder", lambda *_: Path("tiny").absolute())
    return {"model": "some/tiny", "folder": None}


@pytest.fixture
def loads(monkeypatch):
    """An entry for each time that a pipeline was loaded."""
    seen = []
    monkeypatch.setattr(sampling, "open_pipeline", lambda *given: seen.append(1) or diffusion.open_pipeline(*given))
    return seen


def sampled(**keys):
    generator = {"folder": "tiny", "steps": 2, "count": 6} | keys
    candidate = {"name": "model", "generator": generator}
    return reportgen.images(pictures(20), candidate, encoders="pixels", metrics="fid", out=None)


def fid(**keys):
    return sampled(**keys).value("model", "fid")


def edit(path, **changes):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | changes))


def text_parts():
    torch.manual_seed(0)
    words = {"<|startoftext|>": 0, "<|endoftext|>": 1, "a</w>": 2, "b</w>": 3}
    small = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.CLIPTextConfig(vocab_size=4, bos_token_id=0, eos_token_id=1, projection_dim=8, **small)
    vae = diffusers.AutoencoderKL(block_out_channels=[4], norm_num_groups=2, latent_channels=4, shift_factor=0.0)
    return transformers.CLIPTokenizer(vocab=words, merges=[], model_max_length=77), config, vae


def write_stable_diffusion(scheduler):
    tokenizer, config, vae = text_parts()
    blocks = {"down_block_types": ["CrossAttnDownBlock2D"], "up_block_types": ["CrossAttnUpBlock2D"]}
    unet = diffusers.UNet2DConditionModel(
        8, block_out_channels=[8], layers_per_block=1, norm_num_groups=4, cross_attention_dim=8, **blocks
    )
    parts = vae, transformers.CLIPTextModel(config), tokenizer, unet, scheduler, None, None
    shutil.rmtree("tiny")
    diffusers.StableDiffusionPipeline(*parts, requires_safety_checker=False).save_pretrained("tiny")


def write_flow_matching(scheduler):
    tokenizer, config, vae = text_parts()
    widths = {"joint_attention_dim": 16, "caption_projection_dim": 8, "pooled_projection_dim": 16}
    transformer = diffusers.SD3Transformer2DModel(
        8, 1, 4, num_layers=1, attention_head_dim=4, num_attention_heads=2, out_channels=4, **widths
    )
    text = transformers.CLIPTextModelWithProjection(config)
    parts = transformer, scheduler, vae, text, tokenizer, text, tokenizer, None, None
    shutil.rmtree("tiny")
    diffusers.StableDiffusion3Pipeline(*parts).save_pretrained("tiny")


def test_another_version_of_diffusers_samples_again(loads, monkeypatch):
    fid(), fid(seeds=[0])  # Other keys for the same pictures.
    assert len(loads) == 1
    installed = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: "99" if name == "diffusers" else installed(name))
    monkeypatch.setattr(measuring, "package_versions", measuring.package_versions.__wrapped__)
    fid()
    assert len(loads) == 2


@pytest.mark.parametrize("changed", ["weights", "config"])
def test_a_change_between_hashing_and_sampling_stops_the_run(changed, on_the_hub, monkeypatch, empty_cache):
    def change_then_open(*arguments):
        if changed == "weights":
            write_tiny_pipeline("other", seed=1)
            shutil.copy(Path("other", *UNET.parts[1:]), UNET)
        else:
            edit("tiny/scheduler/scheduler_config.json", beta_end=0.01)
        return diffusion.open_pipeline(*arguments)

    monkeypatch.setattr(sampling, "open_pipeline", change_then_open)
    with pytest.raises(reportgen.ReportgenError, match="some/tiny changed while it was being read"):
        sampled(**on_the_hub)
    assert not [*empty_cache.glob("samples/*.npz"), *empty_cache.glob("sections/*.zip")]


def test_weights_overwritten_after_loading_do_not_reach_the_pictures():
    draw = diffusion.open_pipeline(PipelineFiles.at(Path("tiny"), "tiny"), None, "cpu", {"num_inference_steps": 2})
    before = draw([0], [])["pictures"]
    with UNET.open("r+b") as file:
        file.seek(-10_000, 2)
        file.write(bytes(10_000))
    np.testing.assert_array_equal(draw([0], [])["pictures"], before)


def test_an_edited_tokenizer_or_config_is_another_model(on_the_hub, loads):
    write_stable_diffusion(diffusers.PNDMScheduler(steps_offset=1, skip_prk_steps=True))
    keys = on_the_hub | {"prompts": "a", "scheduler": "euler"}
    first = fid(**keys)
    Path("tiny/README.md").write_text("Notes change nothing.")
    assert (fid(**keys), len(loads)) == (first, 1)
    tokenizer = json.loads(Path("tiny/tokenizer/tokenizer.json").read_text())
    tokenizer["model"]["vocab"] |= {"a</w>": 3, "b</w>": 2}
    edit("tiny/tokenizer/tokenizer.json", **tokenizer)
    assert fid(**keys) != first
    Path("tiny/tokenizer/merges.txt").write_text("#version: 0.2")
    assert "tokenizer/merges.txt" in PipelineFiles.at(Path("tiny"), "tiny").digests


def test_a_flow_matching_pipeline_keeps_its_own_scheduler():
    write_flow_matching(diffusers.FlowMatchEulerDiscreteScheduler())
    assert fid(prompts="a") > 0
    for scheduler in diffusion.SCHEDULERS:
        with pytest.raises(reportgen.ReportgenError, match=f"not work with the {scheduler} scheduler; leave"):
            sampled(prompts="a", scheduler=scheduler)
    write_flow_matching(diffusers.DPMSolverMultistepScheduler(use_flow_sigmas=True, prediction_type="flow_prediction"))
    assert fid(prompts="a", scheduler="unipc") > 0
    with pytest.raises(reportgen.ReportgenError, match="the ddim scheduler; use dpm-solver or unipc"):
        sampled(prompts="a", scheduler="ddim")
    write_flow_matching(diffusers.EulerDiscreteScheduler())
    with pytest.raises(reportgen.ReportgenError, match="not work with the EulerDiscreteScheduler"):
        sampled(prompts="a")


@pytest.mark.parametrize(
    ("saved", "chosen"),
    [("FlowMatchEulerDiscreteScheduler", "ddim"), ("EDMEulerScheduler", "ddpm"), ("EulerDiscreteScheduler", None)],
)
def test_an_unconditional_pipeline_refuses_a_scheduler_of_another_kind(saved, chosen):
    unet = diffusers.UNet2DModel.from_pretrained("tiny/unet")
    diffusers.DDPMPipeline(unet, getattr(diffusers, saved)()).save_pretrained("odd")
    with pytest.raises(reportgen.ReportgenError, match=f"does not work with the {chosen or saved} scheduler"):
        sampled(folder="odd", scheduler=chosen)


@pytest.mark.parametrize(
    ("name", "tensor"),
    [("pytorch_lora_weights.safetensors", "weight"), ("unet/style.safetensors", "mid_block.to_q.lora_A.weight")],
)
def test_a_lora_in_the_folder_is_refused(name, tensor):
    save_file({tensor: torch.ones(1)}, f"tiny/{name}")
    with pytest.raises(reportgen.ReportgenError, match=f"{Path(name).name} is a LoRA"):
        sampled()


def test_only_the_weights_that_are_loaded_are_recorded():
    alone = fid()
    write_tiny_pipeline("other", seed=1)
    for name in (UNET.with_suffix(".fp16.safetensors"), UNET.with_suffix(".non_ema.safetensors"), "tiny/flora.ckpt"):
        shutil.copy(Path("other", *UNET.parts[1:]), name)
    results = sampled()
    assert [found.network for found in results.sections[0].weights] == [UNET.as_posix()]
    assert results.value("model", "fid") == alone


def test_sharded_weights_and_the_old_flat_layout():
    write_tiny_pipeline("sharded", max_shard_size="10KB")
    results = sampled(folder="sharded")
    assert len(results.sections[0].weights) == len(list(Path("sharded/unet").glob("*.safetensors"))) > 1
    for part in ("unet", "scheduler"):
        shutil.copytree(f"tiny/{part}", "flat", dirs_exist_ok=True)
    shutil.copy("tiny/model_index.json", "flat")
    assert results.value("model", "fid") == fid(folder="flat") == fid()


def test_missing_tensors_are_not_filled_at_random():
    tensors = {name: tensor.clone() for name, tensor in load_file(UNET).items() if name != "conv_in.weight"}
    save_file(tensors, UNET)
    with pytest.raises(reportgen.ReportgenError, match=r"such as conv_in\.weight"):
        sampled()


def test_nan_pictures_are_unreadable_and_the_rest_are_scored(monkeypatch):
    plain = diffusers.DDPMPipeline.__call__

    @functools.wraps(plain)
    def overflowing(*arguments, **options):
        output = plain(*arguments, **options)
        output.images[1, 0, 0, 0] = np.nan
        return output

    monkeypatch.setattr(diffusers.DDPMPipeline, "__call__", overflowing)
    results = sampled(batch_size=3)
    assert (results.value("model", "unreadable"), next(results.select("model", "fid")).n) == (2 / 6, 4)
    assert "NaN" in results.sections[0].problems[0].cause
