import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import zarr

from faulty import CHANGES, OUTPUTS, attempt, calls_of, environment, points, remove
from support import DICER, assert_same, chunks_in, noise, refusal, run, run_json, saved

DATA = noise((13, 50, 70))
ZARR = ["convert", "in.npy", "out.ome.zarr", *OUTPUTS["out.ome.zarr"]]
STREAM = ["--shape", "auto,50,70", "--dtype", "uint16", "--chunk", "2,32,32", "--shard", "4,32,64"]


def kill_at(args, number, calls=CHANGES):
    attempt(args, environment(calls, "kill", number))


def verifies(source, output):
    return attempt(["verify", source, output]).returncode == 0


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_killed_run_leaves_nothing_wrong_and_resumes(name):
    args = ["convert", saved(DATA), name, *OUTPUTS[name]]
    count = len(calls_of(args, CHANGES))
    unbroken = chunks_in(name)
    for number in points(count, 4, 200):
        remove(f"{name}*")
        kill_at(args, number)
        for left in [name] if name.endswith(".raw") else [name, f"{name}.partial"]:
            opens = attempt(["verify", left]).returncode == 0
            assert not opens or verifies("in.npy", left), number
        run(*args, "--resume")
        assert chunks_in(name) == unbroken, number
        assert not list(Path().glob("*.partial*"))


@pytest.mark.parametrize("name", [name for name in OUTPUTS if name != "out.bin"])
def test_overwrite_leaves_the_old_output_or_the_new(name):
    old = ["convert", saved(DATA + 1, "old.npy"), name, *OUTPUTS[name], "--overwrite"]
    new = ["convert", saved(DATA), name, *OUTPUTS[name], "--overwrite"]
    run(*old)
    for number in points(len(calls_of(new, CHANGES)), 3, 200):
        run(*old)
        kill_at(new, number)
        assert verifies("old.npy", name) or verifies("in.npy", name), number


def test_resume_keeps_the_finished_shards_of_every_level():
    saved(DATA)
    renames = [path for _, path in calls_of(ZARR, "rename")]
    remove("out.*")
    kill_at(ZARR, 1 + next(n for n, path in enumerate(renames) if "/2/c/" in path), "rename")
    shards = [p for p in Path("out.ome.zarr.partial").glob("?/c/*/*/*") if p.suffix == ""]
    assert {path.parts[1] for path in shards} == {"0", "1", "2"}
    calls = calls_of([*ZARR, "--resume"], "read write")
    assert not any("/0/c/" in path or "/1/c/" in path for kind, path in calls if kind == "write")
    assert sum(path.endswith("in.npy") for _, path in calls) < 10  # its header
    assert "already done" in run(*ZARR, "--resume").stderr


@pytest.mark.parametrize("finished", [False, True])
def test_resume_refuses_other_options_or_another_source(finished):
    saved(DATA)
    run(*ZARR) if finished else kill_at(ZARR, 5, "rename")
    for other in ("--codec=zstd", "--downsample=max", "--scale=z=2um", "--no-checksum", "--fill=1"):
        assert "--overwrite" in refusal(*ZARR, "--resume", other)
    run(*ZARR, "--resume", "--dry-run", "--threads", "1", "--memory", "128M")
    changed = DATA.copy()
    changed[0, 0, 0] ^= 1
    saved(changed)
    assert "changed" in refusal(*ZARR, "--resume")


def test_a_format_that_cannot_resume_says_so():
    kill_at(["convert", saved(DATA), "out.h5"], 2)
    assert "starting again" in run("convert", "in.npy", "out.h5", "--resume").stderr


def wait_until(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def start(*args, **options):
    def heed_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    return subprocess.Popen([DICER, *args], preexec_fn=heed_interrupts, **pipes, **options)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(("name", "advice"), [("out.zarr", "--resume"), ("out.h5", "again")])
def test_a_signal_stops_it_with_advice(name, advice, number):
    with start("convert", saved(DATA), name, "--pad-to", "99999,9999,9999", "-q") as process:
        wait_until(Path(f"{name}.partial").exists)
        process.send_signal(number)
        assert process.wait(30) == 2
        assert advice in process.stderr.read().decode()
    assert sorted(os.listdir()) == ["in.npy", *["out.zarr.partial"] * (name == "out.zarr")]


@pytest.mark.parametrize("threads", "12")
@pytest.mark.parametrize(("name", "array"), [("o.zarr", "o.zarr"), ("o.ome.zarr", "o.ome.zarr/0")])
def test_live_publishes_whole_frames_that_outlast_a_kill(name, array, threads):
    def published():
        found = zarr.open_array(array, mode="r")[...]
        assert_same(found, DATA[: len(found)])
        return len(found)

    rarely = ["--live", "--publish-every", "100"]  # whole shards are shown at once
    with start("convert", "-", name, *STREAM, *rarely, "--threads", threads) as process:
        wait_until(Path(array, "zarr.json").exists)
        for count, frame in enumerate(DATA[:9], 1):
            process.stdin.write(frame.tobytes())
            wait_until(lambda count=count: published() == count // 4 * 4)
        assert "another process" in refusal("convert", saved(DATA), name, "--overwrite")
        process.kill()
    assert published() == 8 and run("cat", name).stdout == DATA[:8].tobytes()
    assert "unfinished" in run("verify", name, status=1).stderr


def test_live_ends_as_any_other_run():
    for name, live in (("a.ome.zarr", []), ("b.ome.zarr", ["--live"])):
        run("convert", "-", name, *STREAM, *live, "--verify", stdin=DATA.tobytes())
    assert chunks_in("a.ome.zarr") == chunks_in("b.ome.zarr")


def test_live_keeps_what_it_published_when_the_disk_fills():
    # With more threads, slabs that end together are published by one write, so the count varies.
    args = ["convert", "-", "out.zarr", *STREAM, "--live", "--threads", 1]
    count = len(calls_of(args, "write", stdin=DATA.tobytes()))
    remove("out.zarr")
    assert attempt(args, environment("write", 28, count - 2), DATA.tobytes()).returncode == 2
    found = zarr.open_array("out.zarr", mode="r")[...]
    assert len(found) >= 4 and np.array_equal(found, DATA[: len(found)])


@pytest.mark.parametrize(("live", "stream"), [(["--live"], b""), ([], DATA.tobytes()[:20000])])
def test_a_failed_stream_does_not_replace_an_output(live, stream):
    run("convert", saved(DATA), "out.zarr")
    refusal("convert", "-", "out.zarr", *STREAM, *live, "--overwrite", stdin=stream)
    assert run_json("verify", "in.npy", "out.zarr")["ok"]


@pytest.mark.parametrize("options", [["--overwrite"], ["--resume"], ["--part", "1/2"]])
def test_two_runs_cannot_write_one_output(options):
    saved(DATA)
    with start(*ZARR, *options, env=environment("rename", "stop", 2)) as first:
        os.waitpid(first.pid, os.WUNTRACED)
        try:
            assert "another process" in refusal(*ZARR, *options)
            assert "another process" in refusal(*ZARR, "--overwrite")
        finally:
            first.send_signal(signal.SIGCONT)
        assert first.wait(30) == 0
