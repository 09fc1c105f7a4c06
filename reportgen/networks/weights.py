"""Finding, downloading and safely loading weights."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from reportgen.core.cache import cache_folder
from reportgen.core.errors import InputError
from reportgen.core.files import replacing
from reportgen.core.hashing import digest_of, file_digest
from reportgen.core.progress import log, progress
from reportgen.core.results import WeightsRecord
from reportgen.core.watching import Watch
from reportgen.networks.hub_access import refusal
from reportgen.networks.unreachable import UnreachableError, check_hub_answers, unless_unreachable

if TYPE_CHECKING:
    import torch

T = TypeVar("T")
Tensors = dict[str, "torch.Tensor"]
HUB_ID = r"[A-Za-z0-9][\w.-]*/\w[\w.-]*"
SAFETENSORS = "model.safetensors"

# The hub's client reports the versions and tools around it with each download. It reads the switch once, on import.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
if _hub_settings := sys.modules.get("huggingface_hub.constants"):
    vars(_hub_settings)["HF_HUB_DISABLE_TELEMETRY"] = True


class WeightsUnavailableError(InputError):
    """Weights are not on this machine and could not be downloaded."""


@dataclass(frozen=True)
class Weights:
    path: Path
    record: WeightsRecord
    files: dict[str, str]
    """The hash of each file whose change would mean other weights."""
    watch: Watch
    """Whoever reads the files checks this before keeping anything under their hash."""

    @classmethod
    def at(cls, path: Path, network: str, source: str, *, custom: bool = False, parts: Sequence[Path] = ()) -> Self:
        """`parts` are further files that hold its tensors."""
        watch = Watch(source, lambda: (path, *parts))
        files = {str(file): file_digest(file) for file in (path, *parts)}
        sha256 = digest_of(*files.values()) if parts else files[str(path)]
        # The hub's cache keeps an old revision's files, and only moves this pointer.
        pointers = (folder.with_name("refs") / "main" for folder in path.parents if folder.name == "snapshots")
        files |= {str(pointer): file_digest(pointer) for pointer in pointers if pointer.is_file()}
        return cls(path, WeightsRecord(network=network, source=source, sha256=sha256, custom=custom), files, watch)

    def load(self) -> Tensors:
        """The state dict. No pickled code is run."""
        import torch
        from safetensors.torch import load

        try:
            if self.path.suffix.lower() == ".safetensors":
                return load(self.path.read_bytes())  # A mapped file could still change under the network.
            return dict(torch.load(self.path, map_location="cpu", weights_only=True))
        except Exception as error:  # Each format has its own errors.
            raise InputError(
                f"{self.path} is not a plain state dict or safetensors file; pickled code is never run"
            ) from error
        finally:
            self.watch.check()

    def load_into(
        self, module: "torch.nn.Module", ignore: tuple[str, ...] = (), convert: Callable[[Tensors], Tensors] = dict
    ) -> None:
        """Fill a module with all of its tensors, passing over those whose names start as in `ignore`."""
        tensors = {key: tensor for key, tensor in self.load().items() if not key.startswith(ignore)}
        try:
            module.load_state_dict(convert(tensors))
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()[:200]
            raise InputError(f"{self.path} does not fit {self.record.network}: {cause}") from error


def default_or_substitute(load: Callable[[str], T], default: str, substitute: str) -> T:
    """Load the default network or, where its weights cannot be had, the substitute."""
    try:
        return load(default)
    except WeightsUnavailableError as missing:
        try:
            return load(substitute)
        except WeightsUnavailableError as error:
            raise WeightsUnavailableError(f"{missing}. Its substitute is missing too: {error}") from error


def manual_path(repository: str, file_name: str) -> Path:
    """Where users put a hub file by hand on a machine that cannot download it."""
    return cache_folder("weights") / repository / file_name


def local_hub_file(repository: str, file_name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    if (by_hand := manual_path(repository, file_name)).is_file():
        return by_hand
    cached = try_to_load_from_cache(repository, file_name)
    return Path(cached) if isinstance(cached, str) else None


def hub_file(repository: str, file_name: str = SAFETENSORS) -> Path:
    """A file of a Hugging Face model. One that is already here is used without asking the network."""
    if local := local_hub_file(repository, file_name):
        return local
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    try:
        with unless_unreachable(repository, LocalEntryNotFoundError):
            log.info("Downloading %s of %s", file_name, repository)
            check_hub_answers(repository, file_name)
            return Path(hf_hub_download(repository, file_name))
    except Exception as error:  # The hub client passes on its HTTP library's errors.
        cause = error if isinstance(error, UnreachableError) else refusal(repository, error) or type(error).__name__
        raise WeightsUnavailableError(
            f"cannot download https://huggingface.co/{repository}/resolve/main/{file_name} ({cause}); "
            f"fetch it elsewhere and put it at {manual_path(repository, file_name)}"
        ) from error


def hub_weights(network: str, repository: str) -> Weights:
    # OpenAI publishes CLIP only as a state dict.
    is_state_dict = repository.startswith("openai/") and not local_hub_file(repository, SAFETENSORS)
    return Weights.at(hub_file(repository, "pytorch_model.bin" if is_state_dict else SAFETENSORS), network, repository)


def _torch_hub_checkpoints() -> Path:
    """Where torch keeps its downloads. Importing it to ask would take seconds."""
    if hub := sys.modules.get("torch.hub"):
        return Path(hub.get_dir(), "checkpoints")
    home = os.environ.get("TORCH_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "torch")
    return Path(home, "hub", "checkpoints").expanduser()


def _download(url: str, path: Path, sha256_prefix: str) -> None:
    from urllib.request import urlopen

    with unless_unreachable(url):
        response = urlopen(url, timeout=10)
    with response, replacing(path) as temporary:
        with temporary.open("wb") as file, progress(f"Downloading {path.name}", response.length) as advance:
            while block := response.read(1 << 20):
                advance(file.write(block))
        if not file_digest(temporary).startswith(sha256_prefix):
            raise OSError("its hash is not the published one")


def url_file(url: str, sha256_prefix: str, *mirrors: str) -> Path:
    """A file with a published hash: from this cache, from torch hub's, or else from the first address that has it."""
    from http.client import HTTPException

    names = [address.rpartition("/")[2] for address in (url, *mirrors)]
    folders = cache_folder("weights"), _torch_hub_checkpoints()
    for copy in (folder / name for folder in folders for name in names):
        with suppress(OSError):
            if file_digest(copy).startswith(sha256_prefix):
                return copy
    path, failures = folders[0] / names[0], []
    for address in (url, *mirrors):
        try:
            _download(address, path, sha256_prefix)
            return path
        except (OSError, HTTPException) as error:
            failures.append(f"{address} ({error})")
    raise WeightsUnavailableError(f"cannot download {' or '.join(failures)}; fetch it elsewhere and put it at {path}")
