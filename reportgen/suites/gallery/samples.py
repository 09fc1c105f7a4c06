"""A gallery's files for the sample explorer, each with its receipt."""

from collections.abc import Collection, Mapping, Sequence

from reportgen.inputs.samples import Sample
from reportgen.suites.explorer import Details, Samples
from reportgen.suites.gallery.descriptions import clipped
from reportgen.suites.gallery.evidence import FAULTS, FileRow
from reportgen.suites.gallery.inspection import Inspection

_FLAGS = {
    "unreadable": "unreadable",
    "content": "lacks the content",
    "sources": "shared source",
    "licensed": "no licence or author",
    "licence_conflicts": "licence to review",
    "hash_ok": "no matching hash",
    "credentials_invalid": "invalid credentials",
    "origin_conflicts": "origin conflict",
    "generator_metadata": "generator metadata",
    "missing_alt_text": "no alt text",
}
_COLUMNS = {
    "probability of the content": "required_probability",
    "classifier's label": "classifier_label",
    "receipt's label": "receipt_label",
    "author": "author",
    "licence": "licence",
    "width": "width",
    "height": "height",
}


def _receipt(row: FileRow, causes: Mapping[str, str]) -> Details:
    lines = {
        **{f"Why: {flag}": causes.get(key) for key, flag in _FLAGS.items()},
        "Credit": f"{row.author or 'no author'}; {row.licence or 'no licence'}",
        "Source": row.source,
        "Collection": row.collection,
        "Changes": row.transformations,
        "Declared origin": row.origin != "unstated" and row.origin,
        "Alt text": row.alt_text,
        "SHA-256": row.sha256,
        "Content Credentials": row.credentials != "absent" and ", ".join(filter(None, (row.credentials, row.signer))),
        "IPTC source type": row.digital_source_type,
        "Prompt": row.prompt,
    }
    return Details([(heading, clipped(text)) for heading, text in lines.items() if text])


def samples_of(
    inspections: Sequence[Inspection],
    rows: Sequence[FileRow],
    causes: Sequence[Mapping[str, str]],
    reserved: Collection[int | None],
) -> Samples:
    """`reserved` has the numbers of the sources that may not be shown."""
    columns = {heading: [getattr(row, field) for row in rows] for heading, field in _COLUMNS.items()}
    columns |= {flag: [key in own for own in causes] for key, flag in _FLAGS.items()}
    return Samples(
        names=[row.file for row in rows],
        pictures=lambda wanted: (
            (row, Sample(rows[row].file, inspections[row].file.path)) for row in wanted if inspections[row].entry
        ),
        columns=columns,
        failing={metric: flag for key, flag in _FLAGS.items() for metric in FAULTS[key].metrics},
        details=lambda held: [_receipt(rows[row], causes[row]) for row in held],
        private=lambda held: [bool(inspections[row].entry) and rows[row].source_number in reserved for row in held],
    )
