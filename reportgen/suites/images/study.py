"""Opening everything that an images section names, before any network runs."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from reportgen.core.cache import without_cache
from reportgen.core.distributed import ALONE, Team
from reportgen.core.errors import InputError
from reportgen.inputs.sources import Source
from reportgen.networks.encoders import Encoder, function_encoder, load_encoder, onnx_encoder
from reportgen.suites.images.sampling import Sampler
from reportgen.suites.images.sets import GivenSet
from reportgen.suites.images.settings import EncoderChoice, Settings


def _load(choice: EncoderChoice | None, weights: Source | None, settings: Settings) -> Encoder:
    if choice and choice.python:
        return function_encoder(choice.label, choice.python.load())
    if choice and choice.onnx:
        return onnx_encoder(choice.onnx.require_path("an ONNX network"))
    path = weights.require_path("weights") if weights else None
    if path and not path.is_file():
        raise InputError(f"the weights {path} must be a file")
    return load_encoder(
        choice.name if choice else None, path, settings.protocol, spatial="sfid" in settings.wanted_metrics()
    )


def load_encoders(settings: Settings) -> list[Encoder]:
    if not settings.encoders:
        return [_load(None, settings.weights, settings)]
    first, *others = settings.encoders
    return [_load(first, first.weights or settings.weights, settings), *(_load(c, c.weights, settings) for c in others)]


def cache_scope(settings: Settings) -> AbstractContextManager[None]:
    """Nothing tells when a user's function changes, so what it makes is kept for one run only."""
    has_function = any(candidate.generator and candidate.generator.python for candidate in settings.candidates)
    kinds = {"samples"} if has_function else set()
    kinds |= {"features"} if any(choice.python for choice in settings.encoders) else set()
    return without_cache(kinds) if kinds else nullcontext()


@dataclass(frozen=True)
class Study:
    reference: GivenSet | None
    training: GivenSet | None
    holdout: GivenSet | None
    draws: dict[str, list[GivenSet]]
    samplers: dict[str, Sampler]
    encoders: Sequence[Encoder | None]
    """None stands for the unknown encoder of sets that hold no pictures."""

    @property
    def sets(self) -> Iterator[GivenSet]:
        yield from filter(None, (self.reference, self.training, self.holdout))
        yield from (given for draws in self.draws.values() for given in draws)


def open_study(settings: Settings, seeds: Sequence[int], device: str, team: Team = ALONE) -> Study:
    reference, training, holdout = (
        GivenSet.open(s) if s else None for s in (settings.reference, settings.training, settings.holdout)
    )
    draws = {candidate.name: [GivenSet.open(source) for source in candidate.path] for candidate in settings.candidates}
    generators = {candidate.name: candidate.generator for candidate in settings.candidates if candidate.generator}
    opened = list(Study(reference, training, holdout, draws, {}, []).sets)
    for given in filter(None, (training, holdout)):
        if not (given.images or given.features):
            raise InputError(f"{given.label} holds only statistics, and the search for copies needs samples")
    has_pictures = bool(generators) or any(given.images for given in opened)
    encoders: Sequence[Encoder | None] = load_encoders(settings) if has_pictures else [None]
    if len(encoders) > 1 and (bare := [given.label for given in opened if not given.images]):
        raise InputError(f"{bare[0]} holds no pictures, so it cannot serve {len(encoders)} encoders; name only its own")
    if not has_pictures:
        _check_statistics_agree(opened)
    samplers = {name: Sampler(generator, device) for name, generator in generators.items()}
    for name, generator in generators.items():
        for seed in generator.seeds or seeds:
            images, digest = samplers[name].sample(seed, f"{name}, seed {seed}", team)
            draws[name].append(GivenSet(images.label, digest, images))
    return Study(reference, training, holdout, draws, samplers, encoders)


def _check_statistics_agree(sets: list[GivenSet]) -> None:
    for key in ("encoder", "protocol", "weights_sha256"):
        stated = {
            given.statistics.stated[key]: given.label
            for given in sets
            if given.statistics and key in given.statistics.stated
        }
        if len(stated) > 1:
            raise InputError(f"the statistics in {' and '.join(stated.values())} were made with a different {key}")
