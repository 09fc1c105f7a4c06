"""The same weights give the same features as the tools that people use today."""

import json

import numpy as np
import pytest
import pytorch_fid.inception
import timm
import torch
import torchvision
import transformers
from cleanfid.resize import build_resizer
from PIL import Image
from pytorch_fid.fid_score import compute_statistics_of_path
from safetensors.torch import load_file, save_file
from skimage import data
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from torch.nn import functional
from torch_fidelity import feature_extractor_vgg16
from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3
from torch_fidelity.interpolate_compat_tensorflow import interpolate_bilinear_2d_like_tensorflow1x
from torchmetrics.image.fid import NoTrainInceptionV3

import reportgen
from reportgen.inputs.image_sets import open_images
from reportgen.inputs.sources import Source
from reportgen.networks import runners
from reportgen.networks.encoders import Encoder, load_encoder
from reportgen.networks.preprocessing import PROTOCOLS
from reportgen.networks.runners import run_encoder, with_torch
from reportgen.networks.weights import WeightsUnavailableError, hub_file, manual_path
from reportgen.suites.images.sets import provenance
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


def test_inception_matches_torchmetrics_only_without_its_antialiasing(stand_in):
    peer = NoTrainInceptionV3("peer", ["2048"], stand_in, antialias=False)
    found = ours(load_encoder("inception-2015", stand_in, spatial=True), PHOTOS[:1])[0]
    assert_close(found, peer(as_tensor(PHOTOS[0])))
    peer.use_antialias = True
    assert np.abs(found - peer(as_tensor(PHOTOS[0])).numpy()).max() > 0.01


@pytest.mark.parametrize("photo", PHOTOS, ids=["large", "small", "same"])
def test_the_clean_resize_matches_clean_fid(photo):
    expected = build_resizer("clean")(photo).transpose(2, 0, 1)
    assert_close(PROTOCOLS["clean"](photo)[0], (expected - 128) / 128)


def published(*arguments):
    try:
        return load_encoder(*arguments)
    except WeightsUnavailableError as error:
        pytest.skip(str(error))


def test_each_protocol_resizes_as_its_tool_does(stand_in):
    def prepared(protocol):
        encoder = load_encoder("inception-2015", stand_in, protocol)
        assert encoder.protocol == protocol
        return encoder.preprocessing(PHOTOS[0])

    photo = as_tensor(PHOTOS[0]).float()
    tensorflow = interpolate_bilinear_2d_like_tensorflow1x(photo, (299, 299), align_corners=False)
    assert_close(prepared("adm"), (tensorflow - 128) / 128)
    assert_close(prepared("dgm-eval"), 2 * functional.interpolate(photo / 255, (299, 299), mode="bilinear") - 1)


def test_vgg16_matches_torch_fidelity(monkeypatch):
    encoder = published("vgg16")
    found = ours(encoder, runner=with_torch)[0]
    with torch.device("meta"):
        model = torchvision.models.vgg16()
    # The published file names its tensors as timm does, and has the same ones as torchvision.
    stored = load_file(encoder.weights.path)
    linear = {"classifier.0": "pre_logits.fc1", "classifier.3": "pre_logits.fc2", "classifier.6": "head.fc"}
    tensors = {}
    for name, empty in model.state_dict().items():
        layer, _, part = name.rpartition(".")
        tensors[name] = stored[f"{linear.get(layer, layer)}.{part}"].reshape(empty.shape)
    model.load_state_dict(tensors, assign=True)
    monkeypatch.setattr(feature_extractor_vgg16, "torchvision_load_pretrained_vgg16", lambda: model)
    peer = feature_extractor_vgg16.FeatureExtractorVGG16("peer", ["fc2_relu"])
    assert found.shape == (3, 4096)
    assert_close(found, torch.cat([peer(as_tensor(photo))[0] for photo in PHOTOS]))


def test_dinov2_matches_transformers_and_with_the_authors_offset_dgm_eval():
    plain, with_offset = published("dinov2-small"), published("dinov2-small", None, "dgm-eval")
    peer = transformers.AutoModel.from_pretrained(hub_file("facebook/dinov2-small").parent).requires_grad_(False)
    resized = np.stack([Image.fromarray(photo).resize((224, 224), Image.Resampling.BICUBIC) for photo in PHOTOS]) / 255
    batch = torch.tensor((resized - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float().permute(0, 3, 1, 2)
    assert_close(ours(plain)[0], peer(pixel_values=batch).last_hidden_state[:, 0])
    # The authors sample the 37×37 grid of positions as if for 16.1 patches a side.
    stored, centres = peer.embeddings.position_embeddings, (torch.arange(16) + 0.5) / 16.1 * 2 - 1
    places = torch.stack(torch.meshgrid(centres, centres, indexing="xy"), dim=-1)[None]
    grid = functional.grid_sample(stored[:, 1:].mT.reshape(1, -1, 37, 37), places, "bicubic", "border", False)
    peer.embeddings.interpolate_pos_encoding = lambda *_: torch.cat([stored[:, :1], grid.flatten(2).mT], dim=1)
    assert_close(ours(with_offset, runner=with_torch)[0], peer(pixel_values=batch).last_hidden_state[:, 0])
    assert (plain.protocol, with_offset.protocol) == (None, "dgm-eval")
    assert plain.network_key != with_offset.network_key and provenance(plain) != provenance(with_offset)


@pytest.mark.parametrize("crop_mode", ["center", "squash", "border"])
def test_a_timm_model_matches_timm(empty_cache, crop_mode):
    torch.manual_seed(0)
    peer = timm.create_model("test_resnet", zero_init_last=False).eval()
    peer.pretrained_cfg["crop_mode"] = crop_mode
    path = manual_path("timm/seeded", "model.safetensors")
    path.parent.mkdir(parents=True)
    save_file(peer.state_dict(), path)
    path.with_name("config.json").write_text(
        json.dumps({"architecture": "test_resnet", "pretrained_cfg": peer.pretrained_cfg})
    )
    transform = timm.data.create_transform(**timm.data.resolve_data_config(model=peer))
    peer.reset_classifier(0)
    expected = peer(torch.stack([transform(Image.fromarray(photo)) for photo in PHOTOS])).detach()
    encoder = load_encoder("timm/seeded")
    assert_close(ours(encoder)[0], expected)
    assert encoder.preprocessing(np.zeros((1, 100_000, 3), np.uint8)).shape == (1, 3, 160, 160)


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


@pytest.mark.parametrize("protocol", ["torch-fidelity", "pytorch-fid", "clean"])
def test_the_gpu_path_is_independent_of_batch_size_and_survives_out_of_memory(protocol):
    encoder = Encoder("hungry", PROTOCOLS[protocol], module=Hungry)
    photos = [*pictures(14), *pictures(3, side=40), *pictures(2)]
    expected = np.concatenate([PROTOCOLS[protocol](photo).mean((2, 3)) for photo in photos])
    for size in (1, 4, runners.BATCH_SIZE):
        assert_close(ours(encoder, photos, lambda *arguments, size=size: with_torch(*arguments, size))[0], expected)
