"""The `gallery` section of a plan."""

from typing import Any, Literal

from pydantic import Field, field_validator

from reportgen.core.gates import Gate
from reportgen.core.models import OneOrMore
from reportgen.inputs.receipts import Credit, Receipt
from reportgen.inputs.sources import TORCHVISION, Source, sources_in
from reportgen.suites.gallery.licences import Use
from reportgen.suites.gallery.oxford_pets import is_oxford_pets
from reportgen.suites.gallery.subjects import classes_of
from reportgen.suites.settings import Candidate, SuiteSettings


class SharedCredit(Credit):
    """What holds for every picture whose receipt leaves it blank."""

    notes: OneOrMore[str] = Field(default_factory=list)
    """Further words on the terms of use, shown with the credits."""


class Gallery(Candidate):
    """A folder of pictures, or `torchvision:OxfordIIITPet`. A path alone is short for `path: ...`."""

    files: OneOrMore[Receipt] = Field(default_factory=list)
    """Judge only these pictures. Each is a file name, or a receipt written out. One may be listed several times."""
    receipts: Source | None = None
    """This gallery's receipts, in place of the section's or of a file named `receipts` in its folder."""
    credit: SharedCredit | None = None
    """What holds for this gallery's pictures, in place of the section's `credit`."""

    @field_validator("path")
    @classmethod
    def _are_folders(cls, sources: list[Source]) -> list[Source]:
        for source in sources:
            is_file = source.path is None or source.path.is_file()
            if is_file and not is_oxford_pets(source):
                raise ValueError(f"{source.label} is not a folder of pictures or {TORCHVISION}OxfordIIITPet")
        return sources


class Settings(SuiteSettings):
    """Check folders of pictures for content, variety and provenance."""

    suite = "gallery"
    default_title = "Gallery: content, variety and provenance"
    unstated_is_model = False  # Most galleries are photographs, whether or not they say so.

    candidates: OneOrMore[Gallery] = Field(min_length=1)  # type: ignore[assignment]
    """The galleries to judge."""
    require: OneOrMore[str] = Field(default_factory=list)
    """What each picture must show: an ImageNet class or a group such as `dog`. With several, any one will do."""
    receipts: Source | None = None
    """A CSV, YAML or JSON file of receipts. By default each folder's own file named `receipts` is read."""
    credit: SharedCredit | None = None
    """The author, licence, collection and origin of every picture whose receipt does not give its own."""
    use: OneOrMore[Use] = Field(default_factory=list)
    """How the pictures will be used: `commercial`, `modified`, `relicensed`. Licences against it go to review."""
    classifier: Literal["resnet18", "resnet50"] = "resnet18"
    """The ImageNet network that names each picture's subject and proposes copies."""
    trust_anchors: Source | None = None
    """A PEM file of the certificates to trust as C2PA signers. Without it, every signer is untrusted."""
    show_prompts: bool = False
    """Publish the prompts found in the files' metadata."""

    @field_validator("require")
    @classmethod
    def _known_subjects(cls, written: list[str]) -> list[str]:
        words = [word.strip() for item in written for word in item.split(",") if word.strip()]
        for word in words:
            classes_of(word)
        return words

    def all_gates(self) -> list[Gate]:
        if not self.use or any(gate.metric == "licence_conflicts" for gate in self.gates):
            return self.gates
        return [*self.gates, Gate.parse("review: licence_conflicts <= 0")]

    def privacy_sources(self) -> list[Source]:
        return [source for _, source in sources_in(self)]

    def privacy_keys(self) -> Any:
        return self.model_dump(mode="json", include={"candidates", "credit"})

    def is_repeatable(self) -> bool:
        # A download is known by its name alone, and this suite vouches for the bytes of each file.
        return all(source.path for candidate in self.candidates for source in candidate.path)
