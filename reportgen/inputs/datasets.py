"""torchvision datasets by name, such as `torchvision:CIFAR10/train`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reportgen.core.cache import cache_folder
from reportgen.core.errors import InputError, suggest
from reportgen.inputs.reading import Reading
from reportgen.inputs.samples import EIGHT_BITS, Contents, Item
from reportgen.inputs.sources import TORCHVISION

# Each dataset's splits; the first is the default.
_SPLITS = {
    "CIFAR10": ("train", "test"),
    "CIFAR100": ("train", "test"),
    "MNIST": ("train", "test"),
    "FashionMNIST": ("train", "test"),
    "KMNIST": ("train", "test"),
    "STL10": ("train", "test", "unlabeled"),
    "SVHN": ("train", "test", "extra"),
    "Flowers102": ("train", "val", "test"),
    "Food101": ("train", "test"),
    "OxfordIIITPet": ("trainval", "test"),
}
_TAKE_TRAIN_FLAG = {"CIFAR10", "CIFAR100", "MNIST", "FashionMNIST", "KMNIST"}


def load_dataset(label: str) -> Any:
    """The torchvision dataset, downloaded into the cache on first use."""
    written, _, split = label.removeprefix(TORCHVISION).lower().partition("/")
    names = {name.lower(): name for name in _SPLITS}
    if written not in names:
        raise InputError(f"{label}: unknown dataset; {suggest(written, names)}")
    name = names[written]
    split = split or _SPLITS[name][0]
    if split not in _SPLITS[name]:
        raise InputError(f"{label}: unknown split; {suggest(split, _SPLITS[name])}")
    from torchvision import datasets

    options = {"train": split == "train"} if name in _TAKE_TRAIN_FLAG else {"split": split}
    folder = cache_folder("datasets")
    try:
        return getattr(datasets, name)(folder, download=True, **options)
    except (OSError, RuntimeError) as error:
        raise InputError(f"{label} could not be downloaded ({error}); put torchvision's copy in {folder}") from error


def dataset_contents(label: str) -> Contents:
    dataset = load_dataset(label)

    def items(_: Reading) -> Iterator[Item]:
        for index in range(len(dataset)):
            image, target = dataset[index]
            yield f"#{index}", np.asarray(image), target, None

    return Contents("torchvision", len(dataset), items, tuple, [EIGHT_BITS], getattr(dataset, "classes", None) or ())
