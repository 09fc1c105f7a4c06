"""Running an encoder over a stream of pictures, on the CPU or a GPU."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from reportgen.core.errors import InputError
from reportgen.core.parallel import batched, parallel_map
from reportgen.inputs.sources import as_array
from reportgen.networks.devices import exact_float32
from reportgen.networks.encoders import Encoder
from reportgen.networks.onnx_sessions import converted, export, open_session

K = TypeVar("K")
Outputs = list[np.ndarray]
"""One picture's float32 vectors, in the order of `Encoder.outputs`."""

BATCH_SIZE, _CPU_BATCH_SIZE = 256, 4
_BATCH_BYTES = 1 << 27
_CONVERTIBLE_BYTES = 10**9
"""An ONNX file holds 2 GiB, and weights stored in half precision double on the way."""


def run_encoder(encoder: Encoder, device: str, pictures: Iterable[tuple[K, np.ndarray]]) -> Iterator[tuple[K, Outputs]]:
    """Encode keyed RGB pictures, in order. The network is loaded only once a picture arrives."""
    pictures = iter(pictures)
    first = next(pictures, None)
    if first is None:
        return
    stream = chain([first], pictures)
    if encoder.function:
        yield from _with_function(encoder, stream)
    elif encoder.module and device != "cpu":
        yield from with_torch(encoder, device, stream)
    elif encoder.module and encoder.weights and encoder.weights.path.stat().st_size > _CONVERTIBLE_BYTES:
        yield from with_torch(encoder, device, stream, _CPU_BATCH_SIZE)
    else:
        yield from _with_onnxruntime(encoder, stream)


def _batches(pictures: Iterable[tuple[K, np.ndarray]], size: int) -> Iterator[tuple[list[K], list[np.ndarray]]]:
    """Up to `size` pictures at a time, and fewer where they are large."""
    for batch in batched(pictures, _BATCH_BYTES, lambda picture: max(picture[1].nbytes, _BATCH_BYTES // size)):
        yield [key for key, _ in batch], [pixels for _, pixels in batch]


def _stacks(batch: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Runs of equally sized pictures, stacked."""
    return (np.stack(list(run)) for _, run in groupby(batch, key=np.shape))


def _with_function(encoder: Encoder, pictures: Iterable[tuple[K, np.ndarray]]) -> Iterator[tuple[K, Outputs]]:
    assert encoder.function
    for keys, batch in _batches(pictures, 64):
        rows = [row for stack in _stacks(batch) for row in as_array(encoder.function(stack)).astype(np.float32)]
        if len(rows) != len(keys):
            raise InputError(f"the encoder {encoder.name} returned {len(rows)} vectors for {len(keys)} pictures")
        yield from zip(keys, ([row.ravel()] for row in rows), strict=True)


def _with_onnxruntime(encoder: Encoder, pictures: Iterable[tuple[K, np.ndarray]]) -> Iterator[tuple[K, Outputs]]:
    assert encoder.weights
    path, module, size = encoder.weights.path, encoder.module, encoder.preprocessing.size
    if module and size:
        path = converted(encoder.name, encoder.network_key, lambda to: export(module(), size, encoder.outputs, to))
    session = open_session(path)
    encoder.weights.watch.check()
    input_name = session.get_inputs()[0].name

    def encode(item: tuple[K, np.ndarray]) -> tuple[K, Outputs]:
        batch = encoder.preprocessing(item[1])
        try:
            return item[0], [output.astype(np.float32).ravel() for output in session.run(None, {input_name: batch})]
        except Exception as error:  # onnxruntime's errors share no base class.
            raise InputError(
                f"the encoder {encoder.name} cannot take a float32 batch of shape {batch.shape}: {error}"
            ) from error

    # Idle BLAS threads spin, and would take a third of the cores' time from the network.
    with threadpool_limits(1):
        yield from parallel_map(encode, pictures)


def with_torch(
    encoder: Encoder, device: str, pictures: Iterable[tuple[K, np.ndarray]], batch_size: int = BATCH_SIZE
) -> Iterator[tuple[K, Outputs]]:
    """Pictures travel as pinned uint8 and are resized on the device, while threads prepare the next batches."""
    import torch

    assert encoder.module
    module = encoder.module().requires_grad_(False).to(device)
    steps = encoder.preprocessing

    def stage(item: tuple[list[K], list[np.ndarray]]) -> tuple[list[K], list[Any]]:
        stacks = (torch.from_numpy(stack) for stack in _stacks([steps.on_host(pixels) for pixels in item[1]]))
        return item[0], [stack.pin_memory() if device.startswith("cuda") else stack for stack in stacks]

    def place(array: np.ndarray) -> Any:
        return torch.from_numpy(array).to(device, non_blocking=device.startswith("cuda"))

    def encode(stacks: list[Any]) -> Any:
        resized = (steps.on_device(stack.to(device, non_blocking=stack.is_pinned()), place) for stack in stacks)
        return module(torch.cat(list(resized)).contiguous())

    def start(stacks: list[Any]) -> list[Any]:
        nonlocal batch_size
        while True:
            try:
                with torch.inference_mode(), exact_float32(device):
                    parts = (part for stack in stacks for part in stack.split(batch_size))
                    outputs = map(encode, batched(parts, batch_size, len))
                    return [torch.cat(pieces) for pieces in zip(*outputs, strict=True)]
            except torch.OutOfMemoryError as error:
                if batch_size == 1:
                    raise InputError(
                        f"{device} has too little free memory for {encoder.name}; use --device cpu"
                    ) from error
                batch_size //= 2

    def collect(keys: list[K], outputs: list[Any]) -> list[tuple[K, Outputs]]:
        arrays = [output.cpu().numpy() for output in outputs]
        return [(key, [array[row] for array in arrays]) for row, key in enumerate(keys)]

    # The device works on one batch while the caller stores the one before.
    running: tuple[list[K], list[Any]] | None = None
    for keys, stacks in parallel_map(stage, _batches(pictures, batch_size), ahead=4):
        finished = collect(*running) if running else []
        running = keys, start(stacks)
        yield from finished
    if running:
        yield from collect(*running)
