"""Putting a report's pages into a folder of another MkDocs site."""

import shutil
from pathlib import Path

from reportgen.core.files import write_text
from reportgen.core.folder import OwnedFolder

# The host's mkdocs.yml is not ours to change, so each page loads the report's styles itself. MkDocs rewrites
# Markdown links for the host's URL style but not HTML ones, so the script reads the folder from a hidden link.
_LOADER = """
[](assets/report.css){ .rg-asset hidden="hidden" }[](assets/report.js){ .rg-asset hidden="hidden" }
<script>
for (const link of document.querySelectorAll("a.rg-asset")) {
  const isStyle = link.pathname.endsWith(".css");
  const loader = document.createElement(isStyle ? "link" : "script");
  document.head.append(Object.assign(loader, isStyle ? { rel: "stylesheet", href: link.href } : { src: link.href }));
}
</script>
"""


def embed_pages(report: Path, destination: Path) -> None:
    """Only what reportgen wrote goes there. A report without pages takes the earlier ones away."""
    names = [name.removeprefix("docs/") for name in OwnedFolder(report).written() if name.startswith("docs/")]
    folder = OwnedFolder(destination)
    entries = {name.partition("/")[0] for name in names} | folder.written_entries()
    if not entries:
        return
    with folder.replacing(entries) as staging:
        for name in names:
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(report / "docs" / name, staging / name)
        for page in staging.glob("*.md"):
            write_text(page, page.read_text(encoding="utf-8") + _LOADER)
