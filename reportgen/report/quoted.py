"""Results from other papers, added to a table as rows of their own."""

import math
import re
from dataclasses import replace
from pathlib import Path

from reportgen.core.errors import InputError, suggest
from reportgen.core.models import plain_key
from reportgen.core.progress import log
from reportgen.core.results import About
from reportgen.core.text import listed, one_line
from reportgen.inputs.number_layouts import MISSING, NUMBER
from reportgen.inputs.records import read_records
from reportgen.report.paper_table import Cell, Column, Model, PaperTable

_MODEL = ("model", "method", "candidate", "name")
_DESCRIPTIVE = (*_MODEL, "source", "dataset", "encoder", "n")
_BLANK = MISSING | {"-", "--", "–", "—", "nan"}


def _number(text: str) -> float:
    if re.fullmatch(r"[-+−]?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"the comma in '{text}' could mark decimals or thousands; use a decimal point, or no comma")
    if not NUMBER.fullmatch(text) or not math.isfinite(value := float(text.replace(",", ".").replace("−", "-"))):
        raise ValueError(f"'{text}' is not a number such as 3.17, 3.17 ± 0.05 or 57%")
    return value


def _size(text: str) -> int | None:
    if text.lower() in _BLANK:
        return None
    if not (match := re.fullmatch(r"([1-9]\d{0,2}(?:[,.'’\s]\d{3})+|[1-9]\d*)(?:\.0{1,2})?\s*(k?)", text, re.I)):
        raise ValueError(f"n is '{text}'; write a number of samples, such as 50000 or 50k")
    return int(re.sub(r"\D", "", match[1])) * (1000 if match[2] else 1)


def _cell(text: str, header: str, metric: About, n: int | None) -> Cell:
    is_percent = "%" in text + header
    if is_percent and metric.kind != "share":
        raise ValueError(f"{metric.label} is not a percentage")
    parts = re.split(r"±|\+/?-", text.replace("%", ""), maxsplit=1)
    value, *errors = (_number(part.strip()) / (100 if is_percent else 1) for part in parts)
    if metric.kind == "share" and metric.clamp(value) != value:
        raise ValueError(f"{metric.label} is a share, and '{text}' is none; write it as 0.57 or as 57%")
    if errors and errors[0] < 0:
        raise ValueError(f"the error in '{text}' is negative")
    return Cell(value, errors[0] if errors else None, n)


def _column(table: PaperTable, columns: list[Column], record: dict[str, str], n: int | None) -> Column:
    """The one column that a value belongs in. A stated encoder or n that was not measured gets a new one."""
    datasets = {plain_key(column.dataset.name): column.dataset.name for column in table.columns}
    if dataset := record.get("dataset", ""):
        if plain_key(dataset) not in datasets:
            raise ValueError(f"the table has no dataset '{dataset}'; {suggest(dataset, datasets.values())}")
        columns = [column for column in columns if plain_key(column.dataset.name) == plain_key(dataset)]
        if not columns:
            raise ValueError(f"the table does not show this metric for {dataset}")
    elif len(names := dict.fromkeys(column.dataset.name for column in columns)) > 1:
        raise ValueError(f"say in a column 'dataset' whether it is on {listed(list(names), 'or')}")
    encoder = record.get("encoder", "") if columns[0].encoder else ""
    of_encoder = [column for column in columns if not encoder or plain_key(column.encoder) == plain_key(encoder)]
    if len(encoders := dict.fromkeys(column.encoder for column in of_encoder)) > 1:
        raise ValueError(f"say in a column 'encoder' whether it comes from {listed(list(encoders), 'or')}")
    fitting = [column for column in of_encoder if n is None or column.n in (None, n)]
    if len({column.n for column in fitting}) > 1:
        raise ValueError("the table has this metric at several sample sizes; give its own in a column 'n'")
    if fitting:
        return fitting[0]
    if of_encoder:
        neighbour = of_encoder[-1]
        added = replace(neighbour, n=n, cells={})
    else:
        own = [column for column in table.columns if column.dataset is columns[0].dataset]
        neighbour = own[-1]
        added = replace(columns[0], encoder=encoder, substitute=False, n=n, cells={})
    table.columns.insert(table.columns.index(neighbour) + 1, added)
    return added


def _bare(header: str) -> str:
    """Without the arrow and the unit that a header may carry."""
    return re.sub(r"\(%\)|[↑↓%]", "", header).strip("_")


def add_quoted(table: PaperTable, path: Path) -> None:
    """Read a row for each model: its name, its source, and a column for each metric."""
    records = read_records(path, _MODEL)
    unused: dict[str, None] = {}
    for record in records:
        name = next((record[key] for key in _MODEL if record.get(key)), "")
        if not name:
            raise InputError(f"{path}: a row names no model: {', '.join(filter(None, record.values()))[:60]!r}")
        if not record.get("source"):
            raise InputError(f"{path}: '{name}' has no source; name the paper in a column 'source'")
        model = Model(name, record["source"])
        for header, text in record.items():
            if header in _DESCRIPTIVE or text.lower() in _BLANK:
                continue
            columns = [
                column for column in table.columns if _bare(header) in (column.key, plain_key(column.metric.label))
            ]
            if not columns:
                unused[one_line(header)] = None
                continue
            try:
                cell = _cell(text, header, columns[0].metric, _size(record.get("n", "")))
                if _column(table, columns, record, cell.n).cells.setdefault(model, cell) != cell:
                    raise ValueError("the same source is quoted twice, with different values")
            except ValueError as error:
                raise InputError(f"{path}: {header} of '{name}': {error}") from error
            table.models += [model] * (model not in table.models)
    if not any(model.source for model in table.models):
        keys = listed(list(dict.fromkeys(column.key for column in table.columns)), "or")
        raise InputError(f"{path} has no value for any metric of the table; it needs a column named {keys}")
    if unused:
        log.warning("%s: left out %s, which the table has no column for.", path, listed(list(unused)))
