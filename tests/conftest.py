import os

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from benchmarks.support import DATA, write_stand_in_weights
from reportgen.cli import main
from reportgen.networks.weights import WeightsUnavailableError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"  # The tests run side by side, and idle OpenMP threads spin.
settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory):
    """One cache for the session, so that each network is converted once."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REPORTGEN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def empty_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("empty-cache")
    monkeypatch.setenv("REPORTGEN_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def shared():
    if not DATA.is_dir():
        pytest.skip("the real test data is not beside this checkout")
    return DATA


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    try:
        return write_stand_in_weights(tmp_path_factory.mktemp("weights") / "stand-in.pth")
    except WeightsUnavailableError as error:
        pytest.skip(str(error))


@pytest.fixture
def cli():
    """Run a command in this process. A traceback fails the test."""
    return lambda *arguments: CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)
