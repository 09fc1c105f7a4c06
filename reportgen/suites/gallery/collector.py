"""Collecting a gallery's evidence: tables of every file, and cards and thumbnails for as many as a page can hold."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from reportgen.core.parallel import parallel_map
from reportgen.inputs.pictures import read_picture
from reportgen.inputs.thumbnails import thumbnail
from reportgen.suites.gallery.copies import Join
from reportgen.suites.gallery.descriptions import clipped, describe_file, describe_join
from reportgen.suites.gallery.evidence import (
    FAULTS,
    Card,
    FaultyFile,
    FaultyFiles,
    GalleryEvidence,
    JoinedFile,
    JoinedPair,
)
from reportgen.suites.gallery.faults import causes_by_file
from reportgen.suites.gallery.folders import OpenGallery
from reportgen.suites.gallery.inspection import InspectedGallery, Inspection
from reportgen.suites.gallery.rights import is_reserved
from reportgen.suites.gallery.samples import samples_of
from reportgen.suites.gallery.settings import Settings
from reportgen.suites.recorder import Recorder

CARDS_DRAWN = 8
_CARDS_OF_A_FAULT = 8
_NAMED_OF_A_FAULT = 500
"""In all the galleries together, as are the joins."""
_JOINS_ON_A_PAGE = 12
_PAIRS_PLOTTED = 5000
_THUMBNAIL_SIDE = 320
_MISSING = "no picture of the gallery has this name"


def collect_evidence(
    settings: Settings, recorder: Recorder, inspected: InspectedGallery, number: int, gallery_count: int
) -> GalleryEvidence:
    gallery, inspections, sources = inspected.opened, inspected.inspections, inspected.sources
    files = [describe_file(found, settings) for found in inspections]
    rows = [file.model_dump() for file in files]
    reasons = [describe_join(join, inspections) for join in sources.joins]
    _save_tables(recorder, gallery, number, rows, sources.joins, reasons)
    causes = causes_by_file(inspections, files, sources.joins, reasons)
    _save_faults(recorder, gallery, number, causes)
    reserved = {found.source_number for found in inspections if is_reserved(found.file.receipt)}
    recorder.samples(gallery.candidate.name, samples_of(inspections, files, causes, reserved))
    random = np.random.default_rng(recorder.seed)
    pairs = random.permutation(np.array(sources.compared, np.float32).reshape(-1, 2))[:_PAIRS_PLOTTED]
    recorder.arrays(f"pairs-{number}", cosine=pairs[:, 0].round(3), agreement=pairs[:, 1].round(3))

    drawn = sorted(random.permutation(len(inspections))[:CARDS_DRAWN].tolist())
    # The joins by alignment come first, weakest first: they are the ones that could be wrong.
    joins = sorted(zip(sources.joins, reasons, strict=True), key=lambda item: _strength(item[0]))
    joins = joins[: max(1, _JOINS_ON_A_PAGE // gallery_count)]
    faults = _faults(inspected, causes, max(_CARDS_OF_A_FAULT, _NAMED_OF_A_FAULT // gallery_count))
    pictured = {file.position for fault in faults.values() for file in fault.files if file.position is not None}
    flagged = sorted(pictured.union(*((join.first, join.second) for join, _ in joins)) - set(drawn))
    thumbnails = _save_thumbnails(recorder, number, inspections, [*drawn, *flagged], reserved)
    repeats = Counter(found.source_number for found in inspections)

    def card(position: int) -> Card:
        row = {key: clipped(value) if isinstance(value, str) else value for key, value in rows[position].items()}
        files_of_source = repeats[inspections[position].source_number]
        return Card.model_validate(
            row | {"thumbnail": thumbnails.get(position, ""), "files_of_source": files_of_source, "position": position}
        )

    def side(position: int) -> JoinedFile:
        return JoinedFile(file=clipped(rows[position]["file"]), thumbnail=thumbnails.get(position, ""))

    return GalleryEvidence(
        number=number,
        title=gallery.title,
        candidate=gallery.candidate.name,
        files=len(inspected),
        sources=inspected.source_count,
        matching=inspected.count(lambda found: found.matches),
        licensed=inspected.count(lambda found: found.is_licensed),
        has_receipts=bool(gallery.receipts_file or gallery.credit or gallery.candidate.files),
        credentials=Counter(found.credentials.state for found in inspections),
        generated=inspected.count(lambda found: found.generator),
        compared=len(sources.compared),
        join_count=len(sources.joins),
        joins=[JoinedPair(pair=(side(join.first), side(join.second)), reason=reason) for join, reason in joins],
        drawn=[card(position) for position in drawn],
        flagged=[card(position) for position in flagged],
        faults=faults,
    )


def _strength(join: Join) -> float:
    return join.alignment.agreement if join.alignment else math.inf


def _faults(inspected: InspectedGallery, causes: Sequence[dict[str, str]], most: int) -> dict[str, FaultyFiles]:
    inspections, faults = inspected.inspections, {}
    for key in FAULTS:
        positions = [position for position, own in enumerate(causes) if key in own]
        if key == "sources":  # Repeats stand side by side.
            positions.sort(key=lambda position: inspections[position].source_number or math.inf)
        if key == "hash_ok":  # A wrong hash is graver than none.
            positions.sort(key=lambda position: inspections[position].hash_ok is None)
        files = [
            FaultyFile(
                file=clipped(inspections[position].file.name),
                cause=clipped(causes[position][key]),
                position=position if place < _CARDS_OF_A_FAULT else None,
            )
            for place, position in enumerate(positions[:most])
        ]
        if files:
            faults[key] = FaultyFiles(count=len(positions), files=files)
    if missing := inspected.opened.unmatched:
        files = [FaultyFile(file=clipped(name), cause=_MISSING, position=None) for name in missing[:most]]
        faults["missing_files"] = FaultyFiles(count=len(missing), files=files)
    return faults


def _save_faults(recorder: Recorder, gallery: OpenGallery, number: int, causes: Sequence[dict[str, str]]) -> None:
    rows = [
        (file.name, key, cause)
        for file, own in zip(gallery.files, causes, strict=True)
        for key, cause in own.items()
        if not FAULTS[key].needs_gate
    ]
    if rows:
        columns = dict(zip(("file", "metric", "cause"), zip(*rows, strict=True), strict=True))
        recorder.table(f"faults-{number}", f"Every fault of {gallery.title}, with its cause", columns)


def _save_tables(
    recorder: Recorder,
    gallery: OpenGallery,
    number: int,
    rows: Sequence[dict[str, Any]],
    joins: Sequence[Join],
    reasons: Sequence[str],
) -> None:
    def columns(keys: Iterable[str]) -> dict[str, list[Any]]:
        return {key: [row[key] for row in rows] for key in keys}

    title = gallery.title
    recorder.table(f"pictures-{number}", f"Every file of {title}", columns(rows[0]))
    credited = ("file", "author", "licence", "source", "collection", "transformations")
    recorder.table(f"credits-{number}", f"Credits of {title}", columns(credited))
    if joins:
        pairs = {
            "first": [rows[join.first]["file"] for join in joins],
            "second": [rows[join.second]["file"] for join in joins],
            "evidence": [join.evidence for join in joins],
            "reason": reasons,
        }
        recorder.table(f"joins-{number}", f"Files of {title} that are one source", pairs)
    if gallery.unmatched:
        recorder.table(f"missing-{number}", f"Receipts of {title} without a file", {"file": gallery.unmatched})


def _save_thumbnails(
    recorder: Recorder,
    number: int,
    inspections: Sequence[Inspection],
    positions: Sequence[int],
    reserved: set[int | None],
) -> dict[int, str]:
    readable = [position for position in positions if inspections[position].entry]
    paths = (inspections[position].file.path for position in readable)
    images = list(
        parallel_map(lambda path: thumbnail(read_picture(path, _THUMBNAIL_SIDE).pixels, _THUMBNAIL_SIDE), paths)
    )
    pictures = [np.asarray(image) for image in images]
    allowed = recorder.may_show(pictures, [inspections[position].source_number in reserved for position in readable])
    names = {}
    for position, image, pixels in compress(zip(readable, images, pictures, strict=True), allowed):
        names[position] = f"picture-{number}-{position + 1}.jpg"
        recorder.picture(names[position], image, of=[pixels], quality=82)
    return names
