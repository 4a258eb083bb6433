"""A part of a source that should exist, and is absent or cut, never reads as fill."""

import os
import shutil
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import zarr

from support import check_source, noise, refusal, run

FRAMES = noise((6, 4, 4))


def refused_everywhere(source, *options, **how):
    """The message of `convert`, which `cat` and `stats` give too."""
    for command in ("cat", "stats"):
        refusal(command, source, *options, **how)
    return refusal("convert", source, "out.npy", *options, **how)


def reads_as_assumed(source, expected):
    assert run("cat", source, "--lenient").stdout == expected.tobytes()
    assert "--lenient" in run("convert", source, "assumed.zarr", "--lenient").stderr
    run("verify", source, "assumed.zarr", "--lenient")
    done = run("verify", source, "assumed.zarr", "--lenient", "--whole", status=1)
    assert "had to assume" in done.stderr


def write_external(name="in.h5"):
    half = FRAMES.nbytes // 2
    with h5py.File(name, "w") as file:
        storage = [("a.bin", 10, half), ("b.bin", 0, h5py.h5f.UNLIMITED)]
        file.create_dataset("frames", data=FRAMES, external=storage)


def write_virtual(parts, shape):
    layout = h5py.VirtualLayout((len(parts), *shape), FRAMES.dtype)
    for n, part in enumerate(parts):
        layout[n] = part
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("stack", layout)


@pytest.mark.parametrize("name", ["a.bin", "b.bin"])
def test_external_storage_that_is_cut_or_missing(name):
    write_external()
    check_source("in.h5", FRAMES)
    os.truncate(name, os.path.getsize(name) - 2)
    assert f"{name} is truncated" in refused_everywhere("in.h5")
    with h5py.File("in.h5") as file:
        reads_as_assumed("in.h5", file["frames"][...])
    os.remove(name)
    assert name in refused_everywhere("in.h5", "--lenient")


def test_external_storage_is_sought_where_the_library_seeks_it():
    write_external()
    os.mkdir("elsewhere")
    for name in ("a.bin", "b.bin"):
        shutil.move(name, "elsewhere")
    environment = os.environ | {"HDF5_EXTFILE_PREFIX": "elsewhere"}
    assert run("cat", "in.h5", env=environment).stdout == FRAMES.tobytes()


def test_cut_external_storage_behind_a_virtual_dataset():
    write_external("part.h5")
    write_virtual([h5py.VirtualSource("part.h5", "frames", FRAMES.shape)], FRAMES.shape)
    check_source("in.h5", FRAMES[None])
    os.truncate("b.bin", 5)
    assert "b.bin" in refused_everywhere("in.h5")


@pytest.mark.parametrize("rows", [slice(None), slice(2, 6)])
def test_a_virtual_source_that_is_shorter_than_planned(rows):
    with h5py.File("part.h5", "w") as file:
        file.create_dataset("frames", data=FRAMES, maxshape=(None, 4, 4))
    source = h5py.VirtualSource("part.h5", "frames", FRAMES.shape)
    write_virtual([source if rows == slice(None) else source[rows]], FRAMES[rows].shape)
    check_source("in.h5", FRAMES[None, rows])
    with h5py.File("part.h5", "a") as file:
        file["frames"].resize(5, axis=0)
    assert "part.h5" in refused_everywhere("in.h5")


def write_growing(patterns):
    """Each pattern's numbered files, of one frame each, take turns."""
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    space = h5py.h5s.create_simple((0, 4, 4), (h5py.h5s.UNLIMITED, 4, 4))
    for turn, pattern in enumerate(patterns):
        count, stride = (h5py.h5s.UNLIMITED, 1, 1), (len(patterns), 1, 1)
        space.select_hyperslab((turn, 0, 0), count, stride, (1, 4, 4))
        creation.set_virtual(space, pattern.encode(), b"frame", h5py.h5s.create_simple((1, 4, 4)))
    with h5py.File("in.h5", "w") as file:
        h5py.h5d.create(file.id, b"stack", h5py.h5t.NATIVE_UINT16, space, dcpl=creation)
    for n, frame in enumerate(FRAMES):
        name = patterns[n % len(patterns)].replace("%b", str(n // len(patterns)))
        with h5py.File(name, "w") as file:
            file["frame"] = frame[None]


@pytest.mark.parametrize("patterns", [["a%b.h5"], ["a%b.h5", "b%b.h5"]])
def test_a_numbered_source_that_is_missing_among_others(patterns):
    write_growing(patterns)
    check_source("in.h5", FRAMES)
    os.remove("a2.h5")
    assert "missing" in refused_everywhere("in.h5")


@pytest.mark.parametrize("is_numbered", [False, True])
def test_more_virtual_sources_than_may_be_open(is_numbered):
    frames = noise((90, 4, 4))
    if is_numbered:
        write_growing(["a%b.h5"])
    else:
        parts = [h5py.VirtualSource(f"a{n}.h5", "frame", (1, 4, 4))[0] for n in range(90)]
        write_virtual(parts, (4, 4))
    for n, frame in enumerate(frames):
        with h5py.File(f"a{n}.h5", "w") as file:
            file["frame"] = frame[None]
    assert run("cat", "in.h5").stdout == frames.tobytes()
    assert "ulimit" in refusal("cat", "in.h5", "--threads", 1, wrapper=["prlimit", "--nofile=64"])


def test_a_file_that_its_swmr_writer_has_open_reads_but_is_not_whole():
    with h5py.File("in.h5", "w", libver=("v110", "v110")) as file:
        file.create_dataset("frames", data=FRAMES, maxshape=(None, 4, 4))
        file.swmr_mode = True
        file.flush()
        check_source("in.h5", FRAMES)
        assert "yet to write" in run("verify", "--whole", "in.h5", "checked.zarr", status=1).stderr


@pytest.mark.parametrize("shards", [None, (2, 4, 4)])
@pytest.mark.parametrize("key", ["c/1/0/0", "c/1", "c"])
def test_a_zarr_chunk_or_folder_that_is_a_dangling_link(key, shards):
    zarr.create_array("in.zarr", data=FRAMES, chunks=(2, 4, 4), shards=shards)
    shutil.move(f"in.zarr/{key}", "fetched")
    os.symlink(Path("fetched").resolve(), f"in.zarr/{key}")
    check_source("in.zarr", FRAMES)
    os.rename("fetched", "dropped")
    assert f"in.zarr/{key} is a link" in refused_everywhere("in.zarr")


@pytest.mark.parametrize("compressors", [None, "auto"])
def test_a_zarr_chunk_that_is_empty(compressors):
    zarr.create_array("in.zarr", data=FRAMES, chunks=(2, 4, 4), compressors=compressors)
    os.truncate("in.zarr/c/1/0/0", 0)
    assert "c/1/0/0" in refused_everywhere("in.zarr")


def patch(name, offset, form, *values):
    with open(name, "r+b") as file:
        file.seek(offset)
        file.write(struct.pack(form, *values))


def strip_tags(**options):
    tifffile.imwrite("in.tif", FRAMES.reshape(24, 4), rowsperstrip=6, **options)
    with tifffile.TiffFile("in.tif") as tiff:
        return tiff.pages[0].tags["StripOffsets"], tiff.pages[0].tags["StripByteCounts"]


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_list_of_strips_that_is_too_short(compression):
    for tag in strip_tags(compression=compression):
        patch("in.tif", tag.offset + 4, "<I", 3)
    assert "StripOffsets" in refused_everywhere("in.tif")


def test_a_strip_with_a_size_and_no_place():
    offsets, _ = strip_tags()
    patch("in.tif", offsets.valueoffset + 4, "<I", 0)
    assert "no place" in refused_everywhere("in.tif")


def test_a_strip_that_stands_for_gdals_own_fill():
    strip_tags(extratags=[(42113, "s", 0, "65535")])
    with tifffile.TiffFile("in.tif", mode="r+") as tiff:
        for name in ("StripOffsets", "StripByteCounts"):
            tag = tiff.pages[0].tags[name]
            tag.overwrite((*tag.value[:3], 0))
    assert "do not stand for 0" in refused_everywhere("in.tif")
    reads_as_assumed("in.tif", np.pad(FRAMES.reshape(24, 4)[:18], ((0, 6), (0, 0))))


def test_a_classic_tiff_whose_offsets_may_wrap_around():
    lsm_info = (34412, "B", 512, bytes(512), True)
    tifffile.imwrite("in.lsm", FRAMES[0], extratags=[lsm_info], metadata=None)
    check_source("in.lsm", FRAMES[0])
    os.truncate("in.lsm", 2**32 + 4096)
    message = refusal("cat", "in.lsm")
    os.remove("in.lsm")
    assert "wrap" in message


def ome_xml(body, own):
    schema = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
    uuid = f' UUID="urn:uuid:{own}"' if own else ""
    return f'<?xml version="1.0"?><OME xmlns="{schema}"{uuid}>{body}</OME>'


def ome_image(places):
    """Plane z is the page `page` of the file with that UUID and, unless it is None, that name."""
    planes = ""
    for z, (uuid, name, page) in enumerate(places):
        named = f' FileName="{name}"' if name else ""
        planes += (
            f'<TiffData FirstZ="{z}" IFD="{page}"><UUID{named}>urn:uuid:{uuid}</UUID></TiffData>'
        )
    sizes = f'SizeX="4" SizeY="4" SizeZ="{len(places)}" SizeC="1" SizeT="1"'
    return f'<Image><Pixels DimensionOrder="XYZCT" Type="uint16" {sizes}>{planes}</Pixels></Image>'


def write_described(name, pages, description):
    tifffile.imwrite(name, pages, description=description, metadata=None, photometric="minisblack")


@pytest.mark.parametrize("own", ["a", None])
def test_ome_planes_in_a_file_that_has_no_name(own):
    write_described("a.tif", FRAMES[:2], ome_xml(ome_image([("a", None, 0), ("a", None, 1)]), own))
    check_source("a.tif", FRAMES[:2])
    write_described("a.tif", FRAMES[:2], ome_xml(ome_image([("a", None, 0), ("b", None, 0)]), own))
    assert "urn:uuid:b" in refused_everywhere("a.tif")


def test_ome_planes_that_are_all_in_another_file():
    write_described("a.tif", FRAMES[0], ome_xml(ome_image([("b", "b.tif", 0)]), "a"))
    assert "b.tif" in refused_everywhere("a.tif")
    write_described("b.tif", FRAMES[1], "")
    check_source("a.tif", FRAMES[1])


def test_a_companion_file_opens_its_set():
    os.mkdir("set")
    places = [(name, f"{name}.tif", 0) for name in "ab"]
    Path("set/all.companion.ome").write_text(ome_xml(ome_image(places), "c"))
    for frame, name in zip(FRAMES, "ab", strict=False):
        pointer = '<BinaryOnly MetadataFile="all.companion.ome" UUID="urn:uuid:c"/>'
        write_described(f"set/{name}.tif", frame, ome_xml(pointer, name))
    for source in ("set/all.companion.ome", "set/b.tif", "set"):
        check_source(source, FRAMES[:2])
    os.remove("set/b.tif")
    assert "b.tif" in refused_everywhere("set/all.companion.ome")
