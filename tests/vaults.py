"""A small lab, and ways to look into its vault and to forge one."""

import hashlib
import json
import os
from pathlib import Path

import numpy as np
import tifffile
import zarr

from support import noise, run

PLANES = noise((3, 24, 32))
SERIES = ["--series", "t{t}.tif"]
# Root may read and write anything, unless it gives that up.
AS_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)


def make_lab():
    for folder in ("day 1/empty", "run"):
        Path("lab", folder).mkdir(parents=True)
    tifffile.imwrite("lab/a.tif", PLANES[0])
    tifffile.imwrite("lab/day 1/packed.tif", PLANES[1], compression="zlib")
    np.save("lab/day 1/table.npy", PLANES[2, 0])
    for t, plane in enumerate(PLANES):
        tifffile.imwrite(f"lab/run/t{t}.tif", plane)
    zarr.create_array("lab/done.zarr", data=PLANES[0], chunks=(12, 32))
    Path("lab/notes.txt").write_text("first notes")
    Path("lab/nothing").touch(0o600)
    os.symlink("../absent", "lab/run/latest")


def archive(*options, **settings):
    return run("archive", "lab", "vault", "--no-sync", *SERIES, *options, **settings)


def flip(path, at=None):
    """Changes one bit, and keeps the file's size and time."""
    status, data = os.stat(path), bytearray(Path(path).read_bytes())
    data[len(data) // 2 if at is None else at] ^= 1
    Path(path).write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def entries():
    return json.loads(Path("vault/manifest.json").read_bytes())["entries"]


def stored(path):
    """Where the newest version of a name is."""
    return Path("vault", [entry for entry in entries() if entry["path"] == path][-1]["stored"])


def forge(changed):
    """Writes a manifest with these entries, and with the hash that fits them."""
    lines = Path("vault/manifest.json").read_text().splitlines()
    text = "\n".join([lines[0], ",\n".join(map(json.dumps, changed)), lines[-2], ""])
    own_hash = hashlib.sha256(text.encode()).hexdigest()
    Path("vault/manifest.json").write_text(f'{text}"manifest_sha256":"{own_hash}"}}\n')


def stored_hash(output):
    total = 0
    for path in filter(Path.is_file, output.rglob("*")):
        named = bytes(path.relative_to(output)) + b"\0" + path.read_bytes()
        total ^= int(hashlib.sha256(named).hexdigest(), 16)
    return f"{total:064x}"


def reseal(path):
    """Makes the manifest agree with an output that was edited."""
    output = stored(path)
    files = [file for file in output.rglob("*") if file.is_file()]
    now = {"stored_hash": stored_hash(output), "stored_files": len(files)}
    now["stored_size"] = sum(file.stat().st_size for file in files)
    forge([entry | now if entry["path"] == path else entry for entry in entries()])
