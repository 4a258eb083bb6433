"""Running dicer on a pipe that the test fills at its own pace."""

import fcntl
import json
import struct
import subprocess
import termios
import time
from contextlib import contextmanager

from support import DICER, run

FRAMES = ["--shape", "auto,12,20", "--axes", "tyx", "--dtype", "uint16", "--no-sync"]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@contextmanager
def fed(*args, data, wrapper=()):
    """A `convert` from stdin that has taken all of `data`, and waits for more."""
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    command = [*wrapper, DICER, "convert", "-", *map(str, args), "--json"]
    with subprocess.Popen(command, **pipes) as process:
        try:
            process.stdin.write(data)
            process.stdin.flush()
            waiting = bytes(4)
            wait_until(
                lambda: (
                    struct.unpack("i", fcntl.ioctl(process.stdin, termios.FIONREAD, waiting))
                    == (0,)
                )
            )
            yield process
        finally:
            process.kill()


def ended(process):
    """The report and the message of a run that must exit 2."""
    assert process.wait(60) == 2
    return json.loads(process.stdout.read()), process.stderr.read().decode()


def assert_holds(name, frames):
    raw = ["--shape", ",".join(map(str, frames.shape)), "--dtype", frames.dtype.name]
    options = raw if name.endswith(".raw") else []
    assert run("cat", name, *options).stdout == frames.tobytes()
    if not options:
        run("verify", name)
