"""A few tensors of a large safetensors file on the hub, without downloading the rest."""

import json
import math
from collections.abc import Callable, Collection
from pathlib import Path

from reportgen.core.errors import InputError
from reportgen.core.files import replacing
from reportgen.core.hashing import digest_of
from reportgen.core.progress import log
from reportgen.networks.unreachable import UnreachableError, unless_unreachable
from reportgen.networks.weights import (
    SAFETENSORS,
    Weights,
    WeightsUnavailableError,
    hub_file,
    local_hub_file,
    manual_path,
)

_MAX_HEADER_BYTES = 100_000_000  # The format's own limit.
_TIMEOUT_SECONDS = 15

Reader = Callable[[int, int], bytes]
"""Returns the bytes of a file from a start up to a stop."""


class _RangesIgnoredError(Exception):
    """The server offered the whole file instead of the range."""


def partial_hub_weights(network: str, repository: str, names: Collection[str]) -> Weights:
    """The named tensors as a file of their own, whose bytes are the same wherever they were read from."""
    path = manual_path(repository, f"part-{digest_of(sorted(names))[:16]}.safetensors")
    if whole := local_hub_file(repository, SAFETENSORS):
        _keep(path, _cut_from_file(whole, names))
    elif not path.is_file():
        _keep(path, _cut_from_hub(repository, names))
    return Weights.at(path, network, f"{repository} ({len(names)} of its tensors)")


def _keep(path: Path, content: bytes) -> None:
    if not path.is_file() or path.read_bytes() != content:
        with replacing(path) as temporary:
            temporary.write_bytes(content)


def _cut(read: Reader, names: Collection[str]) -> bytes:
    """A safetensors file of the named tensors, in the order of their names."""

    def exactly(start: int, stop: int) -> bytes:
        if len(content := read(start, stop)) != stop - start:
            raise ValueError("it is cut short")
        return content

    header_length = int.from_bytes(exactly(0, 8), "little")
    if not 0 < header_length <= _MAX_HEADER_BYTES:
        raise ValueError("it is not a safetensors file")
    data_start = 8 + header_length
    stored = json.loads(exactly(8, data_start))
    header, data = {}, bytearray()
    for name in sorted(names):
        if name not in stored:
            raise ValueError(f"it has no tensor {name}")
        start, stop = stored[name]["data_offsets"]
        offsets = [len(data), len(data) + stop - start]
        header[name] = {"dtype": stored[name]["dtype"], "shape": stored[name]["shape"], "data_offsets": offsets}
        data += exactly(data_start + start, data_start + stop)
    text = json.dumps(header).encode()
    text = text.ljust(math.ceil(len(text) / 8) * 8)  # The tensors start on a multiple of eight bytes.
    return len(text).to_bytes(8, "little") + text + data


def _cut_from_file(path: Path, names: Collection[str]) -> bytes:
    with path.open("rb") as file:

        def read(start: int, stop: int) -> bytes:
            file.seek(start)
            return file.read(stop - start)

        try:
            return _cut(read, names)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} cannot be used: {error}; delete it or replace it") from error


def _cut_from_hub(repository: str, names: Collection[str]) -> bytes:
    from huggingface_hub import get_session, hf_hub_url
    from huggingface_hub.utils import build_hf_headers

    url = hf_hub_url(repository, SAFETENSORS)
    versions = set()

    def read(start: int, stop: int) -> bytes:
        headers = build_hf_headers() | {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"}
        with get_session().stream("GET", url, headers=headers, timeout=_TIMEOUT_SECONDS) as response:
            if response.status_code == 200:
                raise _RangesIgnoredError
            if response.status_code != 206:
                raise ValueError(f"HTTP status {response.status_code}")
            versions.add(response.headers.get("ETag"))
            if len(versions) > 1:
                raise ValueError("it changed during the download")
            return response.read()

    log.info("Downloading %d tensors of %s", len(names), repository)
    try:
        with unless_unreachable(url, Exception):
            return _cut(read, names)
    except _RangesIgnoredError:
        return _cut_from_file(hub_file(repository, SAFETENSORS), names)
    except Exception as error:  # The hub client passes on its HTTP library's errors.
        cause = error if isinstance(error, ValueError | UnreachableError) else type(error).__name__
        raise WeightsUnavailableError(
            f"cannot download {url} ({cause}); fetch it elsewhere and put it at {manual_path(repository, SAFETENSORS)}"
        ) from error
