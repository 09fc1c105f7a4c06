"""CLIP features of prompts."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np

from reportgen.core.errors import import_optional
from reportgen.core.hashing import digest_of
from reportgen.core.parallel import batched
from reportgen.core.progress import progress
from reportgen.networks.devices import exact_float32
from reportgen.networks.encoders import Encoder
from reportgen.networks.feature_cache import feature_cache
from reportgen.networks.weights import hub_file


def _tokenized(encoder: Encoder, prompts: Sequence[str]) -> list[Any]:
    import ftfy

    if "tokenizer" not in encoder.loaded:
        tokenizers = import_optional("tokenizers", "clip_score")
        tokenizer = tokenizers.Tokenizer.from_file(str(hub_file(encoder.repository, "tokenizer.json")))
        tokenizer.no_padding()
        tokenizer.enable_truncation(encoder.text_length)
        encoder.loaded["tokenizer"] = tokenizer
    # CLIP was trained on text that was cleaned like this, so it knows no curly quotes.
    cleaned = [html.unescape(html.unescape(ftfy.fix_text(prompt))) for prompt in prompts]
    return encoder.loaded["tokenizer"].encode_batch_fast(cleaned)


def cut_prompts(encoder: Encoder, prompts: Sequence[str]) -> list[bool]:
    """Whether each prompt is longer than a CLIP encoder reads."""
    return [bool(tokens.overflowing) for tokens in _tokenized(encoder, prompts)]


def _encode(encoder: Encoder, batch: list[list[int]], device: str) -> np.ndarray:
    import torch

    assert encoder.module
    clip: Any = encoder.module().model
    # No token sees those after it, and the text is read at the first end token, so more of those can pad.
    longest = max(map(len, batch))
    ids = torch.tensor([tokens + tokens[-1:] * (longest - len(tokens)) for tokens in batch], device=device)
    with torch.no_grad(), exact_float32(device):
        return clip.text_projection.to(device)(clip.text_model.to(device)(ids).pooler_output).cpu().numpy()


def prompt_features(encoder: Encoder, prompts: Sequence[str], device: str) -> np.ndarray:
    """A row for each prompt, in the space of a CLIP encoder's picture features. Long prompts are cut to fit."""
    distinct = list(dict.fromkeys(prompts))
    ids = [tokens.ids for tokens in _tokenized(encoder, distinct)]
    key_of = dict(zip(distinct, map(digest_of, ids), strict=True))
    with feature_cache(f"{encoder.network_key}-text") as cache:
        found = {key: vectors[0] for key in key_of.values() if (vectors := cache.get(key))}
        missing = {key: tokens for key, tokens in zip(key_of.values(), ids, strict=True) if key not in found}
        with progress(f"Prompts: {encoder.name}", len(missing)) as advance:
            for keys in batched(sorted(missing, key=lambda key: (len(missing[key]), key)), 64):
                for key, row in zip(keys, _encode(encoder, [missing[key] for key in keys], device), strict=True):
                    found[key] = row
                    cache.put(key, [row])
                advance(len(keys))
    return np.stack([found[key_of[prompt]] for prompt in prompts])
