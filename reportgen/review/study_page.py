"""The page that raters get. Its pictures differ in nothing but their pixels."""

import base64
import io
import secrets
import statistics
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup
from PIL import Image

from reportgen.core.parallel import parallel_map
from reportgen.inputs.listings import Entry, samples_at
from reportgen.inputs.samples import ImageSet, Sample
from reportgen.report.templating import Templates
from reportgen.review.study_trials import Trial
from reportgen.suites.images.votes.key import QUESTIONS, Key

_LOSSLESS_PIXELS = 128 * 128
"""Smaller pictures are shown enlarged, where JPEG's blocks would be seen."""
Size = tuple[int, int]


def common_size(sets: Sequence[list[Entry]], longest: int) -> Size:
    """In the first set's usual shape, and so small that hardly a picture is enlarged: its blur would mark it."""
    sizes = [[(entry.width, entry.height) for entry in entries if not entry.problem] for entries in sets]
    shape = np.array(statistics.mode(sizes[0]))
    scale = min(longest / shape.max(), *(np.quantile((own / shape).min(axis=1), 0.05, method="lower") for own in sizes))
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)


def _is_lossless(size: Size) -> bool:
    return size[0] * size[1] <= _LOSSLESS_PIXELS


def _encoded(sample: Sample, size: Size) -> bytes:
    image, file = Image.fromarray(replace(sample, reading=replace(sample.reading, size=size)).read().rgb), io.BytesIO()
    if _is_lossless(size):
        image.save(file, "PNG", compress_level=0)
    else:
        image.save(file, "JPEG", quality=95, subsampling=0)
    return file.getvalue()


def _addresses(sets: Sequence[ImageSet], trials: list[Trial], size: Size) -> dict[tuple[int, int], str]:
    """By set and position. Smooth pictures pack smaller, so all are filled up to one length."""
    files: dict[tuple[int, int], bytes] = {}
    for owner, images in enumerate(sets):
        wanted = [entry.position for trial in trials for own, entry in trial.pictures if own == owner]
        encoded = parallel_map(lambda item: (item[0], _encoded(item[1], size)), samples_at(images, wanted))
        files |= {(owner, position): file for position, file in encoded}
    length, prefix = max(map(len, files.values())), f"data:image/{'png' if _is_lossless(size) else 'jpeg'};base64,"
    return {
        place: prefix + base64.b64encode(file + secrets.token_bytes(length - len(file))).decode()
        for place, file in files.items()
    }


def page_text(key: Key, sets: Sequence[ImageSet], blocks: list[list[Trial]], size: Size) -> str:
    trials, templates = [trial for block in blocks for trial in block], Templates()
    addresses = _addresses(sets, trials, size)
    shown = [
        {"pictures": [addresses[owner, entry.position] for owner, entry in trial.pictures], "caption": trial.caption}
        for trial in trials
    ]
    return templates.render(
        "study/page.html.j2",
        ask=key.ask,
        question=QUESTIONS[key.ask],
        count=len(blocks[0]),
        has_captions=any(trial.caption for trial in trials),
        size=size,
        is_enlarged=_is_lossless(size),
        data=htmlsafe_json_dumps({"study": key.study, "block": len(blocks[0]), "trials": shown}),
        style=Markup(templates.asset("study/page.css").decode()),
        script=Markup(templates.asset("study/page.js").decode()),
    )
