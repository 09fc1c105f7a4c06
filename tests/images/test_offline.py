"""Downloads, against a server on this machine."""

import hashlib
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from reportgen.networks.weights import WeightsUnavailableError, url_file
from tests.support import REPORTGEN, pictures


@pytest.fixture
def server(tmp_path):
    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            self.server.requests.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as running:
        running.requests, running.url = [], f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield running
        running.shutdown()


def test_a_download_is_checked_against_its_hash_and_then_kept(server, empty_cache):
    Path("weights.pth").write_bytes(b"tensors")
    with pytest.raises(WeightsUnavailableError, match=r"hash is not the published one.*put it at .*weights\.pth"):
        url_file(f"{server.url}/weights.pth", "0000")
    for _ in range(2):
        assert (
            url_file(f"{server.url}/weights.pth", hashlib.sha256(b"tensors").hexdigest()[:8]).read_bytes() == b"tensors"
        )
    assert len(server.requests) == 2


def test_missing_weights_name_the_file_and_its_place(server, empty_cache, tmp_path):
    np.save("set.npy", pictures(3))
    environment = os.environ | {
        "HF_ENDPOINT": server.url,
        "HF_HOME": str(tmp_path / "hub"),
        "HF_HUB_CACHE": str(tmp_path / "hub"),
    }
    done = subprocess.run(
        [*REPORTGEN, "images", "set.npy", "set.npy", "--encoder", "resnet18"],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2
    assert f"put it at {empty_cache / 'weights' / 'timm' / 'resnet18.a1_in1k' / 'model.safetensors'}" in done.stderr


NO_NETWORK = """
import os, sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        os._exit(9)
sys.addaudithook(refuse)
import reportgen
reportgen.images("set.npy", "set.npy", encoders="inception-tv", device="cpu")
print("torch" in sys.modules, os.environ["ORT_DISABLE_TELEMETRY"])
"""


def test_with_weights_cached_a_run_needs_neither_the_network_nor_torch(stand_in):
    environment = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    for seed in range(2):  # The first may convert the network.
        np.save("set.npy", pictures(2, seed))
        done = subprocess.run(
            [sys.executable, "-c", NO_NETWORK], env=environment, capture_output=True, text=True, check=True
        )
    assert done.stdout.split() == ["False", "1"]
