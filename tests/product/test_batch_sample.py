import fcntl
import os
import subprocess
from pathlib import Path

import tifffile

from support import DICER, ROOT, files_in, noise, run


def run_batch():
    path = os.pathsep.join([os.path.dirname(DICER), os.environ["PATH"]])
    return subprocess.run([ROOT / "samples/batch.sh", "."], env=os.environ | {"PATH": path})


def test_what_it_deletes_comes_back():
    Path("incoming").mkdir()
    Path("incoming/.broken.tif").write_bytes(b"II*\0")
    for seed in (1, 2):  # the instrument uses a name again
        tifffile.imwrite("incoming/scan001.tif", noise((8, 9), seed=seed))
        newest = Path("incoming/scan001.tif").read_bytes()
        assert run_batch().returncode == 0
        assert (sorted(os.listdir()), os.listdir("incoming")) == (["incoming", "vault"], [])
    run("restore", "vault", "back")
    assert files_in("back") == {".broken.tif": b"II*\0", "scan001.tif": newest}
    assert run("cat", "vault/scan001.tif.ome.zarr").stdout == noise((8, 9), seed=1).tobytes()


def test_it_deletes_nothing_after_a_failure():
    Path("incoming").mkdir()
    Path("incoming/notes.txt").write_text("precious")
    Path("vault").write_text("in the way")
    assert run_batch().returncode == 2
    assert files_in("batch") == {"notes.txt": b"precious"}
    os.remove("vault")
    assert run_batch().returncode == 0
    assert Path("vault/notes.txt").read_text() == "precious"


def test_one_run_at_a_time_empties_a_linked_folder():
    Path("share").mkdir()
    Path("share/notes.txt").write_text("precious")
    Path("incoming").symlink_to("share")
    other_run = os.open(".", os.O_RDONLY)
    fcntl.flock(other_run, fcntl.LOCK_EX)
    assert (run_batch().returncode, os.listdir("share")) == (2, ["notes.txt"])
    os.close(other_run)
    assert (run_batch().returncode, os.listdir("share")) == (0, [])
    assert Path("vault/notes.txt").read_text() == "precious"
