"""Classes, LoRAs, types, sizes and revisions, on tiny pipelines of the real classes."""

import json
import re
import sys
from collections import Counter
from hashlib import sha256
from pathlib import Path
from unittest.mock import Mock

import diffusers
import huggingface_hub
import numpy as np
import peft
import pytest
import torch
from huggingface_hub.errors import GatedRepoError
from safetensors.torch import load_file, save_file

import reportgen
from reportgen.core.cache import without_cache
from reportgen.core.distributed import ALONE
from reportgen.networks import diffusion_lora
from reportgen.suites.images.generator_settings import Generator
from reportgen.suites.images.sampling import Sampler, SectionTerms
from tests.images.test_diffusion import edit, write_stable_diffusion
from tests.support import pictures, write_folder, write_tiny_pipeline

BLOCKS = {"down_block_types": ["DownBlock2D"], "up_block_types": ["UpBlock2D"], "block_out_channels": [8]}


@pytest.fixture(autouse=True)
def project(in_empty_folder, empty_cache):
    write_tiny_pipeline()


@pytest.fixture
def stable_diffusion():
    write_stable_diffusion(diffusers.DDIMScheduler(steps_offset=1, clip_sample=False))


def write_class_conditional(kind):
    torch.manual_seed(0)
    unet = diffusers.UNet2DModel(8, layers_per_block=1, norm_num_groups=4, num_class_embeds=3, **BLOCKS)
    if kind == "consistency":
        pipeline = diffusers.ConsistencyModelPipeline(unet, diffusers.CMStochasticIterativeScheduler())
    elif kind == "ddpm":
        pipeline = diffusers.DDPMPipeline(unet, diffusers.DDPMScheduler())
    else:
        transformer = diffusers.DiTTransformer2DModel(2, 4, 4, 8, num_layers=1, sample_size=8)
        vae = diffusers.AutoencoderKL(block_out_channels=[4], norm_num_groups=2)
        pipeline = diffusers.DiTPipeline(transformer, vae, diffusers.DDPMScheduler())
    pipeline.save_pretrained(kind)


def write_lora(folder="style", seed=0):
    pipeline = diffusers.StableDiffusionPipeline.from_pretrained("tiny", safety_checker=None)
    torch.manual_seed(seed)
    layers = {}
    for part, targets in (("unet", ["to_q", "to_v"]), ("text_encoder", ["v_proj", "out_proj"])):
        network = getattr(pipeline, part)
        network.add_adapter(peft.LoraConfig(r=2, lora_alpha=2, target_modules=targets, init_lora_weights=False))
        layers[f"{part}_lora_layers"] = peft.get_peft_model_state_dict(network)
    pipeline.save_lora_weights(folder, **layers)


def drawn(class_names=None, **keys):
    generator = Generator.model_validate({"folder": "tiny", "steps": 2, "count": 2} | keys)
    samples = list(Sampler(generator, "cpu", SectionTerms(class_names=class_names or {})).sample(0, "set", ALONE)[0])
    return np.stack([sample.read().rgb for sample in samples]).astype(int), [sample.label for sample in samples]


def judged(generator, reference=None, **keys):
    candidate = {"name": "model", "generator": {"folder": "tiny", "steps": 2, "count": 4} | generator}
    real = reference or pictures(20)
    return reportgen.images(real, candidate, **{"encoders": "pixels", "metrics": "fid", "out": None} | keys)


@pytest.mark.parametrize("kind", ["dit", "consistency", "ddpm"])
def test_a_class_conditional_pipeline_is_seeded_and_follows_its_labels(kind):
    write_class_conditional(kind)
    with without_cache():
        pixels, labels = drawn(folder=kind, class_labels=[2, 0], count=4)
        torch.manual_seed(1)
        again, _ = drawn(folder=kind, class_labels=[2, 0], count=4, batch_size=3)
    other, _ = drawn(folder=kind, class_labels=[2, 1], count=4)
    assert labels == ["2", "0", "2", "0"]
    assert np.abs(pixels - again).max() <= 1
    assert (pixels == other).all(axis=(1, 2, 3)).tolist() == [True, False, True, False]


def test_all_classes_take_balanced_turns_by_default():
    write_class_conditional("consistency")
    names = {"0": "ant", "1": "bee", "2": "cat"}
    assert Counter(drawn(names, folder="consistency", count=6)[1]) == {"ant": 2, "bee": 2, "cat": 2}
    by_name, by_number = (drawn(names, folder="consistency", class_labels=label) for label in ("Bee", 1))
    assert by_name[1] == by_number[1] == ["bee", "bee"]
    np.testing.assert_array_equal(by_name[0], by_number[0])


def test_labels_are_spelt_as_the_reference_spells_them():
    write_class_conditional("dit")
    edit("dit/model_index.json", id2label={"0": "tench, Tinca tinca", "1": "crane", "2": "crane", "3": "goldfish"})
    for seed, name in enumerate(("Tench", "goldfish")):
        write_folder(f"real/{name}", pictures(10, seed))
    results = judged({"folder": "dit", "class_labels": ["tinca tinca", 3]}, "real")
    assert "labels in 2 classes (Tench, goldfish)" in results.sections[0].sets["Candidate model"]
    assert results.sections[0].candidates[0].task == "conditional-image-generation"
    for label, message in (("crane", "class 1 or 2"), ("goldfis", "did you mean 'goldfish'"), (1000, "0 to 999")):
        with pytest.raises(reportgen.ReportgenError, match=f"(?i){message}"):
            drawn(folder="dit", class_labels=label)


def test_a_function_is_told_its_classes_and_prompts():
    def model(count, seed, class_labels, prompts):
        calls.append((class_labels, prompts))
        return pictures(count, seed)

    calls, keys = [], {"folder": None, "steps": None, "count": 3, "class_labels": [4, 7]}
    judged(keys | {"python": model, "prompts": ["a", "b"]})
    assert calls == [([4, 7, 4], ["a", "b", "a"])]
    with pytest.raises(reportgen.ReportgenError, match="needs a parameter named 'class_labels'"):
        judged(keys | {"python": lambda count, seed: pictures(count, seed)})


def test_a_lora_gives_the_pictures_of_the_fused_pipeline(stable_diffusion, monkeypatch):
    write_lora()
    pipeline = diffusers.StableDiffusionPipeline.from_pretrained("tiny", safety_checker=None)
    pipeline.load_lora_weights("style")
    pipeline.fuse_lora(lora_scale=0.5)
    pipeline.unload_lora_weights()
    pipeline.save_pretrained("fused")
    base, half = drawn(prompts="a")[0], drawn(prompts="a", lora="style", lora_scale=0.5)[0]
    assert np.abs(half - drawn(prompts="a", folder="fused")[0]).max() <= 1 < np.abs(half - base).max()
    assert np.abs(drawn(prompts="a", lora="style", lora_scale=0)[0] - base).max() <= 1

    def in_kohyas_layout(name):
        part, layer, matrix = re.fullmatch(r"(\w+)\.(.+)\.lora_(A|B)\.weight", name).groups()
        start = "unet" if part == "unet" else "te_text_model"
        layer = layer.removeprefix("text_model.").replace(".", "_")
        return f"lora_{start}_{layer}.lora_{'down' if matrix == 'A' else 'up'}.weight"

    tensors = load_file("style/pytorch_lora_weights.safetensors")
    save_file({in_kohyas_layout(name): tensor for name, tensor in tensors.items()}, "kohya.safetensors")
    np.testing.assert_array_equal(drawn(prompts="a", lora="kohya.safetensors", lora_scale=0.5)[0], half)

    file = Path("style/pytorch_lora_weights.safetensors").rename("style/ink.safetensors")
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda _: ["README.md", file.name, "old/a.safetensors"])
    monkeypatch.setattr(diffusion_lora, "hub_file", lambda _, name: Path("style", name))
    for lora in (str(file), "some/ink", "some/ink/ink.safetensors"):
        np.testing.assert_array_equal(drawn(prompts="a", lora=lora, lora_scale=0.5)[0], half)


def test_a_lora_that_would_not_be_applied_is_refused(stable_diffusion, monkeypatch):
    write_lora()
    tensors = load_file("style/pytorch_lora_weights.safetensors")
    save_file({name.replace("unet.", "transformer."): own for name, own in tensors.items()}, "other.safetensors")
    with pytest.raises(reportgen.ReportgenError, match=r"other\.safetensors does not fit"):
        drawn(prompts="a", lora="other.safetensors")
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(reportgen.ReportgenError, match="pip install peft"):
        drawn(prompts="a", lora="style")


def test_a_lora_may_follow_the_lock_and_is_recorded_by_its_hash(stable_diffusion, cli):
    np.save("real.npy", pictures(20))
    generator = {"folder": "tiny", "lora": "style", "prompts": "a", "steps": 2, "count": 3}
    section = {"reference": "real.npy", "encoders": "pixels", "metrics": "fid", "candidates": {"generator": generator}}
    Path("reportgen.yml").write_text(json.dumps({"images": section}))
    assert cli("freeze").exit_code == 0
    write_lora()
    first = reportgen.run(out=None)
    write_lora(seed=1)
    second = reportgen.run(out=None)
    assert first.declaration.changes == second.declaration.changes == []
    recorded = {weights.network: weights.sha256 for weights in second.sections[0].weights}
    assert recorded["LoRA style"] == sha256(Path("style/pytorch_lora_weights.safetensors").read_bytes()).hexdigest()
    assert first.value("tiny + style", "fid") != second.value("tiny + style", "fid")


def test_size_type_and_negative_prompt_reach_the_pictures_and_the_record(stable_diffusion):
    plain = drawn(prompts="a")[0]
    assert drawn(prompts="a", size="16x8")[0].shape == (2, 8, 16, 3)
    assert np.abs(drawn(prompts="a", negative_prompt="b")[0] - plain).max() > 1
    for dtype in ("fp16", torch.bfloat16):
        assert 0 < np.abs(drawn(prompts="a", dtype=dtype)[0] - plain).mean() < 20
    results = judged({"prompts": "a", "size": 16, "dtype": "BF16", "negative_prompt": "b", "guidance_scale": 3})
    told = 'bfloat16, 2 steps, guidance scale 3, size 16×16, 1 prompt in turn, negative prompt "b"'
    assert told in results.sections[0].facts["Generator of model"]


def test_an_unconditional_pipeline_runs_in_bfloat16():
    assert 0 < np.abs(drawn(dtype="bfloat16", scheduler="ddim")[0] - drawn(scheduler="ddim")[0]).mean() < 20


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"class_labels": 1}, "not class-conditional"),
        ({"size": 32}, "takes no 'size'"),
        ({"size": [512, 768]}, "write it like 512, or 768x512"),
        ({"negative_prompt": "b"}, "takes no 'negative_prompt'"),
        ({"revision": "v2"}, "is for a 'model'"),
        ({"lora_scale": 0.5}, "needs a 'lora'"),
        ({"lora": "tiny/typo"}, "does not exist"),
        ({"lora": "tiny/unet"}, "takes no 'lora'"),
    ],
)
def test_a_key_that_would_do_nothing_is_refused(keys, message):
    with pytest.raises(reportgen.ReportgenError, match=message):
        judged(keys)


def test_a_revision_is_downloaded_and_its_commit_is_recorded(monkeypatch):
    write_tiny_pipeline("snapshots/0123456789abcdef")
    download = Mock(return_value="snapshots/0123456789abcdef")
    monkeypatch.setattr(diffusers.DiffusionPipeline, "download", download)
    results = judged({"folder": None, "model": "some/tiny", "revision": "v2"})
    assert download.call_args.kwargs["revision"] == "v2"
    assert "revision v2, commit 0123456789ab" in results.sections[0].facts["Generator of model"]


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_gated_repository_says_to_log_in(is_wrapped, monkeypatch):
    gated, wrapped = GatedRepoError("401", response=Mock(headers={})), OSError("not cached")
    wrapped.__cause__ = gated
    refuse = Mock(side_effect=wrapped if is_wrapped else gated)
    monkeypatch.setattr(diffusers.DiffusionPipeline, "download", refuse)
    monkeypatch.setattr(huggingface_hub, "list_repo_files", refuse)
    for request in ("get_hf_file_metadata", "hf_hub_download"):
        monkeypatch.setattr(huggingface_hub, request, refuse)
    for keys in ({"folder": None, "model": "some/x"}, {"lora": "some/x"}, {"lora": "some/x/a.safetensors"}):
        with pytest.raises(reportgen.ReportgenError, match=r"some/x is gated.*log in with `hf auth login`"):
            judged(keys)


def test_the_newer_keys_stay_out_of_a_plan_that_lacks_them():
    keys = {"model", "folder", "python", "count", "seeds", "scheduler", "steps", "prompts", "guidance_scale"}
    assert Generator(folder="tiny", count=1).model_dump().keys() == keys | {"batch_size"}
