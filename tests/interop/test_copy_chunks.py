"""--codec copy from Zarr and HDF5."""

import json
import zlib
from pathlib import Path

import h5py
import hdf5plugin
import numcodecs
import numpy as np
import pytest
import tifffile
import zarr
from zarr.codecs import BloscCodec, BytesCodec, Crc32cCodec, GzipCodec, TransposeCodec, ZstdCodec

from copies import COPY, V2, check_zarr, copy, hdf5_chunks, refused_copy, zarr_chunks
from faulty import attempt, environment
from formulas import next_level
from support import assert_same, chunks_in, files_in, metadata, noise, run, run_json, saved
from writers import write_imaris

DATA = noise((5, 21, 26)) % 50 + 300
CHUNK = (2, 16, 16)
BLOSC = numcodecs.Blosc("lz4", 5, 1)


def write_zarr(path="in.zarr", data=DATA, chunks=CHUNK, **options):
    array = zarr.create_array(path, shape=data.shape, dtype=data.dtype, chunks=chunks, **options)
    array[...] = data
    return path


def write_v2(path="in.zarr", data=DATA, compressors=BLOSC, **options):
    return write_zarr(path, data, zarr_format=2, compressors=compressors, **options)


def write_hdf5(data=DATA, chunks=CHUNK, **options):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("data", data=data, chunks=chunks, **options)
    return "in.h5"


def codec_names(path):
    codecs = metadata(path)["codecs"]
    return [codec["name"] for codec in codecs[0].get("configuration", {}).get("codecs", codecs)]


SOURCES = {
    "v2 blosc": lambda: write_v2(compressors=numcodecs.Blosc("blosclz", 9, -1)),
    "v2 raw, big-endian": lambda: write_v2(data=DATA.astype(">u2"), compressors=None),
    "v2 gzip, F": lambda: write_v2(compressors=numcodecs.GZip(5), order="F"),
    "v3 sharded": lambda: write_zarr(
        shards=(4, 16, 32), compressors=[BloscCodec(shuffle="bitshuffle"), Crc32cCodec()]
    ),
    "v3 zstd, big-endian": lambda: write_zarr(
        serializer=BytesCodec(endian="big"), compressors=ZstdCodec(checksum=True)
    ),
}


@pytest.mark.parametrize("options", [["--shard", "4,32,16"], ["--shard", "none"], V2])
@pytest.mark.parametrize("kind", SOURCES)
def test_zarr_chunks_arrive_as_they_were(kind, options):
    copy(SOURCES[kind](), "out.zarr", *options)
    assert zarr_chunks("out.zarr") == zarr_chunks("in.zarr") != {}
    check_zarr("out.zarr", DATA)


def test_other_orders_become_a_transpose():
    write_zarr(filters=[TransposeCodec(order=(1, 2, 0))], compressors=GzipCodec())
    assert "leave out --ngff 0.4" in refused_copy("in.zarr", "out.zarr", *V2)
    copy("in.zarr", "out.zarr", "--order", "xzy")
    check_zarr("out.zarr", DATA.transpose(2, 0, 1))
    assert zarr_chunks("out.zarr") == {
        (x, z, y): chunk for (z, y, x), chunk in zarr_chunks("in.zarr").items()
    }
    copy("in.zarr", "v2.zarr", "--order", "zxy", *V2)
    check_zarr("v2.zarr", DATA.transpose(0, 2, 1))


@pytest.mark.parametrize(
    "options",
    [
        {"compressors": numcodecs.Zlib(1)},
        {"compressors": numcodecs.BZ2(1)},
        {"compressors": numcodecs.LZ4()},
        {"filters": [numcodecs.Delta("<u2")]},
    ],
)
def test_version_2_is_advised_where_it_does(options):
    write_v2(**options)
    assert "add --ngff 0.4" in refused_copy("in.zarr", "out.zarr")
    said = copy("in.zarr", "out.zarr", *V2)
    assert zarr_chunks("out.zarr") == zarr_chunks("in.zarr")
    assert_same(zarr.open_array("out.zarr")[...], DATA)
    if "tensorstore" not in said:
        check_zarr("out.zarr", DATA)


def test_version_2_is_not_advised_where_it_does_not():
    write_hdf5(compression="gzip")
    assert "--ngff" not in refused_copy("in.h5", "out.zarr", "--order", "yzx")
    assert "write a .zarr or .ome.zarr" in refused_copy("in.h5", "out.ozx")
    for options in ({"compression": "lzf"}, hdf5plugin.Bitshuffle(), {"scaleoffset": 0}):
        assert "--ngff" not in refused_copy(write_hdf5(**options), "out.zarr")


@pytest.mark.parametrize(
    ("options", "version"),
    [
        ({"compression": "gzip", "fletcher32": True}, V2),
        (hdf5plugin.BZip2(), V2),
        (hdf5plugin.Blosc("zstd"), []),
        ({**hdf5plugin.Zstd(), "fletcher32": True}, []),
        ({}, []),
    ],
)
def test_hdf5_chunks_arrive_as_they_were(options, version):
    copy(write_hdf5(DATA.astype(">u2"), **options), "out.zarr", *version)
    assert zarr_chunks("out.zarr") == hdf5_chunks("in.h5")
    check_zarr("out.zarr", DATA)


@pytest.mark.parametrize("version", [[], V2])
@pytest.mark.parametrize("codec", [{"compression": "gzip"}, hdf5plugin.Zstd()])
def test_shuffled_chunks_get_a_blosc_header(codec, version):
    data = np.concatenate([DATA[:2].astype("int32"), noise((3, 21, 26), "int32")])
    copy(write_hdf5(data, shuffle=True, **codec), "out.zarr", *version)
    assert {at: chunk[24:] for at, chunk in zarr_chunks("out.zarr").items()} == hdf5_chunks("in.h5")
    check_zarr("out.zarr", data)


def test_a_stream_as_long_as_its_contents_is_not_taken_for_them():
    candidates = (noise((256,), "uint8").tobytes()[:n].ljust(256, b"\0") for n in range(256))
    planes = next(planes for planes in candidates if len(zlib.compress(planes)) == 256)
    data = np.frombuffer(planes, "uint8").reshape(2, -1).T.copy().view("<u2").ravel()
    with h5py.File(write_hdf5(data, (128,), shuffle=True, compression="gzip"), "r+") as file:
        file["data"].id.write_direct_chunk((0,), zlib.compress(planes))
    copy("in.h5", "out.zarr")
    check_zarr("out.zarr", data)


@pytest.mark.parametrize(
    ("options", "mask"),
    [
        (hdf5plugin.Blosc("lz4"), 1),
        (hdf5plugin.BZip2(), 1),
        ({"compression": "gzip", "shuffle": True, "fletcher32": True}, 7),
    ],
)
def test_a_chunk_that_skipped_its_filters_gets_them(options, mask):
    with h5py.File(write_hdf5(**options), "r+") as file:
        file["data"].id.write_direct_chunk((0, 0, 0), DATA[:2, :16, :16].tobytes(), mask)
    copy("in.h5", "out.zarr", *V2)
    check_zarr("out.zarr", DATA)
    assert zarr_chunks("out.zarr")[1, 1, 1].endswith(hdf5_chunks("in.h5")[1, 1, 1])


@pytest.mark.parametrize(("when", "absent"), [("ifset", 258), ("never", 0)])
def test_absent_hdf5_chunks_stay_absent(when, absent):
    with h5py.File("in.h5", "w") as file:
        options = {"chunks": CHUNK, "fillvalue": 258, "fill_time": when, **hdf5plugin.Zstd()}
        file.create_dataset("data", DATA.shape, ">u2", **options)[:2] = DATA[:2]
    copy("in.h5", "out.zarr")
    assert zarr_chunks("out.zarr") == hdf5_chunks("in.h5")
    check_zarr("out.zarr", np.concatenate([DATA[:2], np.full_like(DATA[2:], absent)]))


def test_absent_zarr_chunks_keep_their_fill():
    data = np.where(np.arange(26) < 16, np.nan, DATA).astype("float32")
    write_v2(data=data, fill_value=np.nan)
    assert "leave out --fill" in refused_copy("in.zarr", "out.zarr", "--fill", "0")
    copy("in.zarr", "out.zarr")
    assert len(zarr_chunks("out.zarr")) == 6
    check_zarr("out.zarr", data)
    copy("in.zarr", "out.h5")
    assert hdf5_chunks("out.h5") == zarr_chunks("in.zarr")
    with h5py.File("out.h5") as file:
        assert_same(file["data"][...], data)


@pytest.mark.parametrize("output", ["out.zarr", "out.h5"])
def test_padding_need_not_be_fill(output):
    zarray = Path(write_v2(), ".zarray")
    zarray.write_text(json.dumps(json.loads(zarray.read_text()) | {"shape": [5, 19, 20]}))
    copy("in.zarr", output)
    assert "padding: the chunks were copied" in str(run_json("verify", "in.zarr", output))
    assert run("cat", output).stdout == DATA[:, :19, :20].tobytes()


def test_hdf5_takes_only_what_its_filters_describe():
    copy(write_hdf5(compression="gzip", shuffle=True), "out.h5", "--levels", "2")
    assert hdf5_chunks("out.h5") == hdf5_chunks("in.h5")
    with h5py.File("out.h5") as file:
        assert_same(file["data"][...], DATA)
        assert file["data_1"].shape == (3, 11, 13)
    assert "C order" in refused_copy(write_v2(order="F"), "f.h5")


SKIPPABLE_FRAME = bytes.fromhex("502a4d18 01000000 00")


@pytest.mark.parametrize(
    "reframed",
    [
        lambda encode, plain: encode(plain[:100]) + encode(plain[100:]),
        lambda encode, plain: SKIPPABLE_FRAME + encode(plain),
    ],
    ids=["two frames", "a skippable frame"],
)
def test_hdf5_and_tiff_get_one_zstd_frame_for_a_chunk(reframed):
    write_v2(chunks=(1, 16, 16), compressors=numcodecs.Zstd())
    plain = DATA[0, :16, :16].tobytes()
    Path("in.zarr/0.0.0").write_bytes(reframed(numcodecs.Zstd().encode, plain))
    copy("in.zarr", "out.h5")
    with h5py.File("out.h5") as file:
        assert_same(file["data"][...], DATA)
    assert hdf5_chunks("out.h5")[0, 0, 1] == zarr_chunks("in.zarr")[0, 0, 1]
    copy("in.zarr", "out.tif")
    assert_same(tifffile.imread("out.tif"), DATA)


def flip_byte(path, at):
    stored = bytearray(Path(path).read_bytes())
    stored[at] ^= 1
    Path(path).write_bytes(stored)


def test_damage_gains_no_checksum():
    flip_byte(Path(write_zarr("a.zarr", compressors=[Crc32cCodec()]), "c/1/0/0"), 9)
    assert "c/1/0/0: its crc32c" in refused_copy("a.zarr", "out.zarr")
    assert "c/1/0/0: its crc32c" in refused_copy("a.zarr", "out.zarr", *V2)

    with h5py.File(write_hdf5(fletcher32=True)) as file:
        at = file["data"].id.get_chunk_info(3).byte_offset
    flip_byte("in.h5", at)
    assert "Fletcher-32" in refused_copy("in.h5", "out.zarr")

    # The metadata does not tell that these frames have checksums.
    write_v2("b.zarr", compressors=numcodecs.Zstd())
    Path("b.zarr/0.0.0").write_bytes(
        numcodecs.Zstd(checksum=True).encode(DATA[:2, :16, :16].copy())
    )
    flip_byte("b.zarr/0.0.0", -1)
    assert "0.0.0: its zstd" in refused_copy("b.zarr", "out.zarr")


def test_a_checksum_within_the_codec_goes_along_and_gets_no_other():
    flip_byte(Path(write_zarr(compressors=GzipCodec()), "c/0/0/0"), -6)
    run("convert", "in.zarr", "out.zarr", *COPY)
    assert codec_names("out.zarr") == ["bytes", "gzip"]
    run("verify", "out.zarr", status=1)
    run("convert", "in.zarr", "checked.zarr", *COPY, "--verify", status=(1, 2))
    assert not Path("checked.zarr").exists()
    copy(write_v2("b.zarr"), "b_out.zarr")
    assert codec_names("b_out.zarr") == ["bytes", "blosc", "crc32c"]


@pytest.mark.parametrize("kept", [0, 40])
@pytest.mark.parametrize("compressor", [BLOSC, numcodecs.Zstd(), None])
def test_a_chunk_that_is_cut_short_is_refused(compressor, kept):
    chunk = Path(write_v2(compressors=compressor), "1.0.0")
    chunk.write_bytes(chunk.read_bytes()[:kept])
    assert "in.zarr/1.0.0" in refused_copy("in.zarr", "out.zarr")


def test_what_changes_elements_or_chunks_is_refused():
    write_v2()
    for options in (
        ["--astype", "float32"],
        ["--missing", "7"],
        ["--mask", saved(DATA > 310)],
        ["--pad-to", "6,32,32"],
        ["--select", "y=1:16"],
        ["--select", "y=0:15"],
        ["--select", "z=::2"],
        ["--chunk", "4,16,16"],
        ["--shuffle", "none"],
    ):
        assert options[0] in refused_copy("in.zarr", "out.zarr", *options)
    assert "--split" in refused_copy("in.zarr", "out{z}.zarr", "--split", "z")
    assert "write .ome.zarr" in refused_copy("in.zarr", "out.npy")
    assert "has none" in refused_copy("in.npy", "out.zarr")
    assert "has none" in refused_copy(write_hdf5(chunks=None), "out.zarr")


def test_whole_chunks_are_selected_split_and_stacked():
    write_v2(chunks=(1, 16, 16))
    copy("in.zarr", "part.zarr", "--select", "z=1::2,y=16:,x=:16", "--chunk", "1,16,16")
    check_zarr("part.zarr", DATA[1::2, 16:, :16])
    copy("in.zarr", "plane{z}.h5", "--split", "z")
    copy("plane{z}.h5", "again.zarr")
    assert zarr_chunks("again.zarr") == zarr_chunks("in.zarr")
    check_zarr("again.zarr", DATA)
    run("convert", "plane4.h5", "plane5.h5")
    assert "part 5" in refused_copy("plane{z}.h5", "mixed.zarr")


def test_arrays_without_chunks_are_encoded_beside_the_others():
    with h5py.File(write_hdf5(**hdf5plugin.Zstd()), "r+") as file:
        file["dark"] = DATA[0]
    assert "compressed as usual: /dark" in copy("in.h5", "out.zarr", "--array", "all")
    assert zarr_chunks("out.zarr/data") == hdf5_chunks("in.h5")
    check_zarr("out.zarr/dark", DATA[0])


def test_levels_are_made_where_the_source_has_none():
    write_v2(order="F")
    plan = run_json("convert", "in.zarr", "out.ome.zarr", *COPY, "--dry-run")
    assert (plan["codec"], plan["copied_levels"], len(plan["levels"])) == ("copy", 1, 3)
    assert "levels are made" in copy("in.zarr", "out.ome.zarr", "--threads", "2")
    assert zarr_chunks("out.ome.zarr/0") == zarr_chunks("in.zarr")
    check_zarr("out.ome.zarr/1", next_level(DATA, (2, 2, 2), "mean"))


def write_pyramid():
    """Its level is a third as wide, and has other chunks and another codec."""
    write_v2("in.ome.zarr/0")
    write_v2("in.ome.zarr/1", DATA[:, ::3, ::3], numcodecs.Zstd(), chunks=(2, 4, 4))
    datasets = [
        {
            "path": str(level),
            "coordinateTransformations": [
                {"type": "scale", "scale": [2, side, side]},
                {"type": "translation", "translation": [0, 8 + level / 2, 0]},
            ],
        }
        for level, side in enumerate([0.5, 1.5])
    ]
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    image = {"version": "0.4", "axes": axes, "datasets": datasets}
    zarr.open_group("in.ome.zarr", zarr_format=2).attrs["multiscales"] = [image]
    return datasets


def test_levels_are_copied_with_their_places():
    datasets = write_pyramid()
    assert "level 1: values" in str(
        run_json("convert", "in.ome.zarr", "out.ome.zarr", *COPY, "--verify")
    )
    assert metadata("out.ome.zarr")["attributes"]["ome"]["multiscales"][0]["datasets"] == datasets
    assert zarr_chunks("out.ome.zarr/1") == zarr_chunks("in.ome.zarr/1")
    check_zarr("out.ome.zarr/1", DATA[:, ::3, ::3])
    run("verify", "in.ome.zarr", "out.ome.zarr", "--whole")
    copy("in.ome.zarr", "scaled.ozx", "--scale", "x=2um")
    assert run_json("info", "scaled.ozx", "--level", "1")["axes"][2]["scale"] == 6
    copy("in.ome.zarr", "made.ome.zarr", "--levels", "2", "--downsample", "max", "--halve", "yx")
    check_zarr("made.ome.zarr/1", next_level(DATA, (1, 2, 2), "max"))


def test_imaris_is_copied_with_its_levels():
    data = noise((2, 2, 5, 21, 26))
    scale = {"t": 2, "z": 1, "y": 0.25, "x": 0.25}
    write_imaris("in.ims", data, scale, ["a", "b"], ["FF0000", "00FF00"], levels=2)
    copy("in.ims", "out.ome.zarr", *V2)
    check_zarr("out.ome.zarr/0", data)
    check_zarr("out.ome.zarr/1", data[..., ::2, ::2])
    stored = hdf5_chunks("in.ims", "DataSet/ResolutionLevel 1/TimePoint 1/Channel 0/Data")
    assert zarr_chunks("out.ome.zarr/1")[1, 0, 0, 1, 1] == stored[0, 1, 1]


@pytest.mark.parametrize("levels", [[], ["--halve", "yx"]], ids=["copied", "made"])
def test_shares_and_a_resumed_run_give_what_one_run_does(levels):
    write_pyramid()

    def command(name):
        return ["convert", "in.ome.zarr", name, *COPY, "--shard", "2,16,32", *levels]

    run(*command("one.ome.zarr"))
    for k in range(2):
        run(*command("shared.ome.zarr"), "--part", f"{k}/2")
    run(*command("shared.ome.zarr"), "--finish", "--verify")
    attempt(command("resumed.ome.zarr"), environment("rename", "kill", 4))
    assert "completed with" in run(*command("resumed.ome.zarr"), "--resume", "--verify").stderr
    assert chunks_in("shared.ome.zarr") == chunks_in("one.ome.zarr")
    assert chunks_in("resumed.ome.zarr") == chunks_in("one.ome.zarr")
    assert "already done" in run(*command("one.ome.zarr"), "--resume").stderr


def test_threads_do_not_change_the_bytes():
    data = noise((40, 32, 32))
    write_zarr(data=data, chunks=(1, 8, 16), shards=data.shape)
    for threads in (1, 4):
        copy("in.zarr", f"{threads}.zarr", "--threads", threads)
    assert files_in("1.zarr") == files_in("4.zarr")


def test_a_copy_keeps_its_original_and_can_be_live():
    copy(write_hdf5(**hdf5plugin.Zstd()), "out.zarr", "--keep", "exact")
    run("restore", "out.zarr", "back")
    assert Path("back/in.h5").read_bytes() == Path("in.h5").read_bytes()
    copy("in.h5", "live.zarr", "--live", "--shard", "2,32,32")
    check_zarr("live.zarr", DATA)
