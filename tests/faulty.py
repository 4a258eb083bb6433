"""Running dicer with one of its file calls made to go wrong, at seeded points."""

import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

from support import DICER, ROOT

STRESS = "DICER_STRESS" in os.environ
CHANGES = "write sync rename remove"

SMALL_CHUNKS = ["--chunk", "4,16,16"]
OUTPUTS = {
    "out.ome.zarr": [*SMALL_CHUNKS, "--shard", "4,32,32", "--levels", "3"],
    "old.ome.zarr": ["--chunk", "8,32,32", "--ngff", "0.4", "--levels", "2"],
    "out.zarr": [*SMALL_CHUNKS, "--shard", "8,32,32"],
    "out.ozx": ["--chunk", "8,32,32", "--levels", "2"],
    "out.h5": ["--chunk", "8,32,32", "--levels", "3"],
    "out.ome.tif": ["--chunk", "32,32", "--levels", "3"],
    "out.tif": [],
    "out.npy": [],
    "out.bin": ["--chunk", "8,32,32"],
    "out.raw": [],
}


def environment(calls, fault="", number=0, log=""):
    settings = {"FAULT_CALLS": calls, "FAULT": fault, "FAULT_NUMBER": number, "FAULT_LOG": log}
    settings["LD_PRELOAD"] = ROOT / "build" / "libdicer_faults.so"
    return os.environ | {name: str(value) for name, value in settings.items()}


def attempt(args, env=None, stdin=b""):
    """Runs dicer, whatever becomes of it."""
    command = [DICER, *map(str, args)]
    done = subprocess.run(command, env=env, input=stdin, capture_output=True, timeout=60)
    done.stderr = done.stderr.decode(errors="replace")
    return done


def calls_of(args, calls, **options):
    """The calls of these kinds that an undisturbed run makes, as (kind, path)."""
    with tempfile.NamedTemporaryFile("r") as log:
        done = attempt(args, environment(calls, log=log.name), **options)
        assert done.returncode == 0, done.stderr
        return [line.rstrip("\n").split(" ", 1) for line in log]


def points(count, quick, long=None):
    """Seeded numbers below `count`, always with the last, where an output is published."""
    wanted = min(count, (long or count) if STRESS else quick)
    return sorted({*random.Random(count).sample(range(count), wanted), *range(count)[-2:]})


def remove(pattern):
    for path in Path().glob(pattern):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
