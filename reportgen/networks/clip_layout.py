"""Renaming the tensors of an open_clip checkpoint to those of transformers' CLIP."""

import re

from reportgen.networks.weights import Tensors

_RENAMED = {
    r"^visual\.transformer\.resblocks": "vision_model.encoder.layers",
    r"^transformer\.resblocks": "text_model.encoder.layers",
    r"^visual\.class_embedding": "vision_model.embeddings.class_embedding",
    r"^visual\.conv1": "vision_model.embeddings.patch_embedding",
    r"^visual\.positional_embedding": "vision_model.embeddings.position_embedding.weight",
    r"^visual\.ln_pre": "vision_model.pre_layrnorm",
    r"^visual\.ln_post": "vision_model.post_layernorm",
    r"^token_embedding": "text_model.embeddings.token_embedding",
    r"^positional_embedding": "text_model.embeddings.position_embedding.weight",
    r"^ln_final": "text_model.final_layer_norm",
    r"\.ln_(\d)": r".layer_norm\1",
    r"\.c_fc": ".fc1",
    r"\.c_proj": ".fc2",
    r"\.attn\.": ".self_attn.",
}
_PROJECTIONS = {"visual.proj": "visual_projection.weight", "text_projection": "text_projection.weight"}


def as_transformers(tensors: Tensors) -> Tensors:
    """Tensors that are in transformers' layout already pass unchanged."""
    renamed: Tensors = {}
    for name, tensor in tensors.items():
        for pattern, replacement in _RENAMED.items():
            name = re.sub(pattern, replacement, name)
        attention, is_joined, kind = name.partition("in_proj_")
        if is_joined:
            renamed |= {f"{attention}{x}_proj.{kind}": part for x, part in zip("qkv", tensor.chunk(3), strict=True)}
        elif name in _PROJECTIONS:
            renamed[_PROJECTIONS[name]] = tensor.T.contiguous()
        else:
            renamed[name] = tensor
    return renamed
