"""Measuring galleries."""

import difflib
from collections import Counter
from collections.abc import Sequence

from reportgen.inputs.descriptions import counted, describe_sizes
from reportgen.inputs.receipt_files import COLUMNS
from reportgen.inputs.together import open_all
from reportgen.metrics.alignment import SAME_PICTURE
from reportgen.networks.encoders import load_encoder
from reportgen.networks.weights import Weights
from reportgen.suites.checks import sample_ids
from reportgen.suites.gallery.collector import collect_evidence
from reportgen.suites.gallery.copies import NEIGHBOURS
from reportgen.suites.gallery.credentials import CredentialsReader
from reportgen.suites.gallery.evidence import Evidence
from reportgen.suites.gallery.folders import OpenGallery
from reportgen.suites.gallery.globs import open_with_globs
from reportgen.suites.gallery.inspection import Inspection, Inspector
from reportgen.suites.gallery.rights import Credits
from reportgen.suites.gallery.settings import Settings
from reportgen.suites.gallery.subjects import required_classes
from reportgen.suites.recorder import Recorder


def weights_for(settings: Settings) -> list[Weights]:
    return list(filter(None, [load_encoder(settings.classifier).weights]))


def open_sets(settings: Settings) -> None:
    open_all(
        lambda gallery: open_with_globs(settings.model_copy(update={"candidates": [gallery]})), settings.candidates
    )


def measure(settings: Settings, recorder: Recorder) -> Evidence:
    galleries = open_with_globs(settings)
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
    evidence = Evidence(
        require=settings.require,
        required_classes=classes,
        classifier=encoder.name,
        use=list(settings.use),
        same_picture=SAME_PICTURE,
        show_prompts=settings.show_prompts,
        trusts_signers=settings.trust_anchors is not None,
        notes=list(dict.fromkeys(note for gallery in galleries if gallery.credit for note in gallery.credit.notes)),
        galleries=[],
    )
    inspector = Inspector(settings, encoder, credentials, recorder.device)
    credits = Credits()
    labels = (source.label for candidate in settings.candidates for source in candidate.path)
    for number, (gallery, label) in enumerate(zip(galleries, labels, strict=True), 1):
        inspected = inspector.inspect(gallery)
        name, inspections = gallery.candidate.name, inspected.inspections
        _describe_gallery(recorder, gallery, label, inspections)
        credits.add(gallery, inspections)
        # Receipts are part of a gallery, so the same files under other credits are another one.
        ids = sample_ids(f"{found.sha256}{found.file.receipt.model_dump(exclude={'file'})}" for found in inspections)
        if recorder.checks.is_new_draw(name, ids):
            for metric in settings.wanted_metrics():
                network = settings.classifier if "classifier" in metric.needs else None
                recorder.record(name, metric.key, metric.score(inspected), network)
        _record_cautions(recorder, gallery, inspections)
        evidence.galleries.append(collect_evidence(settings, recorder, inspected, number, len(galleries)))
    for name, reason in credits.conflicts():
        recorder.checks.hold(name, "conflicting_credits", reason)
    return evidence


def _describe_gallery(recorder: Recorder, gallery: OpenGallery, label: str, inspections: Sequence[Inspection]) -> None:
    entries = [found.entry for found in inspections if found.entry]
    parts = [counted(len(entries), "picture"), *([describe_sizes(entries)] if entries else [])]
    parts.append(f"receipts in {gallery.receipts_file.name}" if gallery.receipts_file else "no file of receipts")
    parts.append(f"{count:,} unreadable" if (count := len(inspections) - len(entries)) else "all readable")
    recorder.was_read(f"Gallery {gallery.title}", label, "; ".join(parts))


def _first_and_count(names: Sequence[str]) -> str:
    return names[0][:200] + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")


def _record_cautions(recorder: Recorder, gallery: OpenGallery, inspections: Sequence[Inspection]) -> None:
    title = gallery.title
    for found in inspections:
        if found.problem:
            recorder.problem(title, found.file.name, found.problem)
    if gallery.receipts_file:
        recorder.facts[f"Receipts of {title}"] = file_name = gallery.receipts_file.name
        for column in gallery.unknown_columns[:20]:
            for close in difflib.get_close_matches(column, COLUMNS, 1):
                recorder.caution(f"{file_name}: the column '{column}' was not read; did you mean '{close}'?")
        if gallery.unknown_columns:
            recorder.facts[f"Columns not read for {title}"] = ", ".join(gallery.unknown_columns)[:300]
    if gallery.unmatched:
        recorder.caution(f"{title}: there is a receipt but no picture for {_first_and_count(gallery.unmatched)}.")
    for adjustment, count in Counter(
        a for found in inspections if found.entry for a in found.entry.adjustments
    ).items():
        recorder.facts[f"Pictures of {title} {adjustment}"] = f"{count:,}"
    if gallery.candidate.origin == "constructed":  # Its faults are there on purpose.
        return
    doubts = {
        "declared real, but carrying generator metadata": [found for found in inspections if found.origin_conflict],
        "invalid Content Credentials": [found for found in inspections if found.credentials.state == "invalid"],
        "not the bytes that the receipt's hash names": [found for found in inspections if found.hash_ok is False],
    }
    for doubt, flagged in doubts.items():
        if flagged:
            recorder.caution(f"{title}: {doubt}: {_first_and_count([found.file.name for found in flagged])}.")
