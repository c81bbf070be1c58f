"""Settings for the tests and the solution notebooks alike."""

import pytest

from ridgeless.problems.record import RECORD_MIME_TYPE

SLOW_FIXTURES = {"browser", "needs_sandbox"}


def pytest_collectstart(collector):
    """nbval compares what a solution prints, and not the last digits of its recorded answers."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += (RECORD_MIME_TYPE,)


def pytest_itemcollected(item):
    """Derive the markers `site` and `slow` from a test's fixtures."""
    fixtures = set(getattr(item, "fixturenames", ()))
    if "built" in fixtures:
        item.add_marker(pytest.mark.site)
    if fixtures & SLOW_FIXTURES or item.path.suffix == ".ipynb":
        item.add_marker(pytest.mark.slow)
