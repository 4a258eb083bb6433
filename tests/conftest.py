import signal

import pytest

pytest.register_assert_rewrite("checks", "copies", "proofs", "support")

# A shell has its background jobs ignore SIGINT, and dicer would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
