"""archive, and verify and restore of its vault, with kills and failing file calls."""

import errno
import os
import shutil
from pathlib import Path

import pytest
import tifffile

from faulty import CHANGES, attempt, calls_of, environment, points, remove
from support import files_in, run, run_json, tree_of
from vaults import PLANES, SERIES, archive, make_lab

ARCHIVE = ["archive", "lab", "vault", *SERIES, "-q"]
STRICT = ["verify", "--strict", "lab", "vault"]
RESTORE = ["restore", "vault", "back"]
FAULTS = [
    ("write", errno.ENOSPC),
    ("write", errno.EIO),
    ("write", "short"),
    ("write", "flip"),
    ("sync", errno.EIO),
    ("rename", errno.EIO),
    ("read", errno.EIO),
    ("read", "short"),
]


@pytest.fixture(autouse=True)
def lab(in_empty_folder):
    make_lab()


def assert_holds_the_lab():
    assert run_json(*STRICT)["strays"] == []
    remove("back")
    run(*RESTORE)
    assert tree_of("back") == tree_of("lab")


def stored_files():
    own = ("manifest.json", "SHA256SUMS", "index.html")
    return {name: data for name, data in files_in("vault").items() if name not in own}


def test_a_killed_archive_passes_for_no_finished_one_and_goes_on():
    before = tree_of("lab")
    count = len(calls_of(ARCHIVE, CHANGES))
    names = stored_files().keys()
    for number in points(count, 4, 300):
        remove("vault")
        attempt(ARCHIVE, environment(CHANGES, "kill", number))
        if attempt(["verify", "vault"]).returncode == 0 or attempt(STRICT).returncode == 0:
            assert_holds_the_lab()
        archive()
        assert_holds_the_lab()
        assert stored_files().keys() == names, number
    assert tree_of("lab") == before


def test_a_killed_second_run_loses_nothing_of_the_first():
    archive()
    first, held = files_in("lab"), stored_files()
    shutil.copytree("vault", "first")
    shutil.rmtree("lab/day 1")
    tifffile.imwrite("lab/a.tif", PLANES[2])
    Path("lab/notes.txt").write_text("second notes")
    for number in points(len(calls_of(ARCHIVE, CHANGES)), 2, 200):
        remove("vault"), remove("back")
        shutil.copytree("first", "vault")
        attempt(ARCHIVE, environment(CHANGES, "kill", number))
        run(*RESTORE, "--all-versions")
        assert set(first.values()) <= set(files_in("back").values()), number
        archive()
        assert held.items() <= stored_files().items()
        report = run_json(*STRICT)
        assert (report["earlier_versions"], report["strays"]) == (2, []), number


@pytest.mark.parametrize(("calls", "fault"), FAULTS)
def test_a_fault_in_archive_is_reported_or_harmless(calls, fault):
    for number in points(len(calls_of(ARCHIVE, calls)), 1, 100):
        remove("vault")
        done = attempt(ARCHIVE, environment(calls, fault, number))
        if fault == "flip" and attempt(STRICT).returncode == 1:
            continue
        if done.returncode != 0:
            assert done.returncode == 2 and done.stderr and fault != "short", done.stderr
            archive()
        assert_holds_the_lab()


def test_a_killed_restore_leaves_nothing_wrong_and_goes_on():
    archive()
    for number in points(len(calls_of(RESTORE, CHANGES)), 3):
        remove("back")
        attempt(RESTORE, environment(CHANGES, "kill", number))
        named = {k: data for k, data in files_in("back").items() if not k.endswith(".partial")}
        assert named.items() <= files_in("lab").items(), number
        run(*RESTORE)
        assert tree_of("back") == tree_of("lab"), number


@pytest.mark.parametrize(("calls", "fault"), [pair for pair in FAULTS if "flip" not in pair])
def test_a_fault_in_restore_is_reported_or_harmless(calls, fault):
    archive()
    for number in points(len(calls_of(RESTORE, calls)), 1):
        remove("back")
        done = attempt(RESTORE, environment(calls, fault, number))
        assert files_in("back").items() <= files_in("lab").items(), number
        if done.returncode != 0:
            assert done.returncode == 2 and os.strerror(fault) in done.stderr, done.stderr
            run(*RESTORE)
        assert tree_of("back") == tree_of("lab"), number


def test_a_file_is_on_the_disk_before_restore_names_it():
    archive()
    calls = calls_of(RESTORE, "write sync rename")
    for n, (kind, path) in enumerate(calls):
        if kind == "write":
            assert ["sync", path] in calls[n : calls.index(["rename", os.path.relpath(path)])]


def test_a_failed_read_hides_no_change_from_verify():
    archive()
    count = len(calls_of(STRICT, "read"))
    Path("lab/notes.txt").write_text("other notes")
    for number in points(count, 4):
        assert attempt(STRICT, environment("read", errno.EIO, number)).returncode in (1, 2)
