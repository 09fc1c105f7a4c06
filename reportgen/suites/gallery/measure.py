"""Measuring galleries."""

import difflib
from collections import Counter
from collections.abc import Sequence

from reportgen.inputs.receipt_files import COLUMNS
from reportgen.metrics.alignment import SAME_PICTURE
from reportgen.networks.encoders import load_encoder
from reportgen.networks.weights import Weights
from reportgen.suites.checks import sample_ids
from reportgen.suites.gallery import rights
from reportgen.suites.gallery.copies import NEIGHBOURS
from reportgen.suites.gallery.credentials import CredentialsReader
from reportgen.suites.gallery.evidence import save_evidence
from reportgen.suites.gallery.folders import OpenGallery, open_galleries
from reportgen.suites.gallery.inspection import Finding, Inspector
from reportgen.suites.gallery.settings import Settings
from reportgen.suites.gallery.subjects import required_classes
from reportgen.suites.recorder import Recorder

private_sets = rights.private_sets


def weights_for(settings: Settings) -> list[Weights]:
    return list(filter(None, [load_encoder(settings.classifier).weights]))


def measure(settings: Settings, recorder: Recorder) -> None:
    galleries = open_galleries(settings)
    anchors = settings.trust_anchors
    credentials = CredentialsReader(anchors.require_path("trust anchors") if anchors else None)
    encoder = load_encoder(settings.classifier)
    recorder.encoder(encoder)
    recorder.protocol["Classifier"] = f"{encoder.name}; {encoder.preprocessing.description}"
    recorder.protocol["Edited copies"] = (
        f"{NEIGHBOURS[0]} neighbours by features and {NEIGHBOURS[1]} by layout are aligned; "
        f"joined from an agreement of {SAME_PICTURE:g}"
    )
    recorder.protocol["Content Credentials"] = "checked offline, trusting " + (
        f"the signers in {anchors.label}" if anchors else "no signer"
    )
    classes = len(required_classes(settings.require))
    if settings.require:
        recorder.protocol["Required content"] = f"{' or '.join(settings.require)}: {classes} of ImageNet's classes"
    if settings.use:
        recorder.protocol["Declared use"] = ", ".join(settings.use)
    recorder.details.update(
        require=settings.require,
        required_classes=classes,
        classifier=encoder.name,
        use=settings.use,
        same_picture=SAME_PICTURE,
        show_prompts=settings.show_prompts,
        trusts_signers=settings.trust_anchors is not None,
        notes=list(dict.fromkeys(note for gallery in galleries if gallery.credit for note in gallery.credit.notes)),
        galleries=[],
    )
    inspector = Inspector(settings, encoder, credentials, recorder.device)
    credits = rights.Credits()
    for number, gallery in enumerate(galleries, 1):
        findings, sources = inspector.inspect(gallery)
        credits.add(gallery, findings)
        # Receipts are part of a gallery, so the same files under other credits are another one.
        ids = sample_ids(f"{found.sha256}{found.exhibit.receipt.model_dump(exclude={'file'})}" for found in findings)
        if recorder.checks.is_new_draw(gallery.candidate.name, ids):
            _record_numbers(settings, recorder, gallery, findings)
        _record_doubts(recorder, gallery, findings)
        saved = save_evidence(settings, recorder, gallery, number, len(galleries), findings, sources)
        recorder.details["galleries"].append(saved)
    for name, reason in credits.conflicts():
        recorder.checks.hold(name, "conflicting_credits", reason)


def _record_numbers(settings: Settings, recorder: Recorder, gallery: OpenGallery, findings: Sequence[Finding]) -> None:
    name, n = gallery.candidate.name, len(findings)
    unreadable = sum(found.entry is None for found in findings)
    sources = max(found.source_number or 0 for found in findings)
    # A gallery is a census, not a sample, so its shares have no interval.
    shares = {"variety": sources, "unreadable": unreadable, "licensed": sum(found.is_licensed for found in findings)}
    counts = {
        "files": n,
        "missing_alt_text": sum(not found.exhibit.receipt.alt_text for found in findings),
        "missing_files": len(gallery.unmatched),
    }
    of_readable_files = {
        "sources": sources,
        "credentials_invalid": sum(found.credentials.state == "invalid" for found in findings),
        "generator_metadata": sum(bool(found.generator) for found in findings),
        "origin_conflicts": sum(found.origin_conflict for found in findings),
    }
    if settings.use:
        counts["licence_conflicts"] = sum(bool(found.licence_conflicts) for found in findings)
    if any(found.hash_ok is not None for found in findings):
        shares["hash_ok"] = sum(bool(found.hash_ok) for found in findings)
    else:
        recorder.undefined(name, "hash_ok", "no receipt states a SHA-256", n)
    if settings.require:
        matching = sum(found.matches for found in findings)
        recorder.share(name, "content", matching, n, independent=False, encoder=settings.classifier)
    for metric, count in shares.items():
        recorder.share(name, metric, count, n, independent=False)
    for metric, count in (counts | of_readable_files).items():
        recorder.value(name, metric, count, n, left_out=unreadable if metric in of_readable_files else 0)


def _some(names: Sequence[str]) -> str:
    return names[0][:200] + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")


def _record_doubts(recorder: Recorder, gallery: OpenGallery, findings: Sequence[Finding]) -> None:
    title = gallery.title
    for found in findings:
        if found.problem:
            recorder.problem(title, found.exhibit.name, found.problem)
    if gallery.receipts_file:
        recorder.facts[f"Receipts of {title}"] = file_name = gallery.receipts_file.name
        for column in gallery.unknown_columns[:20]:
            for close in difflib.get_close_matches(column, COLUMNS, 1):
                recorder.caution(f"{file_name}: the column '{column}' was not read; did you mean '{close}'?")
        if gallery.unknown_columns:
            recorder.facts[f"Columns not read for {title}"] = ", ".join(gallery.unknown_columns)[:300]
    if gallery.unmatched:
        recorder.caution(f"{title}: there is a receipt but no picture for {_some(gallery.unmatched)}.")
    for adjustment, count in Counter(a for found in findings if found.entry for a in found.entry.adjustments).items():
        recorder.facts[f"Pictures of {title} {adjustment}"] = f"{count:,}"
    if gallery.candidate.origin == "constructed":  # Its faults are there on purpose.
        return
    doubts = {
        "declared real, but carrying generator metadata": [found for found in findings if found.origin_conflict],
        "invalid Content Credentials": [found for found in findings if found.credentials.state == "invalid"],
        "not the bytes that the receipt's hash names": [found for found in findings if found.hash_ok is False],
    }
    for doubt, flagged in doubts.items():
        if flagged:
            recorder.caution(f"{title}: {doubt}: {_some([found.exhibit.name for found in flagged])}.")
