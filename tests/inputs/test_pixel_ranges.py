"""One pixel range for a set, and for the sets of a section."""

import io
import struct
import zlib

import numpy as np
import pytest
import tifffile

import reportgen
from reportgen import ReportgenError
from tests.inputs.packing import named, opened, pack, refusal
from tests.support import pictures

REAL, MADE = pictures(20, 1), pictures(20, 2)


def fid(real, made, **keys):
    results = reportgen.images(real, {"made": made}, **{"encoders": "pixels", "metrics": "fid", "out": None} | keys)
    return results.value("made", "fid")


def colour_png(pixels):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *pixels.shape[1::-1], 16, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def tiff(pixels, **options):
    tifffile.imwrite(file := io.BytesIO(), pixels, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("suffix", "write", "channels"),
    [
        ("png", colour_png, slice(3)),
        ("tif", tiff, slice(3)),
        ("tif", lambda pixels: tiff(pixels, compression="zlib", byteorder=">"), slice(3)),
        ("tif", tiff, 0),
    ],
)
def test_twelve_bits_in_sixteen_need_their_range(suffix, write, channels):
    sets = [
        pack(
            {f"{n}.{suffix}": write(np.rint(p * (4095 / 255)).astype("u2")) for n, p in enumerate(x[..., channels])},
            name,
        )
        for name, x in (("real", REAL), ("made.tar", MADE))
    ]
    with pytest.raises(ReportgenError, match=r"(?s)2 sets.*real: .*--pixel-range=0,4095.*made.tar: "):
        fid(*sets)
    assert fid(*sets, pixel_range="0,4095") == fid(REAL[..., channels], MADE[..., channels])


def test_the_range_is_that_of_the_set_and_not_of_each_file():
    grey = np.stack([REAL[0, ..., 0] // 2 + 128, REAL[1, ..., 0] // 64, *REAL[2:, ..., 0]])
    floats = pack({f"{n:02}.tif": tiff(p / np.float32(127.5) - 1) for n, p in enumerate(grey)}, "floats")
    deep = pack(named("{:02}.png", grey.astype("u2") * 257), "deep")
    assert all((np.stack([sample.read().pixels for sample in opened(path)]) == grey).all() for path in (floats, deep))


def test_sets_that_disagree_ask_for_the_range():
    pale = 255 - MADE // 2
    sets = [x / 127.5 - 1 for x in (REAL, pale)]
    with pytest.raises(ReportgenError, match=r"different pixel ranges.*--pixel-range=-1,1"):
        fid(*sets)
    assert fid(*sets, pixel_range=(-1, 1)) == fid(REAL, pale)
    assert fid(REAL.astype("u2") * 257, MADE / 255) == fid(REAL, MADE)


@pytest.mark.parametrize("other", [MADE * 1.0, MADE / 127.5 - 1])
def test_shards_that_disagree_ask_for_the_range(other):
    np.save("part-0.npy", REAL / 255)
    np.save("part-1.npy", other)
    assert "part-0.npy as 0 to 1 and " in refusal("part-*.npy")


def test_a_few_pale_pictures_in_a_shard_take_the_range_of_the_set():
    parts = [REAL, 255 - MADE[:2] // 2]
    for index, part in enumerate(parts):
        np.save(f"part-{index}.npy", part / 127.5 - 1)
    assert fid(MADE, "part-*.npy") == fid(MADE, np.concatenate(parts))


def test_a_range_that_is_meant_for_another_set_is_refused():
    with pytest.raises(ReportgenError, match="fill 0 to 1, and would all be alike when read as 0 to 4095"):
        fid(REAL.astype("u2") * 16, MADE / 255, pixel_range=(0, 4095))
    untrained = MADE / 255_000
    assert fid(REAL, untrained, pixel_range=(-1, 1)) == fid(REAL, np.full_like(MADE, 128))


def test_a_stated_range_clips_and_keys_the_cache():
    def window(x, low, high):
        return np.rint((x.astype("f4") - low) * (255 / (high - low))).clip(0, 255).astype("u1")

    real, made = (x.astype("i2") * 8 - 1000 for x in (REAL, MADE))
    for low, high in ((-160, 350), (-1000, 1040)):
        right = fid(window(real, low, high), window(made, low, high))
        assert fid(real, made, pixel_range=(low, high)) == right
        assert fid(window(real, low, high), made, pixel_range=(low, high)) == right


def test_a_generator_is_read_with_the_stated_range():
    candidate = {
        "name": "made",
        "generator": {"python": lambda count, seed: MADE / 100 - 1, "count": 20, "batch_size": 20},
    }
    results = reportgen.images(REAL, candidate, encoders="pixels", metrics="fid", pixel_range=(-1, 1.55), out=None)
    assert results.value("made", "fid") == fid(REAL, MADE)


@pytest.mark.parametrize("written", ["1", "1,0", "a,b", "0,inf", "0,1,2"])
def test_a_bad_range_is_named(cli, written):
    np.save("real.npy", REAL)
    result = cli("images", "real.npy", "real.npy", "--pixel-range", written)
    assert (result.exit_code, "pixel_range" in result.output) == (2, True)


@pytest.mark.parametrize("convert", [np.asarray, lambda x: x / 255, lambda x: list(x.transpose(0, 3, 1, 2))])
def test_a_fourth_channel_is_not_taken_for_alpha(convert):
    assert "fourth channel" in refusal(convert(np.concatenate([REAL, MADE[..., :1]], axis=3)))


def test_an_encoder_gets_raw_arrays_and_is_cached_by_its_version(empty_cache):
    real, made = np.random.default_rng(0).normal(0, 900, (2, 30, 7, 16, 16)).astype("i2")
    batches = []

    def means(batch):
        batches.append((batch.dtype, batch.shape[1:]))
        return batch.mean(axis=(2, 3))

    def measured(version, seed=0):
        batches.clear()
        return fid(real, made, encoders={"python": means, "raw": True, "version": version}, seed=seed)

    right = fid(real.mean(axis=(2, 3)), made.mean(axis=(2, 3)))
    assert (measured("1"), {*batches}) == (pytest.approx(right), {(np.dtype("i2"), (7, 16, 16))})
    assert (measured("1", seed=1), batches) == (pytest.approx(right), [])
    for version in ("2", "", ""):
        assert measured(version) == pytest.approx(right) and batches


def test_scm_and_synthesis_take_a_range():
    flags = np.stack([sample.read().pixels for sample in opened(reportgen.scm_generate("flags", 2, "flags"))])
    assert reportgen.scm("flags", {"a": flags * 4.0}, pixel_range=(0, 1020), out=None).value("a", "valid") == 1
    results = reportgen.synthesis(REAL[0] * 4.0, pixel_range=(0, 1020), network="pixel", steps=2, size=32, out=None)
    assert "read as 0 to 1020" in results.sections[0].sets["Candidate candidate"]


def test_a_stated_range_that_the_reference_contradicts_is_pointed_out():
    real = np.random.default_rng(0).random((20, 8, 8, 3))
    keys = {"encoders": "pixels", "metrics": "fid", "pixel_range": (-1, 1), "out": None}
    for reference, is_contradicted in ((real, True), (2 * real - 1, False)):
        cautions = reportgen.images(reference, 1 - 2 * real, **keys).sections[0].cautions
        assert any("seems to run from 0 to 1" in caution for caution in cautions) == is_contradicted
