import io
import json
import os
import pickle
import struct
import subprocess
import tarfile
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import torch
from PIL import Image

import reportgen
from reportgen.inputs.image_sets import open_images
from reportgen.inputs.sources import Source
from tests.support import REPORTGEN, pictures, values, write_folder

IMAGES = pictures(30, 1)
LABELS = [str(index % 3) for index in range(30)]


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def write_tar(path, members, mode="w"):
    with tarfile.open(path, mode) as archive:
        for name, data in members:
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))


def as_npz(order):
    np.savez_compressed("set.npz", IMAGES[order], np.array(LABELS, int)[order])
    return "set.npz"


def as_class_folders(order):
    for label in "012":
        write_folder(f"set/{label}", [IMAGES[i] for i in order if LABELS[i] == label])
    return "set"


def as_zip(order):
    with zipfile.ZipFile("set.ZIP", "w") as archive:
        for place, i in enumerate(order):
            archive.writestr(f"00000/img{place}.png", png(IMAGES[i]))
        archive.writestr("__MACOSX/00000/._img0.png", "junk")
        archive.writestr(
            "dataset.json",
            json.dumps({"labels": [[f"00000/img{place}.png", int(LABELS[i])] for place, i in enumerate(order)]}),
        )
    return "set.ZIP"


def as_shards(order):
    Path("set").mkdir()
    for name, part, mode in (("a.tar", order[:11], "w"), ("b.tar.gz", order[11:], "w:gz")):
        write_tar(
            f"set/{name}",
            [m for i in part for m in ((f"./{i}.cls", LABELS[i].encode()), (f"./{i}.png", png(IMAGES[i])))],
            mode,
        )
    return "set"


def as_parquet(order):
    rows = [{"img": {"bytes": png(IMAGES[i]), "path": None}, "label": int(LABELS[i])} for i in order]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "set.parquet", row_group_size=7)
    return "set.parquet"


def as_imagefolder_csv(order):
    write_folder("set", IMAGES[order])
    Path("set/metadata.csv").write_text(
        "File_Name;Label\n" + "".join(f"{p:04}.png;{LABELS[i]}\n" for p, i in enumerate(order))
    )
    return "set"


def as_imagefolder_jsonl(order):
    write_folder("set/train", IMAGES[order])
    lines = (json.dumps({"file_name": f"{place:04}.png", "label": int(LABELS[i])}) for place, i in enumerate(order))
    Path("set/train/metadata.jsonl").write_text("\n".join(lines) + "\n\n")
    return "set"


@pytest.mark.parametrize(
    "pack", [as_npz, as_class_folders, as_zip, as_shards, as_parquet, as_imagefolder_csv, as_imagefolder_jsonl]
)
def test_the_same_pictures_in_any_container_and_order_give_the_same_numbers(pack, empty_cache):
    options = {"encoders": "pixels", "metrics": "all", "explain": False, "samples": 25, "out": None}
    expected = values(reportgen.images(pictures(40), IMAGES, **options))
    path = pack(np.random.default_rng(0).permutation(30))
    assert values(reportgen.images(pictures(40), path, **options)) == expected
    labels = {sample.read().pixels.tobytes(): sample.label for sample in open_images(Source.of(path))}
    assert [labels[pixels.tobytes()] for pixels in IMAGES] == LABELS


def test_a_torchvision_dataset_by_name(empty_cache):
    raw = empty_cache / "datasets" / "MNIST" / "raw"
    raw.mkdir(parents=True)
    digits = pictures(4, side=28)[..., 0]
    for split in ("train", "t10k"):
        (raw / f"{split}-images-idx3-ubyte").write_bytes(struct.pack(">4i", 2051, 4, 28, 28) + digits.tobytes())
        (raw / f"{split}-labels-idx1-ubyte").write_bytes(struct.pack(">2i", 2049, 4) + bytes([7, 1, 1, 0]))
    samples = list(open_images(Source.of("torchvision:mnist/test")))
    assert (samples[0].label, (samples[3].read().pixels == digits[3]).all()) == ("7 - seven", True)
    with pytest.raises(reportgen.ReportgenError, match="did you mean 'cifar10'"):
        open_images(Source.of("torchvision:cifar-10"))


def test_a_large_npz_is_streamed():
    np.savez_compressed("large.npz", np.zeros((1500, 256, 256, 3), np.uint8))
    tracemalloc.start()
    count = sum(1 for _ in open_images(Source.of("large.npz")))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, peak < 60e6) == (1500, True)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_nothing_is_unpickled(cli):
    np.save("set.npy", np.array([Trap()]))
    np.savez("set.npz", np.array([Trap()]))
    Path("raw.npy").write_bytes(pickle.dumps(Trap()))
    torch.save({"fc.weight": Trap()}, "weights.pth")
    np.save("real.npy", IMAGES)
    for arguments, message in (
        (["set.npy"], "pickled"),
        (["set.npz"], "pickled"),
        (["raw.npy"], "not a NumPy file"),
        (["real.npy", "--weights", "weights.pth"], "pickled code is never run"),
    ):
        result = cli("images", "real.npy", *arguments)
        assert (result.exit_code, message in result.output) == (2, True), result.output
    assert not Path("unpickled").exists()


def test_no_member_reaches_outside_its_archive():
    Path("secret.png").write_bytes(png(IMAGES[1]))
    write_tar("set.tar", [("/../../up.png", png(IMAGES[0]))])
    with tarfile.open("set.tar", "a") as archive:
        link = tarfile.TarInfo("link.png")
        link.type, link.linkname = tarfile.SYMTYPE, str(Path("secret.png").absolute())
        archive.addfile(link)
    assert [sample.name for sample in open_images(Source.of("set.tar"))] == ["up.png"]


@pytest.mark.skipif(os.name != "posix", reason="sets a POSIX memory limit")
def test_input_past_a_limit_is_refused_under_a_memory_cap():
    import resource

    np.save("real.npy", IMAGES)
    with (
        zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.png", "w") as member,
    ):
        for _ in range(520):
            member.write(bytes(1 << 20))
    huge = tarfile.TarInfo("a.png")
    huge.size = 1 << 32
    Path("huge.tar").write_bytes(huge.tobuf() + bytes(1024))
    Path("many.zip").write_bytes(
        b"PK\x06\x06" + bytes(28) + struct.pack("<Q", 10**8) + bytes(16) + b"PK\x06\x07" + bytes(38)
    )
    for name, shape in (("wide.npy", (1, 10**6, 10**6, 3)), ("long.npy", (10**11, 8, 8, 3))):
        with Path(name).open("wb") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
    for name in ("bomb.zip", "huge.tar", "many.zip", "wide.npy", "long.npy"):
        done = subprocess.run(
            [*REPORTGEN, "images", "real.npy", name, "--encoder", "pixels"],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30)),
            capture_output=True,
            text=True,
            check=False,
        )
        assert (done.returncode, name in done.stderr, "limit" in done.stderr) == (2, True, True), done.stderr


@pytest.mark.parametrize("name", ["a.npz", "a.npy", "a.zip", "a.tar", "a.tar.gz", "a.parquet", "a.docx"])
def test_a_damaged_container_is_named(cli, name):
    np.save("real.npy", IMAGES)
    Path(name).write_bytes(b"not what it claims" * 99)
    result = cli("images", "real.npy", name, "--encoder", "pixels")
    assert (result.exit_code, f"Error: {name}" in result.output) == (2, True), result.output
