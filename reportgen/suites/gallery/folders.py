"""Opening galleries: their files, and the receipt that goes with each. Source bytes are only ever read."""

import difflib
import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from reportgen.core.errors import InputError
from reportgen.core.files import replacing
from reportgen.core.hashing import file_digest
from reportgen.core.parallel import parallel_map
from reportgen.inputs.archives import is_picture_name
from reportgen.inputs.file_index import FileIndex
from reportgen.inputs.receipt_files import find_receipts, read_receipts, write_receipts
from reportgen.inputs.receipts import Receipt
from reportgen.inputs.sources import Source, list_files, printable
from reportgen.suites.gallery import oxford_pets
from reportgen.suites.gallery.settings import Gallery, Settings, SharedCredit

MAX_PICTURES = 100_000


@dataclass(frozen=True, slots=True)
class GalleryFile:
    name: str
    path: Path
    receipt: Receipt


@dataclass
class OpenGallery:
    candidate: Gallery
    title: str
    files: list[GalleryFile]
    credit: SharedCredit | None
    receipts_file: Path | None
    unknown_columns: list[str]
    unmatched: list[str]
    """The files that receipts name and the gallery lacks."""


def picture_names(folder: Path, label: str, without: Collection[str] = ()) -> list[str]:
    names = [name for name in list_files(folder, without) if is_picture_name(name)]
    if not names:
        raise InputError(f"{label} holds no pictures")
    return names


def open_galleries(settings: Settings) -> list[OpenGallery]:
    """One for each path of each candidate."""
    galleries = []
    for candidate in settings.candidates:
        for number, source in enumerate(candidate.path, 1):
            title = candidate.name + (f", draw {number}" if len(candidate.path) > 1 else "")
            galleries.append(_open(settings, candidate, source, title))
    # Where galleries share a file of receipts, each is entitled to lack the others' pictures.
    for receipts_file in {gallery.receipts_file for gallery in galleries}:
        sharing = [gallery for gallery in galleries if gallery.receipts_file == receipts_file]
        lacked_by_all = sorted(set(sharing[0].unmatched).intersection(*(gallery.unmatched for gallery in sharing)))
        for gallery in sharing:
            gallery.unmatched = lacked_by_all
    return galleries


def _receipts_in(path: Path, source: Source) -> tuple[list[Receipt], list[str]]:
    """A file that many galleries share is read once in a run."""
    if (key := f"receipts in {path}") not in source.opened:
        source.watch()
        source.opened[key] = read_receipts(path)
    return source.opened[key]


def _open(settings: Settings, candidate: Gallery, source: Source, title: str) -> OpenGallery:
    credit, folder, split = candidate.credit or settings.credit, source.path, None
    if folder is None:
        folder, split = oxford_pets.downloaded_pets(source.label)
        credit = credit or SharedCredit.model_validate(oxford_pets.CREDIT)
    names = [name for name in picture_names(folder, source.label, source.without) if split is None or name in split]
    index = FileIndex(Path(os.path.normpath(folder)).name, names)
    named = candidate.receipts or settings.receipts
    receipts_file = named.require_path("receipts") if named else find_receipts(folder)
    receipts, unknown_columns = _receipts_in(receipts_file, named or source) if receipts_file else ([], [])
    filed: dict[str, Receipt] = {}
    unmatched = []
    for receipt in receipts:
        if (name := index.find(receipt.file)) is None:
            unmatched.append(receipt.file)
        elif filed.setdefault(name, receipt) is not receipt:
            raise InputError(f"{receipts_file}: {filed[name].file} and {receipt.file} are receipts for one picture")
    chosen = []
    for receipt in candidate.files:
        if (name := index.find(receipt.file)) is None:
            hint = "".join(f"; did you mean '{close}'?" for close in difflib.get_close_matches(receipt.file, names, 1))
            raise InputError(f"{source.label} has no picture '{receipt.file}'{hint}")
        chosen.append((name, receipt))
    if len(chosen or names) > MAX_PICTURES:
        raise InputError(f"{source.label} has {len(names):,} pictures; the limit for a gallery is {MAX_PICTURES:,}")
    chosen = chosen or [(name, Receipt.model_construct(file=printable(name))) for name in names]
    files = [
        GalleryFile(printable(name), folder / name, receipt.over(filed.get(name)).over(credit))
        for name, receipt in chosen
    ]
    return OpenGallery(candidate, title, files, credit, receipts_file, unknown_columns, unmatched)


def start_receipts(folder: Path, out: Path | None = None) -> tuple[Path, int]:
    """Write a receipt for each picture, with its name and hash filled in. Returns the file and the count."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    path = out or find_receipts(folder) or folder / "receipts.csv"
    if os.path.lexists(path):
        raise InputError(f"{path} exists already, and is left as it is; name another file with --out")
    if path.suffix.lower() not in (".csv", ".yml", ".yaml", ".json"):
        raise InputError(f"{path}: receipts are written as .csv, .yml or .json")

    def blank(name: str) -> Receipt:
        return Receipt.model_construct(file=printable(name), sha256=file_digest(folder / name))

    receipts = list(parallel_map(blank, picture_names(folder, str(folder))))
    with replacing(path) as temporary:
        write_receipts(temporary, receipts)
    return path, len(receipts)
