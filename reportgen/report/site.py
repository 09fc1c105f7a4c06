"""The MkDocs site: its configuration, building it and serving it."""

import functools
import logging
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import yaml

from reportgen.core.errors import InputError
from reportgen.core.files import write_text
from reportgen.report.templating import BUILT_IN


def site_settings() -> dict[str, Any]:
    return yaml.safe_load((BUILT_IN / "mkdocs.yml").read_bytes())


def write_site_config(folder: Path, name: str, nav: list[dict[str, Any]]) -> None:
    config = {"site_name": name, **site_settings(), "nav": nav}
    write_text(folder / "mkdocs.yml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))


def build_site(folder: Path) -> None:
    from mkdocs.commands.build import build
    from mkdocs.config import load_config

    logging.getLogger("mkdocs").setLevel(logging.WARNING)
    build(load_config(str(folder / "mkdocs.yml")))
    # The sitemap is empty without a site address, and holds the date of the build; the rest is never loaded.
    site = folder / "site"
    for path in (*site.glob("sitemap.xml.gz"), *site.rglob("*.map")):
        path.unlink()


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass


def site_server(report: Path, port: int) -> ThreadingHTTPServer:
    """A server for the built site, reachable from this machine only."""
    if not (report / "site" / "index.html").is_file():
        raise InputError(f"{report} has no site; `reportgen render` builds one from saved results")
    try:
        return ThreadingHTTPServer(("127.0.0.1", port), functools.partial(_QuietHandler, directory=report / "site"))
    except OSError as error:
        raise InputError(
            f"cannot serve on port {port}: {error.strerror}; choose one with `reportgen serve --port`"
        ) from error
