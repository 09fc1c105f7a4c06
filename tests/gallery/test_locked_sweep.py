import shutil
from pathlib import Path

import reportgen
from reportgen.lock import freeze
from reportgen.plan import load_plan


def test_a_sweep_with_its_own_receipts_is_as_declared_until_they_change(folder):
    for step in (1, 2):
        shutil.copytree(folder, f"step-{step}")
    for name in ("swept.csv", "other.csv"):
        Path(name).write_text(f"file,alt_text\ncat.jpg,{name}\n")
    candidates = "[{sweep: 'step-{step}', receipts: swept.csv}, {path: photos, receipts: other.csv}]"
    Path("reportgen.yml").write_text(f"gallery:\n  candidates: {candidates}\n")
    freeze(load_plan(Path("reportgen.yml"), freezing=True))
    assert reportgen.run(site=False).declaration.changes == []
    Path("swept.csv").write_text("file,alt_text\ncat.jpg,changed\n")
    changes = reportgen.run(site=False).declaration.changes
    assert [change.key for change in changes] == ["gallery.candidates.0.receipts (SHA-256)"]
