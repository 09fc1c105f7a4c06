"""onnxruntime sessions, and converting torch modules for them."""

import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reportgen.core.cache import cache_folder, used
from reportgen.core.errors import InputError
from reportgen.core.files import replacing
from reportgen.core.hashing import file_digest
from reportgen.core.progress import log
from reportgen.networks.devices import exact_float32, torch_defaults

if TYPE_CHECKING:
    import torch

# onnxruntime uploads telemetry unless this is set before it is imported; its own switch comes too late.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def open_session(path: Path) -> Any:
    """A single-threaded session: a picture per core is faster than all cores on one picture."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class.
        raise InputError(f"{path} is not a network that onnxruntime can load: {error}") from error


def tensor_files(path: Path) -> list[Path]:
    """The files beside a network that hold its weights, as torch's exporter writes them by default."""
    import onnx

    tensors = onnx.load(path, "protobuf", load_external_data=False).graph.initializer
    entries = (entry for tensor in tensors for entry in tensor.external_data)
    return sorted({path.parent / entry.value for entry in entries if entry.key == "location"})


def export(module: "torch.nn.Module", size: tuple[int, int], outputs: Sequence[str], path: Path) -> None:
    """Save a module that takes a batch of one RGB picture."""
    import torch

    with warnings.catch_warnings(), torch.no_grad(), torch_defaults(), exact_float32("cpu"):
        warnings.simplefilter("ignore")
        # The tracing exporter converts Inception several times faster than the dynamo one, and needs no onnxscript.
        torch.onnx.export(module.cpu(), (torch.zeros(1, 3, *size),), path, output_names=list(outputs), dynamo=False)


def converted(name: str, key: str, convert: Callable[[Path], None]) -> Path:
    """The cached conversion of a network. Its hash is saved beside it, so that a damaged file is made again."""
    path = used(cache_folder("networks") / f"{key}.onnx")
    checksum = used(path.with_suffix(".sha256"))
    if not (path.exists() and checksum.exists() and checksum.read_bytes() == file_digest(path).encode()):
        log.info("Converting %s for onnxruntime, which happens once", name)
        with replacing(checksum) as new_checksum, replacing(path) as new_network:
            convert(new_network)
            new_checksum.write_text(file_digest(new_network))
    return path
