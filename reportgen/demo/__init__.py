"""The demo: built-in data, small generators trained on the spot, and an ordinary plan that names them.

Each module in PARTS has `prepare(folder, seed)`. It writes its data into `folder` and returns the sections of
its suite as a plan would hold them, with paths relative to `folder`.
"""

import json
import shutil
import time
from importlib import import_module
from pathlib import Path

import yaml
from filelock import FileLock

from reportgen.core.cache import cache_folder, code_digest
from reportgen.core.files import replacing, write_text
from reportgen.core.progress import log

PARTS = ("images", "coverage", "scm", "gallery", "synthesis")


def write_demo_plan(seed: int = 0, parts: tuple[str, ...] = PARTS) -> Path:
    """Prepare the data, unless an earlier run of this code has, and return the plan's path."""
    folder = cache_folder("demo") / f"{code_digest()[:12]}-seed{seed}"
    folder.mkdir(exist_ok=True)
    plan = {
        "title": "reportgen demo",
        "intended_use": "To show what each measure reveals and what it hides, on generators trained for this report.",
        "seeds": [seed],
        "show_sources": True,
    }
    with FileLock(folder / ".lock"):
        for part in parts:
            sections = folder / f"{part}.json"
            if not sections.exists():
                started = time.perf_counter()
                log.info("Preparing the %s demo", part)
                shutil.rmtree(folder / part, ignore_errors=True)
                prepared = import_module(f"{__name__}.{part}").prepare(folder, seed)
                with replacing(sections) as path:
                    write_text(path, json.dumps(prepared))
                log.debug("That took %.1f s", time.perf_counter() - started)
            plan[part] = json.loads(sections.read_bytes())
        write_text(folder / "reportgen.yml", yaml.safe_dump(plan, sort_keys=False, allow_unicode=True))
    return folder / "reportgen.yml"
