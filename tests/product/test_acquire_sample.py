"""samples/acquire.py starts, feeds, watches and stops dicer."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np

from support import DICER, ROOT, assert_same, read_zarr, run


def start(*args):
    environment = os.environ | {"PATH": f"{Path(DICER).parent}:{os.environ['PATH']}"}
    command = [sys.executable, ROOT / "samples/acquire.py", "run.ome.zarr", *args]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=environment, stdout=pipe, stderr=pipe, text=True)


def assert_acquired(printed):
    frames = read_zarr("run.ome.zarr/0")
    count = len(frames)
    assert_same(frames, np.indices((count, 96, 128)).sum(axis=0).astype("uint16"))
    stamps = read_zarr("run.ome.zarr/frame_headers").view([("number", "<u8"), ("time", "<f8")])[
        :, 0
    ]
    assert stamps["number"].tolist() == list(range(count))
    assert (np.diff(stamps["time"]) > 0).all()
    assert f"{count} received, {count} written, {count} published" in printed
    assert printed.endswith(f"run.ome.zarr has {count} frames\n")
    run("verify", "run.ome.zarr")
    return count


def test_it_stops_after_so_many_frames_and_reports_a_refusal():
    with start("10") as program:
        printed, messages = program.communicate(timeout=60)
    assert program.returncode == 0, messages
    assert assert_acquired(printed) == 10
    with start() as program:
        _, messages = program.communicate(timeout=60)
    assert program.returncode == 2
    assert "already exists" in messages


def test_it_shows_progress_and_stops_on_an_interrupt():
    with start() as program:
        first_line = program.stdout.readline()
        program.send_signal(signal.SIGINT)
        printed, messages = program.communicate(timeout=60)
    assert program.returncode == 0, messages
    assert "received" in first_line
    assert_acquired(printed)
