"""What --overwrite spares, and what --resume takes for done."""

import json
import os
import shutil
import signal
import subprocess
import time
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import zarr

from faulty import calls_of
from support import DICER, ROOT, assert_same, files_in, noise, read_zarr, refusal, run, saved

DATA = noise((4, 40, 40))


def in_hdf5(name, value):
    def add(path):
        with h5py.File(path, "a") as file:
            file[name] = value

    return add


def hdf5_attribute(owner):
    def add(path):
        with h5py.File(path, "a") as file:
            file[owner].attrs["note"] = "the only copy"

    return add


def zarr_attribute(key):
    return lambda path: zarr.open(f"{path}/{key}", mode="r+").attrs.update(note="the only copy")


def zarr_array(key):
    return lambda path: zarr.create_array(f"{path}/{key}", data=DATA)


def nested_output(path):
    run("convert", "in.npy", f"{path}/9", "--to", "zarr")


def hidden_file(path):
    Path(path, "c/.notes").write_text("the only copy")


def zip_entry(path):
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("notes.txt", "the only copy")


def tiff_page(path):
    tifffile.imwrite(path, DATA[0], append="force", metadata=None)


def tiff_comment(path):
    tifffile.tiffcomment(path, "the only copy")


def ome_region(path):
    tifffile.tiffcomment(path, tifffile.tiffcomment(path).replace("</OME>", "<ROI/></OME>"))


def descriptor_key(path):
    descriptor = Path(f"{path}.json")
    descriptor.write_text(json.dumps(json.loads(descriptor.read_text()) | {"note": "mine"}))


@pytest.mark.parametrize(
    ("output", "add", "named"),
    [
        ("out.h5", in_hdf5("results/mask", DATA), "/results/mask"),
        ("out.h5", in_hdf5("raw", h5py.ExternalLink("other.h5", "/")), "/raw"),
        ("out.h5", hdf5_attribute("/"), "note"),
        ("out.h5", hdf5_attribute("data"), "note"),
        ("out.zarr", zarr_attribute(""), "note"),
        ("out.zarr --ngff 0.4", zarr_attribute(""), "note"),
        ("out.zarr", hidden_file, ".notes"),
        ("out.ome.zarr", zarr_attribute("0"), "note"),
        ("out.ome.zarr", zarr_array("7"), "7"),
        ("out.ome.zarr", nested_output, "9"),
        ("out.ome.zarr --array all", zarr_array("0/labels/cells"), "labels/cells"),
        ("out.ome.zarr --keep rest", zarr_attribute(""), "note"),
        ("out.zarr --keep rest --ngff 0.4", zarr_attribute(""), "note"),
        ("out.ozx --keep rest", zip_entry, "notes.txt"),
        ("out.ozx", zip_entry, "notes.txt"),
        ("out.tif", tiff_page, "page 4"),
        ("out.tif", tiff_comment, "description"),
        ("out.ome.tif", tiff_page, "page 4"),
        ("out.ome.tif", ome_region, "ROI"),
        ("out.bin", descriptor_key, "note"),
    ],
)
def test_overwrite_spares_what_was_added(output, add, named):
    command = ["convert", saved(DATA), *output.split(), "--no-sync"]
    run(*command)
    assert "--overwrite" in refusal(*command)
    run(*command, "--overwrite")
    add(output.split()[0])
    before = files_in(".")
    assert "--overwrite" not in refusal(*command)
    message = refusal(*command, "--overwrite")
    assert named in message and "leaves it alone" in message
    assert files_in(".") == before


def test_overwrite_spares_what_was_added_during_the_conversion():
    run("convert", saved(DATA), "out.h5")
    command = [DICER, "convert", "-", "out.h5", "--shape", "auto,40,40", "--dtype", "u2"]
    with subprocess.Popen([*command, "--overwrite"], stdin=subprocess.PIPE) as process:
        wait_for("out.h5.partial")
        in_hdf5("mask", DATA)("out.h5")
        process.communicate(DATA[:2].tobytes())
    assert process.returncode == 2
    with h5py.File("out.h5") as old, h5py.File("out.h5.partial") as new:
        assert_same(old["mask"][...], DATA)
        assert_same(new["data"][...], DATA[:2])


@pytest.mark.parametrize(
    "name",
    [
        "image.ome.tif",
        "image.ome.zarr",
        "image.ozx",
        "levels.h5",
        "pages.tif",
        "union.h5",
        "union.zarr",
        "version2.ome.zarr",
    ],
)
def test_an_earlier_releases_output_counts_as_dicers_own(name):
    stored = ROOT / "tests" / "stored" / "v1" / name
    (shutil.copytree if stored.is_dir() else shutil.copyfile)(stored, name)
    assert "add --overwrite" in refusal("convert", saved(DATA), name)


def foreign_hdf5(name):
    Path(name).unlink(missing_ok=True)
    in_hdf5("data", DATA)(name)


@pytest.mark.parametrize("was_an_output", [False, True])
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("raw.tif", lambda name: tifffile.imwrite(name, DATA[0])),
        ("raw.h5", foreign_hdf5),
        ("raw.zarr", lambda name: zarr.create_array(name, data=DATA, overwrite=True)),
        ("raw.npy", lambda name: np.save(name, DATA)),
        ("raw.raw", DATA.tofile),
    ],
)
def test_overwrite_is_obeyed_but_not_advised_for_anothers_file(name, write, was_an_output):
    if was_an_output:
        run("convert", saved(DATA[:1]), name)
    write(name)
    for options in ([], ["--resume"]):
        message = refusal("convert", saved(DATA[1:]), name, *options)
        assert "--out-dir" in message and "add --overwrite" not in message
    run("convert", "in.npy", name, "--overwrite")
    run("verify", "in.npy", name)


def test_out_dir_is_not_advised_to_one_who_gave_it():
    Path("out").mkdir()
    np.save("out/in.npy", DATA)
    done = run("convert", saved(DATA[1:]), "--out-dir", "out", "--to", "npy", status=2)
    assert "choose another folder" in done.stderr and "use --out-dir" not in done.stderr


LIVE = ["convert", "-", "out.zarr", "--dtype", "u2", "--live", "--overwrite", "--shape", "4,40,40"]
LIVE += ["--chunk", "1,40,40", "--shard", "1,40,40"]


def wait_for(path):
    deadline = time.monotonic() + 30
    while not os.path.exists(path):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_old_output_outlasts_live_runs_until_one_is_complete():
    old = noise(DATA.shape, seed=1)
    run("convert", saved(old), "out.zarr")
    assert "out.zarr.partial" in refusal(*LIVE, stdin=DATA.tobytes()[:7000])
    refusal(*LIVE, stdin=b"")
    assert_same(read_zarr("out.zarr"), DATA[:2])
    assert_same(read_zarr("out.zarr.partial"), old)
    run(*LIVE, stdin=DATA.tobytes())
    assert_same(read_zarr("out.zarr"), DATA)
    assert sorted(os.listdir()) == ["in.npy", "out.zarr", "out.zarr.leftover"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_old_output_outlasts_a_killed_live_run_and_its_retry(number):
    run("convert", saved(DATA), "out.zarr")
    with subprocess.Popen([DICER, *LIVE], stdin=subprocess.PIPE) as process:
        wait_for("out.zarr.partial")
        wait_for("out.zarr/zarr.json")
        process.send_signal(number)
        process.wait(30)
    refusal(*LIVE, stdin=b"")
    assert_same(read_zarr("out.zarr" if number == signal.SIGTERM else "out.zarr.partial"), DATA)


def test_a_live_run_leaves_its_neighbours_alone():
    Path("out.zarr.tree").write_text("the only copy")
    run(*LIVE, stdin=DATA.tobytes())
    assert Path("out.zarr.tree").exists()


@pytest.mark.parametrize("name", ["out.zarr", "out.h5", "out.npy"])
def test_resume_does_not_take_the_output_of_other_inputs_for_done(name):
    field = np.ones(100_000, "i4")
    other = field.copy()
    other[0] = 2
    saved(field, "field.npy"), saved(other, "other.npy")
    Path("five.txt").write_text("5\n")
    Path("nine.txt").write_text("9\n")

    def scatter(into="field.npy", indices="five.txt", value=0):
        return ["scatter", name, "--into", into, "--indices", indices, "--value", value, "--resume"]

    run(*scatter())
    for command in (scatter(indices="nine.txt"), scatter(into="other.npy"), scatter(value=7)):
        assert "changed" in refusal(*command)
    assert "already done" in run(*scatter()).stderr


def test_resume_tells_namesakes_apart_and_knows_a_copy():
    for folder, corner in (("a", 1), ("b", 2)):
        os.mkdir(folder)
        data = np.zeros((64, 64, 64), "u1")
        data[0, 0, 0] = corner
        os.utime(saved(data, f"{folder}/in.npy"), (0, 0))
    run("convert", "a/in.npy", "out.zarr")
    assert "changed" in refusal("convert", "b/in.npy", "out.zarr", "--resume")
    shutil.copytree("out.zarr", "copy.zarr", copy_function=shutil.copyfile)
    assert "already done" in run("convert", "./a/in.npy", "copy.zarr", "--resume").stderr


def test_resume_reads_little_of_an_output_that_bears_its_mark():
    command = ["convert", saved(noise((64, 64, 64))), "out.zarr", "--chunk", "1,64,64"]
    command += ["--shard", "none", "--resume"]
    run(*command)
    if "user.dicer.job" not in os.listxattr("out.zarr"):
        pytest.skip("this file system has no extended attributes")

    def chunks_read():
        return len({path for _, path in calls_of(command, "read") if "/c/" in path})

    assert chunks_read() < 8
    os.removexattr("out.zarr", "user.dicer.job")
    assert chunks_read() == 64


def test_resume_does_not_go_on_with_other_indices_of_the_same_name():
    saved(np.ones(100, "i4"), "field.npy")
    command = ["scatter", "out.zarr", "--into", "field.npy", "--value", 0, "--indices", "at.txt"]
    for index, options in ((5, ["--part", "0/2"]), (9, ["--resume"])):
        Path("at.txt").write_text(f"{index}\n")
        os.utime("at.txt", (0, 0))
        done = run(*command, *options, status=0 if index == 5 else 2)
    assert "other indices" in done.stderr


def test_resume_with_verify_finds_damage_in_a_finished_output():
    command = ["convert", saved(noise((64, 64, 64))), "out.zarr", "--chunk", "8,64,64"]
    command += ["--shard", "none", "--resume", "--verify"]
    run(*command)
    run(*command)
    with open("out.zarr/c/0/0/0", "r+b") as chunk:
        chunk.seek(100)
        chunk.write(b"damage")
    done = subprocess.run([DICER, *command], capture_output=True, check=False)
    assert done.returncode == (1 if "user.dicer.job" in os.listxattr("out.zarr") else 2)
