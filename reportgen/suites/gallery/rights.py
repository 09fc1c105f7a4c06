"""What receipts say about rights: which pictures may not be shown, and which credits contradict each other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from reportgen.core.hashing import digest_of, file_digest
from reportgen.inputs.file_index import FileIndex, folded
from reportgen.inputs.receipt_files import read_receipts
from reportgen.inputs.receipts import Receipt, reserves_rights
from reportgen.inputs.samples import ImageSet, Sample
from reportgen.suites.gallery.folders import OpenGallery, open_galleries, picture_names
from reportgen.suites.gallery.inspection import Inspection
from reportgen.suites.gallery.licences import read_licence
from reportgen.suites.gallery.settings import Settings
from reportgen.suites.privacy import PrivateSet


def is_reserved(receipt: Receipt, notes: Sequence[str] = ()) -> bool:
    """People put the notice under the author or the notes too. There it counts unless a licence is granted."""
    if receipt.licence:
        return not read_licence(receipt.licence).granted
    return any(map(reserves_rights, (receipt.author, *notes)))


def _reserved_but_left_out(gallery: OpenGallery, folder: Path) -> Iterator[Sample]:
    """A receipt still holds for a picture that `files` or a glob leaves out."""
    if not gallery.receipts_file:
        return
    index = FileIndex(folder.resolve().name, picture_names(folder, gallery.title))
    judged = {file.path for file in gallery.files}
    for receipt in read_receipts(gallery.receipts_file)[0]:
        is_private = is_reserved(receipt) and is_reserved(receipt.over(gallery.credit))
        if is_private and (name := index.find(receipt.file)) and folder / name not in judged:
            yield Sample(name, folder / name)


def private_sets(settings: Settings) -> Iterator[PrivateSet]:
    """One set for all the galleries, since every picture shown is compared with each set in turn."""
    reserved, contents = [], []
    sources = (source for candidate in settings.candidates for source in candidate.path)
    for source, gallery in zip(sources, open_galleries(settings), strict=True):
        notes = gallery.credit.notes if gallery.credit else []
        samples = [Sample(file.name, file.path) for file in gallery.files if is_reserved(file.receipt, notes)]
        unlisted = []
        if source.path and (gallery.candidate.files or source.without):
            left_out = list(_reserved_but_left_out(gallery, source.path))
            samples += left_out
            unlisted = [file_digest(source.path / sample.name) for sample in left_out]
        if samples:
            reserved += samples
            contents.append([source.digest, [sample.name for sample in samples], unlisted])
    if reserved:
        yield PrivateSet(
            ImageSet("Reserved pictures", reserved.__iter__, len(reserved)), digest_of("reserved", contents)
        )


class Credits:
    """What the galleries of a section say about each distinct picture."""

    def __init__(self) -> None:
        self._claims: defaultdict[tuple[str, str], list[tuple[OpenGallery, str, str]]] = defaultdict(list)

    def add(self, gallery: OpenGallery, inspections: Sequence[Inspection]) -> None:
        for found in inspections:
            receipt = found.file.receipt
            origin = "" if receipt.origin == "unstated" else receipt.origin
            for field, value in {"authors": receipt.author, "licences": found.licence.name, "origins": origin}.items():
                if value and found.entry:
                    self._claims[found.entry.key, field].append((gallery, found.file.name, folded(value)))

    def conflicts(self) -> Iterator[tuple[str, str]]:
        """A candidate, and how its credit for a picture is contradicted. A constructed set contradicts only itself."""
        for (_, field), claims in self._claims.items():
            if len({value for *_, value in claims}) == 1:
                continue
            firsts = list({(gallery.title, value): (gallery, name, value) for gallery, name, value in claims}.values())
            for gallery, name, value in firsts:
                for other, other_name, other_value in firsts:
                    if value != other_value and (other is gallery or other.candidate.origin != "constructed"):
                        place = "" if other is gallery else f" of {other.title}"
                        reason = f"{name} and {other_name}{place} are one picture, but their receipts give two {field}"
                        yield gallery.candidate.name, reason
                        break
