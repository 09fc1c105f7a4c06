"""Opening any source as an image set: the one step that joins samples, labels, prompts and pixel range."""

from collections.abc import Iterator
from dataclasses import replace

from reportgen.core.errors import InputError
from reportgen.core.hashing import digest_of
from reportgen.inputs.array_sets import PictureArray, array_contents
from reportgen.inputs.arrays import StoredArray, in_memory
from reportgen.inputs.datasets import dataset_contents
from reportgen.inputs.file_sets import FileSet
from reportgen.inputs.metadata_files import class_of, prompt_text
from reportgen.inputs.pixel_ranges import UnclearRangeError, check_stated_range, ranges_of
from reportgen.inputs.reading import PLAIN, Reading
from reportgen.inputs.samples import EIGHT_BITS, Contents, ImageSet, LeftOut, Sample
from reportgen.inputs.sources import Source


def open_images(source: Source) -> ImageSet:
    """Choose a source's samples and settle how they are read, or refuse it with the way out."""
    key = digest_of(vars(source.reading), source.without)
    if key not in source.opened:
        source.watch()
        left_out = LeftOut()
        source.opened[key] = _settled(source.label, _contents(source, left_out), source.reading, left_out)
    return source.opened[key]


def array_set(array: StoredArray, reading: Reading = PLAIN) -> ImageSet:
    """The pictures in an NHWC, NCHW or NHW array."""
    return _settled(array.label, array_contents([PictureArray(array)], "an array", reading.raw), reading, LeftOut())


def _contents(source: Source, left_out: LeftOut) -> Contents:
    if source.array is not None:
        return array_contents([PictureArray(in_memory(source.array, source.label))], "Python", source.reading.raw)
    if source.spool:
        return source.spool.contents(source.label, source.reading.raw)
    return FileSet(source, left_out).contents() if source.path else dataset_contents(source.label)


def _settled(label: str, contents: Contents, reading: Reading, left_out: LeftOut) -> ImageSet:
    if not contents.count:
        raise InputError(f"{label} holds no pictures")
    if not reading.raw:
        try:
            if reading.stated_range:
                check_stated_range(contents.deep_values(), reading.stated_range)
            else:
                reading = replace(reading, found_ranges=ranges_of(contents.deep_values()))
        except UnclearRangeError as error:
            raise InputError(f"{label}: {error}") from error
    names = {str(number): str(name) for number, name in enumerate(contents.class_names)} | {**reading.class_names}
    reading = replace(reading, class_names=names)

    def stream() -> Iterator[Sample]:
        for name, data, written, prompt in contents.items(reading):
            yield Sample(name, data, class_of(written, names), prompt_text(prompt) if prompt else None, reading)

    return ImageSet(label, stream, contents.count, contents.origin, contents.depths or [EIGHT_BITS], reading, left_out)
