import shutil
import subprocess
import threading
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from reportgen.report.site import site_server
from tests.support import REPORTGEN


@pytest.fixture(scope="session")
def demo(tmp_path_factory, session_cache):
    """The whole demo, run once as a user runs it."""
    folder = tmp_path_factory.mktemp("demo") / "report"
    done = subprocess.run([*REPORTGEN, "demo", "--out", folder], capture_output=True, text=True, check=False)
    if "cannot download" in done.stderr:
        pytest.skip(done.stderr.splitlines()[-1])
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Serve a report and open a page. A request that leaves the site, or any error, fails the test."""

    @contextmanager
    def visiting(report, **options):
        with site_server(report, 0) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            origin, faults = f"http://127.0.0.1:{server.server_port}/", []
            context = browser.new_context(base_url=origin, **options)
            context.route(
                lambda url: not url.startswith(origin), lambda route: (faults.append(route.request.url), route.abort())
            )
            page = context.new_page()
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("response", lambda response: response.status >= 400 and faults.append(response.url))
            try:
                yield page
            finally:
                context.close()
                server.shutdown()
            assert faults == []

    return visiting
