"""One random labelled set, written into every container with clutter around it."""

import csv
import gzip
import io
import json
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import reportgen
from tests.inputs.packing import contents, expected, pack, png, tar_bytes
from tests.support import pictures, values

WORDS = st.text("abcé日,;\"'|", min_size=1, max_size=5).map(lambda word: f"a{word}")
SAMPLES = st.lists(
    st.tuples(st.integers(-1, 3), st.lists(WORDS, min_size=2, max_size=3).map(" ".join)), min_size=24, max_size=32
)
CLUTTER = {
    "README.md": b"# A set",
    "banner.png": png(pictures(1, side=40)[0]),
    "assets/grid-1.png": png(pictures(1, 1, side=48)[0]),
    "log.json": b"{}",
    ".DS_Store": b"junk",
    "__MACOSX/._0.png": b"junk",
}


def parquet(rows):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), data := io.BytesIO())
    return data.getvalue()


def table(rows, suffix):
    if suffix == "parquet":
        return parquet(rows)
    if suffix == "jsonl":
        return "\n".join(map(json.dumps, rows)).encode()
    writer = csv.DictWriter(text := io.StringIO(), rows[0], delimiter="," if suffix == "csv" else "\t")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def npz(**arrays):
    np.savez_compressed(data := io.BytesIO(), **arrays)
    return data.getvalue()


def containers(images, labels, prompts):
    samples = list(zip(images, labels, prompts, strict=True))
    files = {f"train/{index}.png": png(pixels) for index, pixels in enumerate(images)}
    rows = [{"file_name": name, "label": s[1], "text": s[2]} for name, s in zip(files, samples, strict=True)]
    sidecars = {}
    for name, (_, label, prompt) in zip(files, samples, strict=True):
        sidecars |= {name: files[name], name[:-3] + "cls": str(label).encode(), name[:-3] + "txt": prompt.encode()}
    for suffix in ("csv", "tsv", "jsonl", "parquet"):
        described = CLUTTER | files | {f"metadata.{suffix}": table(rows, suffix)}
        yield from (pack(described, suffix + kind) for kind in ("", ".zip", ".tar"))
        yield pack(described, f"split-{suffix}") + "/train"
    yield pack(described, "glob") + "/train/*.png"
    yield from (pack(CLUTTER | sidecars, f"sidecars{kind}") for kind in ("", ".zip", ".tar"))
    yield pack(CLUTTER | sidecars, "deep") + "/**/[0-9]*.png"
    Path("set.tar.gz").write_bytes(gzip.compress((whole := tar_bytes(sidecars))[:3000]) + gzip.compress(whole[3000:]))
    yield "set.tar.gz"
    halves = slice(9), slice(9, None)
    members = list(sidecars.items())
    yield pack(CLUTTER | {"0.tar": tar_bytes(members[:27]), "1.tar": tar_bytes(members[27:])}, "tars")
    cells = [{"image": {"bytes": png(p), "path": None}, "label": n, "caption": [t, "another"]} for p, n, t in samples]
    shards = {f"data/train-0000{n}-of-00002.parquet": parquet(cells[part]) for n, part in enumerate(halves)}
    yield pack(CLUTTER | shards, "parquets")
    arrays = [npz(images=images[part], labels=labels[part], prompts=prompts[part]) for part in halves]
    yield pack(CLUTTER | {"part-0.npz": arrays[0], "part-1.npz": arrays[1], "mean.npz": npz(mu=[0.5])}, "npzs")
    Path("keys.npz").write_bytes(npz(x_test=images, y_test=labels, captions=prompts, x_train=pictures(3)))
    yield "keys.npz::x_test"
    yield [{"image": Image.fromarray(p), "label": n, "text": t} for p, n, t in samples]
    tensors = [(torch.from_numpy(p).permute(2, 0, 1), n, t) for p, n, t in samples]
    yield torch.utils.data.DataLoader(tensors, batch_size=7, shuffle=True)


@settings(max_examples=3)
@given(SAMPLES, st.integers(0, 1000))
def test_every_container_gives_the_same_samples_labels_prompts_and_numbers(samples, seed):
    labels, prompts = map(list, zip(*samples, strict=True))
    images, real = pictures(len(samples), seed), pictures(30, seed + 1)
    right = expected(images, ["" if label < 0 else str(label) for label in labels], prompts)
    options = {"encoders": "pixels", "metrics": "fid,kid,recall", "samples": 20, "out": None}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        sets = list(containers(images, labels, prompts))
        for container in sets:
            assert contents(container) == right, container
        numbers = values(reportgen.images(real, images, **options))
        results = reportgen.images(real, {str(number): found for number, found in enumerate(sets)}, **options)
    assert {(m.metric, m.encoder, m.value) for m in results.measurements} == {(*k, v) for k, v in numbers.items()}
