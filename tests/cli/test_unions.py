import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr

from formulas import laid_out, union_bytes, union_parts
from support import assert_same, metadata, noise, read_zarr, refusal, run, run_json, saved

SHAPE = (5, 19, 23)


def member_values(name, seed):
    count, _, dtype = (
        name.replace("bytes", "V").partition("x")
        if name[0].isdigit()
        else ("", "", name.replace("bytes", "V"))
    )
    return (
        None
        if name in ("missing", "nothing")
        else noise((*SHAPE, int(count)) if count else SHAPE, dtype, seed)
    )


def make_union(name, names, *options):
    """`names` is in selector order; dicer gets them in the opposite one."""
    members = [member_values(member, seed) for seed, member in enumerate(names)]
    selectors = noise(SHAPE, "uint8", 9) % len(names)
    given = [
        n if values is None else saved(values, f"{n}.npy")
        for n, values in zip(names, members, strict=True)
    ]
    sources = ["--tags", saved(len(names) - 1 - selectors.astype("int64"), "tags.npy")]
    sources += [word for member in reversed(given) for word in ("--member", member)]
    run("union", name, "--no-sync", *sources, *options)
    run("verify", name, *sources)
    return selectors, members


UNIONS = {
    "missing|int32": 4,
    "nothing|float64|int8|uint16": 8,
    "int64|3xint32": 16,  # a stride larger than any member
    "int16|3xuint8": 4,
    "missing|nothing": 0,
    "missing|complex64|bool|float16|2xfloat32|2xint8|bytes5|uint64": 8,
    "missing|bytes13": 13,
}


@pytest.mark.parametrize("dtype", UNIONS)
def test_a_blob_has_julias_layout(dtype):
    expected = union_bytes(*make_union("u.bin", dtype.split("|")), UNIONS[dtype])
    assert Path("u.bin").read_bytes() == expected == run("cat", "u.bin").stdout
    assert run_json("info", "u.bin")["dtype"] == dtype
    run("convert", "u.bin", "u.raw", "--verify")
    shuffled = "|".join(sorted(dtype.split("|")))
    assert (
        run(
            "cat",
            "-",
            "--shape",
            "auto,19,23",
            "--dtype",
            shuffled,
            stdin=Path("u.raw").read_bytes(),
        ).stdout
        == expected
    )


@pytest.mark.parametrize("shard", [[], ["--shard", "none"]])
@pytest.mark.parametrize("dtype", UNIONS)
def test_a_zarr_group_is_a_sparse_union(dtype, shard):
    names = dtype.split("|")
    selectors, members = make_union("u.zarr", names, "--chunk", "2,8,8", *shard)
    assert metadata("u.zarr")["attributes"]["union_members"] == names
    assert_same(read_zarr("u.zarr/tags"), selectors)
    sized = {
        name: values for name, values in zip(names, members, strict=True) if values is not None
    }
    assert set(zarr.open_group("u.zarr", mode="r")) == {"tags", *sized}
    for name, values in sized.items():
        expected = np.zeros_like(values)
        expected[selectors == names.index(name)] = values[selectors == names.index(name)]
        assert_same(read_zarr(f"u.zarr/{name}"), expected)
    assert run("cat", "u.zarr").stdout == union_bytes(selectors, members, UNIONS[dtype])
    run("convert", "u.zarr", "again.zarr", "--verify")
    run("convert", "u.zarr", "again.zarr", "--overwrite")


def test_the_manuals_example():
    run(
        "union",
        "u.bin",
        "--tags",
        saved(np.uint8([1, 0, 1]), "tags.npy"),
        "--member",
        "nothing",
        "--member",
        saved(np.int32([1, 2, 3])),
    )
    assert Path("u.bin").read_bytes() == bytes.fromhex("01000000 00000000 03000000 01 00 01")


@pytest.mark.parametrize("layout", ["chunked", "col-major", "strided:1000,50,2", "major-k"])
def test_padding_holds_selector_0_and_zero_payload(layout):
    options = ["--layout", layout, *["--chunk", "2,8,8"] * (layout == "chunked")]
    payloads, selectors = union_parts(*make_union("u.bin", ["int16", "uint32"], *options), 4)
    parts = [
        laid_out(part, layout, 0, (2, 8, 8), 4) for part in (payloads.view("u4")[..., 0], selectors)
    ]
    assert Path("u.bin").read_bytes() == b"".join(parts)
    assert run("cat", "u.bin").stdout == payloads.tobytes() + selectors.tobytes()


def test_levels_of_a_chunked_union_take_the_nearest():
    selectors, members = make_union(
        "u.bin", ["missing", "int16"], "--chunk", "2,8,8", "--levels", 3
    )
    every_fourth = np.s_[::4, ::4, ::4]
    expected = union_bytes(selectors[every_fourth], [None, members[1][every_fourth]], 2)
    assert run("cat", "u.bin", "--level", 2).stdout == expected
    assert "nearest" in refusal(
        "convert", "u.bin", "v.bin", "--chunk", "2,8,8", "--downsample", "max"
    )


def test_nested_unions_flatten():
    inner, members = make_union("inner.bin", ["nothing", "int8"])
    floats, outer = noise(SHAPE, "float32"), noise(SHAPE, "uint8", 3) % 4
    with h5py.File("all.h5", "w") as file:
        file["tags"], file["floats"], file["more"] = outer, floats, ~members[1]
    given = ["inner.bin", "all.h5:floats", "missing", "all.h5:/more"]
    run(
        "union",
        "u.bin",
        "--tags",
        "all.h5:tags",
        "--verify",
        *(f"--member={name}" for name in given),
    )
    assert run_json("info", "u.bin")["dtype"] == "missing|nothing|float32|int8"
    selectors = np.choose(outer, [1 + 2 * inner, 2, 0, 3])
    ints = np.where(outer == 3, ~members[1], members[1])
    assert Path("u.bin").read_bytes() == union_bytes(selectors, [None, None, floats, ints], 4)


@pytest.mark.parametrize("name", ["u.bin", "u.zarr"])
@pytest.mark.parametrize(
    ("dtype", "text", "value"),
    [("int16", "-1", -1), ("float32", "nan", np.nan), ("uint8", "0", 0), ("complex128", "1j", 1j)],
)
def test_a_sentinel_there_and_back(dtype, text, value, name):
    data = noise((3, 300, 401), dtype)
    data[noise(data.shape, "bool")] = value
    present = ~np.isnan(data) if text == "nan" else data != value
    run("convert", saved(data), name, f"--missing={text}", "--verify", "--no-sync")
    assert run("cat", name).stdout == union_bytes(present, [None, data], data.itemsize)
    run("convert", name, "back.npy", f"--fill-missing={text}", "--verify")
    assert_same(np.load("back.npy"), data)


def test_a_sentinel_in_a_stream():
    data = noise(SHAPE, "uint8") % 3
    options = ["--shape", "auto,19,23", "--dtype", "u1", "--missing", 2]
    for name in ("u.zarr", "u.bin"):
        run("convert", "-", name, *options, "--verify", stdin=data.tobytes())
        assert (
            run("cat", name).stdout
            == run("cat", "-", *options, stdin=data.tobytes()).stdout
            == union_bytes(data != 2, [None, data], 1)
        )


def test_a_mask_follows_the_sources_options():
    data, mask = noise(SHAPE), noise(SHAPE, "uint8") % 2 * -0.5
    run(
        "convert",
        saved(data),
        "u.bin",
        "--mask",
        saved(mask, "mask.npy"),
        "--select",
        "z=1:4",
        "--order",
        "xyz",
        "--verify",
    )
    assert Path("u.bin").read_bytes() == union_bytes(mask[1:4].T == 0, [None, data[1:4].T], 2)
    assert "5,19,23" in refusal("cat", "in.npy", "--mask", saved(mask[0], "mask.npy"))


def test_fill_missing_refuses_a_value_that_is_present():
    run("convert", saved(np.int32([5, -1, 7])), "u.bin", "--missing=-1")
    assert "[2]" in refusal("convert", "u.bin", "out.npy", "--fill-missing", 7)
    run(
        "convert",
        "u.bin",
        "out.npy",
        "--fill-missing",
        7,
        "--force",
        "--astype",
        "uint8",
        "--verify",
    )
    assert_same(np.load("out.npy"), np.uint8([5, 7, 7]))


@pytest.mark.parametrize("layout", ["row-major", "chunked"])
@pytest.mark.parametrize("dtype", ["int64|3xint32", "missing|nothing"])
def test_a_view_finds_its_own_selectors_as_it_shrinks_and_grows(dtype, layout):
    options = ["--layout", layout, *["--chunk", "2,8,8"] * (layout == "chunked")]
    parts = union_parts(*make_union("u.bin", dtype.split("|"), *options), UNIONS[dtype])
    run("view", "u.bin", "v.json", "--select", "z=2:,y=1::3")
    if layout == "row-major":
        skipped, view = 2 * 19 * 23 + 23, json.loads(Path("v.json").read_text())
        assert (view["offset"], view["selector_offset"]) == (
            skipped * UNIONS[dtype],
            parts[0].size + skipped,
        )
    shown = [part[2:, 1::3] for part in parts]
    assert run("cat", "v.json").stdout == b"".join(part.tobytes() for part in shown)
    run("convert", "v.json", "grown.bin", "--select", "x=5:", "--pad-to", "4,6,20", "--verify")
    grown = [
        np.pad(part[:, :, 5:], [(0, 1), (0, 0), (0, 2), (0, 0)][: part.ndim]) for part in shown
    ]
    assert Path("grown.bin").read_bytes() == b"".join(part.tobytes() for part in grown)


def test_growing_with_a_fill_writes_its_selector():
    run("convert", saved(np.int16([5, -1])), "u.bin", "--missing=-1")
    assert run("cat", "u.bin", "--pad-to", 3, "--fill", 9).stdout == bytes.fromhex(
        "0500 0000 0900 01 00 01"
    )


def test_verify_looks_at_selectors_and_selected_bytes_only():
    selectors, _ = make_union("u.bin", ["missing", "int32", "uint8"], "--chunk", "5,19,24")
    run("convert", "u.bin", "good.zarr")
    storage = np.memmap("u.bin", "u1", "r+")
    payloads, stored = (
        storage[: 4 * 2280].reshape(5, 19, 24, 4),
        storage[4 * 2280 :].reshape(5, 19, 24),
    )
    small = tuple(np.argwhere(selectors == 2)[0])
    payloads[small][1:] = 0xEE
    run("verify", "good.zarr", "u.bin")
    stored[small] = 0
    difference = run_json("verify", "good.zarr", "u.bin", status=1)["first_difference"]
    assert (difference["at"], difference["output"]) == (list(small), "missing")
    stored[0, 0, 23] = 1
    assert "selector(s) in the padding" in run("verify", "u.bin", status=1).stderr
    stored[4, 3, 2] = 3
    assert "[4,3,2] is 3" in run("verify", "u.bin", status=1).stderr
    assert "[4,3,2] is 3" in refusal("cat", "u.bin")


def test_refusals():
    make_union("u.bin", ["int32", "uint8"])
    assert "--fill-missing" in refusal("convert", "u.bin", "out.npy")
    assert "--fill-missing" in refusal("convert", "u.bin", "out.ome.zarr")
    assert "one plain type" in refusal("cat", "u.bin", "--fill-missing", 0)
    assert "already" in refusal("cat", "u.bin", "--missing", 0)
    assert "2 to 126" in refusal("union", "v.bin", "--tags", "tags.npy", "--member", "int32.npy")
    members = ["--member", "missing", "--member", saved(noise(3), "three.npy")]
    assert "5,19,23" in refusal("union", "v.bin", "--tags", "tags.npy", *members)
    for tag in (-1, 2, 257):
        assert f"[1] is {tag}" in refusal(
            "union", "v.bin", "--tags", saved(np.int16([0, tag, 1])), *members
        )


def test_padding_may_be_missing_from_the_start():
    source, mask = saved(np.int16([5, -1])), saved(np.uint8([0, 1]), "mask.npy")
    for option in ("--missing=-1", f"--mask={mask}"):
        grown = run("cat", source, option, "--pad-to", 3, "--fill", "missing").stdout
        assert grown == bytes.fromhex("0500 0000 0000 01 00 00")
