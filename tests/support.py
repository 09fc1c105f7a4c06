"""Small inputs that many tests share."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).parents[1]
REPORTGEN = [sys.executable, "-m", "reportgen"]
HOSTILE = (
    "=1+1 <script>window.hacked=1</script> [x](http://evil.test) {{ 7*7 }} "
    '{: onclick="a()" } $\\frac$ | *b* `c` #_d_ &amp;'
)


def pictures(count, seed=0, side=16, brightness=0):
    """Smooth random pictures."""
    coarse = np.random.default_rng(seed).integers(0, 200, (count, 4, 4, 3), dtype=np.uint8) + np.uint8(brightness)
    return np.stack([Image.fromarray(small).resize((side, side), Image.Resampling.BICUBIC) for small in coarse])


def write_folder(folder, images, suffix=".png"):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for index, pixels in enumerate(images):
        Image.fromarray(pixels).save(folder / f"{index:04}{suffix}")
    return folder


def write_project(extra=""):
    """A plan with a good and a bad candidate, in the working folder."""
    np.savez("real.npz", pictures(120, 0))
    write_folder("good", pictures(60, 1))
    np.save("bright.npy", pictures(60, 2, brightness=50))
    Path("reportgen.yml").write_text(
        "title: Trial\nintended_use: Testing.\n"
        "images:\n  reference: real.npz\n  encoders: pixels\n  least_samples: 50\n"
        "  candidates: [good, bright.npy]\n  gates: [fid <= 3]\n" + extra
    )


def saved(folder="report"):
    return json.loads((Path(folder) / "results.json").read_bytes())


def values(results):
    return {(m.metric, m.encoder): m.value for m in results.measurements}


def snapshot(folder):
    """Every file's bytes, but for the folder's own bookkeeping."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file() and ".reportgen" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def git(*arguments, cwd="."):
    command = ["git", "-c", "user.name=Tester", "-c", "user.email=tester@example.org", *arguments]
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def torchrun(*program):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    return subprocess.run(
        [*launcher, *program, "run", "--no-site", "--out", "team"],
        capture_output=True,
        text=True,
        env=environment,
        check=False,
    )


def write_tiny_pipeline(folder="tiny", seed=0, **options):
    import diffusers
    import torch

    torch.manual_seed(seed)
    blocks = {"down_block_types": ["DownBlock2D"], "up_block_types": ["UpBlock2D"], "block_out_channels": [8]}
    network = diffusers.UNet2DModel(16, layers_per_block=1, norm_num_groups=4, **blocks)
    diffusers.DDPMPipeline(network, diffusers.DDPMScheduler()).save_pretrained(folder, **options)
