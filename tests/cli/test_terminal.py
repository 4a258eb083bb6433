import os
import pty
import re
import subprocess
import time

import pytest

from support import DICER, ROOT, files_in, noise, run, run_json, saved

COMMANDS = [
    "convert",
    "verify",
    "info",
    "cat",
    "stats",
    "union",
    "view",
    "gather",
    "scatter",
    "tiles",
    "devices",
]


def test_a_dry_run_counts_what_a_real_run_writes():
    command = [
        "convert",
        saved(noise((9, 21, 27))),
        "out.ome.zarr",
        "--chunk",
        "4,8,8",
        "--shard",
        "8,16,16",
    ]
    plan = run_json(*command, "--dry-run")
    assert "peak_memory" in run(*command, "--dry-run").stdout.decode()
    report = run_json(*command)
    assert plan["levels"] == [[9, 21, 27], [5, 11, 14], [3, 6, 7]]
    assert (plan["chunks"], plan["files"]) == (36 + 8 + 1, len(files_in("out.ome.zarr")))
    assert set(report["stages"]) == {"read", "reduce", "encode", "place", "write"}


def test_guessed_axes_get_one_notice_and_quiet_gets_none():
    said = run("convert", saved(noise((3, 9, 13))), "a.zarr").stderr.splitlines()
    assert len(said) == 2 and "z,y,x" in said[0] and "\r" not in said[1]
    assert "note" not in run("convert", "in.npy", "b.zarr", "--axes", "tyx").stderr
    assert run("convert", "in.npy", "c.zarr", "-q").stderr == ""


def test_a_terminal_gets_a_progress_bar():
    screen, terminal = pty.openpty()
    command = [DICER, "convert", "-", "out.zarr", "--shape", "4,1024,1024", "--dtype", "u1"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=terminal, bufsize=0) as process:
        process.stdin.write(bytes(3 << 20))
        shown, deadline = b"", time.monotonic() + 60
        while b"left" not in shown and time.monotonic() < deadline:
            shown += os.read(screen, 4096)
        process.stdin.write(bytes(1 << 20))
    assert re.search(rb"\rconverting \[=+ +\] +\d+% .*/s .* left", shown)


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)])
def test_help_has_examples(command):
    assert "Examples:\n  dicer " in run(*command, "--help").stdout.decode()


@pytest.mark.parametrize("script", sorted(ROOT.glob("samples/*.sh")), ids=lambda path: path.name)
def test_the_samples_run(script):
    path = os.pathsep.join([os.path.dirname(DICER), os.environ["PATH"]])
    subprocess.run([script, "results"], check=True, env=os.environ | {"PATH": path})
    assert os.listdir("results")
