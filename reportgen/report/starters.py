"""The plans that `reportgen init` starts from."""

from pathlib import Path

from reportgen.core.errors import InputError
from reportgen.report.templating import BUILT_IN


def write_starter(folder: Path, role: str) -> Path:
    path = folder / "reportgen.yml"
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write((BUILT_IN / "plans" / f"{role}.yml").read_bytes())
    except FileExistsError as error:
        raise InputError(f"{path} exists already, and is left as it is") from error
    return path
