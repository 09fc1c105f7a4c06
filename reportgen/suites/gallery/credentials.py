"""C2PA Content Credentials, checked without the network."""

import json
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import c2pa

from reportgen.core.errors import InputError
from reportgen.suites.gallery.evidence import CredentialsState

_STATES: dict[str, CredentialsState] = {"Trusted": "valid", "Valid": "untrusted"}
_UNTRUSTED = "signingCredential.untrusted"
_IN_WORDS = {
    "assertion.dataHash.mismatch": "the file was changed after signing",
    "assertion.hashedURI.mismatch": "a signed statement was changed",
    "claimSignature.mismatch": "the signature does not match",
    "ingredient.manifest.missing": "an earlier step's credentials are missing",
    "signingCredential.expired": "the signer's certificate has expired",
    "manifest.unreadable": "they cannot be read",
}
# A picture can name addresses for its manifest, its certificate's status and its signer's identity.
_OFFLINE: dict[str, Any] = {
    "verify": {"remote_manifest_fetch": False, "ocsp_fetch": False},
    "core": {"allowed_network_hosts": [], "decode_identity_assertions": False},
}


@dataclass(frozen=True, slots=True)
class Credentials:
    state: CredentialsState = "absent"
    signer: str = ""
    failures: tuple[str, ...] = ()
    """The standard's codes for the checks that failed."""
    source_types: tuple[str, ...] = ()
    """The IPTC digital source types that it declares."""

    @property
    def problem(self) -> str:
        """The failures in plain words, where there are such words."""
        return "; ".join(dict.fromkeys(_IN_WORDS.get(code, code) for code in self.failures))


class CredentialsReader:
    def __init__(self, trust_anchors: Path | None = None) -> None:
        settings = _OFFLINE.copy()
        try:
            if trust_anchors:
                certificates = trust_anchors.read_text(encoding="utf-8-sig")
                if "BEGIN CERTIFICATE" not in certificates:
                    raise ValueError("it holds none")
                # c2pa takes any text, and then trusts nobody. Only comments between the certificates are not ASCII.
                parser = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                parser.load_verify_locations(cadata=certificates.encode("ascii", "replace").decode())
                settings["trust"] = {"trust_anchors": certificates}
            self._context = c2pa.Context.from_dict(settings)
        except ssl.SSLError as error:
            raise InputError(f"{trust_anchors} must hold certificates in PEM form: one of them is damaged") from error
        except (OSError, ValueError, c2pa.C2paError) as error:
            raise InputError(f"{trust_anchors} must hold certificates in PEM form: {error}") from error

    def read(self, path: Path) -> Credentials:
        # Given a path instead of a stream, the library would also read files that lie beside the picture.
        with path.open("rb") as stream:
            try:
                with c2pa.Reader(None, stream, context=self._context) as reader:
                    return _summary(json.loads(reader.json()))
            except (c2pa.C2paError.ManifestNotFound, c2pa.C2paError.NotSupported):
                return Credentials()
            except c2pa.C2paError as error:
                if isinstance(error, c2pa.C2paError.RemoteManifest) or str(error).startswith("Remote"):
                    return Credentials("remote")
                # The library also fails on damaged pictures that never had credentials.
                has_manifest = b"jumdc2pa" in path.read_bytes()
                return Credentials("invalid", failures=("manifest.unreadable",)) if has_manifest else Credentials()


def _source_types(data: Any) -> Iterator[str]:
    """Signers put the key in actions, their templates and parameters, and metadata, with or without a namespace."""
    for key, value in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
        if isinstance(value, str) and value and str(key).lower().endswith("digitalsourcetype"):
            yield value.rpartition("/")[2]
        else:
            yield from _source_types(value)


def _summary(store: dict[str, Any]) -> Credentials:
    manifests = store.get("manifests", {})
    signature = manifests.get(store.get("active_manifest"), {}).get("signature_info", {})
    codes = (status["code"] for status in store.get("validation_status", []))
    assertions = [manifest.get("assertions") for manifest in manifests.values()]
    return Credentials(
        _STATES.get(store.get("validation_state", ""), "invalid"),
        signature.get("issuer") or "",
        tuple(sorted(set(codes) - {_UNTRUSTED})),
        tuple(sorted(set(_source_types(assertions)))),
    )
