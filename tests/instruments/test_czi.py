"""Zeiss CZI, against czifile and against the arrays that the files were made of."""

import struct
from pathlib import Path

import czifile
import imagecodecs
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
from czi_writer import Subblock, document, planes_of, segment, write_czi
from proofs import assert_all_held, assert_data_lost, assert_note_lost
from support import (
    assert_same,
    axes_of,
    calibration_of,
    metadata,
    noise,
    peak_memory,
    refusal,
    run,
    run_json,
)

STACK = noise((3, 2, 4, 13, 17))
STEPS = {"X": 1e-7, "Y": 2e-7, "Z": 5e-7}


def read_with_czifile(path):
    with czifile.CziFile(path) as file:
        return file.asarray(max_workers=1).squeeze()


def recorded(output):
    return metadata(output)["attributes"]["dicer"]["source"]


def stack_file(path="in.czi", stack=STACK, codec="none", **options):
    return write_czi(path, planes_of(stack, "TCZ", codec), **options)


def assert_reads(expected, *options, source="in.czi"):
    info = run_json("info", source, *options)
    found = np.frombuffer(run("cat", source, *options).stdout, info["dtype"])
    assert_same(found.reshape(info["shape"]), expected)
    return info


def test_a_stack_has_its_axes_steps_and_channels():
    channels = '<Channel Name="DAPI"><Color>#FF0000FF</Color></Channel><Channel Name="A &amp; B"/>'
    dimensions = (
        f"<Channels>{channels}</Channels>"
        "<T><Positions><Interval><Increment>2.5</Increment></Interval></Positions></T>"
    )
    shown = "<Channel/><Channel><Color>#00FF33</Color></Channel>"
    xml = document({"T": 3, "C": 2, "Z": 4}, dimensions, STEPS, shown)
    # Neither the order of the subblocks nor that of their dimensions counts.
    write_czi("in.czi", planes_of(STACK.transpose(2, 0, 1, 3, 4), "ZTC", B=0, V=0)[::-1], xml)
    assert_same(read_with_czifile("in.czi").transpose(1, 0, 2, 3, 4), STACK)
    info = check_readback("in.czi", STACK)
    assert (info["format"], axes_of(info)) == ("czi", "tczyx")
    assert calibration_of(info) == {
        "t": (2.5, "second"),
        **{name: (step, "micrometer") for name, step in {"z": 0.5, "y": 0.2, "x": 0.1}.items()},
    }
    assert (info["channels"], info["colours"]) == (["DAPI", "A & B"], ["0000FF", "00FF33"])
    check_strict("in.czi")
    assert recorded("strict.ome.zarr")["czi_xml"] == xml
    assert check_restore("in.czi", keep="rest") == Path("in.czi").stat().st_size - STACK.nbytes


@pytest.mark.parametrize(
    ("dtype", "samples", "codec"),
    [
        *[("uint8", 3, "none"), ("uint8", 4, "none"), ("float32", 3, "zstd0")],
        *[("uint16", 3, "zstd1-hilo"), ("uint16", 1, "zstd1"), ("complex64", 1, "none")],
        *[("uint8", 3, "jpeg-xr"), ("uint16", 3, "jpeg-xr"), ("uint16", 1, "jpeg-xr")],
    ],
)
def test_pixel_types_and_codecs(dtype, samples, codec):
    data = noise((2, 19, 21, samples), dtype).squeeze()
    write_czi("in.czi", planes_of(data, "Z", codec))
    if codec in ("none", "jpeg-xr") and samples != 4 and dtype != "complex64":  # all it reads
        assert_same(read_with_czifile("in.czi"), data)
    assert axes_of(check_readback("in.czi", data)) == "zyxc"[: data.ndim]
    check_restore("in.czi")


def test_jpeg():
    subblocks = planes_of(noise((2, 19, 21, 3), "uint8"), "C", "jpeg")
    expected = np.stack([imagecodecs.jpeg8_decode(each.data()) for each in subblocks])
    assert axes_of(assert_reads(expected, source=write_czi("in.czi", subblocks))) == "cyxs"


def test_each_subblock_has_its_own_codec():
    subblocks = planes_of(STACK[0, 0], "Z")
    subblocks[1].codec, subblocks[2].codec = "zstd1-hilo", "jpeg-xr"
    subblocks[3].compression = 4  # and yet it is stored as it is
    check_readback(write_czi("in.czi", subblocks), STACK[0, 0])
    check_strict("in.czi")


def mosaic(codec):
    """Three tiles of two channels, whose order in the file is not that of M."""
    tiles, corners = noise((3, 2, 20, 30)), [(0, 0), (3, 25), (17, 8)]
    subblocks = [
        subblock
        for m in (2, 0, 1)
        for subblock in planes_of(
            tiles[m], "C", codec, M=m, Y=corners[m][0] - 9, X=corners[m][1] + 40000
        )
    ]
    stitched = np.zeros((2, 37, 55), "uint16")
    for tile, (y, x) in zip(tiles, corners, strict=True):
        stitched[:, y : y + 20, x : x + 30] = tile
    write_czi("in.czi", subblocks)
    return tiles, corners, stitched


@pytest.mark.parametrize("codec", ["none", "zstd1-hilo"])
def test_a_mosaic_is_stitched_and_what_that_hides_is_not_lost(codec):
    _, _, stitched = mosaic(codec)
    check_readback("in.czi", stitched)
    assert_data_lost("in.czi", "overlapping tiles hide")
    check_restore("in.czi")
    if codec == "none":
        assert check_restore("in.czi", keep="rest") < Path("in.czi").stat().st_size - 4000
        return
    # Only the topmost tile may be left out.
    run("convert", "in.czi", "rest.zarr", "--keep", "rest")
    assert run_json("info", "rest.zarr/.dicer-rest/bytes")["shape"][0] > 4 * 20 * 30 * 2


def test_a_mosaic_tile_by_tile():
    tiles, corners, _ = mosaic("zstd0")
    info = check_readback("in.czi", tiles, "--array", "tiles")
    assert axes_of(info) == "mcyx"
    assert_all_held("in.czi", "--array", "tiles", to="out.zarr")
    assert recorded("out.zarr")["czi_tile_corners"] == [list(corner) for corner in corners]


def test_tiles_without_numbers():
    tiles = noise((2, 5, 6))
    write_czi("in.czi", [Subblock(tiles[n], {"X": 6 * n}) for n in (1, 0)])
    assert_reads(np.hstack(tiles))
    assert_reads(tiles, "--array", "tiles")


def test_scenes_have_their_own_sizes_names_wells_and_places():
    scenes = [noise((2, 9, 11)), noise((3, 7, 5), seed=1)]
    described = (
        '<S><Scenes><Scene Index="1" Name="edge"><CenterPosition>100,-50</CenterPosition>'
        '<Shape Name="D6"/></Scene><Scene Index="0" Name="middle"/></Scenes></S>'
    )
    first = planes_of(scenes[0], "Z", S=0, X=70)
    first[0].tags = (
        "<StageXPosition>+0010.5</StageXPosition><StageYPosition>20.8</StageYPosition>"
        "<FocusPosition>-3</FocusPosition>"
    )
    xml = document({"Z": 3, "S": 2}, described, STEPS)
    write_czi("in.czi", [*planes_of(scenes[1], "Z", S=1, X=70), *first], xml)
    assert "holds 2 arrays" in refusal("cat", "in.czi")
    for number, name, origin in [(0, "middle", [-3, 20, 10]), (1, "edge", [0, -50.6, 99.8])]:
        info = assert_reads(scenes[number], "--array", number)
        entry = info["entries"][number]
        assert (entry["name"], entry["well"]) == (name, "D/6" if number else None)
        assert [axis.get("translation", 0) for axis in info["axes"]] == pytest.approx(origin)
    assert_reads(scenes[1][None], "--array", "tiles:1")
    assert_data_lost("in.czi", "array 0", "--array", "1")
    assert_note_lost("in.czi", "the tags of each subblock", "--array", "all")
    check_restore("in.czi", "--array", "all")


def test_channels_of_another_type_or_resolution_are_arrays_of_their_own():
    grey, colour, fine = noise((2, 8, 9)), noise((8, 9, 3), "uint8"), noise((32, 36), seed=1)
    subblocks = [Subblock(grey[0], {"C": 0}), Subblock(colour, {"C": 1})]
    subblocks += [Subblock(grey[1], {"C": 2}), Subblock(fine, {"C": 3}, size={"Y": 8, "X": 9})]
    channels = "".join(f'<Channel Name="{name}"/>' for name in "abcd")
    write_czi("in.czi", subblocks, document({"C": 4}, f"<Channels>{channels}</Channels>", STEPS))
    assert assert_reads(grey, "--array", "0")["channels"] == ["a", "c"]
    assert_reads(colour, "--array", "0.1")
    assert calibration_of(assert_reads(fine, "--array", "0.2"))["x"] == (0.025, "micrometer")
    check_strict("in.czi", "--array", "all")


def test_raw_airyscan_data_has_phases_and_fewer_rows_than_its_canvas():
    data = noise((4, 3, 5, 20))
    subblocks = planes_of(data, "HZ")
    for subblock in subblocks:
        subblock.size = {"Y": 20}
    info = assert_reads(data, source=write_czi("in.czi", subblocks, document(steps=STEPS)))
    assert (axes_of(info), calibration_of(info)["y"][0]) == ("hzyx", 0.8)


def test_a_subblock_may_hold_many_lines_of_a_time_series():
    lines = noise((2, 50, 1, 9))
    subblocks = [Subblock(lines[c], {"C": c}, axes="TYX") for c in range(2)]
    check_readback(write_czi("in.czi", subblocks), lines.transpose(1, 0, 2, 3))
    check_strict("in.czi")


@pytest.mark.parametrize(("base", "is_marked"), [(2, True), (3, False)])
def test_a_pyramid_gives_levels(base, is_marked):
    full = noise((36, 72))
    levels = [full, noise((36 // base, 72 // base)), noise((36 // base**2, 72 // base**2))]
    subblocks = [Subblock(levels[2], {"X": -5}, size={"Y": 36, "X": 72}, pyramid=is_marked)]
    for m, (half, small) in enumerate(
        zip(np.hsplit(full, 2), np.hsplit(levels[1], 2), strict=True)
    ):
        start = {"X": 36 * m - 5}
        subblocks.append(Subblock(small, start, size={"Y": 36, "X": 36}, pyramid=is_marked))
        subblocks.append(Subblock(half, start | {"M": m}))
    write_czi("in.czi", subblocks, document(steps=STEPS))
    for number, level in enumerate(levels):
        info = assert_reads(level, "--level", number)
        assert calibration_of(info)["x"][0] == pytest.approx(0.1 * base**number)
    check_strict("in.czi")
    check_restore("in.czi")


@pytest.mark.parametrize("start", [{"C": 1}, {"Z": 1}, {"X": 8}, {"Y": -8}])
def test_a_reduced_tile_that_copies_nothing_fails_the_proofs(start):
    reduced = Subblock(noise((4, 4)), start, size={"Y": 8, "X": 8}, pyramid=True)
    write_czi("in.czi", [Subblock(noise((8, 8))), reduced])
    assert_data_lost("in.czi", "cannot account for")


@pytest.mark.parametrize(("last", "step"), [(2.06, 1), (10, 5)])
def test_the_planned_interval_counts_unless_it_was_not_kept(last, step):
    plan = "<T><Positions><Interval><Increment>1</Increment></Interval></Positions></T>"
    stack_file(xml=document(dimensions=plan), attachments=[time_stamps(0, last / 2, last)])
    assert calibration_of(run_json("info", "in.czi"))["t"] == (step, "second")


def test_a_run_that_stopped_between_scenes_or_tiles():
    write_czi("in.czi", planes_of(STACK[0], "SZ"), document({"S": 5}))
    assert "8 planes in 2 of 5 scenes" in refusal("cat", "in.czi", "--array", 1)
    assert_reads(STACK[0, 1], "--array", 1, "--lenient")
    write_czi("in.czi", planes_of(STACK[0, 0], "Z", S=0), document({"S": 5}))
    assert "1 of the 5 scenes" in run("cat", "in.czi").stderr
    tiles = [Subblock(STACK[0, 0, m], {"M": m, "X": 17 * m}) for m in range(2)]
    write_czi("in.czi", tiles, document({"M": 6}))
    assert "2 of the 6 tiles" in run("cat", "in.czi").stderr


@pytest.mark.parametrize(("axes", "samples", "name"), [("HC", (), "h"), ("ZC", (3,), "c")])
def test_the_advice_for_an_axis_too_many_works(axes, samples, name):
    write_czi("in.czi", planes_of(noise((2, 2, 5, 6, *samples)), axes))
    assert f"--split {name} and {{{name}}}" in refusal("convert", "in.czi", "out.ome.zarr")
    run("convert", "in.czi", f"out{{{name}}}.ome.zarr", "--split", name, "--verify")
    assert len(list(Path().glob("out?*.ome.zarr"))) == 2


def time_stamps(*seconds):
    return "TimeStamps", "CZTIMS", struct.pack(f"<ii{len(seconds)}d", 0, len(seconds), *seconds)


def test_the_time_step_comes_from_the_stamps():
    stack_file(attachments=[time_stamps(100, 101.4, 103), ("Thumbnail", "JPG", b"small")])
    assert calibration_of(run_json("info", "in.czi"))["t"] == (1.5, "second")
    check_strict("in.czi")
    stack_file(attachments=[time_stamps(0, 1, 60)])
    assert "1 to 59 s apart" in run("convert", "in.czi", "uneven.zarr").stderr


def test_a_label_is_read_only_by_name_and_is_kept_only_on_request():
    label = noise((6, 7, 3), "uint8")
    inner = Path(write_czi("label.czi", [Subblock(label)])).read_bytes()
    stack_file(attachments=[("Label", "CZI", inner), ("SlidePreview", "CZI", inner)])
    assert_reads(STACK)
    assert_reads(STACK, "--array", "0")
    check_readback("in.czi", label, "--array", "label")
    assert_reads(label, "--array", "macro")
    assert_data_lost("in.czi", "the slide's label", "--array", "all")
    assert run_json("info", "out.ome.zarr")["shape"] == list(STACK.shape)
    check_restore("in.czi")


def test_a_label_that_was_taken_off_is_no_damage():
    contents = Path(stack_file(attachments=[("Label", "CZI", b"a name")])).read_bytes()
    Path("in.czi").write_bytes(contents.replace(b"ZISRAWATTACH", b"DELETED".ljust(12, b"\0")))
    assert_note_lost("in.czi", "leftovers")


def test_the_proofs_miss_nothing():
    stack_file(extra=segment("DELETED", bytes(64)))
    assert_all_held("in.czi")
    stack_file(extra=segment("DELETED", b"an older directory"))
    assert_note_lost("in.czi", "leftovers")
    stack_file(extra=Subblock(STACK[0, 0, 0]).segment(0))
    assert_data_lost("in.czi", "cannot account for")
    stack_file(attachments=[("Molecules", "CZPML", b"measured")])
    assert_data_lost("in.czi", "the attachment Molecules")
    write_czi("in.czi", [Subblock(STACK[0, 0, 0], attachment=b"a mask")])
    assert_data_lost("in.czi", "masks")


def test_a_run_that_stopped_within_a_stack():
    write_czi("in.czi", planes_of(STACK, "TCZ")[:13], document({"T": 3, "C": 2, "Z": 4}))
    expected = STACK[:2].copy()
    expected[1, 1, 1:] = 0
    assert axes_of(check_early_stop("in.czi", 13, 24, expected)) == "tczyx"
    assert_data_lost("in.czi", "3 planes", "--lenient")


def test_a_run_that_stopped_between_stacks():
    stack_file(xml=document({"T": 5}))
    check_early_stop("in.czi", 24, 40, STACK)
    check_strict("in.czi", "--lenient")


def test_a_mosaic_that_stopped_within_a_tile():
    tiles = noise((2, 2, 4, 5))
    subblocks = [each for m in range(2) for each in planes_of(tiles[m], "Z", M=m, X=5 * m)]
    tiles[1, 1] = 0
    check_early_stop(write_czi("in.czi", subblocks[:3]), 3, 4, np.concatenate(tiles, axis=2))


@pytest.mark.parametrize("lists_first", [False, True])
def test_a_file_that_is_cut_short(lists_first):
    contents = Path(stack_file(lists_first=lists_first)).read_bytes()
    check_truncation("in.czi")
    Path("in.czi").write_bytes(contents[: contents.index(STACK[2, 0, 0].tobytes()) + 9])
    assert ("16 of 24 planes" if lists_first else "16 planes") in refusal("cat", "in.czi")
    assert_reads(STACK[:2], "--lenient")
    assert_data_lost("in.czi", "lost", "--lenient")


def test_a_channel_may_be_taken_in_one_slice_only():
    kept = [each for each in planes_of(STACK, "TCZ") if each.start["C"] or each.start["Z"] == 2]
    expected = STACK.copy()
    expected[:, 0, [0, 1, 3]] = 0
    assert_reads(expected, source=write_czi("in.czi", kept))
    assert "9 of 24 planes read as zeros" in run("convert", "in.czi", "out.zarr").stderr
    check_strict("in.czi")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        *[({"compression": 2}, "LZW"), ({"compression": 104}, "raw data")],
        *[({"part": 1}, "several files"), ({"start": {"Q": 3}}, "dimension 'Q'")],
        *[({"compression": 5, "codec": "jpeg-xr"}, "zstd"), ({"size": {"X": -4}}, "no sense")],
    ],
)
def test_what_cannot_be_read_is_named(change, words):
    write_czi("in.czi", [Subblock(STACK[0, 0, 0], **change)])
    message = refusal("convert", "in.czi", "out.zarr")
    assert words in message and "in.czi" in message


def test_damaged_xml_needs_lenient():
    stack_file(xml="<ImageDocument><Metadata>")
    assert "XML" in refusal("cat", "in.czi")
    assert_reads(STACK, "--lenient")


def test_a_series():
    check_series(lambda name, array: write_czi(name, planes_of(array, "CZ")), list(STACK), ".czi")


def test_many_subblocks_take_little_memory():
    lines = noise((20000, 1, 8))
    write_czi("in.czi", planes_of(lines, "T"))
    assert peak_memory("convert", "in.czi", "out.npy", "--verify", "--no-sync") < 64 << 20
    assert_same(np.load("out.npy"), lines)
