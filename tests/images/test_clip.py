"""The published CLIP weights, against open_clip."""

import numpy as np
import open_clip
import pytest
import torch
from PIL import Image

from reportgen.metrics import clip_score
from reportgen.networks.encoders import load_encoder
from reportgen.networks.prompts import cut_prompts, prompt_features
from reportgen.networks.runners import with_torch
from reportgen.networks.weights import hub_file

PROMPTS = ["A  plain RED wall!", "a plain blue wall", "naïve café art, 3 dogs", "a dog " * 37 + "a", "a dog " * 38]


def test_both_towers_and_the_score_match_open_clip():
    file = hub_file("timm/vit_base_patch32_clip_224.openai", "open_clip_model.safetensors")
    peer, _, transform = open_clip.create_model_and_transforms("ViT-B-32-quickgelu", pretrained=str(file))
    noise = np.random.default_rng(0).integers(0, 20, (2, 112, 168, 3))
    photos = (noise + np.array([[230, 0, 0], [0, 0, 230]])[:, None, None]).astype(np.uint8)
    with torch.no_grad():
        their_pictures = peer.eval().encode_image(torch.stack([transform(Image.fromarray(p)) for p in photos]))
        their_texts = peer.encode_text(open_clip.tokenize(PROMPTS))
    encoder = load_encoder("clip")
    features = np.stack([vectors[0] for _, vectors in with_torch(encoder, "cpu", enumerate(photos))])
    texts = prompt_features(encoder, PROMPTS, "cpu")
    assert features == pytest.approx(their_pictures.numpy(), abs=1e-4)
    assert texts == pytest.approx(their_texts.numpy(), abs=1e-4)
    assert (clip_score(features, texts[:2]) > clip_score(features, texts[1::-1]) + 3).all()
    assert cut_prompts(encoder, PROMPTS) == [False, False, False, False, True]
    pasted = ["a dog\u2019s \u201cOPEN\u201d sign", "salt &amp; pepper", "\ufb01ve cafÃ©s"]
    with torch.no_grad():
        expected = peer.encode_text(open_clip.tokenize(pasted)).numpy()
    assert prompt_features(encoder, pasted, "cpu") == pytest.approx(expected, abs=1e-4)
    assert np.array_equal(prompt_features(encoder, PROMPTS[::-1], "cpu"), texts[::-1])
