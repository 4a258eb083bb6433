"""What must hold for every format that an instrument writes."""

import os
import shutil
from pathlib import Path

import numpy as np

from support import assert_same, check_source, little_endian, refusal, run, run_json, tree_of


def check_readback(source, expected, *options):
    """Every way of reading sees `expected`, in whole and in part. Returns what `info` says."""
    info = check_source(source, expected, *options)
    part = tuple(slice(length // 3, length - length // 4) for length in expected.shape)
    select = ["--select", ",".join(f"{each.start}:{each.stop}" for each in part), *options]
    assert run("cat", source, *select).stdout == little_endian(expected[part]).tobytes()
    run("convert", source, "part.npy", "--overwrite", "--no-sync", "--verify", *select)
    assert_same(np.load("part.npy"), expected[part])
    return info


def check_strict(source, *options):
    """The output holds all of the source, without --keep."""
    run("convert", source, "strict.ome.zarr", "--overwrite", "--no-sync", *options)
    run("verify", "--strict", source, "strict.ome.zarr", *options)


def check_restore(source, *options, keep="exact", beside=()):
    """The source, and the files `beside` it that it draws on, come back from the output.

    Returns how many of their bytes had to be stored beside the arrays.
    """
    run("convert", source, "kept.ome.zarr", "--keep", keep, "--overwrite", "--no-sync", *options)
    run("verify", "--strict", source, "kept.ome.zarr", *options)
    shutil.rmtree("restored", ignore_errors=True)
    run("restore", "kept.ome.zarr", "restored")
    assert tree_of("restored") == tree_of(Path(source).parent, [Path(source).name, *beside])
    return run_json("info", "kept.ome.zarr/.dicer-rest/bytes")["shape"][0]


def check_series(write, arrays, suffix, *options):
    """Files that `write(name, array)` makes read as one array, with a new first axis."""
    os.mkdir("series")
    for number, array in enumerate(arrays):
        write(f"series/part_{number}{suffix}", array)
    check_source("series", np.stack(arrays), *options)


def check_truncation(source, *options, cuts=6):
    """A file that is cut short anywhere in its first nine tenths is refused, in one line."""
    contents, cut = Path(source).read_bytes(), Path("cut" + Path(source).suffix)
    for length in np.linspace(20, 0.9 * len(contents), cuts, dtype=int):
        cut.write_bytes(contents[:length])
        assert cut.name in refusal("convert", cut, "cut.zarr", "--no-sync", *options)
        assert not Path("cut.zarr").exists()


def check_early_stop(source, found, planned, expected, *options):
    """It is refused with its count of planes, and --lenient reads `expected`."""
    message = refusal("convert", source, "early.zarr", *options)
    assert f"{found} of {planned} planes" in message and "--lenient" in message, message
    return check_source(source, expected, "--lenient", *options)
