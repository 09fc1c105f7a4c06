"""What new results mean for the signatures, card and handouts of the report that they replace."""

from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from reportgen.core.errors import InputError
from reportgen.core.folder import OwnedFolder
from reportgen.core.hashing import file_digest
from reportgen.core.progress import log
from reportgen.core.results import Results, Section
from reportgen.core.signatures import SIGNATURES_FILE, read_signatures
from reportgen.core.store import load_results
from reportgen.report.card import FIGURES

_HOLD_PICTURES = ("handout-*.html", f"card/{FIGURES}/*")


def _exhibits(sections: list[Section]) -> dict[str, str]:
    """The hash of each saved picture, and of each array that a figure is drawn from."""
    return {name: sha for section in sections for name, sha in section.files.items() if name.startswith("data/")}


def _withdraws(before: Results, after: Results, suite: str) -> bool:
    """Whether something that a suite showed is gone because it is private now, not because the samples are others."""
    old, new = ([section for section in results.sections if section.suite == suite] for results in (before, after))
    kept = _exhibits(new)
    gone = [name for name, sha in _exhibits(old).items() if sha not in kept.values()]
    if not gone or after.plan.get("show_sources"):
        return False
    if before.plan.get("show_sources"):
        return True
    withheld_before, withheld = (sum(section.withheld for section in sections) for sections in (old, new))
    withholds_more, has_same_seeds = withheld > withheld_before, before.plan["seeds"] == after.plan["seeds"]
    if any(name not in kept for name in gone):
        return withholds_more or (withheld > 0 and has_same_seeds)
    # A contact sheet keeps its name when it loses a picture.
    inputs_before, inputs = ({i.sha256 for s in sections for i in s.inputs} for sections in (old, new))
    return withholds_more and has_same_seeds and inputs_before <= inputs


class ReplacedReport:
    """The report in a folder before a run, if there is one."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._results: Results | None = None
        with suppress(InputError):
            self._results = load_results(folder)
        self._digest = self._results.digest if self._results else None
        self._signers = {signature.by for signature in read_signatures(folder) if signature.results == self._digest}

    def check_replaceable(self, human_checks: list[str]) -> None:
        """A plan with nothing to sign is not the one that was signed, and only shares its default folder."""
        if self._signers and not human_checks:
            raise InputError(
                f"{self._folder} holds a signed report of another plan; "
                f"choose another --out, or delete its {SIGNATURES_FILE}"
            )

    def settle_outdated(self, results: Results) -> None:
        """Say what the new results outdate, and remove what may still hold a picture that they withdraw."""
        before = self._results
        if before and any(_withdraws(before, results, section.suite) for section in before.sections):
            self._remove_pictures()
        if self._digest in (None, results.digest):
            return
        if self._signers:
            log.warning("The results changed, so the signatures of %s are void.", ", ".join(sorted(self._signers)))
        entries = [entry for entry in OwnedFolder(self._folder).written_entries() if (self._folder / entry).exists()]
        if outdated := sorted(entry for entry in entries if entry.startswith(("card", "handout-", "answers-"))):
            log.warning("These show the earlier results until they are written again: %s", ", ".join(outdated))

    def _remove_pictures(self) -> None:
        removed, edited = [], []
        for name, sha in OwnedFolder(self._folder).written().items():
            path = self._folder / name
            if any(fnmatchcase(name, pattern) for pattern in _HOLD_PICTURES) and path.is_file():
                # The list of written files may come with someone else's report, so it must not lead out of the folder.
                if path.resolve().is_relative_to(self._folder.resolve()) and file_digest(path) == sha:
                    path.unlink()
                    removed.append(name)
                else:
                    edited.append(name)
        if removed:
            log.warning("A picture was withdrawn, so these were removed; write them again: %s", ", ".join(removed))
        if edited:
            log.warning("These may hold a withdrawn picture, but were edited and so are kept: %s", ", ".join(edited))
