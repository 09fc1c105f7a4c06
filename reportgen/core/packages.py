"""The versions of installed packages, without importing them."""

from contextlib import suppress
from importlib import metadata


def installed_versions(*names: str) -> dict[str, str]:
    """Packages that are not installed are left out."""
    versions = {}
    for name in names:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
