"""Finding a LoRA's file, and applying it to a diffusers pipeline."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from reportgen.core.errors import InputError
from reportgen.networks.hub_access import refusal
from reportgen.networks.weights import Weights, WeightsUnavailableError, hub_file, local_hub_file

_USUAL_FILE = "pytorch_lora_weights.safetensors"
_DOWN_MATRIX = re.compile(r"(lora_A|lora[._]down|lora_linear_layer\.down)\.(\w+\.)?weight$")
_NAME = "judged"
_FUSE = "fuse it into the pipeline yourself, and name the saved pipeline under 'folder'"


@dataclass(frozen=True)
class Lora:
    weights: Weights
    scale: float


def _only_file(names: Sequence[str], label: str) -> str:
    """Training leaves checkpoints in folders below the final weights."""
    found = sorted(name for name in names if name.endswith(".safetensors") and "/" not in name)
    if _USUAL_FILE in found:
        return _USUAL_FILE
    if len(found) != 1:
        advice = f"name one, as in '{label}/{found[0]}'" if found else "pickled ones are never read"
        raise InputError(f"the LoRA {label} has {len(found) or 'no'} safetensors files; {advice}")
    return found[0]


def local_lora(path: Path, label: str) -> Weights:
    if path.is_dir():
        path /= _only_file([entry.name for entry in path.iterdir()], label)
    if path.suffix != ".safetensors":
        raise InputError(f"the LoRA {label} is not a .safetensors file; pickled ones are never read")
    return Weights.at(path, f"LoRA {label}", label)


def hub_lora(written: str) -> Weights:
    """`owner/name`, or `owner/name/FILE.safetensors`."""
    from huggingface_hub import list_repo_files

    owner, name, *inside = written.split("/")
    repository, file = f"{owner}/{name}", "/".join(inside)
    if not file and local_hub_file(repository, _USUAL_FILE):
        file = _USUAL_FILE
    if not file:
        try:
            names = list_repo_files(repository)
        except Exception as error:  # The hub client passes on its HTTP library's errors.
            raise WeightsUnavailableError(
                refusal(repository, error)
                or f"the LoRA {written} is no file or folder here, and the hub cannot list it ({type(error).__name__})"
            ) from error
        file = _only_file(names, written)
    return Weights.at(hub_file(repository, file), f"LoRA {written}", written)


def apply_lora(pipeline: Any, lora: Lora) -> None:
    """diffusers passes over the layers that it cannot place, and would sample the base model under the LoRA's name."""
    import torch

    kind, path, label = type(pipeline).__name__, lora.weights.path, lora.weights.record.source
    if not hasattr(pipeline, "load_lora_weights"):
        raise InputError(f"{kind} takes no 'lora'; {_FUSE}")
    try:
        with safe_open(path, "pt") as file:
            stored = sum(bool(_DOWN_MATRIX.search(name)) for name in file.keys())  # noqa: SIM118
        pipeline.load_lora_weights(
            str(path.parent), weight_name=path.name, adapter_name=_NAME, use_safetensors=True, local_files_only=True
        )
    except (OSError, ValueError, LookupError, RuntimeError, SafetensorError) as error:
        raise InputError(f"the LoRA {label} does not fit {kind}: {' '.join(str(error).split())[:300]}") from error
    finally:
        lora.weights.watch.check()
    networks = [part for part in pipeline.components.values() if isinstance(part, torch.nn.Module)]
    placed = sum(name.endswith(f"lora_A.{_NAME}") for network in networks for name, _ in network.named_modules())
    if placed < max(stored, 1):
        raise InputError(
            f"the LoRA {label} does not fit {kind}: {placed:,} of its {stored:,} layers have a place there. "
            f"Check its base model, or {_FUSE}"
        )
    pipeline.set_adapters(_NAME, lora.scale)
