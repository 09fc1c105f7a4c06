"""Writing pictures into containers, and reading a set back."""

import io
import re
import tarfile
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from reportgen import ReportgenError
from reportgen.inputs.image_sets import open_images
from reportgen.inputs.sources import Source


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def tar_bytes(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        for name, content in files.items() if isinstance(files, dict) else files:
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return data.getvalue()


def pack(files, target):
    """The files as a folder, a zip or a tar, by the target's suffix."""
    target = Path(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.suffix == ".zip":
        with zipfile.ZipFile(target, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    elif target.suffix == ".tar":
        target.write_bytes(tar_bytes(files))
    else:
        for name, content in files.items():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(content)
    return str(target)


def named(pattern, images):
    return {pattern.format(index): png(pixels) for index, pixels in enumerate(images)}


def opened(value):
    return open_images(Source.of(value))


def contents(value):
    """Each sample's pixels, label and prompt, in an order that no container changes."""
    return sorted((s.read().rgb.tobytes(), s.label or "", s.prompt or "") for s in opened(value))


def expected(images, labels=None, prompts=None):
    blank = [""] * len(images)
    return sorted(zip((p.tobytes() for p in images), labels or blank, prompts or blank, strict=True))


def pixels_of(value):
    return sorted(sample.read().rgb.tobytes() for sample in opened(value))


def refusal(value):
    with pytest.raises(ReportgenError) as caught:
        opened(value)
    return str(caught.value)


def advice_in(message):
    """The sets that a refusal offers."""
    return re.findall(r"'([^']+)'", message)
