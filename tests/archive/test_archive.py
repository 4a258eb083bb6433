"""What `archive` makes of a tree, and what it refuses."""

import hashlib
import os
import signal
import subprocess
from pathlib import Path
from urllib.parse import unquote_to_bytes

import h5py
import numpy as np
import pytest
import tifffile
import zarr

import own_restore
from faulty import calls_of, environment, remove
from support import DICER, assert_same, files_in, metadata, noise, refusal, run, run_json, tree_of
from vaults import AS_USER, PLANES, archive, entries, make_lab, stored, stored_hash


def report(*options, **settings):
    return run_json("archive", "lab", "vault", "--no-sync", *options, **settings)


def level_0(path):
    return zarr.open_array(stored(path) / "0", mode="r")[...]


def assert_comes_back():
    run("verify", "--strict", "lab", "vault")
    run("restore", "vault", "back")
    assert tree_of("back") == tree_of("lab")
    subprocess.run(["sha256sum", "--quiet", "-c", "../vault/SHA256SUMS"], cwd="back", check=True)


def test_the_vault_mirrors_the_tree():
    make_lab()
    before = tree_of("lab")
    found = report("--series", "t{t}.tif")
    assert tree_of("lab") == before
    assert sorted(os.listdir("vault")) == [
        *("SHA256SUMS", "a.tif.ome.zarr", "day 1", "done.zarr", "index.html", "manifest.json"),
        *("notes.txt", "nothing", "run"),
    ]
    assert sorted(os.listdir("vault/day 1")) == ["empty", "packed.tif.ome.zarr", "table.npy.zarr"]
    assert files_in("vault/done.zarr") == files_in("lab/done.zarr")
    assert_same(level_0("day 1/packed.tif"), PLANES[1])
    assert_same(level_0("run/t2.tif"), PLANES)
    assert_same(zarr.open_array("vault/day 1/table.npy.zarr", mode="r")[...], PLANES[2, 0])
    counts = [found[key] for key in ("files", "converted", "outputs", "copied", "links", "failed")]
    assert counts == [11, 6, 4, 5, 1, 0] and found["complete"]
    assert found["source_bytes"] == sum(map(len, files_in("lab").values()))
    own = {"SHA256SUMS", "index.html", "manifest.json"}
    held = [data for name, data in files_in("vault").items() if name not in own]
    assert found["stored_bytes"] == sum(map(len, held))


def test_the_manual_is_enough_to_check_and_restore_a_vault():
    make_lab()
    archive()
    *lines, last = Path("vault/manifest.json").read_bytes().splitlines(keepends=True)
    assert hashlib.sha256(b"".join(lines)).hexdigest().encode() in last
    assert len(lines) == len(entries()) + 2
    rebuilt = {}
    for number, entry in enumerate(entry for entry in entries() if entry["kind"] == "file"):
        place = Path("vault", entry["stored"])
        if "stored_hash" in entry:
            assert stored_hash(place) == entry["stored_hash"]
        if "member" in entry:
            own_restore.restore(place, f"rest{number}")
            place = Path(f"rest{number}", entry["member"])
        rebuilt[entry["path"]] = place.read_bytes()
        assert hashlib.sha256(place.read_bytes()).hexdigest() == entry["sha256"]
    assert rebuilt == files_in("lab")


def test_any_names_get_places_of_their_own():
    os.makedirs("lab/a.tif.ome.zarr")
    os.makedirs("lab/.dicer-work")
    images = ["a.tif", "a.tiff", "A.tif", "a.tif~2", "b", "b.ome", "{t}*.tif", "caf\udce9\n.tif"]
    images += ["é" * 125 + "1.tif", "é" * 125 + "2.tif"]
    planes = noise((len(images), 6, 8))
    for name, plane in zip(images, planes, strict=True):
        tifffile.imwrite(f"lab/{name}", plane, ome=False)
    others = ["index.html", "index.html.partial", "SHA256SUMS", "manifest.json", "-", "50%41"]
    others += ["a\\b\r", "x" * 255, ".dicer-work/whole.lock", "a.tif.ome.zarr/note", "b.zarr"]
    for name in others:
        Path("lab", name).write_text(name)
    assert report()["converted"] == len(images)
    places = {os.fsdecode(unquote_to_bytes(e["path"])): e["stored"] for e in entries()}
    assert len(set(places.values())) == len(places)
    for name, plane in zip(images, planes, strict=True):
        place = Path("vault", os.fsdecode(unquote_to_bytes(places[name])))
        assert_same(zarr.open_array(place / "0", mode="r")[...], plane)
    assert_comes_back()


def test_a_vault_is_data_like_any_other():
    make_lab()
    archive()
    os.rename("lab", "old")
    os.rename("vault", "lab")
    assert report()["converted"] == 0
    assert_comes_back()


def test_several_arrays_are_all_kept():
    os.mkdir("lab")
    with h5py.File("lab/images.h5", "w") as file:
        file["one"], file["two"] = PLANES[0], PLANES
    with h5py.File("lab/mixed.h5", "w") as file:
        file["image"], file["table/row"] = PLANES, PLANES[0, 0]
    report()
    assert_same(zarr.open_array("vault/images.h5.ome.zarr/1/0", mode="r")[...], PLANES)
    assert_same(zarr.open_array("vault/mixed.h5.zarr/image", mode="r")[...], PLANES)
    assert_same(zarr.open_array("vault/mixed.h5.zarr/table/row", mode="r")[...], PLANES[0, 0])
    assert_comes_back()


def test_one_bad_file_stops_nothing():
    os.makedirs("lab/closed")
    for name in ("a", "cut", "secret"):
        tifffile.imwrite(f"lab/{name}.tif", PLANES[0])
    os.truncate("lab/cut.tif", 900)
    Path("lab/text.czi").write_text("no image")
    Path("lab/report.docx").write_bytes(b"PK\3\4 and so on")
    found = report()
    assert {notice["path"] for notice in found["notices"]} == {"cut.tif", "text.czi"}
    assert (found["converted"], found["copied"], found["unconverted_images"]) == (2, 3, 2)
    assert_comes_back()

    remove("vault")
    os.mkfifo("lab/pipe")
    for name in ("closed", "secret.tif"):
        os.chmod(f"lab/{name}", 0)
    found = report(status=2, wrapper=AS_USER)
    assert {problem["path"] for problem in found["problems"]} == {"closed", "pipe", "secret.tif"}
    assert (found["complete"], found["converted"], found["unchanged"]) == (False, 1, 0)
    run("verify", "vault")
    os.chmod("lab/closed", 0o700)


@pytest.mark.parametrize("name", ["a.tif", "a.txt"])
def test_a_file_that_changes_while_it_is_read_is_not_recorded(name):
    os.mkdir("lab")
    tifffile.imwrite("lab/a.tif", PLANES[0]) if name == "a.tif" else Path("lab/a.txt").touch()
    with open(f"lab/{name}", "ab") as file:
        file.write(b"the end")
    command = ["archive", "lab", "vault", "--no-sync", "--threads", "1"]
    reads = [path for _, path in calls_of(command, "read")]
    last = max(number for number, path in enumerate(reads) if path.endswith(f"lab/{name}"))
    remove("vault")
    stopping = environment("read", "stop", last)
    with subprocess.Popen([DICER, *command], env=stopping, stderr=subprocess.PIPE) as stopped:
        os.waitpid(stopped.pid, os.WUNTRACED)
        status = os.stat(f"lab/{name}")
        Path("lab", name).write_bytes(Path("lab", name).read_bytes()[:-1] + b"D")
        os.utime(f"lab/{name}", ns=(status.st_atime_ns, status.st_mtime_ns))
        second = run(*command, status=2).stderr
        stopped.send_signal(signal.SIGCONT)
        assert f"{name} changed while it was read" in stopped.communicate()[1].decode()
    assert "another process" in second
    assert stopped.returncode == 2 and entries() == []
    report()
    assert_comes_back()


def test_a_dry_run_lists_the_steps_and_writes_nothing():
    make_lab()
    steps = report("--dry-run", "--series", "t{t}.tif")["steps"]
    assert "convert a.tif -> a.tif.ome.zarr" in archive("--dry-run").stdout.decode()
    assert os.listdir() == ["lab"]
    archive()
    files = [entry for entry in entries() if entry["kind"] == "file"]
    assert {step["stored"] for step in steps} == {entry["stored"] for entry in files}
    Path("lab/notes.txt").write_text("later notes")
    before = tree_of("vault")
    assert archive("--dry-run").stdout == b"copy    notes.txt -> notes~2.txt (new version)\n"
    assert tree_of("vault") == before


def test_output_options_apply_where_they_can():
    os.mkdir("lab")
    tifffile.imwrite("lab/stack.tif", noise((6, 500, 400)))
    tifffile.imwrite("lab/plane.tif", PLANES[0])
    np.save("lab/row.npy", PLANES[0, 0])
    found = report("--chunk", "2,64,64", "--shard", "none", "--codec", "gzip", "--levels", "2")
    array = metadata("vault/stack.tif.ome.zarr/0")
    assert array["chunk_grid"]["configuration"]["chunk_shape"] == [2, 64, 64]
    assert "gzip" in [codec["name"] for codec in array["codecs"]]
    assert {notice["path"] for notice in found["notices"]} == {"plane.tif", "row.npy"}
    assert_comes_back()
    run("archive", "lab", "old", "--ngff", "0.4", "--verify", "--memory", "128M", "--no-sync")
    assert_same(zarr.open_array("old/plane.tif.ome.zarr/0", zarr_format=2)[...], PLANES[0])
    run("verify", "--strict", "lab", "old")


def test_an_output_is_on_the_disk_before_it_is_named_and_recorded():
    os.mkdir("lab")
    tifffile.imwrite("lab/a.tif", PLANES[0])
    calls = calls_of(["archive", "lab", "vault"], "sync rename")
    renames = [number for number, (kind, _) in enumerate(calls) if kind == "rename"]
    intent, done = (next(n for n in renames if end in calls[n][1]) for end in (".intent", ".done"))
    synced = {path for kind, path in calls[:intent] if kind == "sync"}
    for name in files_in("vault/a.tif.ome.zarr"):
        assert any(path.endswith(f"/{name}") for path in synced), name
    (named,) = (number for number in renames if intent < number < done)
    assert ["sync", os.path.realpath("vault")] in calls[named:done]
    assert "sync" not in dict(calls_of(["archive", "lab", "other", "--no-sync"], "sync"))


def test_places_that_are_refused():
    make_lab()
    os.symlink("lab", "alias")
    os.mkdir("papers")
    Path("papers/manifest.json").write_text("{}")
    before = tree_of(".")
    for source, vault in [("lab", "lab"), ("lab", "alias/run/new"), ("lab/run", "lab")]:
        assert "lies within" in refusal("archive", source, vault)
    assert "is no vault" in refusal("archive", "lab", "papers")
    assert "is no folder" in refusal("archive", "lab", "papers/manifest.json")
    assert "is no folder" in refusal("archive", "lab/a.tif", "vault")
    assert "does not exist" in refusal("archive", "absent", "vault")
    assert "no {axis}" in refusal("archive", "lab", "vault", "--series", "a.tif")
    assert "--to" in refusal("archive", "lab", "vault", "--to", "hdf5")
    assert "--overwrite" in refusal("archive", "lab", "vault", "--overwrite")
    assert tree_of(".") == before
