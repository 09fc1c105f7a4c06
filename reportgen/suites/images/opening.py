"""Opening everything that an images section names, before any network runs."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from reportgen.core.cache import without_cache
from reportgen.core.distributed import ALONE, Team
from reportgen.core.errors import InputError
from reportgen.core.progress import log
from reportgen.inputs.reading import Reading
from reportgen.inputs.samples import ImageSet
from reportgen.inputs.sources import Source
from reportgen.inputs.together import check_ranges_agree
from reportgen.metrics.racing import FIRST_ROUND
from reportgen.networks.devices import resolve_device
from reportgen.networks.encoders import DEFAULT, SUBSTITUTE, Encoder, load_encoder, onnx_encoder
from reportgen.networks.lpips import lpips_weights
from reportgen.networks.user_encoders import user_encoder
from reportgen.networks.weights import Weights
from reportgen.suites.images.arithmetic import in_fast_arithmetic
from reportgen.suites.images.sampling import Sampler, SectionTerms
from reportgen.suites.images.section_sets import class_names_in, fitted, open_sets, size_of_samples
from reportgen.suites.images.sets import GivenSet
from reportgen.suites.images.settings import EncoderChoice, Settings
from reportgen.suites.privacy import PrivateSet

_FITTED_SIZE = "fitted size"


def _load(choice: EncoderChoice | None, weights: Source | None, settings: Settings, spatial: bool) -> Encoder:
    if choice and choice.python:
        return user_encoder(choice.python, choice.version, choice.raw)
    if choice and choice.onnx:
        return onnx_encoder(choice.onnx.require_path("an ONNX network"))
    path = weights.require_path("weights") if weights else None
    if path and not path.is_file():
        raise InputError(f"the weights {path} must be a file")
    return load_encoder(choice.name if choice else None, path, settings.protocol, spatial=spatial)


def load_encoders(settings: Settings, *, spatial: bool = False) -> list[Encoder]:
    spatial = spatial or any("spatial" in metric.needs for metric in settings.wanted_metrics())
    if not settings.encoders:
        choice = EncoderChoice(name="dinov2-large") if settings.protocol == "dgm-eval" else None
        return [_load(choice, settings.weights, settings, spatial)]
    weights = [settings.encoders[0].weights or settings.weights, *(other.weights for other in settings.encoders[1:])]
    return [_load(choice, own, settings, spatial) for choice, own in zip(settings.encoders, weights, strict=True)]


def _added_clip(settings: Settings, encoders: Sequence[Encoder | None]) -> Encoder | None:
    is_asked = any("text" in settings.catalog[key].needs for key in settings.named_metrics())
    is_lacking = all(encoder and not encoder.has_text_tower for encoder in encoders)
    # An Evaluator keeps no pictures for another network to see.
    return load_encoder("clip") if is_asked and is_lacking and not settings.real_views else None


def weights_for(settings: Settings) -> list[Weights]:
    reference = GivenSet.open(settings.reference) if settings.reference else None
    if reference and reference.features and not settings.encoders:
        return []
    encoders = load_encoders(settings)
    if encoders[0].substitute:
        log.warning(
            f"The weights of {DEFAULT} could not be downloaded, so those of its substitute are locked, and it decides "
            f"no gate. Give `weights`, or set `encoders: {SUBSTITUTE}`, and freeze with --replace."
        )
    networks = (*encoders, _added_clip(settings, encoders))
    of_lpips = lpips_weights() if any(metric.key == "lpips" for metric in settings.wanted_metrics()) else None
    return [*(network.weights for network in networks if network and network.weights), *(of_lpips or ())]


def cache_scope(settings: Settings) -> AbstractContextManager[None]:
    """Nothing tells when a user's function changes, so what it makes is kept for one run only."""
    has_function = any(candidate.generator and candidate.generator.python for candidate in settings.candidates)
    kinds = {"samples"} if has_function else set()
    kinds |= set() if all(choice.is_cacheable for choice in settings.encoders) else {"features"}
    return without_cache(kinds) if kinds else nullcontext()


@dataclass(frozen=True)
class SectionInputs:
    reference: GivenSet | None
    training: GivenSet | None
    holdout: GivenSet | None
    draws: dict[str, list[GivenSet]]
    samplers: dict[str, Sampler]
    encoders: Sequence[Encoder | None]
    """None stands for the unknown encoder of sets that hold no pictures."""
    limits: dict[str, int] = field(default_factory=dict)
    """The samples at which `find_best` dropped a candidate."""
    added_clip: Encoder | None = None
    """Loaded for the CLIP score alone, where no encoder is a CLIP."""

    @property
    def clip(self) -> Encoder | None:
        return next((encoder for encoder in self.encoders if encoder and encoder.has_text_tower), self.added_clip)

    @property
    def sets(self) -> Iterator[GivenSet]:
        yield from filter(None, (self.reference, self.training, self.holdout))
        yield from (given for draws in self.draws.values() for given in draws)

    @property
    def real_images(self) -> list[ImageSet]:
        return [given.images for given in (self.reference, self.training, self.holdout) if given and given.images]

    def sizes(self, limit: int | None) -> list[int]:
        """How many samples each whole draw will have, readable or not."""
        counts = (
            self.samplers[name].count if name in self.samplers else given.count
            for name, draws in self.draws.items()
            for given in draws
        )
        return [min(count, limit or count) for count in counts]


def _terms(settings: Settings, sets: dict[Source, GivenSet]) -> SectionTerms:
    reference = sets[settings.reference].images if settings.reference else None
    names = class_names_in(sets.values()) or settings.reading.class_names
    return SectionTerms(settings.prompts.prompts if settings.prompts else None, names, reference)


def open_inputs(
    settings: Settings, seeds: Sequence[int], device: str, team: Team = ALONE, *, with_clip: bool = True
) -> SectionInputs:
    sets = open_sets(settings)
    opened = list(sets.values())
    draws = {candidate.name: [sets[source] for source in candidate.path] for candidate in settings.candidates}
    generators = {candidate.name: candidate.generator for candidate in settings.candidates if candidate.generator}
    has_pictures = bool(generators) or any(given.images for given in opened)
    encoders: Sequence[Encoder | None] = [view.encoder for view in settings.real_views]
    encoders = encoders or (load_encoders(settings) if has_pictures else [None])
    if len(encoders) > 1 and (bare := [given.label for given in opened if not given.images]):
        raise InputError(f"{bare[0]} holds no pictures, so it cannot serve {len(encoders)} encoders; name only its own")
    if not has_pictures:
        _check_statistics_agree(opened)
    added_clip = _added_clip(settings, encoders) if with_clip else None
    terms = _terms(settings, sets)
    samplers = {name: Sampler(generator, device, terms) for name, generator in generators.items()}
    most = FIRST_ROUND if settings.find_best and team.size == 1 else None
    for name, sampler in samplers.items():
        draws[name] += sampler.draws(name, seeds, settings.reading, team, most)
    samples = [given for own in draws.values() for given in own]
    check_ranges_agree([given.images for given in (*opened, *samples) if given.images])
    if settings.fit_reference:
        assert settings.reference
        size = settings.reference.opened[_FITTED_SIZE] = size_of_samples(samples)
        sets = {source: fitted(given, size) for source, given in sets.items() if source in settings.real_sets()}
    reference, training, holdout = (
        sets[s] if s else None for s in (settings.reference, settings.training, settings.holdout)
    )
    if settings.arithmetic == "fast" and has_pictures and not settings.real_views:
        fast = in_fast_arithmetic([*filter(None, (reference, training, holdout)), *samples], device, seeds[0])
        *encoders, added_clip = (encoder and fast(encoder) for encoder in (*encoders, added_clip))
    return SectionInputs(reference, training, holdout, draws, samplers, encoders, added_clip=added_clip)


def private_sets(settings: Settings) -> list[PrivateSet]:
    return [PrivateSet(given.images, given.digest) for given in _real_sets_as_read(settings) if given.images]


def _real_sets_as_read(settings: Settings) -> list[GivenSet]:
    """Also in their fitted form. This is asked for while any section is measured, perhaps before their own."""
    sets = open_sets(settings)
    reals = [sets[source] for source in settings.real_sets()]
    if not settings.fit_reference:
        return reals
    assert settings.reference
    size = settings.reference.opened.get(_FITTED_SIZE) or size_of_samples(
        [sets[source] for candidate in settings.candidates for source in candidate.path]
        or [_one_sample(settings, sets)]
    )
    return [*reals, *(fitted(given, size) for given in reals)]


def _one_sample(settings: Settings, sets: dict[Source, GivenSet]) -> GivenSet:
    candidate = settings.candidates[0]
    assert candidate.generator
    sampler = Sampler(
        candidate.generator.model_copy(update={"count": 1}), resolve_device("auto"), _terms(settings, sets)
    )
    # Only its size matters, and one picture may not show its range.
    images, digest = sampler.sample(0, candidate.name, ALONE, Reading(raw=True))
    return GivenSet(images.label, digest, images)


def _check_statistics_agree(sets: list[GivenSet]) -> None:
    for key in ("encoder", "protocol", "weights_sha256"):
        stated = {
            given.statistics.stated[key]: given.label
            for given in sets
            if given.statistics and key in given.statistics.stated
        }
        if len(stated) > 1:
            raise InputError(f"the statistics in {' and '.join(stated.values())} were made with a different {key}")
