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


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail a test that skips, unless it is marked `hardware`.")


def _fail_if_skipped(report, node):
    is_skip = report.skipped and not hasattr(report, "wasxfail")
    if is_skip and node.config.getoption("no_skips") and not node.get_closest_marker("hardware"):
        *_, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"Only a test marked `hardware` may skip. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector)


def pytest_collection_modifyitems(config, items):
    """The real data is no part of the repository, so its tests are left out where it is absent."""
    if not DATA.is_dir():
        left_out = [item for item in items if "shared" in item.fixturenames or item.get_closest_marker("real_data")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]


def pytest_terminal_summary(terminalreporter):
    if not DATA.is_dir():
        terminalreporter.write_line(f"The tests on real data did not run: {DATA} is absent. Set REPORTGEN_DATA.")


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
    """The real data. A test that asks for it only while running must be marked `real_data`."""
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
