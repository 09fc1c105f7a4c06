"""The files of a diffusers pipeline that decide its pictures."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from safetensors import SafetensorError, safe_open

from reportgen.core.errors import InputError
from reportgen.core.hashing import file_digest
from reportgen.core.watching import Watch
from reportgen.inputs.sources import list_files
from reportgen.networks.weights import Weights

_INDEX = "model_index.json"
_TENSOR_SUFFIXES = (".safetensors", ".bin", ".ckpt", ".pt", ".pth", ".msgpack", ".onnx", ".onnx_data", ".h5", ".gguf")
_ADAPTER = re.compile(r"(?<![a-z])(lora|lokr|hada|adapter_model|learned_embeds|ip.adapter)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Network:
    """A component of a pipeline that has weights."""

    library: str
    class_name: str
    folder: Path

    def weight_files(self, variant: str | None) -> list[Path]:
        """The files that its library loads for this variant; none where it lacks that variant."""
        stem = "diffusion_pytorch_model" if self.library == "diffusers" else "model"
        tag = f".{variant}" if variant else ""
        for name in dict.fromkeys((stem, "diffusion_pytorch_model")):  # A pipeline's own classes follow either.
            single = self.folder / f"{name}{tag}.safetensors"
            index = self.folder / f"{name}.safetensors.index{tag}.json"
            # Where both are there, transformers takes the single file and diffusers the shards.
            if index.is_file() and not (name == "model" and single.is_file()):
                return sorted({self.folder / shard for shard in json.loads(index.read_bytes())["weight_map"].values()})
            if single.is_file():
                return [single]
        return []


@dataclass(frozen=True)
class Classes:
    count: int
    names: dict[str, str]
    """By number, where the pipeline lists them."""


@dataclass(frozen=True)
class PipelineFiles:
    folder: Path
    networks: dict[str, Network]
    variant: str | None
    """`fp16` where a network has only those weights. Each network that has the variant then loads it."""
    weights: list[Weights]
    """Only the files that are loaded."""
    digests: dict[str, str]
    """The hash of each weight, config and tokenizer file, by its name in the folder."""
    watch: Watch

    @classmethod
    def at(cls, folder: Path, label: str) -> Self:
        if not (folder / _INDEX).is_file():
            raise InputError(f"{label} is not a diffusers pipeline: it has no {_INDEX}")
        watch = Watch(label, lambda: (folder / name for name in list_files(folder)))
        try:
            networks, configs = _components(folder)
            lacks_plain = any(not network.weight_files(None) for network in networks.values())
            variant = "fp16" if lacks_plain else None
            weights = []
            for name, network in networks.items():
                if not (files := network.weight_files(variant) or network.weight_files(None)):
                    raise InputError(f"{label} has no safetensors weights for its {name}; pickled ones are never read")
                weights += [Weights.at(file, f"{label}/{file.relative_to(folder).as_posix()}", label) for file in files]
            config_digests = {str(file): file_digest(file) for file in configs}
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{label} is not a whole diffusers pipeline: {error}") from error
        finally:
            watch.check()
        by_path = config_digests | {str(found.path): found.record.sha256 for found in weights}
        digests = {Path(path).relative_to(folder).as_posix(): digest for path, digest in by_path.items()}
        weights = [replace(found, files=found.files | config_digests) for found in weights]
        return cls(folder, networks, variant, weights, digests, watch)

    @property
    def classes(self) -> Classes | None:
        """None unless the pipeline is class-conditional."""
        index = json.loads((self.folder / _INDEX).read_bytes())
        for name, network in self.networks.items():
            is_dit = index.get("_class_name") == "DiTPipeline" and name == "transformer"
            if is_dit or (name, network.class_name) == ("unet", "UNet2DModel"):
                config = json.loads((network.folder / "config.json").read_bytes())
                if count := config.get("num_embeds_ada_norm" if is_dit else "num_class_embeds"):
                    return Classes(count, index.get("id2label") or {})
        return None

    def refuse_adapters(self) -> None:
        """diffusers passes over a LoRA that lies in the folder, so the base model would be judged under its name."""
        for name in list_files(self.folder):
            path = self.folder / name
            is_unused = name.endswith(_TENSOR_SUFFIXES) and name not in self.digests
            if is_unused and any(_ADAPTER.search(word) for word in (path.name, *_tensor_names(path))):
                raise InputError(
                    f"{path} is a LoRA or another adapter, and would not be applied. Name it under 'lora', "
                    "merge it into the pipeline, or move it out of the folder to judge the base model"
                )


def _components(folder: Path) -> tuple[dict[str, Network], list[Path]]:
    """The networks, and the other files that the components are read from."""
    networks, configs = {}, {folder / _INDEX}
    for name, entry in json.loads((folder / _INDEX).read_bytes()).items():
        if name.startswith("_") or not (isinstance(entry, list) and len(entry) == 2 and isinstance(entry[0], str)):
            continue
        if (home := folder / name).is_dir():
            configs |= {home / file for file in list_files(home) if not file.endswith(_TENSOR_SUFFIXES)}
            has_weights = (home / "config.json").is_file() and not re.search("tokenizer|processor|scheduler", name)
        else:  # The first pipelines kept their network and their scheduler in the top folder.
            home, has_weights = folder, name != "scheduler"
            configs |= set(folder.glob("*config.json"))
        if has_weights:
            networks[name] = Network(entry[0], entry[1], home)
    return networks, sorted(configs)


def _tensor_names(path: Path) -> Iterable[str]:
    try:
        with safe_open(path, "numpy") as file:
            return file.keys()
    except (SafetensorError, OSError):  # Another format, or a pointer that Git LFS left.
        return ()
