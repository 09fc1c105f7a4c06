"""What belongs to a set, and the way out where that is in doubt."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import reportgen
from reportgen.inputs import archives
from reportgen.inputs.sources import Source
from tests.inputs.packing import advice_in, contents, expected, named, opened, pack, pixels_of, png, refusal, tar_bytes
from tests.support import pictures, saved

A, B = pictures(12, 1), pictures(12, 2)
SHEET = png(pictures(1, side=64)[0])
KINDS = pytest.mark.parametrize("kind", ["set", "set.zip", "set.tar"])


def bytes_of(*sets):
    return sorted(pixels.tobytes() for images in sets for pixels in images)


@KINDS
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("train/cat/{}.png", "test/cat/{}.png"),
        ("train2017/{}.png", "val2017/a{}.png"),
        ("train_{}.png", "test_{}.png"),
        ("{}_fake.png", "{}_real.png"),
        ("fake_{}.png", "real_{}.png"),
        ("{}_fake_B.png", "{}_real_A.png"),
        ("real/{}.png", "generated/x{}.png"),
        ("{}.image.png", "{}.seg.png"),
        ("{}.png", "{}_mask.png"),
        ("{}.jpg", "{}.png"),
        ("{}_left.png", "{}_right.png"),
        ("images/{}.png", "masks/{}.png"),
        ("images/cat/{}.jpg", "annotations/cat/{}.png"),
        ("{}.png", "masks/{}.png"),
        ("input/{}.png", "output/{}.png"),
        ("JPEGImages/{}.jpg", "SegmentationClass/{}.png"),
        ("leftImg8bit/ulm/ulm_{}_leftImg8bit.png", "gtFine/ulm/ulm_{}_gtFine_color.png"),
        ("test/crack/{}.png", "ground_truth/crack/{}_mask.png"),
        ("images/a{}.png", "masks/b{}.png"),
        ("checkpoint-500/{}.png", "checkpoint-1000/{}.png"),
        ("epoch_1/cat/{}.png", "epoch_2/cat/{}.png"),
    ],
)
def test_parts_are_never_pooled_and_the_advice_takes_each(first, second, kind):
    *parts, whole = advice_in(refusal(pack(named(first, A) | named(second, B), kind)))
    assert sorted(map(pixels_of, parts)) == sorted([bytes_of(A), bytes_of(B)])
    assert pixels_of(whole) == bytes_of(A, B)


@KINDS
@pytest.mark.parametrize(
    ("patterns", "labels"),
    [
        (("cat/{}.png", "dog/{}.png"), ("cat", "dog")),
        (("0/{}.png", "1/{}.png"), ("0", "1")),
        (("000/{}.png", "001/{}.png"), ("000", "001")),
        (("car/{}.png", "train/{}.png"), ("car", "train")),
        (("mask/{}.png", "no_mask/{}.png"), ("mask", "no_mask")),
        (("control/{}.png", "patient/{}.png"), ("control", "patient")),
        (("grid/grid_{}.png", "dots/dots_{}.png"), ("grid", "dots")),
        (("train/car/{}.png", "train/train/{}.png"), ("car", "train")),
        (("hats/a{}.png", "masks/b{}.png"), ("hats", "masks")),
        (("0000045/{}.png", "0000099/{}.png"), ("0000045", "0000099")),
        (("step_0_{}.png", "step_1_{}.png"), ("", "")),
        (("cat.{}.png", "dog.{}.png"), ("", "")),
        (("cat_{}.png", "dog_{}.png"), ("", "")),
        (("a grid of cats on a train {}.png", "{} a real dog.png"), ("", "")),
        (("00000/{}.png", "00001/{}.png"), ("", "")),
        (("shard-0/{}.png", "shard-1/{}.png"), ("", "")),
        (("cat/00000/{}.png", "dog/00000/{}.png"), ("cat", "dog")),
    ],
)
def test_ordinary_sets_are_read_whole(patterns, labels, kind):
    found = contents(pack(named(patterns[0], A) | named(patterns[1], B), kind))
    assert found == expected([*A, *B], [labels[0]] * 12 + [labels[1]] * 12)


def test_photographs_of_many_sizes_and_names_are_one_set():
    names = ["IMG_1.jpg", "beach.jpg", "trip/a.jpg", "trip/b.jpg", *(f"IMG_{n}0.jpg" for n in range(20))]
    assert opened(pack({name: png(pictures(1, side=16 + 9 * n)[0]) for n, name in enumerate(names)}, "set")).count == 24


@KINDS
@pytest.mark.parametrize(
    ("samples", "strays"),
    [
        ("{}.png", ["grid.png"]),
        ("samples/{}.png", ["grid-0.png", "grid-1.png", "grid-2.png"]),
        ("samples/{}.png", ["grids/0.png", "grids/1.png", "grids/2.png"]),
        ("examples/{}.png", ["examples/grid.png"]),
        ("train/{}.png", ["cat.png"]),
        ("cats/{}.png", ["README.md", "one.png"]),
    ],
)
def test_grids_and_a_readmes_pictures_are_left_out_and_named(samples, strays, kind):
    path = pack(named(samples, A) | dict.fromkeys(strays, SHEET), kind)
    assert pixels_of(path) == bytes_of(A)
    assert strays[0] in str(opened(path).left_out)


def test_a_large_picture_of_another_name_is_in_doubt():
    assert pixels_of(advice_in(refusal(pack(named("{}.png", A) | {"all.png": SHEET}, "set")))[0]) == bytes_of(A)


@KINDS
def test_a_folder_for_each_prompt(kind):
    files = {}
    for index, pixels in enumerate(A):
        row = json.dumps({"tag": "colors", "prompt": f"a photo of {index}"}).encode()
        own = {"metadata.jsonl": row, "samples/0000.png": png(pixels), "grid.png": SHEET}
        files |= {f"{index:05}/{name}": content for name, content in own.items()}
    assert contents(pack(files, kind)) == expected(A, None, [f"a photo of {index}" for index in range(12)])


def test_shards_beat_stray_pictures_but_not_a_set_of_them():
    pack(named("teaser{}.png", B[:2]), "set")
    np.save("set/0.npy", A[:5])
    np.save("set/1.npy", A[5:])
    assert pixels_of("set") == bytes_of(A)
    pack(named("teaser{}.png", B), "set")
    assert [*map(pixels_of, advice_in(refusal("set"))[:2])] == [bytes_of(B), bytes_of(A)]
    pack(named("{}.png", A), "unpacked/set.zip")
    assert pixels_of(pack(named("set/{}.png", A), "unpacked")) == bytes_of(A)


@pytest.mark.parametrize(
    "names", [("train", "test"), ("real", "fake"), ("images", "masks"), ("step-100", "step-200")], ids="-".join
)
def test_shards_of_different_things_are_not_pooled(names):
    Path("set").mkdir()
    np.savez(f"set/{names[0]}.npz", A)
    np.savez(f"set/{names[1]}.npz", B)
    assert sorted(map(pixels_of, advice_in(refusal("set"))[:2])) == sorted([bytes_of(A), bytes_of(B)])


@pytest.mark.parametrize(("name", "twin"), [("images", "labels"), ("x_train", "y_train"), ("X", "Y")])
def test_labels_in_a_file_beside_an_array(name, twin):
    Path("set").mkdir()
    np.save(f"set/{name}.npy", A)
    np.save(f"set/{twin}.npy", np.arange(12))
    assert (contents("set"), str(opened("set").left_out)) == (expected(A, [*map(str, range(12))]), "")
    np.save(f"set/{twin}.npy", np.arange(11))
    assert (contents("set"), str(opened("set").left_out)) == (expected(A), f"other files ({twin}.npy)")


def test_a_preview_is_no_set_and_latents_are_no_shards():
    np.savez(pack({"samples.png": SHEET}, "run") + "/samples.npz", A)
    Path(pack(named("{}.png", A), "set"), "latents").mkdir()
    for index in range(12):
        np.save(f"set/latents/{index}_vae.npy", np.ones((16, 8, 8), np.float32))
    assert pixels_of("run") == pixels_of("set") == bytes_of(A)


def test_a_repository_whose_data_cannot_be_read_is_not_scored_on_its_banner():
    message = refusal(pack({"README.md": b"", "banner.png": SHEET, "data/train.h5": b"\x89HDF"}, "clone"))
    assert "data/train.h5, which is an HDF5 file" in message and opened(advice_in(message)[0]).count == 1


def test_most_of_a_folder_is_never_left_out_in_silence():
    assert "12 files such as example_0.png" in refusal(pack(named("example_{}.png", A) | {"old/a.png": SHEET}, "set"))


def test_a_cut_array_is_refused_when_it_is_opened():
    np.save("set.npy", A)
    Path("set.npy").write_bytes(Path("set.npy").read_bytes()[:-1])
    assert "cut short" in refusal("set.npy")


def test_a_missing_shard_is_noticed():
    pack(named("{}.png", A), "set/train-00000-of-00002.tar")
    assert "only 1 of its 2 shards" in refusal("set")
    assert pixels_of(advice_in(refusal("set"))[0]) == bytes_of(A)


def test_several_arrays_of_pictures_need_a_key():
    np.savez("set.npz", A, B)
    assert [*map(pixels_of, advice_in(refusal("set.npz")))] == [bytes_of(A), bytes_of(B)]
    assert "did you mean 'arr_1'" in refusal("set.npz::arr1")


@KINDS
@pytest.mark.parametrize("options", [{}, {"compression": "tiff_lzw"}, {"big_tiff": True}])
def test_every_page_of_a_tiff_counts(kind, options):
    first, *others = map(Image.fromarray, A)
    first.save(stack := io.BytesIO(), "TIFF", save_all=True, append_images=others, **options)
    path = pack({"stack.tif": stack.getvalue()}, kind)
    assert (opened(path).count, pixels_of(path)) == (12, bytes_of(A))
    assert "cut short" in refusal(pack({"stack.tif": stack.getvalue()[:5000]}, kind))


WHOLE = tar_bytes(named("{}.png", A))
with tarfile.open(fileobj=io.BytesIO(WHOLE)) as listed:
    SIXTH = listed.getmembers()[5].offset


@pytest.mark.parametrize(
    "damaged",
    [
        WHOLE[:SIXTH],
        WHOLE[: SIXTH + 100],
        WHOLE[: SIXTH + 600],
        WHOLE[:SIXTH] + b"x" * 512 + WHOLE[SIXTH + 512 :],
        WHOLE[:SIXTH] + bytes(512) + WHOLE[SIXTH + 512 :],
        WHOLE[:SIXTH] + bytes(5 * tarfile.RECORDSIZE - SIXTH),
        gzip.compress(WHOLE)[:-9],
        gzip.compress(WHOLE)[:-8] + bytes(8),
        gzip.compress(WHOLE[:SIXTH]),
        lzma.compress(WHOLE)[:-40],
    ],
    ids=range(10),
)
def test_a_cut_or_damaged_tar_is_refused(damaged):
    Path("set.tar").write_bytes(damaged)
    assert "set.tar is cut short, damaged" in refusal("set.tar")


def test_a_zip_with_a_damaged_member_is_refused(cli):
    whole = Path(pack(named("{}.png", A), "set.zip")).read_bytes()
    Path("set.zip").write_bytes(whole[:200] + bytes(20) + whole[220:])
    result = cli("images", pack(named("{}.png", B), "real"), "set.zip", "--encoder", "pixels")
    assert (result.exit_code, "set.zip is cut short, damaged" in result.output) == (2, True)


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_joined_tars_and_compressed_members_are_read_whole(compress):
    Path("set.tar").write_bytes(
        compress(WHOLE[:SIXTH]) + compress(WHOLE[SIXTH:]) + compress(tar_bytes(named("b{}.png", B)))
    )
    assert pixels_of("set.tar") == bytes_of(A, B)


def test_a_tar_may_be_padded_to_a_large_record():
    Path("set.tar").write_bytes(WHOLE.ljust(1 << 20, b"\0"))
    assert pixels_of("set.tar") == bytes_of(A)


def test_a_link_counts_in_a_tar_as_in_its_folder():
    pack(named("cats/{}.png", A), "set")
    Path("set/cats/a.png").symlink_to("../cats/3.png")
    with tarfile.open("set.tar", "w") as archive:
        archive.add("set")
    assert contents("set.tar") == contents("set") == expected([*A, A[3]], ["cats"] * 13)


@KINDS
def test_a_file_servers_thumbnails_are_no_samples(kind):
    assert pixels_of(pack(named("{}.png", A) | named("@eaDir/{}.png/SYNOFILE_THUMB_M.jpg", B), kind)) == bytes_of(A)


@KINDS
def test_splits_in_a_metadata_column_are_not_pooled(kind):
    def described(splits):
        rows = [f"{name},{splits[name[0] == 'b']}" for name in files]
        return pack(files | {"metadata.csv": "\n".join(["file_name,split", *rows]).encode()}, kind)

    files = named("a{}.png", A) | named("b{}.png", B)
    advice = advice_in(refusal(described(["test", "train"])))
    assert [*map(pixels_of, advice)] == [bytes_of(A), bytes_of(B), bytes_of(A, B)]
    assert pixels_of(described(["0", "1"])) == bytes_of(A, B)


@KINDS
@pytest.mark.parametrize("start", ["/data/pets", "C:\\data\\pets"])
def test_metadata_may_give_absolute_paths(kind, start):
    rows = "file_name,label\n" + "".join(f"{start}/{n}.png,{n}\n" for n in range(12))
    path = pack(named("pets/{}.png", A) | {"pets/metadata.csv": rows.encode()}, kind)
    assert contents(path) == expected(A, [*map(str, range(12))])


def test_a_tuple_of_like_pictures_is_not_taken_for_its_first():
    images = [*map(Image.fromarray, A)]
    for items in (images, A, [str(path) for path in Path(pack(named("{}.png", A), "set")).iterdir()]):
        assert "4 like parts" in refusal(tuple(items[start : start + 4]) for start in (0, 4, 8))
    assert pixels_of([(image, image.convert("L")) for image in images]) == bytes_of(A)


def test_a_tar_that_repeats_a_key_keeps_each_label():
    members = [pair for n, pixels in enumerate(A) for pair in (("x.png", png(pixels)), ("x.cls", b"%d" % n))]
    Path("set.tar").write_bytes(tar_bytes(members))
    assert contents("set.tar") == expected(A, [*map(str, range(12))])


def test_too_many_members_are_counted_without_listing_them(monkeypatch):
    monkeypatch.setattr(archives, "MAX_MEMBERS", 3000)
    monkeypatch.setattr(archives, "_COUNT_AHEAD_EVERY", 10)
    listed, plain = [], archives.inside
    monkeypatch.setattr(archives, "inside", lambda name: listed.append(name) or plain(name))
    Path("set.tar").write_bytes(tarfile.TarInfo("a.png").tobuf() * 3001 + bytes(1024))
    assert ("limit of 3,000 members" in refusal("set.tar"), len(listed) < 10) == (True, True)


def test_an_npz_is_held_to_the_limit_on_expansion(monkeypatch):
    monkeypatch.setattr(archives, "MAX_MEMBER_BYTES", 1 << 20)
    np.savez_compressed("set.npz", np.zeros((1000, 32, 32, 3), np.uint8))
    assert "limit of 200 times" in refusal("set.npz")


def test_the_digest_covers_what_decides_a_set_and_no_more():
    pack(named("train/{}.png", A) | named("train/{}_mask.png", B) | {"train/0.txt": b"a"}, "data")
    paths = ("data/train", "data/train/*[0-9].png")

    def changed_by(name, content):
        sources = [Source.of(path) for path in paths]
        before = [source.digest for source in sources]
        pack({name: content}, "data")
        differs = [Source.of(path).digest != digest for path, digest in zip(paths, before, strict=True)]
        for source in (source for source, is_other in zip(sources, differs, strict=True) if is_other):
            with pytest.raises(reportgen.ReportgenError, match="changed while"):
                source.check_unchanged()
        return differs

    assert changed_by("metadata.csv", b"file_name,label\ntest/0.png,1\n") == [False, False]
    assert changed_by("metadata.csv", b"file_name,label\ntrain/0.png,1\n") == [True, True]
    assert changed_by("train/0.txt", b"b") == [True, True]
    assert changed_by("train/0_mask.png", SHEET) == [True, False]


def test_a_glob_inside_another_set_is_no_part_of_it():
    pack(named("{}.png", A) | named("{}_fake.png", B), "out")
    for real in ("out", "out/*.png"):
        results = reportgen.images(real, "out/*_fake.png", encoders="pixels", metrics="fid", out=None)
        assert results.value("fake", "reference_copies") == 0
        assert "12 pictures" in (line := results.sections[0].sets["Reference"]) and "other sets (*_fake.png)" in line


def test_globs_and_keys_are_locked_and_verified(cli):
    pack(named("{}_real.png", A) | named("{}_fake.png", B), "out")
    np.savez("both.npz", first=A, second=B)
    points = np.random.default_rng(0).normal(size=(3, 20, 2))
    np.savez("points.npz", a=points[0], b=points[1])
    for index, part in enumerate(points):
        np.save(f"part-{index}.npy", part)
    plan = {
        "images": {"reference": "out/*_real.png", "candidates": ["out/*_fake.png", "both.npz::second"]},
        "coverage": {"candidates": ["points.npz::b", "part-*.npy"]},
    }
    plan["images"] |= {"encoders": "pixels", "pixel_range": "0,1", "fit_reference": True}
    Path("reportgen.yml").write_text(json.dumps(plan))
    assert [cli(*command).exit_code for command in (["freeze"], ["run", "--no-site"])] == [0, 0]
    assert saved()["declaration"]["changes"] == []
    assert [line.split(": ")[1][:9] for line in saved()["sections"][1]["sets"].values()] == ["20 points", "60 points"]
    assert cli("verify", "report", "--recompute").exit_code == 0
    Path("moved").mkdir()
    for name in ("out", "both.npz"):
        Path(name).rename(f"moved/{name}")
    assert cli("verify", "report", "--data", "moved").exit_code == 0
    Path("moved/out/0_fake.png").unlink()
    assert "out/*_fake.png has changed" in cli("verify", "report", "--data", "moved").output


@KINDS
@pytest.mark.parametrize("unread", ["more1{}.tga", "dog/{}.JP2"])
def test_samples_in_a_format_that_is_not_read_are_not_passed_over(unread, kind):
    message = refusal(pack(named("{}.png", A[:3]) | named(unread, B), kind))
    assert "12 pictures such as" in message
    assert [pixels_of(advice) for advice in advice_in(message)] == [bytes_of(A[:3])] * 2


@KINDS
@pytest.mark.parametrize("beside", ["{}.psd", "depth/{}_depth.exr", "depth_{}.exr"])
def test_a_file_in_such_a_format_may_accompany_each_sample(beside, kind):
    assert pixels_of(pack(named("{}.png", A) | named(beside, B), kind)) == bytes_of(A)
