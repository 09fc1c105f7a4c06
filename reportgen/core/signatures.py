"""Signatures on human checks. Each holds only for the results that it was given for."""

from datetime import UTC, datetime
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from reportgen.core.errors import InputError
from reportgen.core.files import replacing
from reportgen.core.results import Record, Results

SIGNATURES_FILE = "signatures.json"


class Signature(Record):
    check: str
    by: str
    date: str
    results: str
    """The digest of the results that were signed."""
    note: str = ""


_FILE = TypeAdapter(list[Signature])


def read_signatures(folder: Path) -> list[Signature]:
    path = folder / SIGNATURES_FILE
    try:
        return _FILE.validate_json(path.read_bytes()) if path.exists() else []
    except ValidationError as error:
        raise InputError(f"{path} is not a list of signatures: {error.errors()[0]['msg']}") from error


def signed_checks(signatures: list[Signature], results: Results) -> dict[str, Signature]:
    digest = results.digest if signatures else None
    return {signature.check: signature for signature in signatures if signature.results == digest}


def add_signatures(folder: Path, results: Results, checks: list[str], by: str, note: str) -> None:
    today = datetime.now(UTC).date().isoformat()
    added = [Signature(check=check, by=by, date=today, results=results.digest, note=note) for check in checks]
    earlier = read_signatures(folder)
    text = _FILE.dump_json(earlier + [signature for signature in added if signature not in earlier], indent=1) + b"\n"
    with replacing(folder / SIGNATURES_FILE) as path:
        path.write_bytes(text)
