"""torchvision's download of the Oxford-IIIT Pet dataset, as files with their credit."""

from pathlib import Path

from reportgen.inputs.datasets import load_dataset
from reportgen.inputs.sources import TORCHVISION, Source

CREDIT = {
    "author": "O. M. Parkhi, A. Vedaldi, A. Zisserman and C. V. Jawahar",
    "licence": "CC-BY-SA-4.0",
    "collection": "Oxford-IIIT Pet dataset, https://www.robots.ox.ac.uk/~vgg/data/pets/",
    "origin": "real",
    "notes": [
        'The dataset was collected and labelled for "Cats and Dogs", CVPR 2012. Its web page offers it under '
        "CC BY-SA 4.0 (https://creativecommons.org/licenses/by-sa/4.0/), and copyright stays with the owners of the "
        "photographs.",
        "The older README inside its archive has narrower terms: research purposes only, and subject to the terms of "
        "the sites that the photographs came from. Read both before you publish these pictures.",
    ],
}


def is_oxford_pets(source: Source) -> bool:
    return source.path is None and source.label.lower().partition("/")[0] == f"{TORCHVISION}oxfordiiitpet"


def downloaded_pets(label: str) -> tuple[Path, set[str] | None]:
    """The folder of photographs, and the names in the split where the label asks for one."""
    root = Path(load_dataset(label).root) / "oxford-iiit-pet"
    if not (split := label.partition("/")[2].lower()):
        return root / "images", None
    rows = (root / "annotations" / f"{split}.txt").read_text(encoding="utf-8").splitlines()
    return root / "images", {f"{row.split()[0]}.jpg" for row in rows}
