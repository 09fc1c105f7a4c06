"""Changing reportgen's own part of a model card, and not a character of the rest."""

import re
import textwrap
from contextlib import suppress
from typing import Any

import yaml

from reportgen.core.errors import InputError

START, END = "<!-- reportgen:start -->", "<!-- reportgen:end -->"
MARK = {"measured_by": "reportgen"}
"""In the `args` of each metric that reportgen wrote."""
_KEY = "model-index"
_FRONT_MATTER = re.compile(r"\A(\ufeff?\s*---[ \t]*\r?\n)(.*?)(^---[ \t]*(?:\r?\n|\Z))", re.DOTALL | re.MULTILINE)


def _dump(value: Any, newline: str, indent: int = 0) -> str:
    text = yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=10_000)
    return textwrap.indent(text, " " * indent).replace("\n", newline)


def _is_ours(result: Any) -> bool:
    metrics = result.get("metrics") if isinstance(result, dict) else None
    arguments = [metric.get("args") if isinstance(metric, dict) else None for metric in metrics or [None]]
    return all(isinstance(args, dict) and MARK.items() <= args.items() for args in arguments)


def earlier_dataset(text: str, origin: dict[str, Any]) -> dict[str, str] | None:
    """The dataset of reportgen's earlier results in a card, where they were measured on the same data."""
    match = _FRONT_MATTER.match(text)
    with suppress(yaml.YAMLError, LookupError, TypeError, AttributeError):  # Updating such a card names the fault.
        for result in yaml.safe_load(match[2])[_KEY][0]["results"] if match else ():
            if _is_ours(result) and result["dataset"].get("args") == origin:
                return {key: result["dataset"][key] for key in ("type", "name")}
    return None


def _value_of(mapping: yaml.Node | None, key: str) -> Any:
    return (
        next((pair for pair in mapping.value if pair[0].value == key), None)
        if isinstance(mapping, yaml.MappingNode)
        else None
    )


def _end_line(node: Any) -> int:
    """The line after a node's last value. A collection's own end mark lies past the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return node.end_mark.line + bool(node.end_mark.column)


def _with_results(front: str, entry: dict[str, Any], newline: str) -> str:
    """The front matter with `entry`'s results in place of the earlier ones of reportgen."""
    data, root = yaml.safe_load(front) or {}, yaml.compose(front, yaml.SafeLoader)
    lines = front.splitlines(keepends=True)
    if _KEY not in data:
        return front + _dump({_KEY: [entry]}, newline)
    models = data[_KEY] or [{"name": entry["name"]}]
    earlier = models[0].get("results") or []
    key, value = _value_of(root, _KEY)
    listed: Any = _value_of(value.value[0], "results") if data[_KEY] else None
    if not earlier or listed[1].flow_style:  # Written in one piece, so it is written again in one piece.
        models[0]["results"] = [result for result in earlier if not _is_ours(result)] + entry["results"]
        lines[key.start_mark.line : _end_line(value)] = [_dump({_KEY: models}, newline)]
        return "".join(lines)
    items = listed[1].value
    lines.insert(_end_line(items[-1]), _dump(entry["results"], newline, listed[1].start_mark.column))
    for item, result in reversed(list(zip(items, earlier, strict=True))):
        if _is_ours(result):
            del lines[item.start_mark.line : _end_line(item)]
    return "".join(lines)


def updated_card(text: str, entry: dict[str, Any] | None, section: str, name: str) -> str:
    """A card's text with the model-index entry and the section put in. Doing it twice changes nothing more."""
    newline = "\r\n" if "\r\n" in text else "\n"
    match = _FRONT_MATTER.match(text)
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    opening, front, closing = match.groups() if match else (f"{mark}---{newline}", "", f"---{newline}")
    body = text[match.end() :] if match else text.removeprefix(mark)
    try:
        front = _with_results(front, entry, newline) if entry else front
        yaml.safe_load(front)
    except (yaml.YAMLError, AttributeError, TypeError, KeyError) as error:
        raise InputError(
            f"{name}: its metadata is not YAML with a list of models under '{_KEY}'; it is left as it is"
        ) from error
    ours = f"{START}\n{section}{END}".replace("\n", newline)
    if START not in body and END not in body:
        body += newline * (2 - body.endswith("\n") if body else 1) + ours + newline
    elif body.count(START) == body.count(END) == 1 and body.index(START) < body.index(END):
        body = body[: body.index(START)] + ours + body[body.index(END) + len(END) :]
    else:
        raise InputError(f"{name} must have {START} once, and {END} once after it; it is left as it is")
    return opening + front + closing + body if front or match else mark + body
