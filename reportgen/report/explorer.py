"""The sample explorer's part of the site: its data and pictures, each candidate's preview, and links to its views."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from markupsafe import Markup

from reportgen.core.decisions import in_rank_order
from reportgen.core.errors import InputError
from reportgen.core.files import write_text
from reportgen.core.names import short_names
from reportgen.core.results import EXPLORER_CAP, SITE_BYTES, CandidateRecord, Results, Section, View, explorer_bytes
from reportgen.report.markdown import join, markup


def explorer_link(
    section: Section,
    candidate: str | None = None,
    metric: str | None = None,
    *,
    flag: str | None = None,
    where: Mapping[str, str] | None = None,
    sample: str | None = None,
    beside: str | None = None,
) -> Markup | None:
    """The address of a view, for a Markdown link. None where the report has no such view, or it would be empty."""
    if candidate is None:
        return Markup(f"{section.name}.samples.md") if section.samples else None
    held = section.samples.get(candidate)
    view = held and (held.views.get(metric) if metric else View())
    if not (held and view) or not (where or {}).keys() <= held.columns.keys():
        return None
    if (flag := flag or view.flag) and not held.flagged_held.get(flag):
        return None
    query: list[tuple[str, str | None]] = [
        ("candidate", name) for name in (candidate, beside) if name in section.samples
    ]
    query += [("flag", flag), ("sample", sample), *((f"is.{key}", value) for key, value in (where or {}).items())]
    query += [("sort", view.sort), ("order", view.sort and ("descending" if view.descending else "ascending"))]
    # Markdown would read emphasis into an address that it failed to take for one.
    text = urlencode([pair for pair in query if pair[1]], quote_via=quote, errors="replace").replace("_", "%5F")
    return Markup(f"{section.name}.samples.md?{text}")


def _along_the_sweep(record: CandidateRecord) -> tuple[Any, ...]:
    return not record.params, record.series, [(isinstance(value, str), value) for value in record.params.values()]


class Explorer:
    def __init__(self, results: Results, evidence: Path, assets: Path) -> None:
        self._results, self._evidence, self._assets = results, evidence, assets

    def _copy(self, section: Section, name: str) -> None:
        (self._assets / section.name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self._evidence / "data" / section.name / name, self._assets / section.name / name)

    def preview(self, section: Section, candidate: str, most: int | None = None) -> Markup:
        """A seeded handful of a candidate's pictures. Nothing where it has none to show."""
        held, images = section.samples.get(candidate), []
        for number, sample in enumerate(held.preview[:most] if held else ()):
            assert held
            if f"data/{section.name}/{(name := f'{held.stem}-preview-{number}.webp')}" in section.files:
                self._copy(section, name)
                address = Markup(f"assets/{section.name}/{name}")
                images.append(markup('![Sample {} of {}]({}){{ loading="lazy" }}', sample, candidate, address))
        return markup('<span class="rg-preview">{}</span>', join(images)) if images else Markup()

    def _script(self, section: Section, stem: str, data: Any) -> int:
        """Pages opened from a file cannot fetch, so data is a script. Returns its size."""
        text = f"document.currentScript.data = JSON.parse({json.dumps(json.dumps(data, separators=(',', ':')))});\n"
        write_text(self._assets / section.name / f"{stem}.js", text)
        return len(text)

    def _read(self, section: Section, name: str) -> Any:
        try:
            return json.loads((self._evidence / "data" / section.name / name).read_bytes())
        except (ValueError, RecursionError) as error:
            raise InputError(f"data/{section.name}/{name} is not valid JSON: {error}") from error

    def publish(self, section: Section) -> dict[str, Any]:
        """Write a section's data and pictures among the assets. Returns what its page needs."""
        stems, sizes = {held.stem for held in section.samples.values()}, {}
        for path in map(Path, section.files):
            if path.parts[:2] == ("data", section.name) and "-".join(path.stem.split("-")[:2]) in stems:
                if path.suffix == ".json":
                    sizes[path.stem] = self._script(section, path.stem, self._read(section, path.name))
                elif path.suffix in (".webp", ".jpg"):
                    self._copy(section, path.name)
        short = short_names(record.name for record in section.candidates)
        candidates = [
            held.model_dump(exclude={"preview", "views", "columns"})
            | record.model_dump(include={"name", "params", "series"})
            | {"short": short[record.name]}
            | {"bytes": sizes.get(held.stem, 0), "has_details": f"{held.stem}-details" in sizes}
            for record in sorted(section.candidates, key=_along_the_sweep)
            if (held := section.samples.get(record.name))
        ]
        best_first = [name for name in in_rank_order(self._results, section) if name in section.samples]
        leader = next((name for name in best_first if section.samples[name].shown), best_first[0])
        self._script(section, "samples", {"candidates": candidates, "leader": leader, "is_sweep": section.is_sweep})
        return {
            "folder": Markup(section.name),
            "cap": EXPLORER_CAP,
            "megabytes": explorer_bytes(len(self._results.sections)) // 10**6,
            "site_megabytes": SITE_BYTES // 10**6,
        }
