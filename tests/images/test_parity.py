"""The same weights give the same features as the tools that people use today."""

import json

import numpy as np
import pytest
import pytorch_fid.inception
import timm
import torch
import transformers
from cleanfid.resize import build_resizer
from PIL import Image
from pytorch_fid.fid_score import compute_statistics_of_path
from safetensors.torch import save_file
from skimage import data
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3

import reportgen
from reportgen.inputs.image_sets import open_images
from reportgen.inputs.sources import Source
from reportgen.networks import runners
from reportgen.networks.encoders import Encoder, load_encoder
from reportgen.networks.preprocessing import PROTOCOLS
from reportgen.networks.runners import run_encoder, with_torch
from reportgen.networks.weights import WeightsUnavailableError, hub_file, manual_path
from tests.support import pictures, write_folder

PHOTOS = [data.chelsea(), data.astronaut()[::16, ::16].copy(), data.coffee()[:299, :299].copy()]


def ours(encoder, photos=PHOTOS, runner=run_encoder):
    outputs = [vectors for _, vectors in runner(encoder, "cpu", enumerate(photos))]
    return [np.stack(column) for column in zip(*outputs, strict=True)]


def as_tensor(pixels):
    return torch.from_numpy(pixels).permute(2, 0, 1)[None]


def assert_close(actual, expected):
    assert np.abs(actual - np.asarray(expected)).max() < 1e-4


def test_inception_matches_torch_fidelity(stand_in):
    peer = FeatureExtractorInceptionV3("peer", ["2048", "logits_unbiased"], feature_extractor_weights_path=stand_in)
    branches = []
    peer.Mixed_6d.branch1x1.register_forward_hook(
        lambda *call: branches.append(call[2][:, :7].permute(0, 2, 3, 1).flatten(1))
    )
    expected = [torch.cat(column) for column in zip(*(peer(as_tensor(photo)) for photo in PHOTOS), strict=True)]
    encoder = load_encoder("inception-2015", stand_in, spatial=True)
    for runner in (run_encoder, with_torch):  # The second is the path that GPUs take.
        features, logits, spatial = ours(encoder, runner=runner)
        assert (logits.shape[1], spatial.shape[1]) == (1008, 2023)
        for actual, wanted in zip((features, logits, spatial), (*expected, torch.cat(branches)), strict=True):
            assert_close(actual, wanted)


def test_inception_matches_pytorch_fid(stand_in, monkeypatch):
    monkeypatch.setattr(pytorch_fid.inception, "load_state_dict_from_url", lambda *_, **__: torch.load(stand_in))
    peer = pytorch_fid.inception.InceptionV3().eval()
    expected = torch.cat([peer(as_tensor(photo) / 255)[0].flatten(1) for photo in PHOTOS])
    assert_close(ours(load_encoder("inception-2015", stand_in, "pytorch-fid", spatial=True))[0], expected)


@pytest.mark.parametrize("photo", PHOTOS, ids=["large", "small", "same"])
def test_the_clean_resize_matches_clean_fid(photo):
    expected = build_resizer("clean")(photo).transpose(2, 0, 1)
    assert_close(PROTOCOLS["clean"](photo)[0], (expected - 128) / 128)


def test_dinov2_matches_transformers():
    try:
        encoder = load_encoder("dinov2-small")
    except WeightsUnavailableError as error:
        pytest.skip(str(error))
    peer = transformers.AutoModel.from_pretrained(hub_file("facebook/dinov2-small").parent)
    resized = np.stack([Image.fromarray(photo).resize((224, 224), Image.Resampling.BICUBIC) for photo in PHOTOS]) / 255
    batch = torch.tensor((resized - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float().permute(0, 3, 1, 2)
    assert_close(ours(encoder)[0], peer(pixel_values=batch).last_hidden_state[:, 0].detach())


def test_a_timm_model_matches_timm(empty_cache):
    torch.manual_seed(0)
    peer = timm.create_model("test_resnet", zero_init_last=False).eval()
    path = manual_path("timm/seeded", "model.safetensors")
    path.parent.mkdir(parents=True)
    save_file(peer.state_dict(), path)
    path.with_name("config.json").write_text(
        json.dumps({"architecture": "test_resnet", "pretrained_cfg": peer.pretrained_cfg})
    )
    transform = timm.data.create_transform(**timm.data.resolve_data_config(model=peer))
    peer.reset_classifier(0)
    expected = peer(torch.stack([transform(Image.fromarray(photo)) for photo in PHOTOS])).detach()
    assert_close(ours(load_encoder("timm/seeded"))[0], expected)


def test_clip_and_its_score_match_transformers(empty_cache):
    """Seeded weights in the published layout."""
    torch.manual_seed(0)
    words = {"<|startoftext|>": 0, "a": 1, "cat": 2, "dog": 3, "<|endoftext|>": 4}
    small = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = small | {"vocab_size": 5, "bos_token_id": 0, "eos_token_id": 4, "max_position_embeddings": 8}
    config = transformers.CLIPConfig(
        text_config=text, vision_config=small | {"image_size": 32, "patch_size": 8}, projection_dim=8
    )
    peer = transformers.CLIPModel(config).eval()
    folder = manual_path("openai/clip-vit-base-patch32", "config.json").parent
    peer.save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel(words, "a"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    special = [("<|startoftext|>", 0), ("<|endoftext|>", 4)]
    tokenizer.post_processor = processors.TemplateProcessing("<|startoftext|> $A <|endoftext|>", special_tokens=special)
    tokenizer.save(str(folder / "tokenizer.json"))
    prompts, tokens = ["a cat", "dog", "cat " * 20], [[0, 1, 2, 4], [0, 3, 4], [0, *[2] * 6, 4]]
    write_folder("set", PHOTOS).joinpath("metadata.jsonl").write_text(
        "\n".join(json.dumps({"file_name": f"{i:04}.png", "text": prompt}) for i, prompt in enumerate(prompts))
    )
    processor = transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
    batch = processor([Image.fromarray(photo) for photo in PHOTOS], return_tensors="pt").pixel_values
    outputs = [peer(torch.tensor([ids]), batch[i : i + 1]) for i, ids in enumerate(tokens)]
    features = ours(load_encoder("clip"))[0]
    assert_close(
        features / np.linalg.norm(features, axis=1, keepdims=True),
        torch.cat([o.image_embeds for o in outputs]).detach(),
    )
    expected = np.mean([max(100 * (o.image_embeds @ o.text_embeds.T).item(), 0) for o in outputs])
    results = reportgen.images("set", "set", encoders="clip", out=None)
    assert expected > 0
    assert (results.value("set", "clip_score"), results.value("set", "cmmd")) == pytest.approx((expected, 0), abs=1e-3)


def test_pytorch_fid_reads_the_statistics_file(cli):
    images = pictures(300)
    np.save("set.npy", images)
    assert cli("stats", "set.npy", "--out", "stats.npz", "--encoder", "pixels").exit_code == 0
    mean, covariance = compute_statistics_of_path("stats.npz", None, None, None, None)
    features = ours(load_encoder("pixels"), [s.read().pixels for s in open_images(Source.of(images))])[0].astype(float)
    assert mean == pytest.approx(features.mean(0))
    assert covariance == pytest.approx(np.cov(features, rowvar=False), abs=1e-12)
    with np.load("stats.npz") as stated:
        assert (stated["encoder"], stated["n"], stated["protocol"]) == ("pixels", 300, "box average to 8×8")


class Hungry(torch.nn.Module):
    def forward(self, batch):
        if len(batch) > 5:
            raise torch.OutOfMemoryError
        return (batch.mean((2, 3)),)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_gpu_path_is_independent_of_batch_size_and_survives_out_of_memory(protocol):
    encoder = Encoder("hungry", PROTOCOLS[protocol], module=Hungry)
    photos = [*pictures(14), *pictures(3, side=40), *pictures(2)]
    expected = np.concatenate([PROTOCOLS[protocol](photo).mean((2, 3)) for photo in photos])
    for size in (1, 4, runners.BATCH_SIZE):
        assert_close(ours(encoder, photos, lambda *arguments, size=size: with_torch(*arguments, size))[0], expected)
