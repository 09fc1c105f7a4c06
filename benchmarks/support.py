"""What the benchmarks share: stand-in weights, real data, and timing whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

DATA = Path(os.environ.get("REPORTGEN_DATA", Path(__file__).parents[2] / "shared" / "data"))
REPORTGEN = [sys.executable, "-m", "reportgen"]


def write_stand_in_weights(path: Path) -> Path:
    """torchvision's Inception weights in the layout of the 2015 network, so that every tool can load one file."""
    import torch

    from reportgen.networks.weights import hub_weights

    tensors = hub_weights("inception-tv", "timm/inception_v3.tv_in1k").load()
    tensors = {key: tensor for key, tensor in tensors.items() if not key.startswith("AuxLogits.")}
    tensors["fc.weight"] = torch.nn.functional.pad(tensors["fc.weight"], (0, 0, 0, 8))
    tensors["fc.bias"] = torch.nn.functional.pad(tensors["fc.bias"], (0, 8))
    torch.save(tensors, path)
    return path


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_gb: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_gb:.2f} GB"


def timed(command: Sequence[object], cache: Path | None = None) -> Timing:
    """Wall time and peak resident memory of a whole process. Needs Linux."""
    environment = os.environ | ({"REPORTGEN_CACHE": str(cache)} if cache else {})
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], env=environment, stdout=log, stderr=log)
        peak_kb = 0
        # The kernel's own figure for a child starts at the size of its parent, so the child's is read as it runs.
        while process.poll() is None:
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak_kb = next((int(line.split()[1]) for line in lines if line.startswith("VmHWM")), peak_kb)
            time.sleep(0.01)
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    if process.returncode not in (0, 1) or "Traceback" in output:
        raise RuntimeError(f"{command} failed:\n{output}")
    return Timing(seconds, peak_kb / 1e6, output)
