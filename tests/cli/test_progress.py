"""--progress json, and the bar on a terminal."""

import json
import os
import signal
import subprocess
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from support import DICER, noise, read_zarr, refusal, run, saved

STREAM = ["convert", "-", "out.zarr", "--shape", "auto,64,64", "--dtype", "u1", "--no-sync"]
FRAME = bytes(range(64)) * 64


def progress_of(*args, **options):
    done = run(*args, "--progress", "json", "-q", **options)
    return [json.loads(line) for line in done.stderr.splitlines()]


def watched(*args):
    command = [DICER, *args, "--progress", "json", "-q"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)


@pytest.mark.parametrize(
    "command",
    [
        "convert in.npy out.zarr --verify",
        "verify in.npy kept.zarr",
        "restore kept.zarr back",
        "stats in.npy",
        "stats in.npy --missing 7 --where missing",
        "cat in.npy",
        "gather in.npy out.npy --indices some.txt",
        "scatter out.npy --value 0 --into in.npy --indices some.txt",
        "union out.bin --tags tags.npy --member missing --member in.npy",
        "view in.npy out.json --select y=0:2",
    ],
)
def test_each_command_ends_with_its_status(command):
    saved(noise((30, 40)))
    saved(noise((30, 40), "uint8") % 2, "tags.npy")
    Path("some.txt").write_text("3\n1\n")
    if "kept" in command:
        run("convert", "in.npy", "kept.zarr", "--keep", "exact", "--no-sync")
    last = progress_of(*command.split())[-1]
    assert (last["phase"], last["status"], last["seconds_left"]) == ("ended", 0, 0)
    if not command.startswith("view"):  # which moves nothing
        assert last["bytes"] == last["total_bytes"] > 0
    assert "received" not in last


def test_data_and_summary_are_as_without_it():
    data = noise((30, 40))
    assert run("cat", saved(data), "--progress", "json").stdout == data.tobytes()
    *_, summary, last = run("convert", "in.npy", "o.npy", "--progress=json").stderr.splitlines()
    assert summary.startswith("o.npy")
    assert json.loads(last)["bytes"] == data.nbytes


def test_a_failure_has_its_message_and_a_last_line():
    saved(noise((4, 4)))
    saved(noise((4, 4), seed=1), "other.npy")
    for other, status in [("other.npy", 1), ("gs://bucket/other.npy", 2)]:
        done = run("verify", other, "in.npy", "--progress", "json", "-q", status=status)
        *messages, last = done.stderr.splitlines()
        assert messages[0].startswith("dicer: ")
        assert json.loads(last)["status"] == status


def test_out_dir_counts_files():
    names = [saved(noise((4, 5)), f"{n}.npy") for n in range(3)]
    last = progress_of("convert", *names, "--out-dir", "out", "--to", "zarr", "--no-sync")[-1]
    assert (last["files"], last["total_files"], last["bytes"]) == (3, 3, 3 * 4 * 5 * 2)


def test_a_vault_is_told_in_files_and_bytes():
    Path("lab").mkdir()
    saved(noise((30, 40)), "lab/a.npy")
    Path("lab/notes.txt").write_text("fixed cells")
    size = sum(path.stat().st_size for path in Path("lab").iterdir())
    last = progress_of("archive", "lab", "vault", "--no-sync")[-1]
    assert [last[key] for key in ("files", "total_files", "bytes")] == [2, 2, size]
    for command in ("verify vault", "verify lab vault", "restore vault back"):
        assert progress_of(*command.split())[-1]["files"] == 2, command


def test_a_line_comes_each_second_while_nothing_moves():
    with watched(*STREAM) as process:
        process.stdin.write(FRAME * 3)
        lines = [json.loads(process.stderr.readline()) for _ in range(3)]
        process.send_signal(signal.SIGTERM)
        last = json.loads(process.stderr.readlines()[-1])
    assert all(0.4 <= b["seconds"] - a["seconds"] < 3 for a, b in pairwise(lines))
    assert (lines[-1]["total_bytes"], lines[-1]["seconds_left"]) == (None, None)
    assert (lines[-1]["received"], lines[-1]["published"]) == (3, 0)
    assert (last["phase"], last["status"]) == ("ended", 2)
    assert [last[key] for key in ("received", "written", "published")] == [3, 3, 3]


def test_a_stream_that_is_copied_to_a_file_first_is_counted_too():
    with watched("convert", "-", "out.bin", "--shape", "auto,64,64", "--dtype", "u1") as job:
        job.stdin.write(FRAME * 3)
        while (line := json.loads(job.stderr.readline())).get("received") != 3:
            assert line["seconds"] < 30
        job.stdin.close()
        last = json.loads(job.stderr.readlines()[-1])
    assert (line["phase"], line["written"]) == ("receiving", 0)
    assert [last[key] for key in ("received", "written", "published", "status")] == [3, 3, 3, 0]


def frame_counts(*args, **options):
    last = progress_of(*args, **options)[-1]
    return [last[key] for key in ("received", "written", "published")]


@pytest.mark.parametrize("live", [[], ["--live"]])
def test_an_append_counts_only_its_own_frames(live):
    run(*STREAM, stdin=FRAME * 5)
    assert frame_counts(*STREAM, "--append", *live, stdin=FRAME * 2) == [2, 2, 2]


def test_a_stream_counts_only_the_bytes_that_came():
    assert progress_of(*STREAM, stdin=FRAME * 3)[-1]["bytes"] == 3 * len(FRAME)


def test_recover_counts_its_frames():
    run(*STREAM[:3], "--shape", "4,64,64", *STREAM[5:], stdin=FRAME * 5, status=2)
    assert frame_counts("recover", "out.zarr") == [4, 4, 4]


def test_the_work_outlives_its_watcher():
    gone, stderr = os.pipe()
    os.close(gone)
    command = [DICER, *STREAM, "--progress", "json", "-q"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=stderr, bufsize=0) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1.5)
        process.stdin.write(FRAME * 2)
    os.close(stderr)
    assert read_zarr("out.zarr").tobytes() == FRAME * 2


def test_an_unknown_style_is_refused():
    assert "json" in refusal("stats", saved(np.ones(3)), "--progress", "xml")
