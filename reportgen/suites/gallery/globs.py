"""A glob as a gallery: its folder, without the pictures that it does not match."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from reportgen.core.errors import InputError
from reportgen.inputs.file_index import FileIndex
from reportgen.inputs.file_lists import list_files
from reportgen.inputs.pictures import is_picture_name
from reportgen.inputs.sources import Source
from reportgen.suites.gallery import rights
from reportgen.suites.gallery.folders import OpenGallery, open_galleries
from reportgen.suites.gallery.settings import Settings
from reportgen.suites.privacy import PrivateSet


def _as_folder(source: Source) -> Source:
    if source.path is None or not source.place.choice:
        return source
    if source.place.key:
        raise InputError(f"{source.label}: a gallery is a folder or a glob, and takes no ::KEY")
    others = {*filter(is_picture_name, list_files(source.place.root))} - {*source.files()}
    return replace(source, path=source.place.root, without=tuple(sorted(others)))


def _with_folders(settings: Settings) -> Settings:
    candidates = [c.model_copy(update={"path": [*map(_as_folder, c.path)]}) for c in settings.candidates]
    return settings.model_copy(update={"candidates": candidates})


def private_sets(settings: Settings) -> Iterator[PrivateSet]:
    return rights.private_sets(_with_folders(settings))


def _missing(receipted: Collection[str], source: Source) -> list[str]:
    """A picture that was left out on purpose is not missing."""
    index = FileIndex(source.place.root.name, source.without)
    return [name for name in receipted if index.find(name) is None]


def open_with_globs(settings: Settings) -> list[OpenGallery]:
    galleries = open_galleries(settings := _with_folders(settings))
    for gallery, source in zip(galleries, (s for c in settings.candidates for s in c.path), strict=True):
        if source.without:
            gallery.unmatched = _missing(gallery.unmatched, source)
    return galleries
