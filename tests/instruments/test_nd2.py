import struct
from pathlib import Path

import nd2
import numpy as np
import pytest

from checks import (
    check_early_stop,
    check_readback,
    check_restore,
    check_series,
    check_strict,
    check_truncation,
)
from nd2_writer import phases_loop, position_loop, spectral_loop, time_loop, write_nd2, z_loop
from proofs import assert_all_held, assert_data_lost, assert_note_lost, findings
from support import (
    assert_same,
    axes_of,
    calibration_of,
    check_source,
    metadata,
    noise,
    refusal,
    run,
    run_json,
)

POINTS = [("A1", 10.0, -20.0, 3.0), ("off", 0.0, 0.0, 0.0), ("B2", 400.0, 50.5, 7.0)]


def translations_of(info):
    return {axis["name"]: axis["translation"] for axis in info["axes"] if "translation" in axis}


@pytest.mark.parametrize(("version", "compressed"), [(3, False), (3, True), (2, False)])
def test_positions_read_as_in_the_nd2_package(version, compressed):
    stored = noise((2, 2, 3, 9, 7, 3))  # t, position, z, y, x, c
    loops = [time_loop(2, 1500.0), position_loop(POINTS, [1, 0, 1]), z_loop(3, 2.0)]
    source = write_nd2(
        "a.nd2",
        stored.reshape(-1, 9, 7, 3),
        [*loops, spectral_loop(3)],
        channels=["DAPI", "GFP <µ>", "Cy5"],
        colours=["0000FF", "00FF20", "FF0000"],
        frame_ms=10.0,
        version=version,
        compressed=compressed,
    )
    with nd2.ND2File(source) as file:
        reference = file.asarray()  # t, position, z, c, y, x
        names = [channel.channel.name for channel in file.metadata.channels]
        point = file.experiment[1].parameters.points[1].stagePositionUm
    assert "holds 2 arrays" in refusal("cat", source)
    assert_same(np.moveaxis(reference, 3, -1), stored)
    info = check_readback(source, reference[:, 1].swapaxes(1, 2), "--array", "1")
    assert (axes_of(info), info["channels"]) == ("tczyx", names)
    assert calibration_of(info) == {"t": (1.5, "second"), "z": (2, "micrometer")} | dict.fromkeys(
        "yx", (0.5, "micrometer")
    )
    assert translations_of(info) == point._asdict()
    check_strict(source, "--array", "all")
    channels = metadata("strict.ome.zarr/1")["attributes"]["ome"]["omero"]["channels"]
    assert [channel["color"] for channel in channels] == ["0000FF", "00FF20", "FF0000"]
    check_restore(source, "--array", "all")


@pytest.mark.parametrize("dtype", ["uint8", "uint32", "float32"])
def test_z_outside_time_with_padded_rows_and_short_names(dtype):
    stored = noise((3, 2, 5, 7), dtype)
    source = write_nd2(
        "a.nd2", stored.reshape(-1, 5, 7), [z_loop(3, 1.0), time_loop(2)], name_bytes=21
    )
    assert axes_of(check_source(source, stored.swapaxes(0, 1))) == "tzyx"


def test_colour_is_red_first():
    rgb = noise((2, 9, 7, 3), "u1")
    source = write_nd2("a.nd2", rgb[..., ::-1], [time_loop(2)], channels=["Brightfield"])
    assert axes_of(check_readback(source, rgb)) == "tyxc"
    check_restore(source)
    source = write_nd2("b.nd2", [np.concatenate(rgb[..., ::-1], -1)], channels=["A", "B"])
    assert axes_of(check_source(source, rgb)) == "cyxs"


def test_a_dozen_channels_keep_their_order():
    names = [f"dye {n}" for n in range(12)]
    source = write_nd2("a.nd2", [noise((4, 5, 12))], channels=names, stage=(1.0, 2.0, 3.0))
    info = run_json("info", source)
    assert (info["channels"], translations_of(info)) == (names, {"x": 1, "y": 2})


@pytest.mark.parametrize(
    ("loop", "frame_ms", "step"),
    [
        (time_loop(4, 500.0), 503.0, 0.5),
        (time_loop(4, 0.0), 250.0, 0.25),
        (time_loop(4, 100.0), 2000.0, 2),
        (time_loop(4, 0.0), 0.0, None),
        (time_loop(0, 500.0), 0.0, 0.5),
        (phases_loop([(1, 200.0), (9, 50.0), (3, 200.0)], [1, 0, 1]), 0.0, 0.2),
        (phases_loop([(2, 200.0), (2, 900.0)], [1, 1]), 0.0, None),
    ],
)
def test_the_time_step_is_the_plan_unless_that_was_not_kept(loop, frame_ms, step):
    info = run_json("info", write_nd2("a.nd2", noise((4, 3, 5)), [loop], frame_ms=frame_ms))
    assert (info["shape"], axes_of(info), info["axes"][0]["scale"]) == ([4, 3, 5], "tyx", step)


def test_a_z_step_from_the_range_and_no_pixel_size():
    loop = z_loop(3, 0.0, dZLow=-1.0, dZHigh=2.0)
    info = run_json("info", write_nd2("a.nd2", noise((3, 4, 5)), [loop], pixel_size=0.0))
    assert calibration_of(info) == {"z": (1.5, "micrometer")}


def test_a_run_that_stopped_early():
    data, loops = noise((3, 3, 5, 6)), [time_loop(4), z_loop(3, 1.0)]
    source = write_nd2("a.nd2", data.reshape(-1, 5, 6)[:6], loops)
    assert axes_of(check_early_stop(source, 6, 12, data[:2])) == "tzyx"
    assert_all_held(source, "--lenient")
    write_nd2(source, data.reshape(-1, 5, 6)[:7], loops, absent=[1])
    data[0, 1] = data[2, 1:] = 0
    check_early_stop(source, 6, 12, data)
    assert_data_lost(source, "3 planes", "--lenient")


def test_a_stopped_run_gives_each_position_the_frames_that_it_has():
    frames = noise((4, 5, 6))
    source = write_nd2("a.nd2", frames, [time_loop(5), position_loop(POINTS)])
    check_early_stop(source, 4, 15, frames[[0, 3]], "--array", "0")
    check_source(source, frames[2], "--array", "2", "--lenient")


def test_more_frames_than_the_experiment_plans():
    frames = noise((6, 5, 6))
    assert axes_of(check_source(write_nd2("a.nd2", frames), frames)) == "tyx"
    source = write_nd2("a.nd2", frames, [time_loop(2), z_loop(2, 1.0)])
    assert "6 frames, and its experiment plans only 4" in refusal("cat", source)
    check_source(source, frames.reshape(3, 2, 5, 6), "--lenient")


def test_a_file_whose_map_was_never_written():
    frames = noise((3, 5, 7))
    source = write_nd2("a.nd2", frames, [z_loop(3, 1.0)], ends_after="attributes")
    assert "no chunk map" in refusal("cat", source)
    check_early_stop(source, 3, 3, frames)
    assert_all_held(source, "--lenient")
    write_nd2(source, frames, [time_loop(9)], ends_after="frames")
    Path(source).write_bytes(Path(source).read_bytes()[:-9])
    check_early_stop(source, 2, 9, frames[:2])
    assert_data_lost(source, "the width and height of the frames", "--lenient")
    write_nd2(source, frames, ends_after="attributes")
    assert_data_lost(source, "what the axes stand for", "--lenient")
    write_nd2(source, frames, [time_loop(9)], ends_after="frames", compressed=True)
    assert "3 frame(s), but not the image attributes" in refusal("cat", source, "--lenient")


def test_the_metadata_is_kept_and_what_is_not_fails_a_proof():
    frames = noise((2, 40, 50))
    chunks = {"CustomDataVar|App!": b"<app/>", "CustomData|Gain!": b"\1\2"}
    source = write_nd2("a.nd2", frames, [time_loop(2)], pixel_size=0.0, chunks=chunks)
    check_strict(source)
    kept = metadata("strict.ome.zarr")["attributes"]["dicer"]["source"]["nd2_chunks"]
    assert (kept["CustomDataVar|App!"], kept["CustomData|Gain!"]) == ("<app/>", {"hex": "0102"})
    assert kept["ImageAttributesLV!"]["SLxImageAttributes"]["uiWidth"] == 50
    assert "the chunk CustomData|Gain!" in findings(source, to="out.npy")[1]
    contents = Path(source).read_bytes()
    Path(source).write_bytes(contents[:2000] + b"note" + contents[2004:])
    assert_data_lost(source, "4 bytes at offset 2000")
    old = struct.pack("<IIQ", 0x0ABECEDA, 16, 2) + b"ImageTextInfoLV!ab"
    Path(source).write_bytes(contents[:2000] + old + contents[2000 + len(old) :])
    assert_note_lost(source, "an earlier chunk ImageTextInfoLV!")
    write_nd2(source, frames, chunks={"CustomDataSeq|RleZipBinarySequence_1|0!": b"mask"})
    assert_data_lost(source, "the binary layers")


def test_a_series():
    arrays = [noise((4, 5), seed=n) for n in range(3)]
    check_series(lambda name, data: write_nd2(name, [data]), arrays, ".nd2")


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"eCompression": 1}, "lossy compression"),
        ({"uiBpcInMemory": 12}, "12 bits"),
        ({"uiWidthBytes": 3}, "in 3 bytes a row"),
        ({"uiHeight": 5}, "where a frame needs"),
        ({"eCompression": 0}, "cannot read the pixels"),
    ],
)
def test_unreadable_frames_are_refused(attributes, words):
    assert words in refusal("cat", write_nd2("a.nd2", [noise((4, 6))], attributes=attributes))


def test_other_refusals():
    Path("old.nd2").write_bytes(b"\0\0\0\x0cjP  \r\n\x87\n" + bytes(200))
    message = refusal("info", "old.nd2")
    assert "legacy ND2" in message and "bfconvert" in message
    source = write_nd2("a.nd2", noise((4, 30, 40)), [z_loop(4, 1.0)])
    check_truncation(source)
    Path(source).write_bytes(Path(source).read_bytes().replace(b"Seq|2!", b"Seq|3!", 1))
    message = run("cat", source, status=2).stderr
    assert "ImageDataSeq|2! is not at offset" in message
