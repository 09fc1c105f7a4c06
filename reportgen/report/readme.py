"""Changing reportgen's own part of a model card, and not a character of the rest."""

import functools
import json
import operator
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from reportgen.core.errors import InputError
from reportgen.report.markdown import escape
from reportgen.report.yaml_text import Route, YamlText

START, END = "<!-- reportgen:start -->", "<!-- reportgen:end -->"
MARK = {"measured_by": "reportgen"}
"""In the `args` of each metric that reportgen wrote."""
_KEY = "model-index"
_MALFORMED = (yaml.YAMLError, AttributeError, TypeError, LookupError, ValueError)
_FRONT_MATTER = re.compile(r"\A(\ufeff?\s*---[ \t]*\r?\n)(.*?)(^---[ \t]*(?:\r?\n|\Z))", re.DOTALL | re.MULTILINE)


def _metadata(text: str) -> dict[str, Any]:
    match = _FRONT_MATTER.match(text)
    with suppress(yaml.YAMLError, ValueError):  # Updating such a card names the fault.
        if match and isinstance(data := yaml.safe_load(match[2]), dict):
            return data
    return {}


def _is_marked(metric: Any) -> bool:
    arguments = metric.get("args") if isinstance(metric, dict) else None
    return isinstance(arguments, dict) and MARK.items() <= arguments.items()


def _metrics(result: Any) -> list[Any]:
    return (result.get("metrics") if isinstance(result, dict) else None) or []


def _is_ours(result: Any) -> bool:
    return all(map(_is_marked, _metrics(result) or [None]))


def _earlier_results(text: str) -> Iterator[tuple[Any, Any]]:
    """reportgen's results in a card, each with the name of its model."""
    for model in _metadata(text).get(_KEY) or ():
        yield from ((model.get("name"), result) for result in model.get("results") or () if _is_ours(result))


def earlier_dataset(text: str, origin: dict[str, Any]) -> dict[str, str] | None:
    """The dataset of reportgen's earlier results in a card, where they were measured on the same data."""
    with suppress(*_MALFORMED):
        for _, result in _earlier_results(text):
            if result["dataset"].get("args") == origin:
                return {key: result["dataset"][key] for key in ("type", "name")}
    return None


def earlier_task(text: str, model: str) -> str | None:
    with suppress(*_MALFORMED):
        for name, result in _earlier_results(text):
            if _is_named(name, model):
                return str(result["task"]["type"])
    return None


def pipeline_tag(text: str) -> str | None:
    tag = _metadata(text).get("pipeline_tag")
    return tag if isinstance(tag, str) else None


def _is_named(listed: Any, model: str) -> bool:
    """A name on the hub may come with its owner or without."""
    a, b = str(listed).casefold(), model.casefold()
    return a in (b, b.rpartition("/")[2]) or b == a.rpartition("/")[2]


def _place_of(models: list[Any], name: str) -> int | None:
    exact = [index for index, model in enumerate(models) if str(model.get("name")) == name]
    alike = [index for index, model in enumerate(models) if _is_named(model.get("name"), name)]
    return exact[0] if exact else alike[0] if len(alike) == 1 else None


def _earlier_routes(models: list[Any], target: int | None, body: str) -> Iterator[Route]:
    """What reportgen wrote before. A model goes too where it was listed only as the earlier section's subject."""
    for m, model in enumerate(models):
        results = model.get("results") or []
        was_subject = f"**{escape(model.get('name'))}**" in body.partition(START)[2].partition(END)[0]
        if m != target and was_subject and set(model) == {"name", "results"} and all(map(_is_ours, results or [None])):
            yield _KEY, m
            continue
        for r, result in enumerate(results):
            if _is_ours(result):
                yield _KEY, m, "results", r
            else:
                marked = (index for index, metric in enumerate(_metrics(result)) if _is_marked(metric))
                yield from ((_KEY, m, "results", r, "metrics", index) for index in marked)


def _with_results(front: str, entry: dict[str, Any] | None, body: str, newline: str) -> str:
    """The front matter with `entry`'s results under the model of its name, and none of reportgen's earlier ones."""
    due, text = yaml.safe_load(front) or {}, YamlText(front, newline)
    models = due.get(_KEY) or []
    target = _place_of(models, entry["name"]) if entry else None
    earlier = list(_earlier_routes(models, target, body))
    entry = json.loads(json.dumps(entry))  # Shared objects would be written as aliases.
    if entry and target is None:
        due[_KEY], text = [*models, entry], text.with_items([], _KEY, [entry])
    elif entry and target is not None:
        models[target]["results"] = [*(models[target].get("results") or []), *entry["results"]]
        text = text.with_items([_KEY, target], "results", entry["results"])
    for route in reversed(earlier):
        del functools.reduce(operator.getitem, route[:-1], due)[route[-1]]
        text = text.without_item(route)
    if (yaml.safe_load(text.text) or {}) != due:
        raise ValueError("an alias shares the list with another key")
    return front if due == yaml.safe_load(front) else text.text


def updated_card(text: str, entry: dict[str, Any] | None, section: str, name: str) -> str:
    """A card's text with the model-index entry and the section put in. Doing it twice changes nothing more."""
    newline = "\r\n" if "\r\n" in text else "\n"
    match = _FRONT_MATTER.match(text)
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    opening, front, closing = match.groups() if match else (f"{mark}---{newline}", "", f"---{newline}")
    body = text[match.end() :] if match else text.removeprefix(mark)
    try:
        front = _with_results(front, entry, body, newline)
    except _MALFORMED as error:
        raise InputError(
            f"{name}: its metadata is not YAML with a plain list of models under '{_KEY}'; it is left as it is"
        ) from error
    ours = f"{START}\n{section}{END}".replace("\n", newline)
    if START not in body and END not in body:
        body += newline * (2 - body.endswith("\n") if body else 1) + ours + newline
    elif body.count(START) == body.count(END) == 1 and body.index(START) < body.index(END):
        body = body[: body.index(START)] + ours + body[body.index(END) + len(END) :]
    else:
        raise InputError(f"{name} must have {START} once, and {END} once after it; it is left as it is")
    return opening + front + closing + body if front or match else mark + body
