import errno
import os

import h5py
import pytest
import tifffile
import zarr

from faulty import OUTPUTS, attempt, calls_of, environment, points, remove
from support import noise, run, saved

DATA = noise((9, 40, 50))
FAULTS = {
    "write": [errno.ENOSPC, errno.EIO, errno.EINTR, "short"],
    "sync": [errno.EIO, errno.EINTR],
    "rename": [errno.EIO, errno.ENOSPC],
    "read": [errno.EIO, errno.EINTR, "short"],
}


def check_outcome(done, fault, names, expected, output):
    if done.returncode == 0:
        run("verify", expected, output, "--whole")
        return
    assert done.returncode == 2 and fault not in (errno.EINTR, "short"), done.stderr
    (message,) = done.stderr.splitlines()
    assert any(name in message for name in [*names, "temporary file"]), message


@pytest.mark.parametrize("calls", FAULTS)
@pytest.mark.parametrize("name", OUTPUTS)
def test_a_failure_is_reported_or_harmless(name, calls):
    args = ["convert", saved(DATA), name, *OUTPUTS[name], "-q", *["--verify"] * (calls == "read")]
    count = len(calls_of(args, calls))
    for fault in FAULTS[calls]:
        for number in points(count, 2):
            remove(f"{name}*")
            done = attempt(args, environment(calls, fault, number))
            check_outcome(done, fault, [name, "in.npy", ".: "], "in.npy", name)


def tiff():
    metadata = {"axes": "ZYX", "PhysicalSizeX": 0.5}
    tifffile.imwrite("in.ome.tif", DATA, compression="zlib", metadata=metadata)
    return "in.ome.tif"


def hdf5():
    with h5py.File("in.h5", "w") as file:
        dataset = file.create_dataset("d", data=DATA, chunks=(5, 20, 50), compression="gzip")
        dataset.attrs.update(element_size_um=[2, 1, 1], note="x" * 5000)
    return "in.h5"


def zipped():
    with zarr.storage.ZipStore("in.zip", mode="w") as store:
        zarr.create_array(store, data=DATA, chunks=(5, 20, 50))
    return "in.zip"


@pytest.mark.parametrize("write", [tiff, hdf5, zipped])
def test_a_source_that_fails_to_read(write):
    args = ["convert", write(), "out.zarr", "-q"]
    count = len(calls_of(args, "read"))
    for fault in FAULTS["read"]:
        for number in points(count, 12):
            remove("out.zarr*")
            done = attempt(args, environment("read", fault, number))
            check_outcome(done, fault, [args[1]], args[1], "out.zarr")


def test_a_full_disk_keeps_what_can_be_resumed():
    args = ["convert", saved(DATA), "out.ome.zarr", *OUTPUTS["out.ome.zarr"]]
    count = len(calls_of(args, "write"))
    remove("out.*")
    assert "--resume" in attempt(args, environment("write", errno.ENOSPC, count // 2)).stderr
    run(*args, "--resume", "--verify")


@pytest.mark.parametrize("name", OUTPUTS)
def test_all_is_synced_before_it_is_published(name):
    args = ["convert", saved(DATA), name, *OUTPUTS[name], "--overwrite"]
    calls = [(kind, os.path.relpath(path)) for kind, path in calls_of(args, "write sync rename")]
    published = calls.index(("rename", f"{name}.partial"))
    for n, (kind, path) in enumerate(calls):
        if kind == "write" and path.startswith(name) and ".tree" not in path:
            assert ("sync", path) in calls[n:published], path
    assert calls[-1] == ("sync", ".")
    assert calls_of([*args, "--no-sync"], "sync") == []
