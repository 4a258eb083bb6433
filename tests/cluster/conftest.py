import os

import pytest
from web_store import web_store


@pytest.fixture
def store(monkeypatch, tmp_path):
    """The server of `s3://bucket` and of `store.url`, both of which are `store.folder`."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "SSL_CERT")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    with web_store("served") as running:
        monkeypatch.setenv("AWS_ENDPOINT_URL", running.endpoint)
        yield running


@pytest.fixture(params=["http", "s3"])
def base(request, store):
    return store.url if request.param == "http" else "s3://bucket"
