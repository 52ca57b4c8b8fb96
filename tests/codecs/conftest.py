import pytest

from headrace._bench.codecs.data import make


@pytest.fixture(scope="session")
def table():
    """A few kilobytes of each kind of column."""
    return b"".join(make(kind, 1600) for kind in ("keys", "prices", "dates", "text"))
