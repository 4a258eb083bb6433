"""convert --keep, what verify makes of it, and restore."""

import gzip
import os
import shutil
import warnings
import zipfile
from pathlib import Path

import h5py
import mrcfile
import nibabel
import numpy as np
import ome_zarr.io
import ome_zarr.reader
import pytest
import tifffile
import zarr

import own_restore
from support import assert_same, noise, read_zarr, refusal, run, run_json, saved, tree_of

DATA = noise((5, 70, 90))
NOTE = "what only the header says"


def tiff(data=DATA, **settings):
    settings = {"photometric": "minisblack", "description": NOTE, "metadata": None} | settings
    tifffile.imwrite("in.tif", data, **settings)
    return "in.tif"


def pages_with_directories_between():
    with tifffile.TiffWriter("in.tif") as file:
        for plane in DATA:
            file.write(plane, contiguous=False, metadata=None)
    return "in.tif"


def hdf5(data=DATA, userblock_size=0, **settings):
    with h5py.File("in.h5", "w", userblock_size=userblock_size) as file:
        file.create_dataset("data", data=data, **settings).attrs["note"] = NOTE
    return "in.h5"


def hdf5_in_any_order():
    with h5py.File("in.h5", "w") as file:
        data = file.create_dataset("data", (6, 70, 90), "u2", chunks=(1, 35, 90))
        for z in (3, 0, 4, 2, 1):
            data[z] = DATA[z]
    return "in.h5"


def nifti(name):
    image = nibabel.Nifti1Image(DATA, np.eye(4))
    image.header["descrip"] = NOTE
    nibabel.save(image, name)
    return name


def mrc():
    mrcfile.new("in.mrc", DATA).close()
    with open("in.mrc", "ab") as file:
        file.write(b"a trailer")
    return "in.mrc"


def raw():
    Path("in.raw").write_bytes(noise((3 + 350 * 183,), "u1").tobytes())
    return "in.raw --shape 5,70,90 --dtype >u2 --skip 3 --row-bytes 183"


def blob():
    run("convert", saved(DATA), "in.bin", "--chunk", "2,32,32")
    return "in.bin"


def zarr_array(**settings):
    settings = {"chunks": (2, 32, 32), "compressors": None} | settings
    zarr.create_array("in.zarr", data=DATA, **settings)
    return "in.zarr"


def zipped(compression):
    with zipfile.ZipFile("in.zip", "w", compression) as archive:
        for path in Path(zarr_array(chunks=(1, 70, 90))).rglob("*"):
            archive.write(path, path.relative_to("in.zarr"))
    return "in.zip"


MAPPED = {
    "strips": lambda: tiff(rowsperstrip=7),
    "big-endian": lambda: tiff(byteorder=">"),
    "tiles": lambda: tiff(tile=(32, 48), byteorder=">"),
    "rgb": lambda: tiff(noise((2, 70, 90, 3)), photometric="rgb"),
    "planar": lambda: tiff(DATA[:3], photometric="rgb", planarconfig="separate", tile=(16, 16)),
    "implied": lambda: tiff(imagej=True, truncate=True, description=None, metadata={}),
    "directories": pages_with_directories_between,
    "fortran": lambda: saved(np.asfortranarray(DATA.astype(">c8"))),
    "reordered": lambda: saved(DATA) + " --axes xzy --order yxz --pad-to 6,71,99",
    "nifti": lambda: nifti("in.nii"),
    "mrc": mrc,
    "raw": raw,
    "blob": blob,
    "contiguous": lambda: hdf5(DATA.astype(">u2"), userblock_size=512),
    "chunks": lambda: hdf5(chunks=(2, 32, 32), fletcher32=True, userblock_size=1024),
    "any-order": hdf5_in_any_order,
    "zarr": zarr_array,
    "zarr2": lambda: zarr_array(zarr_format=2, order="F"),
    "shards": lambda: zarr_array(shards=(4, 64, 32)),
    "zip": lambda: zipped(zipfile.ZIP_STORED),
}
COMPRESSED = {
    "deflate": lambda: tiff(compression="zlib", tile=(32, 32)),
    "lzw": lambda: tiff(compression="lzw", rowsperstrip=9),
    "hdf5": lambda: hdf5(chunks=(2, 32, 32), compression="gzip", shuffle=True),
    "gz": lambda: nifti("in.nii.gz"),
    "zarr": lambda: zarr_array(compressors="auto", shards=(4, 64, 32)),
    "zip": lambda: zipped(zipfile.ZIP_DEFLATED),
}


def mapped_bytes(output):
    boxes = [line for line in own_restore.index_of(output) if "array" in line]
    return sum(np.prod(box["shape"]) * box["element"] for box in boxes)


def rest_bytes(output):
    return own_restore.rest_group(output)["bytes"].shape[0]


def assert_comes_back(output, *names):
    """By dicer, and by the manual alone."""
    run("restore", output, "back/there")
    own_restore.restore(output, "own")
    expected = tree_of(".", names)
    assert tree_of("back/there") == expected
    assert tree_of("own") == expected


@pytest.mark.parametrize("kind", MAPPED)
def test_uncompressed_pixels_are_stored_once_and_come_back(kind):
    source, *options = MAPPED[kind]().split()
    name = "out.ome.zarr" if source == "in.tif" else "out.zarr"
    report = run_json("convert", source, name, *options, "--keep", "rest", "--chunk", "x=32,y=16")
    assert (report["keep"], report["restorable"]) == ("rest", True)
    assert mapped_bytes(name) >= DATA[:3].nbytes and mapped_bytes(name) % DATA[0].nbytes == 0
    assert run_json("verify", "--whole", source, name, *options)["restorable"]
    assert_comes_back(name, source, *["in.bin.json"] * (kind == "blob"))


@pytest.mark.parametrize("kind", COMPRESSED)
def test_compressed_pixels_come_back_only_from_exact(kind):
    source = COMPRESSED[kind]()
    done = run("convert", source, "rest.zarr", "--keep", "rest", "--verify")
    assert "cannot be restored" in done.stderr and "--keep exact" in done.stderr
    assert rest_bytes("rest.zarr") < DATA.nbytes / 5
    assert not run_json("verify", "--whole", source, "rest.zarr")["restorable"]
    assert source in refusal("restore", "rest.zarr", "none") and not Path("none").exists()
    assert "can be restored" in run("convert", source, "exact.zarr", "--keep", "exact").stderr
    assert_comes_back("exact.zarr", source)


def test_partial_gives_all_but_the_compressed_pixels():
    expected = bytearray(Path(tiff(compression="zlib", rowsperstrip=9)).read_bytes())
    with tifffile.TiffFile("in.tif") as file:
        for page in file.pages:
            for at, size in zip(page.dataoffsets, page.databytecounts, strict=True):
                expected[at : at + size] = bytes(size)
    run("convert", "in.tif", "out.zarr", "--keep", "rest")
    assert run_json("restore", "out.zarr", "back", "--partial")["incomplete"] == ["in.tif"]
    assert Path("back/in.tif").read_bytes() == expected


def test_the_header_and_the_trailer_of_a_gzip_file_are_kept():
    with open(nifti("in.nii.gz"), "ab") as file:
        file.write(b"\0after the gzip data")
    run("convert", "in.nii.gz", "out.zarr", "--keep", "rest")
    run("restore", "out.zarr", "back", "--partial")
    assert Path("back/in.nii.gz").read_bytes().endswith(b"\0after the gzip data")
    with gzip.open("back/in.nii.gz") as file:
        assert NOTE.encode() in file.read1(348)


def test_packed_samples_and_levels_are_in_the_rest():
    with tifffile.TiffWriter("in.tif") as file:
        file.write(DATA[0] > 999, subifds=1)
        file.write(DATA[0, ::2, ::2] > 9, subfiletype=1)
    run("convert", "in.tif", "out.zarr", "--keep", "rest")
    assert_comes_back("out.zarr", "in.tif")


def test_pages_make_one_line_of_the_map():
    run("convert", pages_with_directories_between(), "out.zarr", "--keep", "rest")
    boxes = [line["shape"] for line in own_restore.index_of("out.zarr") if "array" in line]
    assert len(boxes) <= 2 and sum(box[0] for box in boxes) == len(DATA)


def series():
    Path("run/empty/deeper").mkdir(parents=True)
    for z, plane in enumerate(DATA):
        tifffile.imwrite(f"run/z{z}.tif", plane, description=f"plane {z}")
        os.utime(f"run/z{z}.tif", ns=(0, 10**18 + z))
    for name in [".hidden", "notes.txt", os.fsdecode(b'\xff%41 "\n.dat')]:
        Path("run", name).write_bytes(os.fsencode(name))
    Path("run/nothing").touch(0o400)
    Path("run/latest").symlink_to("z4.tif")
    Path("run/nowhere").symlink_to("/no/such/place")
    return "run"


@pytest.mark.parametrize("output", ["out.zarr", "out.ome.zarr --ngff 0.4", "out.ozx"])
def test_a_folder_comes_back_with_all_that_it_holds(output):
    run("convert", series(), *output.split(), "--keep", "rest", "--verify")
    output = output.split()[0]
    run("verify", "--whole", "run/", output)
    assert run_json("info", output)["shape"] == list(DATA.shape)
    assert_comes_back(output, "run")
    run("convert", "run", output, "--overwrite")
    assert "--keep" in refusal("restore", output, "again")


def test_a_member_that_is_a_link_to_another_place_comes_back_as_its_file():
    series()
    Path("run/z1.tif").rename("elsewhere.tif")
    Path("run/z1.tif").symlink_to("../elsewhere.tif")
    Path("run/other.txt").symlink_to("../elsewhere.tif")
    run("convert", "run", "out.zarr", "--keep", "rest", "--verify")
    assert mapped_bytes("out.zarr") == DATA.nbytes
    run("restore", "out.zarr", "back")
    assert Path("back/run/z1.tif").read_bytes() == Path("elsewhere.tif").read_bytes()
    assert os.readlink("back/run/other.txt") == "../elsewhere.tif"


def test_each_source_of_out_dir_has_its_own_rest():
    series()
    sources = [f"run/z{z}.tif" for z in range(5)]
    run("convert", *sources, "--out-dir", "all", "--to", "ozx", "--keep", "rest", "--verify")
    for z in range(5):
        run("restore", f"all/z{z}.ozx", "back")
    assert tree_of("back") == tree_of("run", [Path(source).name for source in sources])
    assert not run_json("verify", "run/z*.tif", "all/z*.ozx")["restorable"]


@pytest.mark.parametrize("dtype", ["?", "<f2", ">f4", ">c8", ">c16", ">i8", "V3"])
@pytest.mark.parametrize("kind", ["npy", "tiles", "hdf5"])
def test_every_bit_pattern_comes_back(kind, dtype):
    """Also NaNs, negative zeros and bools of 2, which a writer might take for fill or tidy up."""
    size = np.dtype(dtype).itemsize
    bits = noise((4, 20, 24 * size), "u1")
    bits[1], bits[2] = 255, 0
    bits[2, :, ::size] = 128
    data = bits.view(dtype)
    if kind == "tiles" and dtype not in ("?", "V3"):
        source = tiff(data, tile=(16, 16))
    else:
        source = hdf5(data, chunks=(1, 8, 9)) if kind == "hdf5" else saved(data)
    run("convert", source, "out.zarr", "--keep", "rest", "--chunk", "1,20,24")
    run("restore", "out.zarr", "back")
    assert tree_of("back") == tree_of(".", [source])


def test_a_glob_keeps_its_strays():
    series()
    Path("run/z9.txt").write_text("a stray")
    run("convert", "run/z*", "out.zarr", "--keep", "rest")
    assert mapped_bytes("out.zarr") == DATA.nbytes
    run("restore", "out.zarr", "back")
    assert tree_of("back") == tree_of("run", [path.name for path in Path("run").glob("z*")])


@pytest.mark.parametrize("output", ["out.zarr", "out.ome.zarr"])
def test_all_arrays_and_the_files_that_hdf5_links_to(output):
    Path("parts").mkdir()
    layout = h5py.VirtualLayout(DATA.shape, "u2")
    for z, plane in enumerate(DATA):
        with h5py.File(f"parts/{z}.h5", "w") as file:
            file.create_dataset("plane", data=plane, chunks=(16, 64) if z % 2 else None)
        layout[z] = h5py.VirtualSource(f"parts/{z}.h5", "plane", plane.shape)
    with h5py.File("notes.h5", "w") as file:
        file.create_group("log").attrs["note"] = NOTE
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("stack", layout)
        file["own"], file["log"] = DATA[0], h5py.ExternalLink("notes.h5", "/log")
        file.create_dataset("outside", data=DATA[1], external=[("outside.raw", 0, 1 << 20)])
    report = run_json("convert", "in.h5", output, "--array", "all", "--keep", "rest")
    assert len(report["arrays"]) == len(run_json("info", output)["arrays"]) == 3
    assert mapped_bytes(output) == DATA.nbytes + DATA[0].nbytes
    run("verify", "--whole", "--array", "all", "in.h5", output)
    run("restore", output, "back")
    names = ["in.h5", "notes.h5", "outside.raw", *map(str, Path("parts").iterdir())]
    assert tree_of("back", names) == tree_of(".", names)


def test_virtual_sources_that_hide_each_other_are_stored_whole():
    layout = h5py.VirtualLayout(DATA.shape, "u2")
    for number, planes in enumerate([slice(0, 3), slice(2, 5)]):
        with h5py.File(f"{number}.h5", "w") as file:
            file["planes"] = DATA[planes] + number
        layout[planes] = h5py.VirtualSource(f"{number}.h5", "planes", DATA[planes].shape)
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("stack", layout)
    run("convert", "in.h5", "out.zarr", "--keep", "rest")
    assert_comes_back("out.zarr", "in.h5", "0.h5", "1.h5")


def test_an_array_that_was_not_converted_is_in_the_rest():
    with h5py.File(hdf5(compression="gzip"), "a") as file:
        file.create_dataset("darks", data=DATA[:2], compression="gzip")
    run("convert", "in.h5", "out.zarr", "--array", "data", "--keep", "rest")
    run("verify", "--whole", "in.h5", "out.zarr", "--array", "data")
    run("restore", "out.zarr", "back", "--partial")
    with h5py.File("back/in.h5") as file:
        assert_same(file["darks"][...], DATA[:2])


def test_omitted_pixels_count_only_if_this_run_compares_them():
    with h5py.File(hdf5(compression="gzip"), "a") as file:
        file.create_dataset("twin", data=DATA, compression="gzip")
    run("convert", "in.h5", "out.zarr", "--array", "data", "--keep", "rest")
    failed = run("verify", "--whole", "in.h5", "out.zarr", "--array", "twin", status=1)
    assert "not pixels that were compared" in failed.stderr


@pytest.mark.parametrize("change", ["header", "longer", "new file", "link"])
def test_verify_holds_the_rest_against_the_source_as_it_is_now(change):
    run("convert", series(), "out.zarr", "--keep", "rest")
    notes, plane = Path("run/notes.txt"), Path("run/z2.tif")
    if change == "header":
        plane.write_bytes(plane.read_bytes().replace(b"plane 2", b"plane X"))
    elif change == "longer":
        notes.write_bytes(notes.read_bytes() + b"more")
    elif change == "link":
        Path("run/nowhere").unlink()
        Path("run/nowhere").symlink_to("/another/place")
    else:
        Path("run/empty/.new").touch()
    assert not run_json("verify", "run", "out.zarr")["restorable"]
    run("verify", "--whole", "run", "out.zarr", status=1)
    assert run_json("verify", "out.zarr")["restorable"]


def test_a_renamed_source_is_still_held():
    run("convert", mrc(), "out.zarr", "--keep", "rest")
    Path("in.mrc").rename("other.mrc")
    for part in ("0/2", "1/2"):
        assert run_json("verify", "--whole", "other.mrc", "out.zarr", "--part", part)["restorable"]


def test_without_keep_the_reports_say_that_nothing_comes_back():
    assert "cannot be restored" in run("convert", saved(DATA), "out.zarr").stderr
    assert "cannot be restored" in run("verify", "in.npy", "out.zarr").stderr
    assert run_json("verify", "out.zarr")["restorable"] is False
    assert run_json("convert", "in.npy", "out.h5")["restorable"] is False


@pytest.mark.parametrize(
    "options",
    [
        "--select z=1",
        "--astype float32",
        "--missing 3",
        "--fill-missing 0",
        "--mask in.npy",
        "--level 1",
        "--split z",
    ],
)
def test_options_that_lose_values_are_refused_by_name(options):
    message = refusal("convert", saved(DATA), "out{z}.zarr", "--keep", "rest", *options.split())
    assert "--keep" in message and options.split()[0] in message


@pytest.mark.parametrize("name", ["out.h5", "out.ome.tif", "out.npy", "out.bin", "-"])
def test_other_outputs_are_refused(name):
    message = refusal("convert", saved(DATA), name, "--keep", "exact")
    assert "--keep" in message and ".ozx" in message
    assert os.listdir() == ["in.npy"]


def test_a_stream_and_an_output_within_its_source_are_refused():
    piped = Path(saved(DATA)).read_bytes()
    assert "stream" in refusal("convert", "-", "out.zarr", "--keep", "rest", stdin=piped)
    assert "own source" in refusal("convert", series(), "run/out.zarr", "--keep", "rest")


@pytest.mark.parametrize("ngff", ["0.4", "0.5"])
def test_other_readers_give_no_new_warning(ngff):
    def warnings_of(path):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            group = zarr.open_group(path, mode="r")
            assert len(group.members(max_depth=None)) > 0
            assert sorted(group.array_keys()) == ["0", "1"]
            (image,) = ome_zarr.reader.Reader(ome_zarr.io.parse_url(path))()
            assert_same(np.asarray(image.data[0]), DATA)
        return {str(warning.message) for warning in caught}

    options = ["--ngff", ngff, "--levels", "2"]
    run("convert", tiff(), "plain.ome.zarr", *options)
    run("convert", "in.tif", "kept.ome.zarr", *options, "--keep", "rest")
    assert warnings_of("kept.ome.zarr") <= warnings_of("plain.ome.zarr")


def test_tensorstore_reads_the_pixels_and_the_rest():
    run("convert", saved(DATA), "out.zarr", "--keep", "rest")
    assert_same(read_zarr("out.zarr"), DATA)
    assert read_zarr("out.zarr/.dicer-rest/bytes").tobytes() == Path("in.npy").read_bytes()[:128]


def test_a_later_conversion_carries_the_rest_on_or_fails_whole():
    run("convert", tiff(), "first.zarr", "--keep", "rest")
    run("convert", "first.zarr", "plain.zarr")
    assert "rest" in run("verify", "--whole", "first.zarr", "plain.zarr", status=1).stderr
    run("convert", "first.zarr", "second.zarr", "--keep", "rest")
    run("verify", "--whole", "first.zarr", "second.zarr")
    run("restore", "second.zarr", "between")
    assert_comes_back("between/first.zarr", "in.tif")


def test_shares_leave_the_rest_to_finish():
    command = ["convert", tiff(), "out.zarr", "--keep", "rest", "--chunk", "1,70,90"]
    for part in ("1/2", "0/2"):
        run(*command, "--shard", "none", "--part", part)
    assert not Path("out.zarr.partial/.dicer-rest").exists()
    run(*command, "--shard", "none", "--finish", "--verify")
    assert_comes_back("out.zarr", "in.tif")


def test_resume_takes_an_output_for_done_only_with_the_same_rest():
    run("convert", series(), "out.zarr")
    again = ["convert", "run", "out.zarr", "--resume", "--keep"]
    assert "--overwrite" in refusal(*again, "rest")
    shutil.rmtree("out.zarr")
    run(*again, "rest")
    assert "already done; the original can be restored" in run(*again, "rest").stderr
    assert "--overwrite" in refusal(*again, "exact")
    Path("run/notes.txt").write_text("edited")
    assert "--overwrite" in refusal(*again, "rest")


def test_a_live_output_has_its_rest():
    run("convert", tiff(), "out.ome.zarr", "--keep", "rest", "--live")
    assert_comes_back("out.ome.zarr", "in.tif")
