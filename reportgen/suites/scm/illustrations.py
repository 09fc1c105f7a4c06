"""The pictures and tables that show a set's failures."""

from itertools import compress
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage

from reportgen.inputs.samples import ImageSet
from reportgen.suites.recorder import Recorder
from reportgen.suites.scm.context import Draw
from reportgen.suites.scm.evidence import FaultRow, WorstImage
from reportgen.suites.scm.judging import worst_rows
from reportgen.suites.scm.reading import Readings, images_at

_MARK = (255, 140, 0)
_PICTURES, _FAULTS_OF_A_PICTURE = 4, 3
_FRACTIONAL = {"intensity", "texture", "shade_order", "flat_shading", "legible", "morans_i", "correlation", "noise"}


def overlay(pixels: np.ndarray, marks: np.ndarray) -> Image.Image:
    """The image with each marked place outlined."""
    padded = np.pad(marks, 2)
    inner = (ndimage.minimum_filter(padded, 5) == ndimage.maximum_filter(padded, 5))[2:-2, 2:-2]
    coloured = np.repeat(pixels[..., None], 3, axis=2)
    coloured[(marks > 0) & ~inner] = _MARK
    return Image.fromarray(coloured)


def save_pictures(recorder: Recorder, index: int, images: ImageSet, draw: Draw) -> list[WorstImage]:
    """Save the worst images, with overlays."""
    readings, checker, limits = draw.readings, draw.checker, draw.limits
    worst = worst_rows(readings, limits, _PICTURES)
    pixels = dict(images_at(images, [int(readings.positions[row]) for row, _ in worst]))
    is_repeat = [bool(draw.repeated[row]) for row in np.searchsorted(readings.positions, list(pixels))]
    allowed = set(compress(pixels, recorder.may_show(list(pixels.values()), is_repeat)))
    shown = []
    for rank, (row, rule) in enumerate(worst):
        position, file = int(readings.positions[row]), f"worst-{index}-{rank}.webp"
        faults = list(checker.read(pixels[position]).explain(rule, limits[rule]))
        if position in allowed:
            marks = checker.marks(pixels[position], faults)
            recorder.picture(file, overlay(pixels[position], marks), of=[pixels[position]], quality=60)
        shown.append(
            WorstImage(
                file=file,
                name=readings.names[position][-80:],
                rule=rule,
                score=readings.columns[rule][row] / (limits[rule] or 1),
                tally=int(readings.columns[checker.tally[0]][row]),
                faults=[
                    FaultRow(where=f.where, found=f.found, required=f.required) for f in faults[:_FAULTS_OF_A_PICTURE]
                ],
                fault_count=len(faults),
            )
        )
    return shown


def image_table(draw: Draw) -> dict[str, list[Any]]:
    """A row for every image, judged or not."""
    readings, kept = draw.readings, draw.kept

    table: dict[str, list[Any]] = {"image": readings.names}
    table |= {rule: keeps.astype(int).tolist() for rule, keeps in kept.items()}
    for key, values in readings.columns.items():
        tidy = values.round(4) if key in _FRACTIONAL else values.astype(int)
        table[f"{key}_score" if key in kept else key] = readings.of_every_image(tidy.tolist())
    if draw.training:
        table["repeats"] = readings.of_every_image(draw.repeated)
    table["problem"] = [readings.problems.get(position) for position in range(len(readings.names))]
    return table


def fault_table(readings: Readings) -> dict[str, list[str]]:
    """A row for every fault that was described."""
    keys = ("rule", "where", "found", "required")
    columns = {key: [getattr(fault, key) for _, fault in readings.faults] for key in keys}
    return {"image": [readings.names[position] for position, _ in readings.faults], **columns}
