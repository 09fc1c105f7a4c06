import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageFile

import reportgen
from reportgen import ReportgenError
from reportgen.inputs.image_sets import open_images
from reportgen.inputs.pictures import FLATTENED, SCALED, TURNED, UnreadableError, read_picture
from reportgen.inputs.sources import Source
from tests.support import pictures, write_folder


def encoded(image, file_format, **options):
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue()


def read_all(value):
    return np.stack([sample.read().pixels for sample in open_images(Source.of(value))])


def test_all_of_pngsuite_is_read_and_interlacing_changes_nothing(shared):
    read = {sample.name: sample.read().pixels for sample in open_images(Source.of(shared / "pngsuite"))}
    assert len(read) == 161
    for name in (name for name in read if name.startswith("basi")):
        assert (read[name] == read[name.replace("basi", "basn")]).all()
    assert len(np.unique(read["basn0g16.png"])) > 100
    for name in ("tbbn0g04.png", "tbwn0g16.png", "tbrn2c08.png", "tbbn2c16.png", "tbbn3p08.png"):
        assert (read[name][0, 0] == 255).all(), name


def test_all_eight_orientations_come_out_upright(shared):
    read = [sample.read() for sample in open_images(Source.of(shared / "exif-orientation"))]
    assert [picture.adjustments for picture in read] == [(), *[(TURNED,)] * 7]
    assert all(np.abs(picture.pixels.astype(int) - read[0].pixels).mean() < 3 for picture in read)


@pytest.mark.parametrize("file_format", ["PNG", "TIFF"])
def test_sixteen_bit_grey_is_scaled_not_clipped(file_format):
    levels = np.arange(256, dtype=np.uint16).reshape(16, 16)
    picture = read_picture(encoded(Image.fromarray(levels * 257), file_format))
    assert (picture.pixels == levels).all()
    assert picture.adjustments == (SCALED,)


@pytest.mark.parametrize(
    ("mode", "file_format", "options", "error"),
    [("RGBA", "PNG", {}, 0), ("RGB", "TIFF", {}, 0), ("RGB", "WEBP", {"lossless": True}, 0), ("CMYK", "TIFF", {}, 0),
     ("CMYK", "JPEG", {"quality": 98}, 3), ("P", "GIF", {}, 20), ("P", "PNG", {}, 20), ("RGB", "BMP", {}, 0)],
)  # fmt: skip
def test_modes_and_formats(mode, file_format, options, error):
    pixels = pictures(1, side=32)[0]
    picture = read_picture(encoded(Image.fromarray(pixels).convert(mode), file_format, **options))
    assert np.abs(picture.pixels.astype(int) - pixels).mean() <= error
    assert picture.adjustments == ()


def test_transparency_is_laid_over_white():
    picture = read_picture(encoded(Image.new("RGBA", (4, 4), (0, 0, 0, 0)), "PNG"))
    assert (picture.pixels.min(), picture.adjustments) == (255, (FLATTENED,))


def test_a_folder_as_people_keep_it():
    image = encoded(Image.fromarray(pictures(1)[0]), "PNG")
    wanted = ["A.JPEG", "deep/er/é ü.PnG", "wrong.jpg"]
    for name in [
        *wanted,
        ".DS_Store",
        "._A.JPEG",
        "__MACOSX/A.png",
        ".ipynb_checkpoints/b.png",
        "notes.txt",
        "../other/c.png",
    ]:
        (Path("set") / name).parent.mkdir(parents=True, exist_ok=True)
        (Path("set") / name).write_bytes(image)
    Path("set/linked").symlink_to("../other")
    Path("set/circle").symlink_to(".")
    samples = list(open_images(Source.of("set")))
    assert [sample.name for sample in samples] == sorted([*wanted, "linked/c.png"])
    assert all((sample.read().pixels == pictures(1)[0]).all() for sample in samples)


def test_damaged_and_oversized_pictures_are_unreadable():
    whole = encoded(Image.fromarray(pictures(1, side=64)[0]), "PNG")

    def claiming(side):
        header = b"IHDR" + struct.pack(">II", side, side) + whole[24:29]
        return whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:]

    for data, cause in (
        (b"", "damaged"),
        (whole[:300], "truncated"),
        (claiming(11_000), "limit"),
        (claiming(90_000), "limit"),
    ):
        with pytest.raises(UnreadableError, match=cause):
            read_picture(data)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.transpose(0, 3, 1, 2),
        lambda x: torch.from_numpy(x).permute(0, 3, 1, 2).float().requires_grad_() / 255,
        lambda x: x / 127.5 - 1,
        lambda x: x.astype(np.float32),
        lambda x: x.astype(np.int64),
        lambda x: x.astype(np.uint16) * 257,
        lambda x: np.concatenate([x, np.full_like(x[..., :1], 255)], axis=3),
        np.asfortranarray,
    ],
)
def test_arrays_in_any_layout_and_clear_range(convert):
    plain = pictures(5)
    assert (read_all(convert(plain)) == plain).all()
    np.save("set.npy", torch.as_tensor(convert(plain)).detach().numpy())
    assert (read_all("set.npy") == plain).all()


def test_grey_arrays():
    grey = pictures(5)[..., 0]
    assert all((read_all(array) == grey).all() for array in (grey, grey[:, None], grey[..., None]))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((5, 3, 16, 3), np.uint8), "could be NHWC or NCHW"),
        (np.zeros((16, 16, 3), np.uint8), "could be one colour picture"),
        (np.zeros((5, 16, 16, 7), np.uint8), "no axis of 1, 3 or 4 channels"),
        (np.zeros((0, 16, 16, 3), np.uint8), "holds no pictures"),
        (pictures(5) / 60 - 2, "not clearly 0 to 1"),
        (pictures(5) / 255 - 0.05, "not clearly 0 to 1"),
        (pictures(5) / 2000, "not clearly 0 to 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ambiguous_arrays_are_named(array, message):
    with pytest.raises(ReportgenError, match=message):
        read_all(array)


@pytest.mark.parametrize("file_format", ["PNG", "WEBP", "JPEG"])
def test_malformed_exif_leaves_a_picture_readable(file_format):
    image = Image.fromarray(pictures(1)[0])
    clean, garbled = (encoded(image, file_format, dpi=(72, 72), exif=exif) for exif in (b"", b"Exif\0\0not a header"))
    assert (read_picture(garbled).pixels == read_picture(clean).pixels).all()


def test_a_mistyped_exif_tag_does_not_keep_a_picture_from_being_turned():
    orientation, resolution_as_text = struct.pack("<HHII", 274, 3, 1, 6), struct.pack("<HHI4s", 282, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + orientation + resolution_as_text + bytes(4)
    assert read_picture(encoded(Image.new("RGB", (30, 20)), "JPEG", exif=exif)).pixels.shape == (30, 20, 3)


def test_a_large_colour_profile_is_no_damage():
    assert read_picture(encoded(Image.new("RGB", (3, 2)), "PNG", icc_profile=bytes(2 << 20))).pixels.shape == (2, 3, 3)


@pytest.mark.parametrize("factor", [1, 257])
def test_a_32_bit_tiff_is_read_by_the_range_that_it_fills(factor):
    levels = np.arange(256, dtype=np.int32).reshape(16, 16)
    assert (read_picture(encoded(Image.fromarray(levels * factor), "TIFF")).pixels == levels).all()


def test_a_truncated_file_is_unreadable_whatever_the_caller_told_pillow(monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    cut = write_folder("set", pictures(4, side=64), ".jpg") / "0000.jpg"
    cut.write_bytes(cut.read_bytes()[:-200])
    assert reportgen.images(pictures(4), "set", encoders="pixels", out=None).value("set", "unreadable") == 1 / 4
    assert ImageFile.LOAD_TRUNCATED_IMAGES
