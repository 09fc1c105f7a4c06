"""New results do not hide a rejection."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.support import pictures


@pytest.mark.parametrize("check", ["The licence fits.", "The licence is fine."])
def test_an_earlier_rejection_shows_until_its_own_signer_signs(check, cli):
    def run(wording, *flags):
        images = {"reference": "real.npz", "candidates": "model.npz", "encoders": "pixels", "metrics": "fid"}
        Path("reportgen.yml").write_text(json.dumps({"human_checks": wording, "images": images}))
        return cli("run", "--no-site", *flags).output

    def shown(terminal):
        assert cli("card").exit_code == 0
        pages = (Path("report", name).read_text() for name in ("docs/index.md", "card/README.md"))
        return ["Legal" in text and "No consent" in text for text in (terminal, *pages)]

    np.savez("real.npz", pictures(20, 0))
    np.savez("model.npz", pictures(20, 1))
    run("The licence fits.")
    cli("sign", "--by", "Legal", "--check", 1, "--reject", "--note", "No consent")
    assert "not taken back: “The licence fits.” Note: No consent" in run(check, "--gate", "fid <= 999")
    assert shown(cli("sign", "--by", "The author", "--check", 1).output) == [True] * 3
    assert shown(cli("sign", "--by", "Legal", "--check", 1).output) == [False] * 3
