"""What --whole and --strict make of every object of an HDF5 file, and every name in a Zarr."""

import os
import shutil
import zipfile
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
import zarr

from proofs import assert_all_held, assert_data_lost, assert_note_lost, findings
from support import noise, run

IMAGE = noise((8, 12))


def hdf5(change=lambda file: None, **options):
    with h5py.File("in.h5", "w", **options) as file:
        file.attrs["site"] = "beamline"
        file.create_dataset("run/image", data=IMAGE).attrs.update(exposure=0.5, serial=2**64 - 1)
        change(file)
    return "in.h5"


def test_an_ordinary_hdf5_file_and_a_copy_of_it():
    assert_all_held(hdf5())
    assert zarr.open("out.ome.zarr").attrs["dicer"]["source"]["attributes"]["serial"] == 2**64 - 1
    assert_all_held("in.h5", to=shutil.copy("in.h5", "copy.h5"), converts=False)
    assert_note_lost("in.h5", "the attribute exposure of /run/image", to="out.npy")


def put(key, value):
    return lambda file: file.__setitem__(key, value)


def attribute(value):
    return lambda file: file["run/image"].attrs.create("odd", value)


HDF5_NOTES = {
    "the link /alias": put("alias", h5py.SoftLink("/run/image")),
    "the link /nowhere": put("nowhere", h5py.SoftLink("/gone")),
    "the link /twin": lambda file: file.__setitem__("twin", file["run/image"]),
    "the named type /kind": put("kind", np.dtype([("a", "i4")])),
    "the empty group /later": lambda file: file.create_group("later"),
    "the attribute by of /notes": lambda file: file.create_group("notes").attrs.create("by", "me"),
}


@pytest.mark.parametrize("note", HDF5_NOTES)
def test_links_types_and_groups_are_notes(note):
    assert_note_lost(hdf5(HDF5_NOTES[note]), note)


@pytest.mark.parametrize(
    "value",
    [
        np.eye(2),
        np.ones(1, [("dose", "f4")]),
        np.bytes_(b"a\0b"),
        np.bytes_(b"\xb5"),
        h5py.Empty("f"),
    ],
    ids=["matrix", "record", "inner zero", "latin-1", "empty"],
)
def test_an_attribute_that_is_not_kept_exactly(value):
    assert_note_lost(hdf5(attribute(value)), "the attribute odd")


def test_each_attribute_must_be_with_its_own_array():
    for name, units in (("a.h5", "xyz"), ("b.h5", "xzy")):
        with h5py.File(name, "w") as file:
            for key, unit in zip("uvw", units, strict=True):
                file.create_dataset(key, data=IMAGE).attrs["unit"] = unit
    assert_note_lost("a.h5", "unit of /v", "--array", "all", to="b.h5", converts=False)


@pytest.mark.parametrize("block", [b"", b"MATLAB 7.3 MAT-file", b"\x80\x01"])
def test_the_user_block_and_bytes_past_the_end(block):
    with open(hdf5(userblock_size=512), "r+b") as file:
        file.write(block)
    data, notes = findings("in.h5")
    assert ("offset 0" in data, "user block" in notes) == (block == b"\x80\x01", b"MAT" in block)
    size = os.path.getsize("in.h5")
    with open("in.h5", "ab") as file:
        file.write(b"\x07more")
    assert_data_lost("in.h5", f"5 bytes at offset {size}")


def test_what_a_linked_file_holds_beside_the_dataset():
    with h5py.File("other.h5", "w") as file:
        file["frames"] = IMAGE
    with h5py.File("in.h5", "w") as file:
        file["image"] = h5py.ExternalLink("other.h5", "/frames")
    assert_all_held("in.h5")
    with h5py.File("other.h5", "a") as file:
        file["dark"] = IMAGE
    assert_data_lost("in.h5", "dataset /dark of")


@pytest.mark.parametrize("rows", [8, 5])
def test_a_virtual_dataset_covers_only_what_it_shows(rows):
    with h5py.File("part.h5", "w") as file:
        file["frames"] = IMAGE
    layout = h5py.VirtualLayout((rows, 12), IMAGE.dtype)
    layout[:] = h5py.VirtualSource("part.h5", "frames", IMAGE.shape)[:rows]
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("image", layout)
    assert ("dataset /frames of" in findings("in.h5")[0]) == (rows < 8)


def test_the_rest_of_a_file_of_external_storage():
    Path("values.bin").write_bytes(b"head" + IMAGE.tobytes())
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("image", IMAGE.shape, "u2", external=[("values.bin", 4, IMAGE.nbytes)])
    assert_data_lost("in.h5", "4 bytes at offset 0 of values.bin")


def zarr_array(version=3):
    group = zarr.open_group("in.zarr", zarr_format=version, attributes={"lab": "here"})
    group.create_array("image", data=IMAGE, chunks=(4, 4), attributes={"gain": {"value": 2}})
    return "in.zarr"


@pytest.mark.parametrize("version", [2, 3])
def test_an_ordinary_zarr_with_litter(version):
    Path(zarr_array(version), "image/.DS_Store").write_bytes(b"\x01")
    assert_all_held("in.zarr")
    assert_all_held(shutil.move(shutil.make_archive("in", "zip", "in.zarr"), "packed.zip"))
    assert_note_lost("in.zarr", "the attribute gain", to="out.npy")


@pytest.mark.parametrize(
    "name", ["image/c/2/0", "image/c/00/0", "image/c.0.0", "image/c/0/0.bak", ".old/0", "points.pq"]
)
def test_a_file_that_is_no_chunk_of_a_compared_array(name):
    path = Path(zarr_array(), name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"\x01")
    assert_data_lost("in.zarr", name)


def test_notes_within_a_zarr():
    Path(zarr_array(), "README.md").write_text("words")
    zarr.open_group("in.zarr/protocol", attributes={"buffer": "PBS"})
    assert_note_lost("in.zarr", "README.md")
    assert_note_lost("in.zarr", "the attribute buffer")


@pytest.mark.parametrize("shape", [(4, 6), (8, 12)])
def test_a_level_is_covered_only_if_it_is_smaller(shape):
    image = {"axes": [{"name": "y"}, {"name": "x"}], "datasets": [{"path": "0"}, {"path": "1"}]}
    group = zarr.open_group("in.zarr", zarr_format=2, attributes={"multiscales": [image]})
    group.create_array("0", data=IMAGE)
    group.create_array("1", data=noise(shape, seed=1))
    assert ("in.zarr/1/0.0" in findings("in.zarr")[0]) == (shape == IMAGE.shape)


@pytest.mark.parametrize("first", ["a.zarr", "a.ome.zarr", "a.ozx", "a.h5", "a.ome.tif"])
def test_an_output_of_several_arrays_as_the_next_source(first):
    run("convert", hdf5(put("other", IMAGE + 1)), first, "--array", "all")
    assert_all_held("in.h5", "--array", "all", to=first, converts=False)
    assert_all_held(first, "--array", "all", to="out.h5")


def zipped(name="in.zip", is_streamed=False, **options):
    zarr.create_array("plain.zarr", data=IMAGE, chunks=(4, 4), overwrite=True)
    with open(name, "w+b") as file:
        # Without `seek`, each entry's sizes follow its data.
        target = SimpleNamespace(write=file.write, flush=file.flush) if is_streamed else file
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted(Path("plain.zarr").rglob("*")):
                if path.is_file():
                    key = str(path.relative_to("plain.zarr"))
                    with archive.open(key, "w", **options) as entry:
                        entry.write(path.read_bytes())
    return Path(name)


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("force_zip64", [False, True])
def test_the_bytes_of_a_zip_outside_its_entries(is_streamed, force_zip64):
    archive = zipped(is_streamed=is_streamed, force_zip64=force_zip64)
    assert_all_held(archive)
    archive.write_bytes(archive.read_bytes() * 2)
    assert_data_lost(archive, "bytes at offset")


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_zips_comment_and_superseded_entries_are_notes():
    with zipfile.ZipFile(zipped(), "a") as archive:
        archive.comment = b"sample 7"
        archive.writestr("zarr.json", archive.read("zarr.json"))
    assert_note_lost("in.zip", "the comment of in.zip")
    assert_note_lost("in.zip", "a superseded zarr.json")
