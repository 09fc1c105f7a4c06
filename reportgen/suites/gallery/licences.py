"""Licence names as SPDX has them, and the terms that may stand against a use."""

import functools
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from reportgen.inputs.receipts import reserves_rights

Use = Literal["commercial", "modified", "relicensed"]

_AGAINST: dict[Use, tuple[str, str]] = {
    "commercial": ("NC", "it is non-commercial, and the use is commercial"),
    "modified": ("ND", "it forbids sharing changed versions"),
    "relicensed": ("SA", "it is share-alike, and the use passes it on under other terms"),
}
_CREATIVE_COMMONS_WORDS = {
    r"^(https?://)?(www\.)?creativecommons\.org/(licenses|publicdomain)/|^creative commons": "cc ",
    r"^(?=attribution.*\d\.\d)": "cc ",
    r"/(deed|legalcode)[\w.-]*$|\b(international|unported|generic|universal|licen[cs]e|deed)\b": " ",
    r"attribution": "by",
    r"non[ -]?commercial": "nc",
    r"share[ -]?alike": "sa",
    r"no[ -]?deriv\w*( works)?": "nd",
    r"^cc[ -]*(cc0|zero|0)( public domain dedication)?": "cc0",
    r"(?<![\w.])v?([1-4])(\.0)?(?![\d.])": r"\1.0",
}
_NAME_AND_ABBREVIATION = re.compile(r"(.+)\((cc[ -]?(?:by|0)[^()]*)\)(.*)")
_NO_LICENCE = re.compile(r"(licenseref-)?(arr|proprietary|(un|not )licen[cs]ed|no licen[cs]e|in copyright)")
_COPYRIGHT_NOTICE = re.compile(r"^(licenseref-)?(copyright|copr\b)|©|\(c\)")
_GRANT = re.compile(
    r"\b(cc(0|by)?|creative ?commons|attribution|mit|isc|apache|bsd|[al]?gpl\w*|gfdl|mpl|odbl|public domain|expired"
    r"|free(ly)?|some rights|(?<!no )(?<!not )(?<!without )(licen[cs]ed?|permission|permitted))\b"
)
"""Words by which a copyright notice goes on to allow some use."""
_FREE = re.compile(r"CC0-1\.0|CC-PDM-1\.0|CC-PDDC|PDDL-1\.0|Unlicense|MIT(-0)?|ISC|Apache-2\.0|0BSD|BSD-[23]-Clause")
_COPYLEFT = re.compile(r"([AL]?GPL|GFDL|LAL|ODbL)-\S+")


@dataclass(frozen=True)
class Licence:
    name: str
    """The SPDX name where there is one, else what was written."""
    terms: frozenset[str] | None = None
    """Of NC, ND and SA. None where they are not known here."""
    granted: bool = True

    def conflicts(self, uses: Collection[Use]) -> list[str]:
        """Why a person should read this licence before going ahead."""
        if not uses:
            return []
        if not self.granted:
            return ["no licence is granted" if self.name else "none is stated"]
        if self.terms is None:
            return ["its terms are not known to reportgen"]
        return [reason for use, (term, reason) in _AGAINST.items() if use in uses and term in self.terms]


def _grants_nothing(text: str) -> bool:
    is_bare_notice = _COPYRIGHT_NOTICE.search(text) and not _GRANT.search(text)
    return bool(not text or reserves_rights(text) or _NO_LICENCE.fullmatch(text) or is_bare_notice)


def _spdx(text: str) -> str | None:
    try:
        return str(canonicalize_license_expression(text))
    except InvalidLicenseExpression:
        return None


@functools.lru_cache(4096)
def read_licence(written: str) -> Licence:
    text = " ".join(re.sub("[‐‑–]", "-", written[:300].lower()).split()).removesuffix(".")
    if _grants_nothing(text):
        return Licence(written, granted=False)
    if both := _NAME_AND_ABBREVIATION.fullmatch(text):
        in_words, abbreviated = read_licence(both[1] + both[3]), read_licence(both[2])
        if in_words.terms != abbreviated.terms:
            return Licence(written)
        return Licence(_spdx(in_words.name) or _spdx(abbreviated.name) or written, in_words.terms)
    if re.fullmatch(r"pd|public[ _-]domain", text):
        return Licence("Public domain", frozenset())
    for pattern, replacement in _CREATIVE_COMMONS_WORDS.items():
        text = re.sub(pattern, replacement, text)
    dashed = "-".join(re.findall(r"[^\s/_,-]+", text)).upper()
    dashed = {"CC0": "CC0-1.0", "CC-MARK-1.0": "CC-PDM-1.0"}.get(dashed, dashed)
    name = _spdx(written[:300]) or _spdx(dashed)
    # Without its version a Creative Commons licence has no SPDX name, but its terms are plain.
    if parts := re.fullmatch(r"CC-BY((?:-(?:NC|ND|SA))*)(-\d\.\d(-[A-Z]+)?)?", name or dashed):
        return Licence(name or written, frozenset(parts[1].split("-")[1:]))
    if name and _FREE.fullmatch(name):
        return Licence(name, frozenset())
    return Licence(name or written, frozenset({"SA"}) if name and _COPYLEFT.fullmatch(name) else None)
