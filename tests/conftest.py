"""What several test folders share."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)  # milliseconds, for a busy machine

CHROMIUM_EXECUTABLES = "chromium-headless-shell", "google-chrome", "chromium"  # fastest first


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With RIDGELESS_REQUIRE_ALL set, as in CI, a test that would be skipped fails."""
    report = yield
    if report.skipped and os.environ.get("RIDGELESS_REQUIRE_ALL"):
        report.outcome = "failed"
        report.longrepr = f"RIDGELESS_REQUIRE_ALL forbids this skip: {report.longrepr}"
    return report


@pytest.fixture
def root(pytestconfig):
    return pytestconfig.rootpath


# Not for the whole session: Playwright holds this thread's event loop while it runs.
@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, CHROMIUM_EXECUTABLES)), None)
    if not path:
        pytest.skip("Chromium is not installed, so the browser tests did not run")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
