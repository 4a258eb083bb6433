import pytest

pytest.register_assert_rewrite("checks", "copies", "proofs", "support")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
