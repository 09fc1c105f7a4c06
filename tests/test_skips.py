"""Under --no-skips, only missing hardware excuses a test. Tests on absent data are left out, with a line."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT

TESTS = """
import pytest

@pytest.fixture
def weights():
    pytest.skip("cannot download")

def test_download(weights): ...

@pytest.mark.hardware
@pytest.mark.skipif(True, reason="no GPU")
def test_gpu(): ...

def test_data(shared): ...

@pytest.mark.real_data
def test_marked(): ...
"""


def outcomes(data, *options):
    Path("test_some.py").write_text(TESTS)
    Path("test_peer.py").write_text("import pytest\npytest.importorskip('a_peer_that_is_absent')\n")
    Path("pytest.ini").write_text("[pytest]\nmarkers =\n  hardware\n  real_data\n")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.conftest", "--continue-on-collection-errors"]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "REPORTGEN_DATA": data, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run([*command, *options], env=environment, capture_output=True, text=True, check=False)
    counts = {name: int(count) for count, name in re.findall(r"(\d+) ([a-z]+)", done.stdout.splitlines()[-1])}
    return done.returncode, counts, done.stdout


def test_a_skip_fails_unless_hardware_is_missing():
    status, counts, output = outcomes(".", "--no-skips")
    assert (status, counts) == (1, {"passed": 2, "skipped": 1, "errors": 2})
    assert "cannot download" in output and "a_peer_that_is_absent" in output and "real data" not in output


def test_tests_on_absent_data_are_left_out_openly():
    status, counts, output = outcomes("absent")
    assert (status, counts) == (0, {"skipped": 3, "deselected": 2})
    assert "The tests on real data did not run: absent is absent" in output
