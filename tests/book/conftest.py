"""The built book, served under a sub-path."""

import pytest

from book_pages import SITE
from web_server import serve_directory


@pytest.fixture(scope="session")
def built():
    if not (SITE / "index.html").exists():
        pytest.skip("the book is not built: run `make book`")
    return SITE


@pytest.fixture(scope="session")
def site_url(built):
    with serve_directory(built.parent) as server:
        yield f"{server.url}{built.name}/"


@pytest.fixture(scope="session")
def lite_site(built):
    if not (built / "lite").exists():
        pytest.skip("the book was built without npm")
    return built
