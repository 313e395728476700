"""Fixtures for the console's tests."""

import pytest

from support.browser import launch_chromium


@pytest.fixture(scope="class")
def browser():
    """Class-scoped, because no other event loop can run while Playwright's is active."""
    with launch_chromium() as chromium:
        yield chromium
