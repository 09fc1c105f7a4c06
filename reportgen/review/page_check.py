"""Whether a report's pages and card are the ones that its results give."""

import difflib
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from reportgen.core.folder import OwnedFolder
from reportgen.core.hashing import file_digest
from reportgen.core.results import SCHEMA, Results
from reportgen.core.store import CUSTOM, was_edited
from reportgen.measuring import package_versions
from reportgen.pipeline import publish
from reportgen.report.card import CARD, is_current


def _first_difference(actual: Path, expected: Path) -> str:
    if actual.suffix not in (".md", ".html", ".yml"):
        return ""
    due, found = (path.read_text(encoding="utf-8", errors="replace").splitlines() for path in (expected, actual))
    changed = [line for line in difflib.unified_diff(due, found, n=0) if line[:2] not in ("--", "++", "@@")]
    return "".join(
        f"\n      {line[0]} {json.dumps(line[1:].strip()[:160], ensure_ascii=False)}" for line in changed[:2]
    )


def _files(folder: Path, *roots: str) -> set[str]:
    paths = (path for root in roots for path in (folder / root).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix() for path in paths}


def is_of_another_release(results: Results) -> bool:
    return results.schema_version < SCHEMA or results.versions.get("reportgen") != package_versions()["reportgen"]


class PageCheck:
    """Other versions write other bytes. What they wrote is held to its recorded hash instead."""

    def __init__(self, results: Results, folder: Path) -> None:
        self._results, self._folder, self._written = results, folder, OwnedFolder(folder).written()
        self._others = {name for name, version in package_versions().items() if results.versions.get(name) != version}
        if is_of_another_release(results):
            self._others.add("reportgen")
        self.only_hashed = False

    def _may_differ(self, name: str) -> bool:
        is_drawn = name.startswith("site/") or name.endswith(".svg")
        return bool(self._others & ({"reportgen", "matplotlib", "mkdocs-material"} if is_drawn else {"reportgen"}))

    def _by_hash(self, name: str) -> Iterator[str]:
        path = self._folder / name
        if (file_digest(path) if path.exists() else None) != self._written.get(name):
            yield f"{name} was edited after reportgen wrote it" if path.exists() else f"{name} is missing"

    def site(self) -> Iterator[str]:
        if not (self._folder / "docs").is_dir():
            return
        roots = [root for root in ("docs", "site") if (self._folder / root).is_dir()]  # A clone often lacks the site.
        with tempfile.TemporaryDirectory(prefix="reportgen-") as scratch:
            folder, fresh = self._folder, Path(scratch)
            publish(self._results.model_copy(deep=True), folder, fresh, folder, custom=folder / CUSTOM)
            for name in sorted({"mkdocs.yml", *_files(fresh, *roots), *_files(folder, *roots)}):
                yield from self._compare(name, fresh / name)

    def _compare(self, name: str, expected: Path) -> Iterator[str]:
        actual = self._folder / name
        if actual.exists() and expected.exists() and actual.read_bytes() == expected.read_bytes():
            return
        if not expected.exists() and name not in self._written:
            if actual.suffix in (".md", ".html", ".js"):
                yield f"{name} was added, and does not come from the results"
        elif self._may_differ(name):
            self.only_hashed = True
            yield from self._by_hash(name)
        elif not actual.exists():
            yield f"{name} is missing"
        elif not expected.exists():
            yield f"{name} does not come from the results"
        else:
            yield f"{name} does not follow from the results{_first_difference(actual, expected)}"

    def card(self) -> Iterator[str]:
        """The author's own text in the card is theirs to change."""
        if not (self._folder / CARD).is_file() or was_edited(self._folder):
            return
        for name in sorted(_files(self._folder, "card") & self._written.keys() - {CARD}):
            yield from self._by_hash(name)
        if is_current(self._folder):
            return
        if self._may_differ(CARD):
            self.only_hashed = True
            yield from self._by_hash(CARD)
        else:
            yield f"{CARD} was edited, or is older than the results or signatures; `reportgen card` writes it again"
