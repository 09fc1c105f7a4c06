"""Parquet and Arrow files with a picture in each row, as Hugging Face datasets are kept."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import compress, islice
from pathlib import Path
from typing import Any

from reportgen.core.errors import InputError, import_optional, suggest
from reportgen.inputs.archives import check_expansion, inside
from reportgen.inputs.arrays import MAX_SAMPLES
from reportgen.inputs.foreign import head_of, refuse_foreign
from reportgen.inputs.metadata_files import LABEL_COLUMNS, PROMPT_COLUMNS
from reportgen.inputs.picture_files import deep_values, depths_of
from reportgen.inputs.pictures import UnreadableError
from reportgen.inputs.reading import PLAIN, Reading
from reportgen.inputs.samples import Contents, Item
from reportgen.inputs.split_columns import SPLIT_COLUMN, check_one_split
from reportgen.inputs.tables import column_key

TABLE_SUFFIXES = (".parquet", ".arrow")
_ROWS_AT_ONCE = 32
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
_BYTES_COLUMNS = ("image", "img", "image_bytes", "jpg", "jpeg", "png", "webp")


def _ends_whole(stream: Path) -> bool:
    """An Arrow stream that is cut between two batches reads without error."""
    with stream.open("rb") as file:
        file.seek(-len(_END_OF_STREAM), os.SEEK_END)
        return file.read() == _END_OF_STREAM


class RowTable:
    def __init__(self, path: Path, label: str) -> None:
        refuse_foreign(path, label)
        self.path, self.label = path, label
        self._arrow = import_optional("pyarrow", f"reading {label}")
        self._is_parquet = path.suffix.lower() == ".parquet"
        with self._opened() as reader:
            if self._is_parquet:
                about = reader.metadata
                groups = map(about.row_group, range(about.num_row_groups))
                check_expansion(path.stat().st_size, label, sum(group.total_byte_size for group in groups))
                self.schema, self.count = reader.schema_arrow, about.num_rows
            else:
                if not (hasattr(reader, "get_batch") or _ends_whole(path)):
                    raise OSError("it breaks off before its end")
                self.schema, self.count = reader.schema, sum(batch.num_rows for batch in self._batches(reader))
        self.picture_columns = [field.name for field in self.schema if self._holds_pictures(field)]

    def _holds_pictures(self, field: Any) -> bool:
        types = self._arrow.types
        if types.is_struct(field.type):
            return (
                field.type.get_field_index("bytes") >= 0 and self._feature(field.name).get("_type", "Image") == "Image"
            )
        return column_key(field.name) in _BYTES_COLUMNS and (
            types.is_binary(field.type) or types.is_large_binary(field.type)
        )

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            if self._is_parquet:
                parquet = import_optional("pyarrow.parquet", f"reading {self.label}")
                with parquet.ParquetFile(self.path, buffer_size=1 << 20, pre_buffer=False) as reader:
                    yield reader
            else:
                ipc = self._arrow.ipc
                with self._arrow.OSFile(str(self.path)) as file:
                    yield (ipc.open_file if head_of(self.path).startswith(b"ARROW1") else ipc.open_stream)(file)
        except (self._arrow.ArrowException, OSError) as error:
            raise InputError(f"{self.label} is cut short, damaged or not {self.path.suffix[1:]}: {error}") from error

    @staticmethod
    def _batches(reader: Any) -> Iterator[Any]:
        return map(reader.get_batch, range(reader.num_record_batches)) if hasattr(reader, "get_batch") else iter(reader)

    def rows(self, columns: Sequence[str]) -> Iterator[dict[str, Any]]:
        with self._opened() as reader:
            batches = reader.iter_batches(_ROWS_AT_ONCE, columns=columns) if self._is_parquet else self._batches(reader)
            for batch in batches:
                for start in range(0, batch.num_rows, _ROWS_AT_ONCE):
                    yield from batch.select(columns).slice(start, _ROWS_AT_ONCE).to_pylist()

    def _feature(self, column: str) -> dict[str, Any]:
        """What the `datasets` library noted about a column."""
        with suppress(TypeError, KeyError, ValueError):
            return dict(json.loads(self.schema.metadata[b"huggingface"])["info"]["features"][column])
        return {}

    def class_names(self, column: str | None) -> list[str]:
        return [str(name) for name in self._feature(column or "").get("names") or ()]

    def column(self, known: Sequence[str]) -> str | None:
        names = {column_key(name): name for name in self.schema.names if name not in self.picture_columns}
        return next((names[key] for key in known if key in names), None)

    def label_column(self) -> str | None:
        classes = [name for name in self.schema.names if self.class_names(name) and name != SPLIT_COLUMN]
        return self.column(LABEL_COLUMNS) or (classes[0] if len(classes) == 1 else None)

    def splits(self) -> Iterator[str]:
        """Each row's, or nothing where there is no such column."""
        if column := self.column([SPLIT_COLUMN]):
            names = {str(number): name for number, name in enumerate(self.class_names(column))}
            written = (str(row[column]) for row in self.rows([column]))
            yield from (names.get(value, value) for value in written)

    def holds_pictures(self) -> bool:
        """False too for a table that only points at picture files."""
        cells = (cell for row in islice(self.rows(self.picture_columns), _ROWS_AT_ONCE) for cell in row.values())
        return bool(self.picture_columns) and any(_bytes_and_path(cell)[0] for cell in cells)


def _bytes_and_path(cell: Any) -> tuple[bytes | None, str | None]:
    return (cell.get("bytes"), cell.get("path")) if isinstance(cell, dict) else (cell, None)


def _picture_column(table: RowTable, key: str, written: str) -> str:
    columns = table.picture_columns
    if not columns:
        raise InputError(
            f"{table.label} has no image column (a struct with 'bytes'), only {', '.join(table.schema.names)}"
        )
    if key and key not in columns:
        raise InputError(f"{table.label} has no image column '{key}'; {suggest(key, columns)}")
    if not key and len(columns) > 1:
        choices = " or ".join(f"'{written}::{column}'" for column in columns)
        raise InputError(f"{table.label} holds several pictures for each sample; choose a column with {choices}")
    return key or columns[0]


def table_contents(tables: Sequence[RowTable], key: str, origin: str, written: str) -> Contents:
    if (count := sum(table.count for table in tables)) > MAX_SAMPLES:
        raise InputError(f"{written} is over the limit of {MAX_SAMPLES:,} pictures")
    splits = Counter(split for table in tables for split in table.splits())
    split, key = (key, "") if key in splits and key not in tables[0].picture_columns else ("", key)
    columns = [(_picture_column(t, key, written), t.label_column(), t.column(PROMPT_COLUMNS)) for t in tables]
    if not (split or key):
        check_one_split(splits, written, f"{written}::{columns[0][0]}")

    def items(_: Reading) -> Iterator[Item]:
        index = 0
        for table, (pictures, labels, prompts) in zip(tables, columns, strict=True):
            rows = table.rows([name for name in (pictures, labels, prompts) if name])
            for row in compress(rows, (own == split for own in table.splits())) if split else rows:
                data, path = _bytes_and_path(row[pictures])
                name = inside(path or "").rpartition("/")[2] or f"#{index}"
                missing = UnreadableError("the row holds no picture bytes")
                yield name, data or missing, row.get(labels or ""), row.get(prompts or "")
                index += 1

    depths = depths_of((item[:2] for item in islice(items(PLAIN), _ROWS_AT_ONCE)), written)
    return Contents(
        f"the column '{columns[0][0]}' of {origin}",
        splits[split] if split else count,
        items,
        lambda: deep_values(items(PLAIN), depths),
        depths,
        tables[0].class_names(columns[0][1]),
    )
