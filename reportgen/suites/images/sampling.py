"""Drawing a candidate's pictures from its generator. Each batch is saved, so an interrupted run goes on."""

import functools
import inspect
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import metadata
from itertools import compress
from typing import TypeVar

import numpy as np

from reportgen.core.cache import Arrays, load_arrays, save_arrays
from reportgen.core.distributed import ALONE, Team
from reportgen.core.errors import InputError
from reportgen.core.hashing import digest_of
from reportgen.core.packages import installed_versions
from reportgen.core.parallel import batched
from reportgen.core.progress import progress
from reportgen.inputs.arrays import StoredArray
from reportgen.inputs.code import Code
from reportgen.inputs.descriptions import counted
from reportgen.inputs.image_sets import array_set
from reportgen.inputs.pictures import UnreadableError
from reportgen.inputs.prompt_files import Prompts
from reportgen.inputs.reading import PLAIN, Reading
from reportgen.inputs.samples import ImageSet, Sample
from reportgen.inputs.sources import as_array
from reportgen.networks.diffusion import UNREADABLE, open_pipeline, pipeline_folder
from reportgen.networks.diffusion_files import PipelineFiles
from reportgen.networks.diffusion_lora import Lora, hub_lora, local_lora
from reportgen.networks.weights import Weights
from reportgen.suites.images.generator_classes import asked_classes
from reportgen.suites.images.generator_settings import Generator
from reportgen.suites.images.sets import GivenSet

T = TypeVar("T")


def _seed_of(seed: int, index: int) -> int:
    """A seed of 63 bits for each picture."""
    (state,) = np.random.SeedSequence([seed, index]).generate_state(1, np.uint64)
    return int(state) // 2


def _lora_of(generator: Generator) -> Lora | None:
    if not (given := generator.lora):
        return None
    weights = hub_lora(given) if isinstance(given, str) else local_lora(given.require_path("a LoRA"), given.label)
    return Lora(weights, 1.0 if generator.lora_scale is None else generator.lora_scale)


@dataclass(frozen=True)
class SectionTerms:
    """What a section tells its generators."""

    prompts: Prompts | None = None
    class_names: Mapping[str, str] = field(default_factory=dict)
    reference: ImageSet | None = None

    @functools.cached_property
    def real_labels(self) -> set[str]:
        return {sample.label for sample in self.reference or () if sample.label}


def _in_turn(items: Sequence[T], indices: Sequence[int]) -> list[T]:
    return [items[index % len(items)] for index in indices if items]


class Sampler:
    def __init__(self, generator: Generator, device: str, terms: SectionTerms) -> None:
        self._generator, self._device, self.count = generator, device, generator.count
        self._files = files = self._pipeline_files()
        self._lora = _lora_of(generator)
        self.weights: list[Weights] = [*(files.weights if files else ()), *([self._lora.weights] if self._lora else ())]
        self._shared = None if generator.prompts else terms.prompts
        self._prompts = self._shared.texts if self._shared else generator.prompts
        known = files.classes if files else None
        if generator.class_labels and files and not known:
            raise InputError(f"{generator.label} is not class-conditional, so it takes no 'class_labels'")
        real_labels = terms.real_labels if known and known.names else ()
        self._classes = asked_classes(generator.class_labels, known, terms.class_names, real_labels)
        if not files:
            # Nothing tells when a function changes, so no earlier run's pictures may pass for its own.
            self._identity: object = uuid.uuid4().hex
            return
        keys = generator.model_dump(
            include={"scheduler", "steps", "prompts", "guidance_scale", "negative_prompt", "dtype", "size"}
        )
        keys |= {"prompts": digest_of(self._prompts)} if self._shared else {}
        keys |= {"classes": [asked.number for asked in self._classes]} if self._classes else {}
        keys |= {"lora": [self._lora.weights.record.sha256, self._lora.scale]} if self._lora else {}
        packages = installed_versions("diffusers", "transformers", "torch", *["peft"] * bool(self._lora))
        self._identity = [keys, files.digests, packages]

    def _pipeline_files(self) -> PipelineFiles | None:
        generator = self._generator
        if generator.model:
            return PipelineFiles.at(pipeline_folder(generator.model, generator.revision), generator.model)
        if not generator.folder:
            return None
        files = PipelineFiles.at(generator.folder.require_path("a pipeline"), generator.folder.stem)
        if not generator.lora:
            files.refuse_adapters()
        return files

    def _conditions(self, indices: Sequence[int]) -> tuple[list[str], list[int]]:
        return _in_turn(self._prompts, indices), [asked.number for asked in _in_turn(self._classes, indices)]

    def _open_function(self, code: Code) -> Callable[[int, list[int]], Arrays]:
        function = code.load()
        given = {"prompts": self._prompts, "class_labels": self._classes}
        taken = {key for key, values in given.items() if values and key in inspect.signature(function).parameters}
        # A function may well go through the generator's own prompts unasked, but cannot know anything else.
        for key, values in (("prompts", self._shared), ("class_labels", self._classes)):
            if values and key not in taken:
                raise InputError(f"{code.label} needs a parameter named '{key}', to be told what each picture shows")

        def draw(seed: int, indices: list[int]) -> Arrays:
            keywords = {key: own for key, own in zip(given, self._conditions(indices), strict=True) if key in taken}
            return {"pictures": as_array(function(len(indices), _seed_of(seed, indices[0]) % 2**32, **keywords))}

        return draw

    @functools.cached_property
    def _draw(self) -> Callable[[int, list[int]], Arrays]:
        generator = self._generator
        if generator.python:
            return self._open_function(generator.python)
        assert self._files
        width, height = map(int, generator.size.split("x")) if generator.size else (None, None)
        options = {
            "num_inference_steps": generator.steps,
            "guidance_scale": generator.guidance_scale,
            "negative_prompt": generator.negative_prompt or None,
            "width": width,
            "height": height,
        }
        chosen = {key: value for key, value in options.items() if value is not None}
        pipeline = open_pipeline(self._files, generator.scheduler, self._device, chosen, generator.dtype, self._lora)
        return lambda seed, indices: pipeline([_seed_of(seed, i) for i in indices], *self._conditions(indices))

    def describe(self) -> str:
        generator, files, lora = self._generator, self._files, self._lora
        commit = files.folder.name[:12] if files and files.folder.parent.name == "snapshots" else ""
        prompts, classes = len(self._prompts), len({*self._classes})
        parts = [
            generator.python.label
            if generator.python
            else f"{generator.model or (generator.folder and generator.folder.stem)} in diffusers "
            + metadata.version("diffusers"),
            generator.revision and f"revision {generator.revision}",
            commit and f"commit {commit}",
            lora and f"{lora.weights.record.network} at scale {lora.scale:g}",
            files and (generator.dtype or "float32"),
            generator.scheduler and f"scheduler {generator.scheduler}",
            generator.steps and f"{generator.steps} steps",
            generator.guidance_scale is not None and f"guidance scale {generator.guidance_scale:g}",
            generator.size and f"size {generator.size.replace('x', '×')}",
            prompts
            and f"the first {self.count:,} of " * (self.count < prompts) + f"{counted(prompts, 'prompt')} in turn",
            generator.negative_prompt and f'negative prompt "{generator.negative_prompt}"',
            classes and f"{counted(classes, 'class', 'classes')} in turn",
            f"{self.count:,} pictures for each seed",
        ]
        return ", ".join(part for part in parts if isinstance(part, str) and part)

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
                prompts, classes = _in_turn(self._prompts, [index]), _in_turn(self._classes, [index])
                label = classes[0].label if classes else None
                yield replace(sample, data=data, label=label, prompt=prompts[0] if prompts else None)

        parts = [*([] if count == self.count else [positions]), *self._classes]
        return replace(images, stream=stream), digest_of(self._identity, seed, count, *parts)
