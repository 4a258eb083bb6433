import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import zarr

from support import edit_metadata, metadata, noise, refusal, run, run_json, saved

DATA = noise((9, 21, 27))


@pytest.fixture(autouse=True)
def converted(in_empty_folder):
    run(
        "convert",
        saved(DATA),
        "out.ome.zarr",
        "--chunk",
        "4,8,8",
        "--shard",
        "8,16,16",
        "--no-sync",
    )


def findings(output="out.ome.zarr"):
    """What both forms of verify say about an output that they must fail."""
    return [run("verify", *source, output, status=1).stderr for source in ([], ["in.npy"])]


def test_an_untouched_output_passes():
    assert run_json("verify", "in.npy", "out.ome.zarr", "--whole")["compared"] == DATA.size
    assert run("verify", "out.ome.zarr", "-q").stderr == ""


def test_one_changed_element():
    zarr.open_array("out.ome.zarr/0")[8, 3, 20] = DATA[8, 3, 20] ^ 1
    report = run_json("verify", "in.npy", "out.ome.zarr", status=1)
    assert report["differing"] == 1
    assert report["first_difference"] == {
        "at": [8, 3, 20],
        "source": str(DATA[8, 3, 20]),
        "output": str(DATA[8, 3, 20] ^ 1),
        "file": "out.ome.zarr/0/c/1/0/1",
    }


def test_the_first_of_many_differences_is_named():
    other = DATA.copy()
    other[2:, 5, 1:] ^= 1
    report = run_json("verify", saved(other, "other.npy"), "out.ome.zarr", status=1)
    assert (report["differing"], report["first_difference"]["at"]) == (7 * 26, [2, 5, 1])


@pytest.mark.parametrize("shape", [[9, 21, 26], [9, 21, 24], [9, 21, 40]])
def test_a_changed_shape(shape):
    edit_metadata("out.ome.zarr/0", shape=shape)
    assert "shape is" in findings()[1]


def test_a_changed_type():
    edit_metadata("out.ome.zarr/0", data_type="int16")
    assert all("int16" in said for said in findings())


@pytest.mark.parametrize("shard", ["0/c/1/1/0", "2/c/0/0/0"])
def test_a_missing_shard(shard):
    Path("out.ome.zarr", shard).unlink()
    assert all(f"{shard} is missing" in said for said in findings())


@pytest.mark.parametrize("length", [0, 50, -1])
def test_a_truncated_shard(length):
    shard = Path("out.ome.zarr/0/c/0/1/0")
    shard.write_bytes(shard.read_bytes()[:length])
    assert all(str(shard) in said and "truncated" in said for said in findings())


def test_a_flipped_bit():
    shard = Path("out.ome.zarr/1/c/0/0/0")
    content = bytearray(shard.read_bytes())
    content[100] ^= 4
    shard.write_bytes(content)
    assert all("checksum" in said for said in findings())


def test_a_wrong_coarse_level():
    zarr.open_array("out.ome.zarr/2")[1, 2, 3] ^= 1
    assert all("mean of level 1" in said and "[1,2,3]" in said for said in findings())


@pytest.mark.parametrize("level", [0, 1])
def test_dirty_padding(level):
    path = f"out.ome.zarr/{level}"
    shape = metadata(path)["shape"]
    edit_metadata(path, shape=[*shape[:2], shape[2] + 1])
    zarr.open_array(path)[0, 0, -1] = 1
    edit_metadata(path, shape=shape)
    assert all("padding" in said for said in findings())


def test_a_lost_chunk_of_an_unsharded_array():
    run("convert", "in.npy", "out.zarr", "--chunk", "4,8,8", "--shard", "none")
    Path("out.zarr/c/1/1/1").unlink()
    assert all("35 chunk files, and 36" in said for said in findings("out.zarr"))


@pytest.mark.parametrize("lost", ["", "1", "1/zarr.json", "zarr.json"])
def test_an_absent_or_unfinished_output(lost):
    path = Path("out.ome.zarr", lost)
    path.unlink() if path.is_file() else shutil.rmtree(path)
    assert all("out.ome.zarr" in said for said in findings())


def test_a_level_that_is_no_longer_listed():
    attributes = metadata("out.ome.zarr")["attributes"]
    attributes["ome"]["multiscales"][0]["datasets"].pop()
    edit_metadata("out.ome.zarr", attributes=attributes)
    assert all("3 levels were written" in said for said in findings())


def test_a_source_that_cannot_be_read_is_an_error():
    assert "absent.npy" in refusal("verify", "absent.npy", "out.ome.zarr")
    Path("in.npy").write_bytes(Path("in.npy").read_bytes()[:-1])
    assert "truncated" in refusal("verify", "in.npy", "out.ome.zarr")


def test_axes_match_by_name_and_those_of_length_1_do_not_count():
    zarr.create_array("named.zarr", data=DATA.T[:, None].copy(), dimension_names="xcyz")
    run("verify", "named.zarr", "out.ome.zarr")
    run("verify", saved(DATA[None, :, None], "tall.npy"), "out.ome.zarr")
    run("verify", saved(DATA.T, "turned.npy"), "out.ome.zarr", status=1)


def test_floats_are_compared_bit_for_bit():
    run("verify", saved(np.float32([np.nan, 0])), saved(np.float32([np.nan, 0]), "b.npy"))
    run("verify", "in.npy", saved(np.float32([np.nan, -0.0]), "b.npy"), status=1)


def test_whole_needs_all_of_the_source_and_its_calibration():
    run("convert", "in.npy", "part.zarr", "--select", "z=:4")
    for whole, status in (([], 0), (["--whole"], 1)):
        said = run(
            "verify", "in.npy", "part.zarr", "--select", "z=:4", *whole, status=status
        ).stderr
        assert "--select z=:4" in said
        said = run(
            "verify", "in.npy", "out.ome.zarr", "--scale", "z=2um", *whole, status=status
        ).stderr
        assert "scale of z" in said


def test_reports_keep_odd_names_as_text():
    name = 'a<b>&"\x01é.zarr'
    done = run("verify", "in.npy", name, "--junit", "report.xml", "--json", status=1)
    assert name in json.loads(done.stdout)["checks"][0]["failures"][0]
    assert 'a<b>&"?é.zarr' in ElementTree.parse("report.xml").find(".//failure").text
    run("verify", "in.npy", "out.ome.zarr", "--junit", "report.xml")
    assert ElementTree.parse("report.xml").find("testsuite").get("failures") == "0"


def test_whole_needs_a_copy_of_its_own():
    Path("link.npy").symlink_to("in.npy")
    run("view", "in.npy", "view.json")
    for name in ("in.npy", "link.npy", "view.json"):
        assert "no copy" in run("verify", "--whole", "in.npy", name, status=1).stderr


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('"version": "0.5"', '"edition": "0.5"'),
        ('"space"', '"time"'),
        ('"type": "mean"', '"type": "max"'),
    ],
)
def test_ome_metadata_that_is_not_as_written(before, after):
    path = Path("out.ome.zarr/zarr.json")
    path.write_text(path.read_text().replace(before, after))
    assert all("version" in said or "type" in said for said in findings())


@pytest.mark.parametrize("name", ["in.npy", "out.ome.zarr/zarr.json"])
def test_a_report_replaces_no_data(name):
    before = Path(name).read_bytes()
    assert "not a report" in refusal("verify", "--junit", name, "out.ome.zarr")
    assert Path(name).read_bytes() == before
