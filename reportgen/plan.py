"""YAML or flags in, a validated Plan out."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, PrivateAttr, ValidationError, create_model, field_validator
from pydantic_core import ErrorDetails

from reportgen.core.errors import PlanError, suggest, too_new
from reportgen.core.models import DISTINCT_SEEDS, OneOrMore, PlanModel, annotation_parts
from reportgen.inputs.baselines import BaselineReport
from reportgen.inputs.sources import ELSEWHERE, Source
from reportgen.inputs.yaml_files import read_yaml
from reportgen.suites import suite_named, suite_names
from reportgen.suites.nesting import separate_nested_sets
from reportgen.suites.settings import Candidate, SuiteSettings

PLAN_SCHEMA = 1
MAX_PLAN_BYTES = 256 << 10
_RESERVED_PAGES = {"index", "protocol", "assets"}

Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Plan(PlanModel):
    """What to measure and how to judge it. Beside these keys, each suite's name holds one section or a list."""

    schema_version: int = Field(PLAN_SCHEMA, alias="schema")
    """The version of the plan format."""
    title: str = "Evaluation report"
    """The report's heading."""
    intended_use: str = ""
    """What the model is for: the decision is made for this use."""
    seeds: Annotated[OneOrMore[Seed], DISTINCT_SEEDS] = Field([0], min_length=1, max_length=1000)
    """The first seeds every shuffle and draw of pictures. Generators and synthesis run once for each."""
    device: str = "auto"
    """`auto`, `cpu`, `cuda`, `cuda:N` or `mps`."""
    out: Path = Field(Path("report"), exclude=True)
    """The report folder."""
    show_sources: bool = False
    """Let the report show pictures of reference, training and holdout sets, copies of them, and gallery pictures
    whose receipts reserve all rights."""
    human_checks: OneOrMore[str] = Field(default_factory=list)
    """What a person must confirm. Each holds every candidate at `review` until it is signed."""
    baseline: BaselineReport | None = None
    """An earlier report's folder, for gates such as `fid <= baseline + 5%`. `DIR::NAME` chooses its candidate."""

    notes: Source | None = None
    """A folder of your own Markdown. `index.md`, `images.md` and so on are set into the page of that name."""
    templates: Source | None = None
    """A folder of Jinja templates that override the built-in ones by file name."""
    embed_in: Path | None = Field(None, exclude=True)
    """A folder inside an existing MkDocs site's `docs`, which also receives the pages and figures."""

    _base: Path = PrivateAttr()
    _file: Path | None = PrivateAttr(None)
    _sections: list[SuiteSettings] = PrivateAttr()

    @field_validator("schema_version")
    @classmethod
    def _known_schema(cls, version: int) -> int:
        if version > PLAN_SCHEMA:
            raise ValueError(too_new("the plan", version, PLAN_SCHEMA))
        return version

    @field_validator("device")
    @classmethod
    def _known_device(cls, device: str) -> str:
        kind, _, index = device.lower().partition(":")
        if device.lower() not in ("auto", "cpu", "cuda", "mps") and not (kind == "cuda" and index.isdecimal()):
            raise ValueError(f"unknown device '{device}'; choose from auto, cpu, cuda, cuda:N, mps")
        return device.lower()

    @property
    def base(self) -> Path:
        """The folder that relative paths start from."""
        return self._base

    @property
    def lock_path(self) -> Path | None:
        """Where `freeze` writes this plan's lock. None for a plan that has no file."""
        return self._file and self._file.with_suffix(".lock")

    @property
    def sections(self) -> list[SuiteSettings]:
        return self._sections

    def record(self) -> dict[str, Any]:
        """The plan with every default filled in, as JSON that is safe to publish."""
        record = self.model_dump(mode="json", exclude=set(suite_names()))
        for section in self.sections:
            record.setdefault(section.suite, []).append(section.model_dump(mode="json"))
        return record


@functools.cache
def plan_model(suites: tuple[str, ...]) -> type[Plan]:
    """Plan, with a key for each of the given suites."""
    fields: dict[str, Any] = {
        suite: (OneOrMore[suite_named(suite).settings], Field(default_factory=list))  # type: ignore[misc]
        for suite in suites
    }
    return create_model("Plan", __base__=Plan, __doc__=Plan.__doc__, **fields)


def load_plan(
    path: Path,
    overrides: Mapping[str, Any] | None = None,
    *,
    allow_code: bool | Literal["unloaded"] = False,
    freezing: bool = False,
) -> Plan:
    if path.is_dir():
        path /= "reportgen.yml"
    if not path.is_file():
        raise PlanError(f"{path} does not exist; `reportgen init` writes a plan to start from")
    written = read_yaml(path, MAX_PLAN_BYTES)
    if not isinstance(written, dict):
        raise PlanError(f"{path} must hold keys such as 'title' and 'images'")
    plan = build_plan(
        written, path.absolute().parent, overrides, allow_code=allow_code, freezing=freezing, origin=str(path)
    )
    plan._file = path
    return plan


def build_plan(
    written: Mapping[str, Any],
    base: Path,
    overrides: Mapping[str, Any] | None = None,
    *,
    allow_code: bool | Literal["unloaded"] = False,
    freezing: bool = False,
    origin: str | None = None,
) -> Plan:
    """Validate a plan, reporting all of its errors at once.

    `overrides` replace its top-level keys, but for `gates`, which join each section that has their metric.
    With `allow_code="unloaded"` the plan may name code, but none is run, so the plan serves only to be looked at.
    """
    overrides = dict(overrides or {})
    further_gates = overrides.pop("gates", ())
    keys = {key: value for key, value in written.items() if str(key).strip().lower() not in overrides} | {**overrides}
    named = [str(key).strip().lower() for key in keys]
    suites = tuple(key for key in named if key in suite_names())
    model = plan_model(suites)
    try:
        plan = model.model_validate(keys, context={"base": base, "allow_code": allow_code, "freezing": freezing})
    except ValidationError as error:
        raise _plan_error([line for found in error.errors() for line in _describe(found, model)], origin) from None
    plan._base = base
    plan._sections = [section for suite in suites for section in getattr(plan, suite)]
    plan.out = base / plan.out.expanduser()
    plan.embed_in = plan.embed_in and base / plan.embed_in.expanduser()
    problems = [
        *_name_sections(plan.sections),
        *_name_candidates(plan.sections),
        *_share_origins(plan.sections),
        *_add_gates(plan.sections, further_gates),
    ]
    if not plan.sections:
        problems.append(f"there is nothing to measure; add one of {', '.join(suite_names())}")
    if problems:
        raise _plan_error(problems, origin)
    separate_nested_sets(plan.sections)
    return plan


def _plan_error(problems: Sequence[str], origin: str | None) -> PlanError:
    if len(problems) == 1:
        return PlanError(f"{origin}: {problems[0]}" if origin else problems[0])
    return PlanError("\n  ".join([f"{origin or 'the plan'} has {len(problems)} errors:", *problems]))


def _keys_at(model: type[BaseModel], location: Sequence[int | str]) -> list[str]:
    for step in location:
        if isinstance(step, str) and step in model.model_fields:
            parts = annotation_parts(model.model_fields[step].annotation)
            model = next((part for part in parts if isinstance(part, type) and issubclass(part, PlanModel)), model)
    return [field.alias or key for key, field in model.model_fields.items()] + ([] if location else suite_names())


def _describe(error: ErrorDetails, model: type[Plan]) -> Iterator[str]:
    location = error["loc"]
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        message = f"unknown key; {suggest(str(location[-1]), _keys_at(model, location[:-1]))}"
        if len(location) == 1 and (homes := [s for s in model.model_fields if location[0] in _keys_at(model, [s])]):
            message = f"this key belongs inside a section; indent it under '{homes[0]}'"
    elif error["type"] == "missing":
        message = "this key is required"
    elif error["type"] == "model_type":
        message = f"expected keys and values, not '{str(error['input'])[:60]}'"
    elif error["type"] != "value_error" and isinstance(error["input"], str | int | float):
        message += f", not '{str(error['input'])[:60]}'"
    # The first item of a list is often the only one, written without brackets.
    key = "".join(f".{step}" if isinstance(step, str) else f"[{step + 1}]" if step else "" for step in location)
    for line in message.splitlines():
        yield f"{key[1:]}: {line}" if key else line


def _add_gates(sections: Sequence[SuiteSettings], gates: Any) -> Iterator[str]:
    for written in gates if isinstance(gates, list | tuple) else [gates] * bool(gates):
        refusals, takers = [], []
        for section in sections:
            try:
                takers += [(section, gate) for gate in section.read_gates([written], section.catalog)]
            except ValueError as error:
                refusals.append(str(error))
        # Suites share keys such as psnr. One that cannot measure it leaves the gate to those that can.
        able = {section.suite for section, gate in takers if not section.obstacle(section.catalog[gate.metric])}
        for section, gate in takers:
            if section.suite in able or not able:
                section.gates += [gate]
        if sections and len(refusals) == len(sections):
            yield f"--gate: {refusals[0]}"
    for section in sections if gates else ():
        try:
            type(section).model_validate(section)  # Runs the checks that need the whole section.
        except ValidationError as error:
            lines = error.errors()[0]["msg"].removeprefix("Value error, ").splitlines()
            yield from (f"--gate, in {section.name}: {line}" for line in lines)


def _name_sections(sections: Sequence[SuiteSettings]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for section in sections:
        seen[section.suite] += 1
        section.name = section.name or section.suite + (f"-{seen[section.suite]}" if seen[section.suite] > 1 else "")
    for name, count in Counter(section.name for section in sections).items():
        if count > 1 or name in _RESERVED_PAGES:
            yield f"the section name '{name}' is taken; choose another"


def _identity(candidate: Candidate) -> Any:
    return tuple(source.path or id(source) for source in candidate.path) or id(candidate)


def _share_origins(sections: Sequence[SuiteSettings]) -> Iterator[str]:
    """A name means one set of samples, so an origin that is stated once holds in every section."""
    namesakes = defaultdict(list)
    for candidate in (candidate for section in sections for candidate in section.candidates):
        namesakes[candidate.name].append(candidate)
    for name, candidates in namesakes.items():
        stated = sorted({candidate.origin for candidate in candidates} - {"unstated"})
        if len(stated) > 1:
            yield f"the candidate '{name}' has two origins, {stated[0]} and {stated[1]}; give them different names"
        for candidate in candidates if stated in (["real"], ["constructed"]) else ():
            candidate.origin = stated[0]


def _name_candidates(sections: Sequence[SuiteSettings]) -> Iterator[str]:
    """Name the unnamed. Across sections a name means one model, so different sources never share one by accident."""
    taken = set()
    names_of_paths = {_identity(c): c.name for section in sections for c in section.candidates if c.name}
    unnamed: defaultdict[tuple[Any, int], list[Candidate]] = defaultdict(list)
    for section in sections:
        for name, count in Counter(candidate.name for candidate in section.candidates if candidate.name).items():
            taken.add(name)
            if count > 1:
                yield f"{section.name}.candidates: the name '{name}' is given twice"
        repeats: Counter[Any] = Counter()
        for candidate in section.candidates:
            identity = _identity(candidate)
            if not candidate.name and identity in names_of_paths:
                is_free = all(other.name != names_of_paths[identity] for other in section.candidates)
                candidate.name = names_of_paths[identity] if is_free else ""
            if not candidate.name:
                repeats[identity] += 1
                unnamed[identity, repeats[identity]].append(candidate)
    stems = Counter(group[0].default_name for group in unnamed.values())
    for group in unnamed.values():
        wanted = group[0].default_name or ""
        if (stems[wanted] > 1 or wanted in taken) and group[0].path and group[0].path[0].path:
            wanted = "/".join(group[0].path[0].label.removeprefix(ELSEWHERE).split("/")[-2:])
        name, number = wanted, 1
        while name in taken:
            number += 1
            name = f"{wanted} ({number})"
        taken.add(name)
        for candidate in group:
            candidate.name = name
