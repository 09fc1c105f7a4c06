"""The layouts that the `datasets` library writes, and pictures in Python objects."""

from pathlib import Path

import datasets
import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import transforms
from torchvision.datasets import ImageFolder

import reportgen
from tests.inputs.packing import advice_in, contents, expected, named, pack, refusal
from tests.support import pictures

IMAGES = pictures(45, 1)
NAMES = ["tabby", "beagle", "koi"]
NUMBERS = [index % 3 for index in range(44)] + [-1]
CAPTIONS = [f"picture number {index}" for index in range(45)]
RIGHT = expected(IMAGES, [NAMES[number] for number in NUMBERS[:-1]] + [""], CAPTIONS)


@pytest.fixture(scope="module")
def dataset():
    columns = {"image": [*map(Image.fromarray, IMAGES)], "label": NUMBERS, "caption": [[c, "other"] for c in CAPTIONS]}
    kinds = {"image": datasets.Image(), "label": datasets.ClassLabel(names=NAMES)}
    return datasets.Dataset.from_dict(
        columns, datasets.Features(kinds | {"caption": datasets.List(datasets.Value("string"))})
    )


def test_a_cloned_repository(dataset):
    pack({"README.md": b"![](sample0.png)"} | named("sample{}.png", pictures(2)), "clone")
    for index in range(2):
        dataset.shard(2, index).to_parquet(f"clone/data/train-0000{index}-of-00002.parquet")
    assert contents("clone") == RIGHT
    dataset.select(range(5)).to_parquet("clone/data/test-00000-of-00001.parquet")
    assert advice_in(message := refusal("clone"))[:2] == [
        "clone/data/test-00000-of-00001.parquet",
        "clone/data/train-*.parquet",
    ]
    assert "splits" in message and contents("clone/data/train-*.parquet") == RIGHT


def test_saved_to_disk(dataset):
    dataset.save_to_disk("one", num_shards=3)
    datasets.load_from_disk("one").map(lambda row: row)  # Leaves a copy of every row in the folder.
    assert contents("one") == RIGHT
    datasets.DatasetDict(train=dataset, test=dataset.select(range(5))).save_to_disk("two")
    assert "splits" in refusal("two") and contents("two/train") == RIGHT
    shard = next(Path("two/train").glob("*.arrow"))
    shard.write_bytes(shard.read_bytes()[:-8])
    assert "cut short" in refusal("two/train")


@pytest.mark.parametrize("as_classes", [False, True])
def test_splits_in_a_column_are_not_pooled(dataset, as_classes):
    both = dataset.add_column("split", ["test"] * 5 + ["train"] * 40)
    both = both.class_encode_column("split") if as_classes else both
    both.to_parquet("set.parquet")
    test, train, whole = map(contents, advice_in(refusal("set.parquet")))
    assert (len(test), sorted(test + train), whole) == (5, RIGHT, RIGHT)
    assert test == contents(dataset.select(range(5)))
    if not as_classes:
        assert "several splits (test, train)" in refusal(both)
        assert contents(both.select(range(5))) == test


def test_a_second_image_column_needs_a_key(dataset):
    masks = dataset.rename_column("image", "mask").select_columns("mask").select(range(44, -1, -1))
    both = datasets.concatenate_datasets([dataset, masks], axis=1)
    both.to_parquet("set.parquet")
    assert contents(advice_in(refusal("set.parquet"))[0]) == RIGHT
    assert "several pictures for each sample (image, mask)" in refusal(both)


def test_an_imagefolder_is_read_as_the_library_reads_it(tmp_path):
    pack(named("train/{}.png", IMAGES), "set")
    rows = {"file_name": [f"{index}.png" for index in range(45)], "text": CAPTIONS}
    datasets.Dataset.from_dict(rows).to_parquet("set/train/metadata.parquet")
    theirs = datasets.load_dataset("imagefolder", data_dir="set", split="train", cache_dir=tmp_path / "cache")
    assert contents("set") == contents(theirs) == expected(IMAGES, None, CAPTIONS)


def test_a_dataset_in_memory(dataset):
    assert contents(dataset) == contents(dataset.with_format("torch")) == RIGHT
    assert contents(dataset.to_iterable_dataset()) == RIGHT
    assert "splits (train)" in refusal(datasets.DatasetDict(train=dataset))


def test_pages_name_the_classes_of_numbered_samples(dataset):
    dataset.select(range(44)).to_parquet("real.parquet")
    np.savez("made.npz", pictures(45, 2), np.arange(45) % 3)
    for names, keys in ((NAMES, {}), ("xyz", {"class_names": [*"xyz"]})):
        reportgen.images("real.parquet", "made.npz", encoders="pixels", site=False, **keys)
        rows = [line.split(",") for line in Path("report/tables/images/classes.csv").read_text().splitlines()[1:]]
        assert {row[1]: row[5] for row in rows} == dict.fromkeys(names, "15")


class Endless(torch.utils.data.Dataset):
    def __len__(self):
        return 45

    def __getitem__(self, index):
        return IMAGES[index % 45]


@pytest.mark.parametrize(
    "hold",
    [
        list,
        iter,
        lambda x: [*map(Image.fromarray, x)],
        lambda x: np.array_split(x, 4),
        lambda x: (torch.from_numpy(batch).permute(0, 3, 1, 2) / 127.5 - 1 for batch in np.array_split(x, 4)),
        lambda x: ([*map(Image.fromarray, batch)] for batch in np.array_split(x, 4)),
        lambda x: sorted(Path(pack(named("{}.png", x), "files")).iterdir()),
        lambda x: torch.utils.data.TensorDataset(torch.from_numpy(x)),
        lambda x: torch.utils.data.DataLoader(x, batch_size=3),
        lambda x: Endless(),
    ],
)
def test_pictures_in_python(hold):
    assert contents(hold(IMAGES)) == expected(IMAGES)


def test_a_torch_dataset_and_its_loader_give_class_names():
    pack(named("cat/{}.png", IMAGES[:20]) | named("dog/{}.png", IMAGES[20:]), "set")
    folder = ImageFolder("set", transforms.ToTensor())
    assert contents(folder) == contents(torch.utils.data.DataLoader(folder, 11, shuffle=True)) == contents("set")


def test_a_bare_list_of_pictures_is_one_candidate_and_one_of_sets_is_several():
    def judged(candidates):
        results = reportgen.images(list(pictures(20)), candidates, encoders="pixels", metrics="fid", out=None)
        return [found.n for found in results.select(metric="fid")]

    assert (judged(list(IMAGES)), judged(np.split(IMAGES, 3))) == ([45], [15, 15, 15])
