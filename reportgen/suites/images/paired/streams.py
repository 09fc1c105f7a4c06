"""Reading several sets in step, whatever their containers and orders."""

import os
import pickle
import tempfile
from collections.abc import Iterator, Sequence

from reportgen.core.cache import cache_folder
from reportgen.core.watching import ChangedError
from reportgen.inputs.listings import samples_at
from reportgen.inputs.samples import ImageSet, Sample


def in_order(images: ImageSet, positions: Sequence[int]) -> Iterator[Sample]:
    """The samples at distinct positions, from one pass over the set. Those that come too early wait on disk."""
    stream = samples_at(images, positions)
    waiting: dict[int, int] = {}
    with tempfile.TemporaryFile(dir=cache_folder("samples")) as file:
        for wanted in positions:
            if wanted in waiting:
                file.seek(waiting.pop(wanted))
                name, data = pickle.load(file)
                yield Sample(name, data, reading=images.reading)
                continue
            for position, sample in stream:
                if position == wanted:
                    yield sample
                    break
                waiting[position] = file.seek(0, os.SEEK_END)
                pickle.dump((sample.name, sample.data), file)
            else:
                raise ChangedError(images.label)
