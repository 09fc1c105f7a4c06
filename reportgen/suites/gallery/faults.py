"""Which files count against each metric of a gallery, and why."""

from collections.abc import Iterator, Sequence

from reportgen.suites.gallery.copies import Join
from reportgen.suites.gallery.evidence import FileRow
from reportgen.suites.gallery.inspection import Inspection


def _credit_lacks(found: Inspection) -> str:
    lacks = {
        "no licence is stated": not found.licence.name,
        f"“{found.licence.name}” grants no licence": found.licence.name and not found.licence.granted,
        "no author is named": not found.file.receipt.author,
    }
    return ", and ".join(lack for lack, applies in lacks.items() if applies)


def _causes(found: Inspection, row: FileRow, repeat: str, has_hashes: bool) -> Iterator[tuple[str, str]]:
    unreadable = row.problem and f"it could not be read: {row.problem}"
    seen = unreadable or (
        f"the classifier sees {row.classifier_label} ({row.classifier_probability:.0%}), "
        f"and gives the required classes {row.required_probability or 0:.0%}"
    )
    if unreadable:
        yield "unreadable", unreadable
    if row.matches is not None:
        yield "has_content" if row.matches else "content", seen
    if unreadable or repeat:
        yield "sources", unreadable or repeat
    if not row.licensed:
        yield "licensed", _credit_lacks(found)
    if row.licence_conflicts:
        yield "licence_conflicts", f"{row.licence}: {row.licence_conflicts}" if row.licence else "no licence is stated"
    if row.hash_ok is False:
        stated = found.file.receipt.sha256
        yield "hash_ok", f"its SHA-256 starts {row.sha256[:8]}, and the receipt's {stated[:8]}" if row.sha256 else seen
    elif row.hash_ok is None and has_hashes:
        yield "hash_ok", "no SHA-256 is stated"
    if row.credentials == "invalid":
        yield "credentials_invalid", row.credential_problem or "they fail a check"
    if row.origin_conflict:
        yield "origin_conflicts", f"it is declared real, but carries metadata of {row.generator}"
    if row.generator:
        yield "generator_metadata", f"it carries metadata of {row.generator}"
    else:
        yield "no_generator_metadata", "it carries no generator's metadata"
    if not row.alt_text:
        yield "missing_alt_text", "no alt text is given"


def causes_by_file(
    inspections: Sequence[Inspection], rows: Sequence[FileRow], joins: Sequence[Join], reasons: Sequence[str]
) -> list[dict[str, str]]:
    """For each file, the cause of each of its faults, by the keys of `FAULTS`."""
    repeats: dict[int, str] = {}
    for join, reason in zip(joins, reasons, strict=True):
        for own, other in ((join.first, join.second), (join.second, join.first)):
            repeats.setdefault(own, f"one source with {rows[other].file}, as {reason}")
    has_hashes = any(row.hash_ok is not None for row in rows)
    return [
        dict(_causes(found, row, repeats.get(position, ""), has_hashes))
        for position, (found, row) in enumerate(zip(inspections, rows, strict=True))
    ]
