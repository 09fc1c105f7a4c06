"""Giving a candidate's pictures the section's prompts."""

from collections.abc import Iterator
from dataclasses import replace

from reportgen.core.errors import InputError
from reportgen.core.hashing import digest_of
from reportgen.inputs.arrays import ARRAY_SUFFIXES
from reportgen.inputs.prompt_files import Prompts
from reportgen.inputs.prompt_joins import join_prompts
from reportgen.inputs.row_tables import TABLE_SUFFIXES
from reportgen.inputs.samples import ImageSet, Sample
from reportgen.inputs.sources import Source
from reportgen.suites.images.sets import GivenSet

_HOLD_ROWS = (*ARRAY_SUFFIXES, *TABLE_SUFFIXES)


def _joined(source: Source, images: ImageSet, prompts: Prompts) -> tuple[list[str], str] | None:
    """None where the pictures have these prompts already."""
    names, own = zip(*((sample.name, sample.prompt) for sample in images), strict=True)
    if {*own} <= {row.text for row in (*prompts.rows, *prompts.captions)}:
        return None
    has_rows = any(suffix in images.origin for suffix in _HOLD_ROWS)
    texts, way = join_prompts(prompts, names, source.stem, is_ordered=has_rows or not source.path)
    if way != "by position":
        return texts, way
    for name, before, text in zip(names, own, texts, strict=True):
        if before and before != text:
            raise InputError(f"{name} has the prompt '{before:.60}' already, and its position gives '{text:.60}'")
    return texts, way


def with_prompts(source: Source, given: GivenSet, prompts: Prompts) -> GivenSet:
    if not (images := given.images) or given.recording:
        return given
    key = digest_of("prompts", prompts.rows, prompts.captions)
    if key not in source.opened:
        try:
            source.opened[key] = _joined(source, images, prompts)
        except InputError as error:
            raise InputError(f"cannot join the prompts in {prompts.label} to {given.label}: {error}") from error
    if not source.opened[key]:
        return given
    texts, way = source.opened[key]

    def stream() -> Iterator[Sample]:
        return (replace(sample, prompt=text) for sample, text in zip(images, texts, strict=True))

    prompted = replace(images, stream=stream, prompts_from=f"{prompts.label}, joined {way}")
    return replace(given, images=prompted, digest=images.key(digest_of(given.digest, texts)))
