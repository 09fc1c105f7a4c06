"""What the gallery page needs beyond the measurements."""

from typing import Literal, NamedTuple

from pydantic import Field

from reportgen.core.results import Origin, Record

CredentialsState = Literal["absent", "valid", "untrusted", "invalid", "remote"]


class FaultKind(NamedTuple):
    metrics: tuple[str, ...]
    raises: bool
    """Whether such files raise those metrics, and so count against an upper limit."""
    phrase: str
    """Follows "8 files"."""
    needs_gate: bool = False
    """It is no fault unless a gate makes it one."""


FAULTS = {
    "unreadable": FaultKind(("unreadable",), True, "that could not be read"),
    "content": FaultKind(("content",), False, "without the required content"),
    "sources": FaultKind(("sources", "variety"), False, "sharing a source"),
    "licensed": FaultKind(("licensed",), False, "lacking a licence or an author"),
    "licence_conflicts": FaultKind(("licence_conflicts",), True, "with a licence to review"),
    "hash_ok": FaultKind(("hash_ok",), False, "without a matching hash"),
    "missing_files": FaultKind(("missing_files",), True, "named by a receipt, but missing"),
    "credentials_invalid": FaultKind(("credentials_invalid",), True, "with invalid Content Credentials"),
    "origin_conflicts": FaultKind(("origin_conflicts",), True, "declared real despite generator metadata"),
    "missing_alt_text": FaultKind(("missing_alt_text",), True, "without alt text"),
    "generator_metadata": FaultKind(("generator_metadata",), True, "with generator metadata", needs_gate=True),
    "no_generator_metadata": FaultKind(("generator_metadata",), False, "without generator metadata", needs_gate=True),
    "has_content": FaultKind(("content",), True, "with the content in question", needs_gate=True),
}


class FileRow(Record):
    """A row in the table of every file."""

    file: str
    source_number: int | None
    """Files with the same number count as one source. None where the file is unreadable."""
    width: int | None
    height: int | None
    problem: str
    classifier_label: str
    classifier_probability: float | None
    required_probability: float | None
    matches: bool | None
    """None where no content is required."""
    receipt_label: str
    author: str
    licence: str
    licensed: bool
    licence_conflicts: str
    source: str
    collection: str
    transformations: str
    origin: Origin
    alt_text: str
    sha256: str
    hash_ok: bool | None
    """None where the receipt states no hash."""
    credentials: CredentialsState
    signer: str
    credential_failures: str
    credential_problem: str
    generator: str
    digital_source_type: str
    origin_conflict: bool
    prompt: str | None = Field(None, exclude_if=lambda prompt: prompt is None)
    """None unless the plan publishes prompts."""


class Card(FileRow):
    """A file as the page shows it."""

    thumbnail: str
    """Empty where the picture is unreadable or withheld."""
    files_of_source: int
    position: int | None = None
    """In the gallery."""

    def get(self, field: str, default: object = None) -> object:
        """For users' templates, which may read a card as a mapping."""
        return self.model_dump().get(field, default)


class JoinedFile(Record):
    file: str
    thumbnail: str


class JoinedPair(Record):
    pair: tuple[JoinedFile, JoinedFile]
    reason: str


class FaultyFile(Record):
    file: str
    cause: str
    position: int | None
    """That of its card. None where it has none."""


class FaultyFiles(Record):
    count: int
    files: list[FaultyFile]
    """The first of them."""


class GalleryEvidence(Record):
    number: int
    title: str
    candidate: str
    files: int
    sources: int
    matching: int
    licensed: int
    has_receipts: bool
    credentials: dict[CredentialsState, int]
    generated: int
    """The number of files that carry generator metadata."""
    compared: int
    """The number of pairs that were aligned."""
    join_count: int
    joins: list[JoinedPair]
    """As many as the page can hold, the least certain first."""
    drawn: list[Card]
    """Every file, or a random draw where there are too many."""
    flagged: list[Card]
    """Further files that failed a check or were joined."""
    faults: dict[str, FaultyFiles] | None = None
    """By the keys of `FAULTS`. They are found whatever the gates are. None in results from before they were."""

    @property
    def shows_every_file(self) -> bool:
        return len(self.drawn) == self.files

    @property
    def shows_every_join(self) -> bool:
        return len(self.joins) == self.join_count

    @property
    def on_handout(self) -> list[Card]:
        return self.drawn[:6]


class Evidence(Record):
    require: list[str]
    required_classes: int
    classifier: str
    use: list[str]
    same_picture: float
    """The agreement from which two pictures count as one."""
    show_prompts: bool
    trusts_signers: bool
    notes: list[str]
    galleries: list[GalleryEvidence]
