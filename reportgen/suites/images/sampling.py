"""Drawing a candidate's pictures from its generator. Each batch is saved, so an interrupted run goes on."""

import functools
import uuid
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import numpy as np

from reportgen.core.cache import load_arrays, save_arrays
from reportgen.core.distributed import Team
from reportgen.core.errors import InputError
from reportgen.core.hashing import digest_of, file_digest
from reportgen.core.parallel import batched
from reportgen.core.progress import progress
from reportgen.inputs.arrays import StoredArray, array_set
from reportgen.inputs.samples import ImageSet
from reportgen.inputs.sources import as_array
from reportgen.networks.pipelines import open_pipeline, pipeline_folder, pipeline_weights
from reportgen.networks.weights import Weights
from reportgen.suites.images.settings import Generator


def _seed_of(seed: int, index: int) -> int:
    return int(np.random.SeedSequence([seed, index]).generate_state(1, np.uint64)[0] >> np.uint64(1))


class Sampler:
    def __init__(self, generator: Generator, device: str) -> None:
        self._generator, self._device = generator, device
        self._folder: Path | None = None
        self.weights: list[Weights] = []
        if generator.python:
            # Nothing tells when a function changes, so no earlier run's pictures may pass for its own.
            self._identity: object = uuid.uuid4().hex
            return
        self._folder = (
            generator.folder.require_path("a pipeline") if generator.folder else pipeline_folder(generator.model)
        )
        self.weights = pipeline_weights(self._folder, generator.model or generator.label)
        self._identity = [
            generator.model_dump(include={"scheduler", "steps", "prompts", "guidance_scale"}),
            [weights.record.sha256 for weights in self.weights],
            [file_digest(path) for path in sorted(self._folder.rglob("*.json"))],
        ]

    def _prompt(self, index: int) -> str | None:
        prompts = self._generator.prompts
        return prompts[index % len(prompts)] if prompts else None

    @functools.cached_property
    def _draw(self) -> Callable[[int, list[int]], np.ndarray]:
        generator = self._generator
        if generator.python:
            function = generator.python.load()
            return lambda seed, indices: as_array(function(len(indices), _seed_of(seed, indices[0]) % 2**32))
        assert self._folder
        options = {"num_inference_steps": generator.steps, "guidance_scale": generator.guidance_scale}
        pipeline = open_pipeline(
            self._folder, generator.scheduler, self._device, {k: v for k, v in options.items() if v is not None}
        )
        return lambda seed, indices: pipeline(
            [_seed_of(seed, i) for i in indices], [p for i in indices if (p := self._prompt(i))]
        )

    def describe(self) -> str:
        generator = self._generator
        parts = [
            generator.python.label
            if generator.python
            else f"{generator.model or generator.label} in diffusers {metadata.version('diffusers')}",
            generator.scheduler and f"scheduler {generator.scheduler}",
            generator.steps and f"{generator.steps} steps",
            f"{generator.count:,} pictures for each seed",
        ]
        return ", ".join(part for part in parts if part)

    def sample(self, seed: int, label: str, team: Team) -> tuple[ImageSet, str]:
        """One draw, and the digest that identifies it."""
        count = self._generator.count
        batches = list(batched(range(count), self._generator.batch_size))

        def key_of(indices: list[int]) -> object:
            return [self._identity, seed, indices[0], len(indices)]

        def pictures(indices: list[int]) -> np.ndarray:
            if saved := load_arrays(key_of(indices), "samples"):
                return saved["pictures"]
            drawn = self._draw(seed, indices)
            if drawn.shape[:1] != (len(indices),):
                raise InputError(
                    f"{label}: the generator was asked for {len(indices)} pictures and returned shape {drawn.shape}"
                )
            save_arrays(key_of(indices), {"pictures": drawn}, "samples")
            return drawn

        with progress(f"{label}: sampling", count) as advance:
            for turn in batched(batches, team.size):
                shares = team.exchange(pictures(turn[team.rank]) if team.rank < len(turn) else None)
                for rank, (indices, drawn) in enumerate(zip(turn, shares, strict=False)):
                    if rank != team.rank:
                        save_arrays(key_of(indices), {"pictures": drawn}, "samples")
                    advance(len(indices))

        def blocks() -> Iterator[np.ndarray]:
            return map(pictures, batches)

        first = pictures(batches[0])
        images = array_set(StoredArray(label, (count, *first.shape[1:]), first.dtype, blocks))
        with_prompts = replace(
            images, stream=lambda: (replace(s, prompt=self._prompt(i)) for i, s in enumerate(images))
        )
        return with_prompts, digest_of(self._identity, seed, count)
