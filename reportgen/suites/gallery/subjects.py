"""The words that `require` knows: ImageNet's 1,000 classes, by torchvision's names for them, and groups of them."""

import difflib
import functools
import re
from collections.abc import Iterable
from importlib import resources

# Class numbers, with both ends of a range included.
_GROUPS = {
    "animal": "0-397",
    "mammal": "101-106 147-299 330-388",
    "pet": "151-268 281-285 332 333 338",
    "dog": "151-268",
    "cat": "281-285",
    "big cat": "286-293",
    "wolf": "269-271",
    "fox": "277-280",
    "bear": "294-297",
    "panda": "387 388",
    "rabbit": "330-332",
    "squirrel": "335",
    "horse": "339",
    "pig": "341-343",
    "cattle, cow": "345-347",
    "sheep": "348 349",
    "antelope, gazelle": "351-353",
    "camel": "354",
    "elephant": "101 385 386",
    "primate": "365-384",
    "ape": "365-369",
    "monkey": "370-382",
    "whale": "147 148",
    "bird": "7-24 80-100 127-146",
    "chicken": "7 8",
    "parrot": "87-90",
    "duck": "97 98",
    "owl": "24",
    "penguin": "145",
    "fish": "0-6 389-397",
    "shark": "2-4",
    "frog": "30-32",
    "reptile": "33-68",
    "turtle": "33-37",
    "lizard": "38-48",
    "crocodile": "49 50",
    "snake": "52-68",
    "spider": "72-77",
    "crab": "118-121 125",
    "insect": "300-326",
    "beetle": "300-307",
    "butterfly": "321-326",
    "car, automobile": "436 468 511 609 627 656 661 751 817",
    "truck, lorry": "555 569 675 717 734 864 867",
    "bus": "654 779 874",
    "train": "466 547 565 705 820 829",
    "bicycle, bike": "444 671",
    "motorcycle": "665 670",
    "aircraft, airplane, aeroplane, plane": "404 895",
    "rocket": "657 744 812",
    "boat, ship": "403 472 484 510 554 576 625 628 724 780 814 833 871 914",
    "building": "425 449 483 497 498 580 624 663 668 698 727 832",
    "bridge": "821 839 888",
    "landscape": "970 972 974-980",
    "furniture": "423 453 493 495 516 520 526 532 548 553 559 564 703 765 831 857 894",
    "chair": "423 559 765 857",
    "clock": "409 530 892",
    "computer": "527 590 620 681",
    "phone, telephone": "487 528 707",
    "camera": "732 759",
    "guitar": "402 546",
    "piano": "579 881",
    "instrument": "401 402 420 432 486 494 513 541 546 558 566 577 579 "
    "593 594 641 642 683 684 687 699 776 822 875 881 889",
    "ball": "429 430 522 574 722 768 805 852 890",
    "bottle": "440 720 737 898 907",
    "shoe": "502 514 630 770 774",
    "food": "924-957 959-965",
    "fruit": "948-957",
    "vegetable": "936-946",
    "coffee": "504 967 968",
    "flower": "946 984-986",
    "fungus, mushroom": "947 991-997",
}
_GROUPS["vehicle"] = " ".join(
    _GROUPS[names]
    for names in (
        "car, automobile",
        "truck, lorry",
        "bus",
        "train",
        "bicycle, bike",
        "motorcycle",
        "aircraft, airplane, aeroplane, plane",
        "boat, ship",
    )
)


@functools.cache
def class_names() -> list[str]:
    return (resources.files(__package__) / "imagenet_classes.txt").read_text(encoding="utf-8").splitlines()


def _plain(word: str) -> str:
    return " ".join(re.split(r"[\s_-]+", word.strip().lower()))


@functools.cache
def _vocabulary() -> dict[str, set[int]]:
    words: dict[str, set[int]] = {}
    for index, name in enumerate(class_names()):
        words.setdefault(_plain(name), set()).add(index)
    dogs = range(151, 269)
    for kind in ("terrier", "retriever", "spaniel", "setter", "poodle", "schnauzer", "hound"):
        words[kind] = {index for index in dogs if class_names()[index].endswith(kind)}
    for names, spans in _GROUPS.items():
        ends = [span.split("-") for span in spans.split()]
        members = {index for span in ends for index in range(int(span[0]), int(span[-1]) + 1)}
        words |= dict.fromkeys(names.split(", "), members)
    return words


def classes_of(word: str) -> set[int]:
    """The classes that a group's name, a class's name or a class's number stands for."""
    plain, words = _plain(word), _vocabulary()
    if plain.isdecimal() and int(plain) < len(class_names()):
        return {int(plain)}
    for form in (plain, plain.removesuffix("s"), plain.removesuffix("es"), re.sub("ies$", "y", plain)):
        if form in words:
            return words[form]
    close = [known for known in words if plain in known.split()] + difflib.get_close_matches(plain, words, cutoff=0.65)
    choices = list(dict.fromkeys(close))[:4]
    advice = f"did you mean {' or '.join(map(repr, choices))}?" if choices else "try a group such as dog, bird or food"
    raise ValueError(f"'{word}' is neither an ImageNet class nor a group of them; {advice}")


def required_classes(words: Iterable[str]) -> list[int]:
    return sorted({index for word in words for index in classes_of(word)})
