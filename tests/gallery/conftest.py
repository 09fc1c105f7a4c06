import csv
from importlib import resources
from pathlib import Path

import pytest
from PIL import Image


@pytest.fixture(scope="session")
def photograph():
    """One of the photographs inside scikit-image, by file name."""

    def load(name):
        with (resources.files("skimage") / "data" / name).open("rb") as file:
            return Image.open(file).convert("RGB")

    return load


@pytest.fixture
def folder(photograph):
    """A gallery of a cat and a coffee."""
    Path("photos").mkdir()
    photograph("chelsea.png").save("photos/cat.jpg")
    photograph("coffee.png").save("photos/coffee.jpg")
    return Path("photos")


@pytest.fixture
def table():
    def rows(name="pictures-1"):
        with Path("report/tables/gallery", f"{name}.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    return rows
