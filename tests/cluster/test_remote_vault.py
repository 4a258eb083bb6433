"""A vault in a bucket that is far away, or withholds some rights."""

import shutil
from pathlib import Path

import pytest
import tifffile

from support import files_in, noise, run, run_json, tree_of
from vaults import SERIES, make_lab

VAULT = "s3://bucket/vault"


def deletes(request):
    return request.method == "DELETE" or "uploads" in request.query


@pytest.mark.parametrize("steps", [["--verify"], ["--part=0/2", "--part=1/2", "--finish"]])
def test_archive_needs_no_right_to_delete(store, steps):
    make_lab()
    tifffile.imwrite("lab/large.tif", noise((5, 500, 500)))
    store.refuse(deletes)
    for step in steps:
        run("archive", "lab", VAULT, *SERIES, step)
    assert ".dicer-work" not in str(run_json("verify", "--strict", "lab", VAULT))
    before = files_in(store.folder)
    run("archive", "lab", VAULT, *SERIES)
    assert files_in(store.folder) == before

    Path("lab/notes.txt").write_text("later notes")
    store.refuse(lambda seen: deletes(seen) or (seen.method == "PUT" and "index" in seen.key))
    run("archive", "lab", VAULT, *SERIES, status=2)
    assert "unfinished" in run("verify", VAULT, status=1).stderr
    store.refuse(deletes)
    run("archive", "lab", VAULT, *SERIES)
    run("verify", "--strict", "lab", VAULT)

    shutil.copytree(store.folder / "vault", "downloaded")
    run("verify", "--strict", "lab", "downloaded")
    Path("lab/more.txt").write_text("more")
    store.refuse(lambda request: False)
    for vault in (VAULT, "downloaded"):
        run("archive", "lab", vault, *SERIES, "--no-sync")
        run("verify", "--strict", "lab", vault)
    assert not files_in(store.folder / "vault/.dicer-work")


def test_restore_needs_no_listing(store, base):
    make_lab()
    run("archive", "lab", VAULT, *SERIES)
    store.hide_absences()
    run("restore", f"{base}/vault", "back")
    assert tree_of("back") == tree_of("lab")


def test_each_small_file_of_a_vault_is_fetched_once(store):
    make_lab()
    run("archive", "lab", VAULT, *SERIES)
    store.delay = 0.005
    for command in (["verify", "lab", VAULT], ["restore", VAULT, "back"]):
        store.log.clear()
        store.most_waiting = 0
        run(*command, "--threads=1")
        keys = [seen.key for seen in store.log if "/a.tif.ome.zarr/" in seen.key]
        assert len(keys) == len(set(keys)) and store.most_waiting >= 4
