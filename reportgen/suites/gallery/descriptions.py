"""Files and joins as a reader sees them: a table's row for each file, and a sentence for each join."""

import math
from collections.abc import Sequence

from reportgen.core.errors import without_folders
from reportgen.inputs.sources import printable
from reportgen.suites.gallery.copies import Join
from reportgen.suites.gallery.evidence import FileRow
from reportgen.suites.gallery.inspection import Inspection
from reportgen.suites.gallery.settings import Settings

_LONGEST_TEXT = 240
_SAME_BECAUSE = {
    "bytes": "the files have the same bytes",
    "pixels": "the files decode to the same pixels",
    "receipt": "their receipts name the same source",
}


def clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"


def describe_file(found: Inspection, settings: Settings) -> FileRow:
    receipt = found.file.receipt
    return FileRow(
        file=found.file.name,
        source_number=found.source_number,
        width=found.entry.width if found.entry else None,
        height=found.entry.height if found.entry else None,
        problem=without_folders(found.problem or ""),
        classifier_label=found.top_class,
        classifier_probability=found.top_probability and round(found.top_probability, 3),
        required_probability=found.required_probability and round(found.required_probability, 3),
        matches=found.matches if settings.require else None,
        receipt_label=receipt.label,
        author=receipt.author,
        licence=found.licence.name,
        licensed=found.is_licensed,
        licence_conflicts="; ".join(found.licence_conflicts),
        source=receipt.source,
        collection=receipt.collection,
        transformations=receipt.transformations,
        origin=receipt.origin,
        alt_text=receipt.alt_text,
        sha256=found.sha256,
        hash_ok=found.hash_ok,
        credentials=found.credentials.state,
        signer=found.credentials.signer,
        credential_failures=", ".join(found.credentials.failures),
        credential_problem=found.credentials.problem,
        generator=found.generator,
        digital_source_type=", ".join(found.source_types),
        origin_conflict=found.origin_conflict,
        prompt=printable(found.metadata.prompt) if settings.show_prompts else None,
    )


def describe_join(join: Join, inspections: Sequence[Inspection]) -> str:
    """Why two files count as one source, and how they differ."""
    if join.alignment is None:
        return _SAME_BECAUSE[join.evidence]
    first, second, found = inspections[join.first], inspections[join.second], join.alignment
    assert first.entry and second.entry
    left, top, right, bottom = found.box
    scales = (
        second.entry.width / (first.entry.width * (right - left)),
        second.entry.height / (first.entry.height * (bottom - top)),
    )
    scale = math.sqrt(scales[0] * scales[1])
    edits = {
        "mirrored": found.mirrored and not found.upside_down,
        "turned upside down": found.upside_down,
        f"cropped to {min(found.shared):.0%} of the area": min(found.shared) < 0.96,
        f"resized to {min(scale, 1 / scale):.0%}": min(scale, 1 / scale) < 0.97,
        "stretched": min(scales) / max(scales) < 0.95,
        "made grey": first.is_grey != second.is_grey,
    }
    changes = ", ".join(edit for edit, was_made in edits.items() if was_made) or "recompressed or retouched"
    return f"their fine detail agrees at {found.agreement:.2f} once they are aligned ({changes})"
