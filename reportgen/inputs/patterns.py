"""A path with fields, such as `ckpt/step-{step}.npz`, and the sets that it matches."""

import os
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from reportgen.core.params import NUMBER
from reportgen.inputs.file_lists import is_hidden, is_written_by_reportgen

FIELD = re.compile(r"\{(?P<field>[^\W\d]\w*)(?::[^{}/]*)?\}")
"""What follows a colon, as in `{step:06d}`, says nothing that the file names do not."""
_TOKEN = re.compile(rf"\{{\{{|\}}\}}|{FIELD.pattern}|\[[^]{{]+]|.", re.DOTALL)

Texts = dict[str, str]
"""What each field stands for in one match."""


def filled(text: str, texts: Mapping[str, object]) -> str:
    """With the fields that are given replaced, and doubled braces made single."""

    def replacement(token: re.Match[str]) -> str:
        return token[0][0] if token[0] in ("{{", "}}") else str(texts.get(token["field"], token[0]))

    return _TOKEN.sub(replacement, text)


def fields_in(text: str) -> list[str]:
    return list(dict.fromkeys(token["field"] for token in _TOKEN.finditer(text) if token["field"]))


def _regex(part: str, known: Texts) -> re.Pattern[str]:
    pieces, seen = [], set()
    for token in _TOKEN.finditer(part):
        text, field = token[0], token["field"]
        if field in known:
            pieces.append(re.escape(known[field]))
        elif field:
            # A whole number is tried first, so that `{step}-{lr}` splits `100-1e-4` where its writer did.
            pieces.append(f"(?P={field})" if field in seen else f"(?P<{field}>{NUMBER}|.+)")
            seen.add(field)
        elif text in ("*", "?"):
            pieces.append(".*(?!(?<=[0-9])[0-9])" if text == "*" else ".")
        elif text.startswith("[") and len(text) > 1:
            members = re.escape(text[1:-1].removeprefix("!")).replace(r"\-", "-")
            pieces.append(f"(?:{re.escape(text)}|[{'^' * (text[1] == '!')}{members}])")
        else:
            pieces.append(re.escape(text[0]))
    return re.compile("".join(pieces), re.DOTALL)


def _listed(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not is_hidden(path.name)) if folder.is_dir() else []


def _walk(path: Path, parts: Sequence[str], known: Texts) -> Iterator[tuple[Path, Texts]]:
    if not parts:
        yield path, known
    elif parts[0] == "**":
        yield from _walk(path, parts[1:], known)
        for inner in (inner for inner in _listed(path) if inner.is_dir() and not inner.is_symlink()):
            if not is_written_by_reportgen(inner):
                yield from _walk(inner, parts, known)
    elif os.path.lexists(path / parts[0]):
        yield from _walk(path / parts[0], parts[1:], known)
    else:
        regex = _regex(parts[0], known)
        for inner in _listed(path):
            if (match := regex.fullmatch(inner.name)) and not is_written_by_reportgen(inner):
                yield from _walk(inner, parts[1:], known | match.groupdict())


def _array_names(path: Path) -> list[str]:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist()]
    return []


class Pattern:
    """Globs and `::KEY` stay in the path of each match, and mean there what they mean in any set."""

    def __init__(self, written: str, base: Path) -> None:
        self.written, self._base = written, base
        parts = Path(written).expanduser().parts
        # A name that exists is taken as it is, whatever braces it has.
        depth = next((at for at in range(len(parts)) if not os.path.lexists(base.joinpath(*parts[: at + 1]))), None)
        self._root, self._rest = Path(*parts[:depth]), "" if depth is None else "/".join(parts[depth:])
        self.fields = fields_in(self._rest)
        if not self.fields:
            raise ValueError(f"the sweep '{written}' has no field; write one like 'ckpt/step-{{step}}.npz'")
        if re.search(r"\}\{", "".join("{}" if token["field"] else "." for token in _TOKEN.finditer(self._rest))):
            raise ValueError(f"the sweep '{written}' has two fields with nothing between them to tell them apart")

    def path(self, texts: Texts) -> str:
        return str(self._root / filled(self._rest, texts))

    def _found(self) -> Iterator[Texts]:
        files, _, key = self._rest.rpartition("::") if "::" in self._rest else (self._rest, "", "")
        found = list(_walk(self._base / self._root, files.split("/"), {}))
        if files.endswith("}") and any(path.is_dir() for path, _ in found):  # step-100/, and not step-100.log too.
            found = [(path, texts) for path, texts in found if path.is_dir()]
        for path, texts in found:
            if fields_in(key):
                matches = map(_regex(key, texts).fullmatch, _array_names(path))
                yield from (texts | match.groupdict() for match in matches if match)
            else:
                yield texts

    def matches(self) -> list[Texts]:
        try:
            distinct = {tuple(texts[field] for field in self.fields) for texts in self._found() if texts}
        except re.error as error:
            raise ValueError(f"the sweep '{self.written}' is no valid glob: {error.msg}") from error
        if not distinct:
            names = [path.name for path in _listed(self._base / self._root)]
            held = ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if names[3:] else "")
            folder = f"'{self._root}'" if self._root.parts else "the folder"
            raise ValueError(f"the sweep '{self.written}' matches nothing; {folder} holds {held or 'no files'}")
        return [dict(zip(self.fields, values, strict=True)) for values in sorted(distinct)]
