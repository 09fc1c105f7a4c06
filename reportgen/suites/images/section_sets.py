"""Opening the sets of a section so that they can be compared: one pixel range, one set of class names, one size."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from reportgen.core.errors import InputError
from reportgen.inputs.listings import listing_of
from reportgen.inputs.sources import Source
from reportgen.inputs.together import check_ranges_agree, open_all
from reportgen.suites.images.prompts.joining import with_prompts
from reportgen.suites.images.sets import GivenSet
from reportgen.suites.images.settings import Settings


def open_sets(settings: Settings) -> dict[Source, GivenSet]:
    """Every set but the generators' draws. The real ones are not yet fitted to the samples."""

    prompts = settings.prompts.prompts if settings.prompts else None

    def open_one(source: Source) -> GivenSet:
        given = GivenSet.open(source, by_statistics=source is settings.reference)
        if source in (settings.training, settings.holdout) and not (given.images or given.features):
            raise InputError(f"{given.label} holds only statistics, and the search for copies needs samples")
        if settings.fit_reference and source is settings.reference and not given.images:
            raise InputError(f"--fit-reference resizes pictures, and {given.label} holds none")
        return with_prompts(source, given, prompts) if prompts and source not in settings.real_sets() else given

    sources = settings.image_sets()
    opened = open_all(open_one, sources)
    check_ranges_agree([given.images for given in opened if given.images])
    names = class_names_in(opened)
    return {source: _with_class_names(given, names) for source, given in zip(sources, opened, strict=True)}


def class_names_in(sets: Iterable[GivenSet]) -> Mapping[str, str]:
    """Samples carry the numbers of the classes that a dataset names."""
    names = next(filter(None, (given.images.reading.class_names for given in sets if given.images)), {})
    return {} if any(name.isdecimal() for name in names.values()) else names  # Such labels could be names already.


def _with_class_names(given: GivenSet, names: Mapping[str, str]) -> GivenSet:
    if not (names and given.images) or given.images.reading.class_names:
        return given
    return given.read_as(replace(given.images.reading, class_names=names))


def size_of_samples(draws: Sequence[GivenSet]) -> tuple[int, int]:
    sizes = {
        (entry.width, entry.height): given.label
        for given in draws
        if given.images
        for entry in listing_of(given.images, given.digest)
        if not entry.problem
    }
    if len(sizes) != 1:
        found = "; ".join(f"{width}×{height} in {label}" for (width, height), label in [*sizes.items()][:6])
        raise InputError(f"--fit-reference needs samples of one size, and there are {found or 'no readable pictures'}")
    return next(iter(sizes))


def fitted(given: GivenSet, size: tuple[int, int]) -> GivenSet:
    """Statistics in the file describe the pictures as they were, so they go unless those have the size already."""
    if not given.images:
        return given
    if given.statistics and {(e.width, e.height) for e in listing_of(given.images, given.digest)} == {size}:
        return given
    return replace(given.read_as(replace(given.images.reading, size=size)), statistics=None)
