"""Signing a report's human checks."""

from collections.abc import Sequence
from pathlib import Path

from reportgen.core.errors import InputError
from reportgen.core.folder import OwnedFolder
from reportgen.core.progress import log
from reportgen.core.results import Results
from reportgen.core.signatures import Signature, add_signatures, last_words, read_signatures
from reportgen.core.store import load_results
from reportgen.pipeline import PAGES, render


def standing_signatures(folder: Path) -> list[Signature]:
    signatures = read_signatures(folder)
    return last_words(signatures, load_results(folder)) if signatures else []


def sign(folder: Path, by: str, numbers: Sequence[int], note: str = "", *, reject: bool = False) -> Results:
    """Sign or reject the checks with these numbers, counted from 1, and render the report again."""
    results = load_results(folder)
    checks = results.plan.get("human_checks", [])
    if not checks:
        raise InputError(f"the plan of {folder} has no human_checks to sign")
    if not by.strip():
        raise InputError("--by needs the signer's name")
    if not numbers or not all(1 <= number <= len(checks) for number in numbers):
        listing = "".join(f"\n  {number}. {check}" for number, check in enumerate(checks, 1))
        unknown = "".join(f"there is no check {number}; " for number in numbers if not 1 <= number <= len(checks))
        raise InputError(f"{unknown}name each check that you sign with --check N:{listing}")
    OwnedFolder(folder).check_untouched(PAGES)
    chosen = [checks[number - 1] for number in dict.fromkeys(numbers)]
    add_signatures(folder, results, chosen, by.strip(), note, reject)
    if (folder / "card").exists():
        log.warning("The card shows these checks as they were until it is written again.")
    return render(folder)
