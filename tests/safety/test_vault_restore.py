"""restore from a vault."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile

from support import files_in, peak_memory, refusal, run, run_json, tree_of
from vaults import AS_USER, PLANES, archive, entries, flip, forge, make_lab, stored

RESTORE = ["restore", "vault", "back"]


@pytest.fixture(autouse=True)
def lab(in_empty_folder):
    make_lab()


def without(tree, *names):
    return {name: held for name, held in tree.items() if name not in names}


def test_the_tree_comes_back_with_odd_names_and_closed_folders():
    for name in (b"\xff\xfe.tif", b"100%41\n\\.tif", b"n" * 251 + b".tif", b"manifest.json"):
        shutil.copy("lab/a.tif", os.fsdecode(b"lab/" + name))
    os.utime("lab/notes.txt", ns=(0, -1_500_000_001))
    for name, mode in (("day 1", 0o500), ("day 1/empty", 0o555), ("a.tif", 0o400)):
        os.chmod(f"lab/{name}", mode)
    archive()
    run(*RESTORE, "day 1/table.npy", wrapper=AS_USER)
    report = run_json(*RESTORE, wrapper=AS_USER)
    assert tree_of("back") == tree_of("lab")
    assert (report["files"], report["already_there"]) == (len(files_in("lab")) - 1, 1)
    subprocess.run(["sha256sum", "--quiet", "-c", "../vault/SHA256SUMS"], cwd="back", check=True)


def test_paths_choose_files_folders_and_members_of_a_set():
    archive()
    assert "'day'" in refusal(*RESTORE, "a.tif", "day")
    assert "../lab" in refusal(*RESTORE, "../lab/a.tif")
    assert not os.path.exists("back")
    run(*RESTORE, "./a.tif", "day 1/", "day 1/empty", "run//t1.tif")
    left_out = [name for name in tree_of("lab") if name.startswith(("done", "no", "run/"))]
    left_out.remove("run/t1.tif")
    assert tree_of("back") == without(tree_of("lab"), *left_out)


def test_earlier_versions_are_named_and_can_come_back():
    Path("lab/notes~1.txt").write_text("a name like an earlier version's")
    archive()
    first = files_in("lab")
    tifffile.imwrite("lab/run/t1.tif", PLANES[0])
    Path("lab/notes.txt").write_text("second notes")
    os.utime("lab/a.tif", (5, 5))
    shutil.rmtree("lab/day 1")
    Path("lab/day 1").write_text("now a file")
    archive()
    done = run(*RESTORE)
    assert tree_of("back") == tree_of("lab")
    earlier = {
        "notes~~1.txt": "notes.txt",
        "run/t1~1.tif": "run/t1.tif",
        "day 1~1/packed.tif": "day 1/packed.tif",
        "day 1~1/table.npy": "day 1/table.npy",
    }
    assert all(name in done.stderr for name in earlier.values()) and "a.tif" not in done.stderr
    assert "--all-versions" in refusal(*RESTORE, "day 1/table.npy")
    report = run_json(*RESTORE, "--all-versions")
    assert {old["restored_as"]: old["path"] for old in report["earlier"]} == earlier
    assert files_in("back") == files_in("lab") | {k: first[name] for k, name in earlier.items()}


def test_nothing_is_replaced_or_written_through_a_link():
    archive()
    for folder in ("outside", "back/day 1"):
        Path(folder).mkdir(parents=True)
    os.chmod("back/day 1", 0o700)
    os.symlink("../outside", "back/run")
    os.symlink("../outside/new", "back/a.tif")
    Path("back/notes.txt").write_text("other notes")
    before = without(tree_of("back"), "day 1")
    assert len(run_json(*RESTORE, status=2)["problems"]) == 7
    assert before.items() <= tree_of("back").items() and os.listdir("outside") == []
    assert files_in("back/day 1") == files_in("lab/day 1")
    assert os.stat("back/day 1").st_mode & 0o777 == 0o700
    assert "vault" in refusal("restore", "vault", "vault/back")


@pytest.mark.parametrize(
    "path", ["../out", "%2E%2E/out", "/out", "z/../../out", "z/out", "z/a/out"]
)
def test_no_manifest_leads_outside(path):
    archive()
    (notes,) = [entry for entry in entries() if entry["path"] == "notes.txt"]
    forge([{"path": "z", "kind": "link", "version": 1, "target": ".."}, notes | {"path": path}])
    assert "out" in run(*RESTORE, status=2).stderr
    assert not list(Path().rglob("out"))
    run("verify", "vault", status=1)


def test_what_is_damaged_keeps_nothing_else_back():
    archive("--chunk", "t=1", "--shard", "none")
    flip(stored("notes.txt"))
    shutil.rmtree(stored("a.tif"))
    (chunk,) = filter(Path.is_file, (stored("run/t1.tif") / "0/c/1").rglob("*"))
    flip(chunk)
    lost = ["a.tif", "notes.txt", "run/t1.tif"]
    problems = run_json(*RESTORE, status=2)["problems"]
    assert [problem.split(":")[0] for problem in problems] == [f"back/{name}" for name in lost]
    assert tree_of("back") == without(tree_of("lab"), *lost)


@pytest.mark.parametrize("filler", [b"?", bytes(3 << 20)], ids=["byte", "zeros"])
def test_a_damaged_manifest_gives_what_it_still_lists(filler):
    archive()
    manifest = Path("vault/manifest.json")
    text = manifest.read_bytes()
    for start in (b'{"format"', b'{"path":"run"', b'{"path":"run/t0.tif"'):
        text = text.replace(start, filler + start[1:], 1)
    manifest.write_bytes(text)
    assert "--partial" in refusal(*RESTORE) and not os.path.exists("back")
    (problem,) = run_json(*RESTORE, "--partial", status=2)["problems"]
    assert "manifest.json" in problem
    assert without(tree_of("back"), "run") == without(tree_of("lab"), "run", "run/t0.tif")


def test_what_keep_rest_left_out_comes_back_only_in_part():
    archive("--keep", "rest")
    name = "day 1/packed.tif"
    assert name in refusal(*RESTORE)
    assert tree_of("back") == without(tree_of("lab"), name)
    assert run_json(*RESTORE, "--partial")["incomplete"] == [name]
    assert tifffile.TiffFile(f"back/{name}").pages[0].shape == PLANES[1].shape
    assert os.path.getmtime(f"back/{name}") != os.path.getmtime(f"lab/{name}")


def test_the_options_of_a_vault_are_refused_for_an_output():
    run("convert", "lab/a.tif", "a.zarr", "--keep", "exact")
    for option in ("a.tif", "--all-versions"):
        assert "vault" in refusal("restore", "a.zarr", "back", option)


def test_large_and_many_files_stay_within_the_memory_cap():
    np.save("lab/large.npy", np.resize(PLANES, (40, 1024, 2048)))
    for n in range(4200):  # more than one batch
        Path(f"lab/day 1/{n}.txt").touch()
    archive("--levels", "1")
    for command in (["verify", "--strict", "lab", "vault"], RESTORE):
        assert peak_memory(*command, "--memory", "128M", "--threads", "8") < 128 << 20
    subprocess.run(["diff", "-r", "--no-dereference", "lab", "back"], check=True)
