"""Choosing the device, without importing torch where no GPU can be present."""

import ctypes
import platform
import sys
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from reportgen.core.distributed import local_rank
from reportgen.core.errors import InputError
from reportgen.core.packages import installed_versions
from reportgen.core.parallel import cores


def _is_torch_for_rocm() -> bool:
    """Such a wheel brings its own HIP library, where the loader does not look."""
    spec = find_spec("torch")
    is_bundled = spec and spec.origin and any(Path(spec.origin).parent.glob("lib/*amdhip64*"))
    return bool(is_bundled) or "rocm" in installed_versions("torch").get("torch", "")


def _may_have_gpu() -> bool:
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    if "torch" in sys.modules or _is_torch_for_rocm():
        return True
    for library in ("nvcuda.dll",) if sys.platform == "win32" else ("libcuda.so.1", "libamdhip64.so"):
        try:
            ctypes.CDLL(library)
        except OSError:
            continue
        return True
    return False


def resolve_device(requested: str) -> str:
    """Turn `auto`, `cpu`, `cuda[:N]` or `mps` into a device that exists."""
    if requested == "cpu" or (requested == "auto" and not _may_have_gpu()):
        return "cpu"
    import torch

    gpus, has_mps = torch.cuda.device_count() if torch.cuda.is_available() else 0, torch.backends.mps.is_available()
    if requested == "auto":
        requested = "cuda" if gpus else "mps" if has_mps else "cpu"
    if requested == "mps" and not has_mps:
        raise InputError("device mps: torch finds no Apple GPU here; use --device cpu")
    if not requested.startswith("cuda"):
        return requested
    if not gpus:
        raise InputError(f"device {requested}: torch finds no CUDA GPU here; use --device cpu")
    index = int(requested.partition(":")[2] or local_rank() % gpus)
    if index >= gpus:
        raise InputError(f"device {requested}: the GPUs here are numbered 0 to {gpus - 1}")
    return f"cuda:{index}"


@contextmanager
def exact_float32(device: str) -> Iterator[None]:
    """No TF32 or autocast, which move results in the third digit, and no cuDNN routine that varies from run to run.

    The caller's choices return after.
    """
    import torch

    cudnn: Any = torch.backends.cudnn
    wanted = [
        (torch.backends.cuda.matmul, "fp32_precision", "ieee"),
        (torch.backends.cuda.matmul, "allow_fp16_accumulation", False),
        (cudnn.conv, "fp32_precision", "ieee"),
        (cudnn, "deterministic", True),
        (cudnn, "benchmark", False),
    ]
    with ExitStack() as restore, torch.autocast(torch.device(device).type, enabled=False):
        for owner, name, value in wanted:
            restore.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield


@contextmanager
def torch_defaults() -> Iterator[None]:
    """New tensors are float32 on the CPU, whatever the caller chose, and random ones shift none of its seeds."""
    import torch

    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with torch.device("cpu"), torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_default_dtype(before)


@contextmanager
def one_torch_thread_each() -> Iterator[Executor]:
    """A thread for each core, in which torch starts no further ones. The caller's choice returns after."""
    import torch

    def limit() -> None:
        torch.init_num_threads()  # Or the first operation would, and read whatever is set by then.
        torch.set_num_threads(1)

    before = torch.get_num_threads()
    try:
        yield ThreadPoolExecutor(cores(), initializer=limit)
    finally:
        torch.set_num_threads(before)
