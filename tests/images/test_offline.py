"""Downloads, against a server on this machine."""

import hashlib
import importlib
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from reportgen.networks import encoders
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


@pytest.fixture
def inception(server, empty_cache, monkeypatch):
    """The default encoder's two addresses lie on the server, and its published file reads `tensors`."""
    monkeypatch.setattr(encoders, "_INCEPTION_URL", f"{server.url}/first.pth")
    monkeypatch.setattr(encoders, "_INCEPTION_MIRROR", f"{server.url}/second.pth")
    monkeypatch.setattr(encoders, "_INCEPTION_HASH", hashlib.sha256(b"tensors").hexdigest()[:8])
    monkeypatch.setattr(encoders, "SUBSTITUTE", "pixels")
    monkeypatch.setenv("TORCH_HOME", str(Path("torch").absolute()))
    Path("torch/hub/checkpoints").mkdir(parents=True)


@pytest.mark.parametrize("name", ["first.pth", "second.pth"])
@pytest.mark.parametrize("has_torch", [True, False])
def test_the_default_weights_are_found_in_torch_hubs_folder(inception, server, monkeypatch, name, has_torch):
    if has_torch:
        importlib.import_module("torch")
    else:
        monkeypatch.delitem(sys.modules, "torch.hub", raising=False)
    Path("torch/hub/checkpoints/first.pth").write_bytes(b"cut short")
    (copy := Path("torch/hub/checkpoints", name)).write_bytes(b"tensors")
    encoder = encoders.load_encoder(None)
    assert (encoder.weights.path, encoder.weights.record.custom, server.requests) == (copy.absolute(), False, [])


def test_the_second_address_is_tried_before_the_substitute(inception):
    assert encoders.load_encoder(None).substitute
    with pytest.raises(WeightsUnavailableError, match=r"first\.pth .*404.* or .*second\.pth .*put it at"):
        encoders.load_encoder("inception-2015")
    Path("second.pth").write_bytes(b"tensors")
    encoder = encoders.load_encoder(None)
    assert (encoder.name, encoder.substitute) == ("inception-2015", False)


def test_whoever_gets_the_substitute_is_told_how_to_get_the_default(inception, cli):
    np.save("set.npy", pictures(9))
    assert "weights-inception-2015-12-05-6726825d.pth on any machine" in cli("images", "set.npy", "set.npy").output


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
