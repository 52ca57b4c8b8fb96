import os

import pytest

from support.web import WebServer


@pytest.fixture
def web(monkeypatch):
    pytest.importorskip("obstore")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with WebServer() as server:
        yield server
