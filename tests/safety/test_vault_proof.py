"""verify of a vault, by itself and against the tree that it was made from."""

import os
import shutil
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
import tifffile
import zarr

from faulty import calls_of, environment
from support import DICER, refusal, run, run_json
from vaults import AS_USER, PLANES, archive, entries, flip, forge, make_lab, reseal, stored

STRICT = ["verify", "--strict", "lab", "vault"]


@pytest.fixture(autouse=True)
def lab(in_empty_folder):
    make_lab()


def failures(*args, **options):
    report = run_json(*args, status=1, **options)
    return [failure for check in report["checks"] for failure in check["failures"]]


def named_in(found, names):
    return {name for name in names if any(name in failure for failure in found)}


def test_a_vault_is_proved_and_counted():
    archive()
    files = [path for path in Path("lab").rglob("*") if path.is_file()]
    for level in ([], ["--whole"], ["--strict"]):
        report = run_json("verify", *level, "lab/", "vault/")
        assert report["ok"] and report["restorable"] and report["not_checked"] == []
        assert report["compared"] == 5 * PLANES[0].size + PLANES[2, 0].size
        assert (report["files"], report["not_restorable"]) == (len(files), 0)
        assert report["bytes"] == sum(path.stat().st_size for path in files)
    shutil.rmtree("lab")
    assert run_json("verify", "vault")["files"] == len(files)


def test_every_change_to_the_tree_is_named_in_one_run():
    archive()
    flipped = ["a.tif", "day 1/packed.tif", "run/t1.tif", "notes.txt", "done.zarr/c/0/0"]
    for name in flipped:
        flip(f"lab/{name}", -1)
    Path("lab/day 1/.DS_Store").touch()
    Path("lab/day 1/empty/deeper").mkdir()
    Path("lab/nothing").unlink()
    Path("lab/nothing").mkdir()
    os.remove("lab/run/latest")
    os.symlink("elsewhere", "lab/run/latest")
    os.symlink("a.tif", "lab/zz")
    os.mkfifo("lab/pipe")
    changed = [*flipped, ".DS_Store", "deeper", "nothing", "latest", "lab/zz", "pipe"]
    found = failures(*STRICT, "--junit", "report.xml")
    assert named_in(found, [*changed, "table.npy", "t0.tif"]) == set(changed)
    assert "t1.tif" in ElementTree.parse("report.xml").find(".//*[@name='source']/failure").text


def test_what_cannot_be_read_fails():
    archive()
    for name in ("lab/a.tif", "lab/notes.txt", "lab/day 1/empty"):
        os.chmod(name, 0)
    names = {"a.tif", "notes.txt", "empty"}
    assert named_in(failures(*STRICT, wrapper=AS_USER), names) == names


def test_a_file_that_changes_after_it_was_compared_fails():
    archive()
    command = [*STRICT, "--threads", "1"]
    stop = environment("read", "stop", len(calls_of(command, "read")) - 1)
    with subprocess.Popen([DICER, *command], env=stop, stderr=subprocess.PIPE) as process:
        os.waitpid(process.pid, os.WUNTRACED)
        flip("lab/a.tif")
        process.send_signal(signal.SIGCONT)
        assert b"a.tif" in process.stderr.read() and process.wait(30) == 1


def test_what_the_tree_has_lost_or_only_touched_passes():
    archive()
    shutil.rmtree("lab/day 1")
    os.remove("lab/run/t1.tif")
    os.utime("lab/a.tif", (5, 5))
    assert len(run_json(*STRICT)["not_checked"]) == 2


def test_only_the_newest_version_counts():
    archive()
    first = Path("lab/run/t1.tif").read_bytes()
    tifffile.imwrite("lab/run/t1.tif", PLANES[0])
    tifffile.imwrite("lab/run/t3.tif", PLANES[0])
    archive()
    assert run_json(*STRICT)["earlier_versions"] == 1
    Path("lab/run/t1.tif").write_bytes(first)
    assert named_in(failures(*STRICT), ["t0.tif", "t1.tif"]) == {"t1.tif"}


def test_any_changed_or_missing_file_of_the_vault_is_found():
    for name in ("lab/run", "lab/day 1"):
        shutil.rmtree(name)
    archive()
    flip("lab/a.tif", -1)
    Path("lab/notes.txt").write_text("second notes")
    archive()
    for path in [path for path in Path("vault").rglob("*") if path.is_file()]:
        data, owner = path.read_bytes(), path.parts[1]
        for damaged in (None, data[:-1] + b" " if data else b"x"):
            path.unlink() if damaged is None else path.write_bytes(damaged)
            if damaged != data:
                assert named_in(failures("verify", "vault"), [owner]), path
        path.write_bytes(data)
    run("verify", "vault")


def test_one_damaged_entry_hides_no_other():
    archive()
    places = [stored("a.tif") / "0/zarr.json", stored("notes.txt")]
    for place in places:
        flip(place)
    shutil.rmtree(stored("run/t0.tif"))
    names = {"a.tif", "notes.txt", stored("run/t0.tif").name}
    for command in (["verify", "vault"], STRICT):
        assert named_in(failures(*command), [*names, "table.npy"]) == names


@pytest.mark.parametrize("length", [None, 0, 10, 500, -1])
def test_a_vault_without_its_manifest_passes_for_nothing_else(length):
    shutil.rmtree("lab")
    Path("lab").mkdir()
    zarr.create_array("lab/0.zarr", data=PLANES)
    archive()
    manifest = Path("vault/manifest.json")
    manifest.unlink() if length is None else manifest.write_bytes(manifest.read_bytes()[:length])
    for command in (["verify", "vault"], STRICT):
        assert "manifest.json" in failures(*command)[0]
    assert "manifest.json" in refusal("restore", "vault", "back")


def test_strays_are_named_and_fail_only_within_a_store():
    archive()
    for folder in (Path("vault"), stored("a.tif"), stored("done.zarr")):
        (folder / ".DS_Store").touch()
    for path in list(Path("vault").rglob("*")):  # as macOS leaves them on exFAT
        path.with_name(f"._{path.name}").write_bytes(b"\0\5\26\7")
    run("verify", "vault")
    Path("vault/run/stray.txt").touch()
    assert run_json(*STRICT)["strays"] == ["run/stray.txt"]
    for folder in (stored("a.tif"), stored("done.zarr")):
        (folder / "extra").touch()
    assert len(failures("verify", "vault")) == 2


@pytest.mark.parametrize("keep", ["exact", "rest"])
def test_wrong_values_fail_though_every_recorded_hash_is_right(keep):
    archive("--keep", keep, "--levels", "1")
    name = "day 1/packed.tif"  # its bytes come back without its array
    zarr.open_array(stored(name) / "0", mode="r+")[...] = 7
    reseal(name)
    assert "differ from the source" in failures(*STRICT)[0]


def test_an_entry_that_points_at_another_file_fails():
    archive()
    swapped = {"t0.tif": "t1.tif", "t1.tif": "t0.tif"}
    forge(
        [
            e | {"member": swapped[e["member"]]} if e.get("member") in swapped else e
            for e in entries()
        ]
    )
    assert named_in(failures("verify", "vault"), swapped) == set(swapped)
    assert "t0.tif" in run("restore", "vault", "back", status=2).stderr
    assert sorted(os.listdir("back/run")) == ["latest", "t2.tif"]


def test_keep_rest_passes_and_counts_what_will_not_come_back():
    for t, plane in enumerate(PLANES):
        tifffile.imwrite(f"lab/run/t{t}.tif", plane, compression="zlib")
    archive("--keep", "rest")
    for command in (STRICT, ["verify", "vault"]):
        report = run_json(*command)
        assert (report["not_restorable"], report["restorable"]) == (4, False)
    assert "4 file(s) will not come back" in run(*STRICT).stderr
    tifffile.imwrite("lab/run/t1.tif", PLANES[0], compression="zlib")
    archive("--keep", "rest")
    run(*STRICT)
    os.remove("lab/run/t1.tif")  # so the pixels of the others cannot be compared
    assert named_in(failures(*STRICT), ["t0.tif", "t2.tif"]) == {"t0.tif", "t2.tif"}


def test_a_vault_that_would_go_with_the_tree_fails():
    archive()
    stored("notes.txt").unlink()
    stored("notes.txt").symlink_to(Path("lab/notes.txt").resolve())
    assert "no copy" in failures(*STRICT)[0]
    shutil.move("vault", "lab/vault")
    assert named_in(failures("verify", "lab", "lab/vault"), ["no copy"])


def test_the_shares_together_make_every_check():
    archive()
    shares = [[*STRICT, "--part", f"{k}/3"] for k in range(3)]
    assert sum(run_json(*share)["compared"] for share in shares) == run_json(*STRICT)["compared"]
    names = ["a.tif", "notes.txt", "run/t2.tif", "day 1/table.npy"]
    for name in names:
        flip(f"lab/{name}", -1)
    messages = [run(*share, status=(0, 1)).stderr for share in shares]
    assert [sum(name in message for message in messages) for name in names] == [1] * len(names)


@pytest.mark.parametrize("option", ["--select=z=0", "--array=all", "--split=z", "--diff=d.png"])
def test_the_options_of_one_array_are_refused(option):
    archive()
    assert "vault" in refusal(*STRICT, option)
