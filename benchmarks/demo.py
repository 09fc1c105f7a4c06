"""The demo with an empty cache (weights already downloaded), then again, and the commands that should be instant."""

import tempfile
from pathlib import Path

from benchmarks.support import REPORTGEN, timed


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        report, cache = Path(name) / "report", Path(name) / "cache"
        for label in ("demo", "demo again"):
            print(f"{label}: {timed([*REPORTGEN, 'demo', '--device', 'cpu', '--out', report], cache)}")
        print(f"render: {timed([*REPORTGEN, 'render', report], Path(name) / 'empty')}")
        print(f"--help: {min(timed([*REPORTGEN, '--help']).seconds for _ in range(3)):.2f} s")
