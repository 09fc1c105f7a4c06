"""What the gallery page needs beyond the measurements."""

from typing import Literal

from pydantic import Field

from reportgen.core.results import Origin, Record

CredentialsState = Literal["absent", "valid", "untrusted", "invalid", "remote"]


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

    def get(self, field: str, default: object = None) -> object:
        """For users' templates, which may read a card as a mapping."""
        return self.model_dump().get(field, default)


class JoinedFile(Record):
    file: str
    thumbnail: str


class JoinedPair(Record):
    pair: tuple[JoinedFile, JoinedFile]
    reason: str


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

    @property
    def shows_every_file(self) -> bool:
        return len(self.drawn) == self.files

    @property
    def shows_every_join(self) -> bool:
        return len(self.joins) == self.join_count

    @property
    def on_handout(self) -> list[Card]:
        return self.drawn[:6]

    @property
    def files_if_doubled(self) -> int:
        return 2 * self.files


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
