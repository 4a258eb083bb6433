"""Many files, and many processes."""

import os
import subprocess

import tifffile

from support import DICER, files_in, peak_memory, refusal, run, run_json
from vaults import PLANES, SERIES, archive, entries, make_lab

COMMAND = ["archive", "lab", "vault", "--no-sync", *SERIES]


def test_parts_store_what_one_run_does():
    make_lab()
    archive()
    os.rename("vault", "alone")
    assert "no vault yet" in refusal(*COMMAND, "--finish")
    parts = [subprocess.Popen([DICER, *COMMAND, "-q", "--part", f"{k}/3"]) for k in (0, 2)]
    assert [part.wait() for part in parts] == [0, 0]
    assert "--part 1/3" in refusal(*COMMAND, "--finish")
    run("verify", "vault", status=1)
    archive("--part", "1/3")
    assert run_json(*COMMAND, "--part", "1/3")["source_bytes"] == 0
    finished = run_json(*COMMAND, "--finish")
    assert finished["complete"] and finished["source_bytes"] == 0
    assert files_in("vault").keys() == files_in("alone").keys()
    run("verify", "--strict", "lab", "vault")


def test_more_names_than_are_sorted_in_memory():
    os.makedirs("lab/deeper")
    tifffile.imwrite("lab/deeper/a.tif", PLANES[0])
    names = [f"{number * 7919 % 12007}" for number in range(12007)]
    for name in names:
        os.symlink(name, f"lab/{name}")
    assert peak_memory(*COMMAND, "--memory", "128M") < 128 << 20
    assert [entry["path"] for entry in entries()] == [*sorted(names), "deeper", "deeper/a.tif"]
