import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants
from PIL import Image
from safetensors.torch import save
from torchvision.models import vgg

from reportgen.inputs.digits import mnist_digits


class Hub(ThreadingHTTPServer):
    """A loopback server of model files that answers range requests."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.requests, self.sent = {}, 0, 0
        self.answers_ranges, self.keeps_changing = True, False


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests += 1
        body = hub.files.get(self.path.removeprefix("/").partition("/resolve/")[0])
        if body is None:
            return self.send_error(404)
        is_range = hub.answers_ranges and "Range" in self.headers
        if is_range:
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            body = body[first : last + 1]
        self.send_response(206 if is_range else 200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{hub.requests if hub.keeps_changing else 0}"')
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        if self.command == "GET":
            hub.sent += len(body)
            self.wfile.write(body)
        return None

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path, empty_cache):
    """Stands in for the hub, on a machine that has no weights yet."""
    with Hub() as server:
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub-cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def seeded_vgg():
    """Gives the first modules of torchvision's own VGG with seeded weights, and their file in timm's layout."""

    def make(network, depth=9):
        torch.manual_seed(0)
        plan = vgg.cfgs["E" if network == "vgg19" else "D"]
        features = vgg.make_layers(plan[: 5 if depth <= 9 else 12])[:depth].requires_grad_(False)
        tensors = {f"features.{name}": tensor for name, tensor in features.state_dict().items()}
        return features, save(tensors | {"head.fc.weight": torch.zeros(1000, 1000)})

    return make


@pytest.fixture
def digit_file():
    """Saves one of the last MNIST digits of a kind, which no network here was trained or tuned on."""

    def write(name, digit=8):
        pictures, labels = mnist_digits()
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(pictures[labels == digit][-2]).save(name)
        return name

    return write
