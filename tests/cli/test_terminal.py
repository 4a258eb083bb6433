import os
import pty
import re
import subprocess
import time

import pytest

from support import COMMANDS, DICER, ROOT, files_in, noise, refusal, run, run_json, saved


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


SAMPLES = [path for path in sorted(ROOT.glob("samples/*.sh")) if "slurm" not in path.name]


@pytest.mark.parametrize("script", SAMPLES, ids=lambda path: path.name)
def test_the_samples_run(script):
    path = os.pathsep.join([os.path.dirname(DICER), os.environ["PATH"]])
    subprocess.run([script, "results"], check=True, env=os.environ | {"PATH": path})
    assert os.listdir("results")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("covnert a b", "convert"),
        ("convert in.npy out.zarr --codec ztsd", "zstd"),
        ("convert in.npy out.zarr --codec lz4", "blosc-lz4"),
        ("convert in.npy out --to omezarr", "ome-zarr"),
        ("verify in.npy in.npy --hole", "--whole"),
        ("convert in.npy out.zarr --overwite", "--overwrite"),
    ],
)
def test_a_mistyped_word_gets_a_suggestion(typed, meant):
    saved(noise((4, 4)))
    assert f"did you mean {meant}?" in refusal(*typed.split())


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_obeys_no_color(no_color):
    screen, terminal = pty.openpty()
    subprocess.run([DICER, "info", "absent"], stderr=terminal, env={"NO_COLOR": no_color})
    assert (b"\x1b[" in os.read(screen, 4096)) == (no_color == "")


def test_help_is_a_command_too():
    assert run("help", "convert").stdout == run("convert", "--help").stdout
    assert run("help").stdout == run("--help").stdout


def test_another_kind_of_url_is_named():
    assert "no gs:// URLs" in refusal("info", "gs://bucket/in.zarr")
    assert "no gs:// URLs" in refusal("convert", saved(noise((4, 4))), "gs://bucket/out.zarr")
