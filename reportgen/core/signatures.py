"""Signatures on human checks. Each holds only for the results that it was given for."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from reportgen.core.errors import InputError
from reportgen.core.files import replacing
from reportgen.core.hashing import digest_of
from reportgen.core.results import TIMINGS, Change, Record, Results

SIGNATURES_FILE = "signatures.json"
_PRESENTATION = {"schema", "title", "description", "device", "notes", "templates"}


class Signature(Record):
    check: str
    by: str
    date: str
    results: str
    """The digest of the results that were signed."""
    note: str = ""
    rejected: bool = False
    """The signer found that the check fails."""


_FILE = TypeAdapter(list[Signature])


def _declared(value: Any) -> Any:
    """A plan without its prose and its unset keys, so that a key added in a later release voids no signature."""
    if isinstance(value, dict):
        return {key: _declared(item) for key, item in value.items() if item and key not in _PRESENTATION}
    return [_declared(item) for item in value] if isinstance(value, list) else value


def _substantial(changes: list[Change]) -> list[dict[str, Any]]:
    return [change.model_dump() for change in changes if change.key.rpartition(".")[2] not in _PRESENTATION]


def evidence_digest(results: Results) -> str:
    """Of the plan, inputs, weights, numbers, holds and baseline: no timing or wording, nor a number's last digits."""
    declaration = results.declaration
    if results.schema_version == 1:  # Its signatures were given for this digest.
        changes = declaration and [change.model_dump() for change in declaration.changes]
        sections = [s.model_dump(exclude={"seconds", "reused"}, exclude_defaults=True) for s in results.sections]
        return digest_of(
            results.plan, changes, sections, [m.model_dump(exclude_defaults=True) for m in results.measurements]
        )
    return digest_of(
        _declared(results.plan),
        declaration and _substantial(declaration.changes),
        declaration and [_substantial(step.changes) for step in declaration.history],
        [
            [
                section.status,
                [(record.key, record.sha256) for record in section.inputs],
                [(record.network, record.sha256) for record in section.weights],
                [(hold.candidate, hold.check) for hold in section.holds],
            ]
            for section in results.sections
        ],
        [
            [m.section, m.candidate, m.metric, m.encoder, m.n, m.count, m.total, m.value and f"{m.value:.6g}"]
            for m in results.measurements
            if m.metric not in TIMINGS
        ],
        *([section.baseline.digest, section.baseline.counterparts] for section in results.sections if section.baseline),
    )


def read_signatures(folder: Path) -> list[Signature]:
    path = folder / SIGNATURES_FILE
    try:
        return _FILE.validate_json(path.read_bytes()) if path.exists() else []
    except ValidationError as error:
        raise InputError(f"{path} is not a list of signatures: {error.errors()[0]['msg']}") from error


def last_words(signatures: list[Signature], results: Results) -> list[Signature]:
    """Each signer's latest signature on each check, of those given for these results."""
    digest = results.digest if signatures else None
    return list({(s.check, s.by): s for s in signatures if s.results == digest}.values())


def earlier_rejections(signatures: list[Signature], results: Results) -> list[Signature]:
    """Rejections of other results that their signers have not taken back.

    A check that was reworded or dropped cannot be signed again, so there a later signature on any check will do.
    """
    checks, standing = results.plan.get("human_checks", []), list[Signature]()
    for new in signatures:
        standing = [
            old
            for old in standing
            if old.by != new.by or (old.check != new.check and (old.check in checks or new.rejected))
        ]
        standing += [new] * new.rejected
    return [signature for signature in standing if signature.results != results.digest]


def signed_checks(signatures: list[Signature], results: Results) -> dict[str, Signature]:
    """The signature that decides each check. Only its own signer can take back a rejection."""
    return {s.check: s for s in sorted(last_words(signatures, results), key=lambda signature: signature.rejected)}


def add_signatures(folder: Path, results: Results, checks: list[str], by: str, note: str, rejected: bool) -> None:
    today = datetime.now(UTC).date().isoformat()
    added = [
        Signature(check=check, by=by, date=today, results=results.digest, note=note, rejected=rejected)
        for check in checks
    ]
    earlier = [signature for signature in read_signatures(folder) if signature not in added]
    with replacing(folder / SIGNATURES_FILE) as path:
        path.write_bytes(_FILE.dump_json(earlier + added, indent=1, exclude_defaults=True) + b"\n")
