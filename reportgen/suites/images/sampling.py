"""Drawing a candidate's pictures from its generator. Each batch is saved, so an interrupted run goes on."""

import functools
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib import metadata
from itertools import compress

import numpy as np

from reportgen.core.cache import Arrays, load_arrays, save_arrays
from reportgen.core.distributed import ALONE, Team
from reportgen.core.errors import InputError
from reportgen.core.hashing import digest_of
from reportgen.core.packages import installed_versions
from reportgen.core.parallel import batched
from reportgen.core.progress import progress
from reportgen.inputs.arrays import StoredArray
from reportgen.inputs.image_sets import array_set
from reportgen.inputs.pictures import UnreadableError
from reportgen.inputs.reading import PLAIN, Reading
from reportgen.inputs.samples import ImageSet, Sample
from reportgen.inputs.sources import as_array
from reportgen.networks.diffusion import UNREADABLE, open_pipeline, pipeline_folder
from reportgen.networks.diffusion_files import PipelineFiles
from reportgen.networks.weights import Weights
from reportgen.suites.images.generator_settings import Generator
from reportgen.suites.images.sets import GivenSet


def _seed_of(seed: int, index: int) -> int:
    """A seed of 63 bits for each picture."""
    (state,) = np.random.SeedSequence([seed, index]).generate_state(1, np.uint64)
    return int(state) // 2


class Sampler:
    def __init__(self, generator: Generator, device: str) -> None:
        self._generator, self._device, self.count = generator, device, generator.count
        self._files: PipelineFiles | None = None
        self.weights: list[Weights] = []
        if generator.python:
            # Nothing tells when a function changes, so no earlier run's pictures may pass for its own.
            self._identity: object = uuid.uuid4().hex
            return
        if generator.folder:
            self._files = PipelineFiles.at(generator.folder.require_path("a pipeline"), generator.label)
            self._files.refuse_adapters()
        else:
            self._files = PipelineFiles.at(pipeline_folder(generator.model), generator.model)
        self.weights = self._files.weights
        self._identity = [
            generator.model_dump(include={"scheduler", "steps", "prompts", "guidance_scale"}),
            self._files.digests,
            installed_versions("diffusers", "transformers", "torch"),
        ]

    def _prompt(self, index: int) -> str | None:
        prompts = self._generator.prompts
        return prompts[index % len(prompts)] if prompts else None

    @functools.cached_property
    def _draw(self) -> Callable[[int, list[int]], Arrays]:
        generator = self._generator
        if generator.python:
            function = generator.python.load()
            return lambda seed, batch: {"pictures": as_array(function(len(batch), _seed_of(seed, batch[0]) % 2**32))}
        assert self._files
        options = {"num_inference_steps": generator.steps, "guidance_scale": generator.guidance_scale}
        pipeline = open_pipeline(
            self._files, generator.scheduler, self._device, {k: v for k, v in options.items() if v is not None}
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

    def draws(
        self, name: str, seeds: Sequence[int], reading: Reading, team: Team = ALONE, most: int | None = None
    ) -> list[GivenSet]:
        """A set for each of the generator's seeds, or else of `seeds`. With `most`, only a part of the first."""
        own_seeds = (self._generator.seeds or seeds)[: 1 if most else None]
        drawn = (self.sample(seed, f"{name}, seed {seed}", team, reading, most) for seed in own_seeds)
        return [GivenSet(images.label, images.key(digest), images) for images, digest in drawn]

    def sample(
        self, seed: int, label: str, team: Team, reading: Reading = PLAIN, most: int | None = None
    ) -> tuple[ImageSet, str]:
        """One draw, or enough of its batches for `most` pictures, and the digest that identifies that."""
        team.agree(self._identity, f"the generator of {label}")
        batches = list(batched(range(self.count), self._generator.batch_size))
        if most and most < self.count:
            # From all over the draw, since prompts are often sorted.
            order = np.random.default_rng(seed).permutation(len(batches))
            needed = np.searchsorted(np.cumsum([len(batches[place]) for place in order]), most) + 1
            batches = [batches[place] for place in sorted(order[:needed])]
        positions = [index for indices in batches for index in indices]
        count = len(positions)

        def key_of(indices: list[int]) -> object:
            return [self._identity, seed, indices[0], len(indices)]

        def drawn(indices: list[int]) -> Arrays:
            if saved := load_arrays(key_of(indices), "samples"):
                return saved
            fresh = self._draw(seed, indices)
            if (shape := fresh["pictures"].shape)[:1] != (len(indices),):
                raise InputError(f"{label}: asked for {len(indices)} pictures, the generator returned shape {shape}")
            save_arrays(key_of(indices), fresh, "samples")
            return fresh

        unreadable: dict[int, str] = {}
        with progress(f"{label}: sampling", count) as advance:
            for turn in batched(batches, team.size):
                shares = team.exchange(drawn(turn[team.rank]) if team.rank < len(turn) else None)
                for rank, (indices, share) in enumerate(zip(turn, shares, strict=False)):
                    if rank != team.rank:
                        save_arrays(key_of(indices), share, "samples")
                    for mask, cause in UNREADABLE.items():
                        unreadable |= dict.fromkeys(compress(indices, share.get(mask, ())), cause)
                    advance(len(indices))

        first = drawn(batches[0])["pictures"]
        shape = (count, *first.shape[1:])
        images = array_set(
            StoredArray(label, shape, first.dtype, lambda: (drawn(b)["pictures"] for b in batches)), reading
        )

        def stream() -> Iterator[Sample]:
            for index, sample in zip(positions, images, strict=True):
                data = UnreadableError(unreadable[index]) if index in unreadable else sample.data
                yield replace(sample, data=data, prompt=self._prompt(index))

        return replace(images, stream=stream), digest_of(
            self._identity, seed, count, *([] if count == self.count else [positions])
        )
