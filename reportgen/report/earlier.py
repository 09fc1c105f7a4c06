"""What new results mean for the signatures, card and handouts of the report that they replace."""

from contextlib import suppress
from pathlib import Path

from reportgen.core.errors import InputError
from reportgen.core.folder import OwnedFolder
from reportgen.core.progress import log
from reportgen.core.results import Results
from reportgen.core.signatures import SIGNATURES_FILE, read_signatures
from reportgen.core.store import load_results


class EarlierReport:
    """The report in a folder before a run, if there is one."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._digest = folder, None
        with suppress(InputError):
            self._digest = load_results(folder).digest
        self._signers = {signature.by for signature in read_signatures(folder) if signature.results == self._digest}

    def check_replaceable(self, human_checks: list[str]) -> None:
        """A plan with nothing to sign is not the one that was signed, and only shares its default folder."""
        if self._signers and not human_checks:
            raise InputError(
                f"{self._folder} holds a signed report of another plan; "
                f"choose another --out, or delete its {SIGNATURES_FILE}"
            )

    def warn_of_outdated(self, results: Results) -> None:
        if self._digest in (None, results.digest):
            return
        if self._signers:
            log.warning("The results changed, so the signatures of %s are void.", ", ".join(sorted(self._signers)))
        entries = OwnedFolder(self._folder).written_entries()
        if outdated := sorted(entry for entry in entries if entry.startswith(("card", "handout-", "answers-"))):
            log.warning("These show the earlier results until they are written again: %s", ", ".join(outdated))
