"""A table or a metadata file that keeps several splits together, and tells them apart in a column."""

from collections.abc import Iterable

from reportgen.core.errors import InputError
from reportgen.inputs.name_words import is_split

SPLIT_COLUMN = "split"


def several_splits(values: Iterable[object]) -> list[str]:
    """Empty unless the column names more than one. It may as well hold the numbers of folds."""
    splits = sorted(value for value in {*map(str, values)} if is_split(value))
    return splits if len(splits) > 1 else []


def check_one_split(values: Iterable[object], written: str, everything: str) -> None:
    """`everything` is how the user would write the set to take every row."""
    if splits := several_splits(values):
        choices = " or ".join(f"'{written}::{split}'" for split in splits[:4])
        raise InputError(
            f"{written} holds several splits, by its column `{SPLIT_COLUMN}`. "
            f"Choose one with {choices}, or take all with '{everything}'"
        )
