"""Writes the reference pages and JSON Schemas that come from the code: `python docs/reference/generate.py`."""

import inspect
import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import reportgen
from reportgen import api, metrics
from reportgen.cli import main
from reportgen.core.results import Measurement, Results
from reportgen.plan import plan_model
from reportgen.report.markdown import formula
from reportgen.suites import suite_named, suite_names

NOTICE = "<!-- Written by generate.py from the code. -->"
PLAN_INTRODUCTION = """\
A plan is a YAML file, `reportgen.yml` by default. Paths start from its folder. Keys and choices may be in any
letter case, and a list of one needs no brackets. All errors are reported together, before any work.

A suite's name holds one section, or a list of them. A candidate that has the same name in several sections is one
model, and must pass the [gates](gates.md) of all. For completion in an editor, use [the JSON Schema](plan.schema.json).
"""


def _command_help(command: click.Command, path: str) -> Iterator[str]:
    if isinstance(command, click.Group):
        for name, child in sorted(command.commands.items()):
            yield from _command_help(child, f"{path} {name}")
    else:
        context = click.Context(command, info_name=path, terminal_width=100, help_option_names=[])
        yield f"## {path.removeprefix('reportgen ')}\n\n```text\n{command.get_help(context)}\n```"


def commands_page() -> Iterator[str]:
    yield "# Commands"
    yield "`python -m reportgen` is the same as `reportgen`. The exit statuses are under [gates](gates.md#exit-status)."
    yield from _command_help(main, "reportgen")


def _key_rows(schema: dict[str, Any], skipped: set[str]) -> str:
    rows = ["| Key | Default | Meaning |", "|:--|:--|:--|"]
    for key, field in schema["properties"].items():
        if key not in skipped:
            default = "required" if key in schema.get("required", ()) else field.get("default")
            shown = (
                "" if default in (None, "", []) else default if default == "required" else f"`{json.dumps(default)}`"
            )
            choices = [c for option in (field, *field.get("anyOf", ())) for c in option.get("enum", ())]
            listed = (
                f" One of {', '.join(f'`{choice}`' for choice in choices)}."
                if choices and f"`{choices[0]}`" not in field.get("description", "")
                else ""
            )
            rows.append(f"| `{key}` | {shown} | {' '.join(field.get('description', '').split())}{listed} |")
    return "\n".join(rows)


def plan_page(schema: dict[str, Any]) -> Iterator[str]:
    yield from ("# Plan", PLAN_INTRODUCTION, "## Top level", _key_rows(schema, set(suite_names())))
    common = {"name", "title", "gates", "rank_by"}
    definitions = schema["$defs"]
    sections = {
        suite: next(key for key in definitions if key.endswith(f"{suite}__settings__Settings"))
        for suite in suite_names()
    }
    first = definitions[sections["images"]]
    yield from ("## Every section", _key_rows(first, set(first["properties"]) - common))
    for suite, key in sections.items():
        yield from (f"## {suite}", _key_rows(definitions[key], common))
    for key, definition in definitions.items():
        if key not in sections.values() and "properties" in definition:
            yield from (f"## {definition['title']}", definition.get("description", ""), _key_rows(definition, set()))


def _described(name: str, function: Any) -> str:
    signature = inspect.signature(function)
    bare = signature.replace(
        parameters=[own.replace(annotation=own.empty) for own in signature.parameters.values() if own.name != "self"],
        return_annotation=signature.empty,
    )
    text, _, example = (inspect.getdoc(function) or "").partition(">>>")
    call = textwrap.fill(f"{name}{bare}".replace("=Ellipsis", "=..."), 100, subsequent_indent="    ")
    return f"### `{name}`\n\n```text\n{call}\n```\n\n{text.strip()}" + (
        f"\n\n```pycon\n>>>{example}\n```" if example else ""
    )


def python_page() -> Iterator[str]:
    yield from (
        "# Python",
        (api.__doc__ or "").partition("\n\n")[2].strip(),
        "Bad input raises `reportgen.ReportgenError`. [While training](../guides/training.md) has examples.",
    )
    yield "## Functions"
    functions = {name: getattr(reportgen, name) for name in reportgen.__all__}
    yield from (_described(f"reportgen.{name}", f) for name, f in functions.items() if inspect.isfunction(f))
    yield from ("## Evaluator", _described("reportgen.Evaluator", reportgen.Evaluator))
    methods = (name for name in vars(reportgen.Evaluator) if not name.startswith("_"))
    yield from (_described(f"Evaluator.{name}", getattr(reportgen.Evaluator, name)) for name in methods)
    yield from (
        "## Results",
        "The measuring functions return `Results`, which has the fields of [results.json](reports.md). "
        "It prints as a table, also in a notebook.",
    )
    yield from (_described(f"Results.{f.__name__}", f) for f in (Results.value, Results.select, Results.to_frame))
    yield from ("A `Measurement` has these fields.", _key_rows(Measurement.model_json_schema(), set()))
    yield from ("## Metrics on arrays", metrics.__doc__ or "")
    yield from (_described(f"metrics.{name}", getattr(metrics, name)) for name in metrics.__all__)


def metrics_page() -> Iterator[str]:
    yield "# Metrics"
    for suite in suite_names():
        yield f"## {suite}"
        for key, metric in ((own.key, own.about) for own in suite_named(suite).metrics):
            direction = f"; {metric.better} is better" if metric.better else ""
            source = f" Source: {metric.source}." if metric.source else ""
            yield f"### {metric.label} (`{key}`)"
            yield f"{metric.meaning} A {metric.kind} about {metric.question}{direction}.{source}"
            yield from [str(formula(metric.formula))] if metric.formula else []
            yield f"**Blind spot.** {metric.blind_spot}"


def reference_files() -> dict[str, str]:
    plan_schema = plan_model(tuple(suite_names())).model_json_schema()
    pages = {
        "commands": commands_page(),
        "plan": plan_page(plan_schema),
        "python": python_page(),
        "metrics": metrics_page(),
    }
    schemas = {"plan": plan_schema, "results": Results.model_json_schema()}
    files = {f"{name}.md": "\n\n".join([*map(str.strip, parts), NOTICE]) for name, parts in pages.items()}
    files |= {f"{name}.schema.json": json.dumps(found, indent=1, ensure_ascii=False) for name, found in schemas.items()}
    return {name: text + "\n" for name, text in files.items()}


if __name__ == "__main__":
    for file_name, content in reference_files().items():
        Path(__file__).with_name(file_name).write_text(content, encoding="utf-8", newline="\n")
