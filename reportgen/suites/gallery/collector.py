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
from reportgen.suites.gallery.descriptions import describe_file, describe_join
from reportgen.suites.gallery.evidence import Card, GalleryEvidence, JoinedFile, JoinedPair
from reportgen.suites.gallery.folders import OpenGallery
from reportgen.suites.gallery.inspection import InspectedGallery, Inspection
from reportgen.suites.gallery.rights import is_reserved
from reportgen.suites.gallery.settings import Settings
from reportgen.suites.recorder import Recorder

CARDS_ON_A_PAGE = 240
_JOINS_ON_A_PAGE = 40
_PAIRS_PLOTTED = 5000
_THUMBNAIL_SIDE = 320
_LONGEST_TEXT = 240


def collect_evidence(
    settings: Settings, recorder: Recorder, inspected: InspectedGallery, number: int, gallery_count: int
) -> GalleryEvidence:
    gallery, inspections, sources = inspected.opened, inspected.inspections, inspected.sources
    rows = [describe_file(found, settings).model_dump() for found in inspections]
    reasons = [describe_join(join, inspections) for join in sources.joins]
    _save_tables(recorder, gallery, number, rows, sources.joins, reasons)
    random = np.random.default_rng(recorder.seed)
    pairs = random.permutation(np.array(sources.compared, np.float32).reshape(-1, 2))[:_PAIRS_PLOTTED]
    recorder.arrays(f"pairs-{number}", cosine=pairs[:, 0].round(3), agreement=pairs[:, 1].round(3))

    room = max(4, CARDS_ON_A_PAGE // gallery_count)
    order = random.permutation(len(inspections)).tolist()
    # The joins by alignment come first, weakest first: they are the ones that could be wrong.
    joins = sorted(zip(sources.joins, reasons, strict=True), key=lambda item: _strength(item[0]))
    joins = joins[: max(1, _JOINS_ON_A_PAGE // gallery_count)]
    if len(inspections) <= room:
        drawn, flagged = list(range(len(inspections))), []
    else:
        in_joins = [position for join, _ in joins for position in (join.first, join.second)]
        drawn = sorted(order[: room // 3])
        doubtful = [position for position in order if _is_flagged(inspections[position], settings)][: room // 3]
        flagged = sorted({*doubtful, *in_joins} - set(drawn))
    thumbnails = _save_thumbnails(recorder, number, inspections, [*drawn, *flagged])
    repeats = Counter(found.source_number for found in inspections)

    def card(position: int) -> Card:
        row = {key: _clipped(value) if isinstance(value, str) else value for key, value in rows[position].items()}
        files_of_source = repeats[inspections[position].source_number]
        return Card.model_validate(
            row | {"thumbnail": thumbnails.get(position, ""), "files_of_source": files_of_source}
        )

    def side(position: int) -> JoinedFile:
        return JoinedFile(file=_clipped(rows[position]["file"]), thumbnail=thumbnails.get(position, ""))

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
    )


def _strength(join: Join) -> float:
    return join.alignment.agreement if join.alignment else math.inf


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"


def _is_flagged(found: Inspection, settings: Settings) -> bool:
    return bool(
        found.problem
        or (settings.require and not found.matches)
        or found.hash_ok is False
        or found.credentials.state == "invalid"
        or found.origin_conflict
        or found.licence_conflicts
    )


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
    recorder: Recorder, number: int, inspections: Sequence[Inspection], positions: Sequence[int]
) -> dict[int, str]:
    readable = [position for position in positions if inspections[position].entry]
    paths = (inspections[position].file.path for position in readable)
    images = list(
        parallel_map(lambda path: thumbnail(read_picture(path, _THUMBNAIL_SIDE).pixels, _THUMBNAIL_SIDE), paths)
    )
    reserved = {found.source_number for found in inspections if is_reserved(found.file.receipt)}
    pictures = [np.asarray(image) for image in images]
    allowed = recorder.may_show(pictures, [inspections[position].source_number in reserved for position in readable])
    names = {}
    for position, image, pixels in compress(zip(readable, images, pictures, strict=True), allowed):
        names[position] = f"picture-{number}-{position + 1}.jpg"
        recorder.picture(names[position], image, of=[pixels], quality=82)
    return names
