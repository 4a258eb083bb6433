"""Later runs of `archive`: versions, repairs, and vaults whose record is gone."""

import os
import shutil
from pathlib import Path

import pytest
import tifffile
import zarr

from faulty import calls_of, remove
from support import assert_same, files_in, refusal, run, run_json, tree_of
from vaults import PLANES, SERIES, archive, entries, flip, make_lab, stored

OWN = ("manifest.json", "SHA256SUMS", "index.html")


@pytest.fixture(autouse=True)
def vault(in_empty_folder):
    make_lab()
    archive()


def again(*options):
    """The report of a run that leaves all that the vault holds as it is."""
    before = {name: data for name, data in files_in("vault").items() if name not in OWN}
    report = run_json("archive", "lab", "vault", "--no-sync", *SERIES, *options)
    assert before.items() <= files_in("vault").items()
    run("verify", "--strict", "lab", "vault")
    return report


def versions(path):
    return [entry["stored"] for entry in entries() if entry["path"] == path]


def assert_comes_back():
    run("restore", "vault", "back")
    assert tree_of("back") == tree_of("lab")


def test_a_run_with_nothing_to_do_reads_no_file_and_writes_nothing():
    archive()  # the files were so new that their stamps may not have counted
    calls = calls_of(["archive", "lab", "vault"], "read write sync rename remove")
    inside = [(kind, Path(path).name) for kind, path in calls if path.startswith(os.getcwd())]
    assert set(inside) == {("read", "manifest.json")}


def test_a_change_that_keeps_size_and_time_is_a_new_version():
    flip("lab/a.tif", -1)
    flip("lab/notes.txt")
    report = again()
    assert [report[key] for key in ("converted", "copied", "new_versions")] == [1, 1, 2]
    assert versions("a.tif") == ["a.tif.ome.zarr", "a.tif~2.ome.zarr"]
    assert versions("notes.txt") == ["notes.txt", "notes~2.txt"]
    assert_comes_back()


def test_the_same_contents_make_no_version():
    shutil.copytree("lab", "copy", symlinks=True, copy_function=shutil.copy)
    remove("lab")
    os.rename("copy", "lab")
    assert again()["unchanged"] == 11
    assert {entry["version"] for entry in entries()} == {1}
    assert_comes_back()


def test_files_that_have_gone_stay_and_their_names_can_return():
    remove("lab/*")
    tifffile.imwrite("lab/a.tif", PLANES[1:])
    os.mkdir("lab/a.tif.ome.zarr")
    Path("lab/a.tif.ome.zarr/note").write_text("a folder that is named like an output")
    assert again()["only_in_vault"] == 10
    assert_same(zarr.open_array("vault/a.tif.ome.zarr/0", mode="r")[...], PLANES[0])
    assert_same(zarr.open_array(stored("a.tif") / "0", mode="r")[...], PLANES[1:])


@pytest.mark.parametrize("gone", ["c/1/0", "c/1"])
def test_a_chunk_that_has_left_its_store_does_not_come_back(gone):
    place = Path("lab/done.zarr", gone)
    place.rename("aside")
    assert "c/1/0" in run("verify", "--strict", "lab", "vault", status=1).stderr
    again()
    assert_comes_back()
    assert not zarr.open_array("back/done.zarr", mode="r")[12:].any()
    (earlier,) = run_json("restore", "vault", "back", "--all-versions")["earlier"]
    assert earlier["restored_as"] == f"done.zarr/{gone}~1" + "/0" * (gone == "c/1")
    shutil.rmtree("back")
    Path("aside").rename(place)
    assert again()["copied"] == 0
    assert_comes_back()


def test_a_folder_that_returns_to_a_store_brings_no_old_chunks():
    shutil.rmtree("lab/done.zarr/c")
    again()
    zarr.open_array("lab/done.zarr")[:12] = PLANES[1, :12]
    again()
    assert_comes_back()


def test_a_store_that_was_emptied_comes_back_whole():
    for name in files_in("lab/done.zarr"):
        os.remove(f"lab/done.zarr/{name}")
    again()
    run("restore", "vault", "back")
    assert_same(zarr.open_array("back/done.zarr", mode="r")[...], PLANES[0])


def test_a_name_can_change_its_kind():
    remove("lab/notes.txt")
    os.mkdir("lab/notes.txt")
    Path("lab/notes.txt/inner").write_text("inner")
    remove("lab/day 1")
    Path("lab/day 1").write_text("now a file")
    remove("lab/a.tif")
    os.symlink("nothing", "lab/a.tif")
    again()
    assert_comes_back()
    listed = {line[66:] for line in Path("vault/SHA256SUMS").read_text().splitlines()}
    assert listed == files_in("lab").keys() - {"a.tif"}


def test_a_set_is_stored_whole_when_it_changes_or_grows():
    tifffile.imwrite("lab/run/t1.tif", PLANES[0])
    assert again()["outputs"] == 1
    assert_same(zarr.open_array(stored("run/t1.tif") / "0", mode="r")[...], PLANES[[0, 0, 2]])
    tifffile.imwrite("lab/run/t3.tif", PLANES[1])
    again()
    assert_same(zarr.open_array(stored("run/t3.tif") / "0", mode="r")[...], PLANES[[0, 0, 2, 1]])
    assert [len(versions(f"run/t{t}.tif")) for t in range(4)] == [1, 2, 1, 1]
    assert_comes_back()


def test_what_the_vault_has_lost_is_stored_again():
    before = files_in("vault").keys()
    for name in ("a.tif.ome.zarr", "run/t0.tif.ome.zarr", "done.zarr/c/0/0", "SHA256SUMS"):
        remove(f"vault/{name}")
    assert again()["new_versions"] == 0
    assert files_in("vault").keys() == before
    assert_comes_back()


def test_keep_exact_adds_what_keep_rest_left_out():
    remove("vault")
    assert "1 file(s) will not come back" in archive("--keep", "rest").stderr
    assert "packed.tif" not in Path("vault/SHA256SUMS").read_text()
    assert again("--keep", "rest")["not_restorable"] == 1
    report = again()
    assert (report["converted"], report["not_restorable"]) == (1, 0)
    assert_comes_back()


def test_an_older_manifest_makes_dicer_replace_nothing():
    older = {name: Path("vault", name).read_bytes() for name in OWN}
    Path("lab/notes.txt").write_text("second")
    again()
    for name, data in older.items():
        Path("vault", name).write_bytes(data)
    Path("lab/notes.txt").write_text("third")
    archive()
    assert Path("vault/notes~2.txt").read_text() == "second"
    assert_comes_back()


@pytest.mark.parametrize("damage", [os.remove, flip, lambda path: os.truncate(path, 700)])
def test_a_vault_whose_manifest_is_lost_is_left_alone(damage):
    damage("vault/manifest.json")
    Path("lab/notes.txt").write_text("second")
    before = tree_of("vault")
    assert "manifest.json" in refusal("archive", "lab", "vault")
    assert tree_of("vault") == before
