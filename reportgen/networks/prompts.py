"""CLIP features of prompts."""

import json
from collections.abc import Sequence

import numpy as np

from reportgen.core.errors import import_optional
from reportgen.core.parallel import batched
from reportgen.networks.devices import exact_float32
from reportgen.networks.encoders import Encoder
from reportgen.networks.weights import hub_file


def prompt_features(encoder: Encoder, prompts: Sequence[str], device: str) -> np.ndarray:
    """A row for each prompt, in the space of a CLIP encoder's picture features. Long prompts are cut to fit."""
    import torch

    from reportgen.networks.architectures import transformers_model

    assert encoder.weights and encoder.has_text_tower
    config = json.loads(hub_file(encoder.repository, "config.json").read_bytes())
    model = transformers_model("CLIPModel", config, encoder.weights).to(device)
    tokenizer = import_optional("transformers", "clip_score").PreTrainedTokenizerFast(
        tokenizer_file=str(hub_file(encoder.repository, "tokenizer.json")), pad_token="<|endoftext|>"
    )
    longest = model.config.text_config.max_position_embeddings
    found: dict[str, np.ndarray] = {}
    for batch in batched(sorted(set(prompts)), 64):
        tokens = tokenizer(batch, padding=True, truncation=True, max_length=longest, return_tensors="pt").to(device)
        with torch.inference_mode(), exact_float32(device):
            pooled = model.text_model(tokens["input_ids"], tokens["attention_mask"]).pooler_output
            found |= dict(zip(batch, model.text_projection(pooled).cpu().numpy(), strict=True))
    return np.stack([found[prompt] for prompt in prompts])
