"""A restore that follows man/rest.md, and knows nothing else of dicer."""

import hashlib
import json
import os
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote_to_bytes

import numpy as np
import zarr


def rest_group(output, mode="r"):
    name = zarr.open(output, mode="r").attrs["dicer"]["rest"]
    return zarr.open_group(Path(output) / name, mode=mode)


def index_of(output):
    group = rest_group(output)
    text = group["index"][...].tobytes()
    assert group.attrs["dicer_rest"]["version"] == 1
    assert group.attrs["dicer_rest"]["index_sha256"] == hashlib.sha256(text).hexdigest()
    return [json.loads(line) for line in text.splitlines()]


def box_bytes(output, line, take):
    node = zarr.open(Path(output) / line["array"], mode="r")
    array = node["0"] if isinstance(node, zarr.Group) else node
    shape, strides, element = line["shape"], line["strides"], line["element"]
    box = array[tuple(slice(at, at + n) for at, n in zip(line["origin"], shape, strict=True))]
    box = np.ascontiguousarray(box, box.dtype.newbyteorder("<")).view("u1")
    box = box.reshape(-1, line["reverse"])[:, ::-1].reshape(*shape, element)
    size = element + sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True))
    part, is_gap = np.zeros(size, "u1"), np.ones(size, bool)
    for whole, values in [(part, box), (is_gap, False)]:
        np.lib.stride_tricks.as_strided(whole, box.shape, (*strides, 1))[...] = values
    part[is_gap] = np.frombuffer(take(int(is_gap.sum())), "u1")
    return part.tobytes()


def restore(output, folder):
    if Path(output).is_file():
        with TemporaryDirectory() as tree:
            zipfile.ZipFile(output).extractall(tree)
            return restore(tree, folder)
    stored = memoryview(rest_group(output)["bytes"][...].tobytes())

    def take(count):
        nonlocal stored
        taken, stored = stored[:count], stored[count:]
        return bytes(taken)

    def decoded(text):
        return os.fsdecode(unquote_to_bytes(text))

    Path(folder).mkdir()
    named, contents = [], b""
    for line in index_of(output):
        if name := line.get("folder") or line.get("link") or line.get("file"):
            named.append((Path(folder, decoded(name)), line))
        if "folder" in line:
            named[-1][0].mkdir()
        elif "link" in line:
            named[-1][0].symlink_to(decoded(line["target"]))
        elif "file" in line:
            contents = b""
        elif "rest" in line:
            contents += take(line["rest"])
        elif "array" in line:
            contents += box_bytes(output, line, take)
        else:
            assert line["sha256"] == hashlib.sha256(contents).hexdigest()
            named[-1][0].write_bytes(contents)
    for path, line in reversed(named):
        if "modified" in line:
            time = line["modified"][0] * 10**9 + line["modified"][1]
            os.utime(path, ns=(time, time), follow_symlinks=False)
        if "mode" in line and "link" not in line:
            path.chmod(line["mode"])
    return None
