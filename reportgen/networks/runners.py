"""Running an encoder over a stream of pictures, on the CPU or a GPU."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, groupby
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from reportgen.core.errors import InputError
from reportgen.core.parallel import batched, parallel_map
from reportgen.inputs.sources import as_array
from reportgen.networks.batches import AdaptiveBatches
from reportgen.networks.devices import exact_float32, one_torch_thread_each
from reportgen.networks.encoders import Encoder
from reportgen.networks.onnx_sessions import converted, export, open_session

K = TypeVar("K")
Outputs = list[np.ndarray]
"""One picture's float32 vectors, in the order of `Encoder.outputs`."""

BATCH_SIZE, _FUNCTION_BATCH_SIZE, _CPU_BATCH_SIZE = 256, 64, 4
_BATCH_BYTES = 1 << 27
_CONVERTIBLE_BYTES = 10**9
"""An ONNX file holds 2 GiB, and weights stored in half precision double on the way."""


def run_encoder(encoder: Encoder, device: str, pictures: Iterable[tuple[K, np.ndarray]]) -> Iterator[tuple[K, Outputs]]:
    """Encode keyed RGB pictures, in order. The network loads when a picture first arrives, and stays with `encoder`."""
    pictures = iter(pictures)
    first = next(pictures, None)
    if first is None:
        return
    stream = chain([first], pictures)
    if encoder.function:
        yield from _with_function(encoder, stream)
    elif encoder.module and device != "cpu":
        yield from with_torch(encoder, device, stream)
    elif encoder.arithmetic != "float32" or _is_too_large_to_convert(encoder):
        yield from with_torch(encoder, device, stream, _CPU_BATCH_SIZE)
    else:
        yield from _with_onnxruntime(encoder, stream)


def _is_too_large_to_convert(encoder: Encoder) -> bool:
    return bool(encoder.module and encoder.weights and encoder.weights.path.stat().st_size > _CONVERTIBLE_BYTES)


def _batches(pictures: Iterable[tuple[K, np.ndarray]], size: int) -> Iterator[tuple[list[K], list[np.ndarray]]]:
    """Up to `size` pictures at a time, and fewer where they are large."""
    for batch in batched(pictures, _BATCH_BYTES, lambda picture: max(picture[1].nbytes, _BATCH_BYTES // size)):
        yield [key for key, _ in batch], [pixels for _, pixels in batch]


def _stacks(batch: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """Runs of equally sized pictures, stacked."""
    return (np.stack(list(run)) for _, run in groupby(batch, key=np.shape))


def _rows_of(stacks: list[Any], start: int, stop: int) -> Iterator[Any]:
    """The pieces of the stacks that hold these rows of them all."""
    for stack, offset in zip(stacks, accumulate(map(len, stacks), initial=0), strict=False):
        if offset < stop and start < offset + len(stack):
            yield stack[max(0, start - offset) : stop - offset]


def _with_function(encoder: Encoder, pictures: Iterable[tuple[K, np.ndarray]]) -> Iterator[tuple[K, Outputs]]:
    function = encoder.function
    assert function
    batches = AdaptiveBatches(_FUNCTION_BATCH_SIZE, f"there is too little free memory for the encoder {encoder.name}")

    def encode(batch: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [row for stack in _stacks(batch) for row in as_array(function(stack)).astype(np.float32)]

    for keys, batch in _batches(pictures, _FUNCTION_BATCH_SIZE):
        rows = list(chain.from_iterable(batches.map(encode, batch)))
        if len(rows) != len(keys):
            raise InputError(f"the encoder {encoder.name} returned {len(rows)} vectors for {len(keys)} pictures")
        yield from zip(keys, ([row.ravel()] for row in rows), strict=True)


def _session(encoder: Encoder) -> Any:
    assert encoder.weights
    path, module, size = encoder.weights.path, encoder.module, encoder.preprocessing.size
    if "onnxruntime" not in encoder.loaded:
        if module and size:
            path = converted(encoder.name, encoder.network_key, lambda to: export(module(), size, encoder.outputs, to))
        encoder.loaded["onnxruntime"] = open_session(path)
    if not module:  # The session reads the user's own files, and may map them.
        encoder.weights.watch.check()
    return encoder.loaded["onnxruntime"]


def _with_onnxruntime(encoder: Encoder, pictures: Iterable[tuple[K, np.ndarray]]) -> Iterator[tuple[K, Outputs]]:
    session = _session(encoder)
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
    if "torch" not in encoder.loaded:
        encoder.loaded["torch"] = encoder.module().requires_grad_(False)
    module, steps = encoder.loaded["torch"].to(device), encoder.preprocessing
    layout = torch.contiguous_format if encoder.arithmetic == "float32" else torch.channels_last
    batches = AdaptiveBatches(batch_size, f"{device} has too little free memory for {encoder.name}; use --device cpu")

    def stage(item: tuple[list[K], list[np.ndarray]]) -> tuple[list[K], list[Any]]:
        stacks = (torch.from_numpy(stack) for stack in _stacks([steps.on_host(pixels) for pixels in item[1]]))
        return item[0], [stack.pin_memory() if device.startswith("cuda") else stack for stack in stacks]

    def place(array: np.ndarray) -> Any:
        return torch.from_numpy(array).to(device, non_blocking=device.startswith("cuda"))

    def encode(stacks: list[Any], rows: Sequence[int]) -> Any:
        parts = _rows_of(stacks, rows[0], rows[-1] + 1)
        resized = [steps.on_device(part.to(device, non_blocking=part.is_pinned()), place) for part in parts]
        return [output.float() for output in module(torch.cat(resized).contiguous(memory_format=layout))]

    def start(stacks: list[Any]) -> list[Any]:
        with torch.inference_mode():
            outputs = batches.map(partial(encode, stacks), range(sum(map(len, stacks))))
            return [torch.cat(pieces) for pieces in zip(*outputs, strict=True)]

    def collect(keys: list[K], outputs: list[Any]) -> list[tuple[K, Outputs]]:
        arrays = [output.cpu().numpy() for output in outputs]
        return [(key, [array[row] for array in arrays]) for row, key in enumerate(keys)]

    def on_one_core(item: tuple[list[K], list[np.ndarray]]) -> list[tuple[K, Outputs]]:
        keys, stacks = stage(item)
        return collect(keys, start(stacks))

    if device == "cpu":  # A batch for each core is faster than all cores on one batch.
        with one_torch_thread_each() as pool:
            yield from chain.from_iterable(parallel_map(on_one_core, _batches(pictures, batch_size), pool))
        return
    # The device works on one batch while the caller stores the one before.
    running: tuple[list[K], list[Any]] | None = None
    for keys, stacks in parallel_map(stage, _batches(pictures, batch_size), ahead=4):
        finished = collect(*running) if running else []
        with exact_float32(device):
            running = keys, start(stacks)
        yield from finished
    if running:
        yield from collect(*running)
