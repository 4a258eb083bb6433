"""A plate in other readers, under the other options, and in `info` and `preview`."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from ome_zarr.io import parse_url
from ome_zarr.reader import Reader
from ome_zarr_models import v04, v05
from PIL import Image
from plates.screens import PATTERN, assert_plate, edit_ome, placed, write_screen

from faulty import attempt, environment
from support import assert_same, chunks_in, files_in, peak_memory, refusal, run, run_json

OUT = "out.ome.zarr"
CONVERT = ["convert", PATTERN, OUT, "--no-sync"]
WELLS = {"A01": 2, "A03": 1, "B02": 2}


@pytest.mark.parametrize(("version", "models"), [("0.4", v04), ("0.5", v05)])
def test_the_models_and_ome_zarr_py_open_it(version, models):
    fields = write_screen(WELLS)
    run(*CONVERT, "--ngff", version, "--levels", "2", "--keep", "rest")
    plate = models.HCS.from_zarr(zarr.open_group(OUT, mode="r"))
    assert plate.n_wells == 3
    stitched = next(Reader(parse_url(OUT))()).data[0].compute()
    nothing = np.zeros_like(fields["A01", 0])
    rows = [[fields["A01", 0], nothing, fields["A03", 0]], [nothing, fields["B02", 0], nothing]]
    assert_same(stitched, np.block(rows))


IOHUB_READER = """
import json, sys
from iohub import open_ome_zarr
def fields(name):
    with open_ome_zarr(name) as plate:
        return plate.channel_names, {path: at.data[...].tolist() for path, at in plate.positions()}
print(json.dumps([fields(name) for name in sys.argv[1:]]))
"""


@pytest.mark.skipif(not shutil.which("iohub-python"), reason="install_iohub.sh has not been run")
def test_iohub_opens_it():
    expected = {path: data.tolist() for path, data in placed(write_screen(WELLS)).items()}
    outputs = {
        "old.ome.zarr": ["--ngff", "0.4", "--channels", "DAPI,GFP"],
        "new.ome.zarr": ["--keep", "rest", "--channels", "DAPI,GFP"],
        "unnamed.ome.zarr": [],
    }
    for name, options in outputs.items():
        run("convert", PATTERN, name, "--no-sync", *options)
    printed = subprocess.check_output(["iohub-python", "-c", IOHUB_READER, *outputs])
    names, fields = zip(*json.loads(printed), strict=True)
    assert fields == (expected,) * 3
    assert names[:2] == (["DAPI", "GFP"],) * 2 and len(names[2]) == 2


@pytest.mark.parametrize(("output", "keep"), [(OUT, "exact"), ("out.ozx", "rest")])
def test_the_files_come_back(output, keep):
    fields = write_screen(WELLS, compression="zlib" if keep == "exact" else None)
    run("convert", PATTERN, output, "--keep", keep, "--verify", "--no-sync")
    assert_plate(output, placed(fields))
    run("verify", "--strict", PATTERN, output)
    run("restore", output, "back")
    assert files_in("back") == files_in("screen")


def test_source_options_and_copying_apply_to_each_field():
    fields = write_screen(WELLS, shape=(2, 32, 32), tile=(16, 16), compression="zstd")
    run(*CONVERT, "--codec", "copy", "--verify")
    assert_plate(OUT, placed(fields))
    run(*CONVERT, "--overwrite", "--select", "c=1:2,x=4:9", "--verify")
    assert_plate(OUT, {path: data[1:, :, 4:9] for path, data in placed(fields).items()})
    edit_ome(f"{OUT}/A/1", lambda ome: ome.update(treatment="DMSO"))
    assert "treatment" in refusal(*CONVERT, "--overwrite")


@pytest.mark.parametrize(("version", "count"), [("0.5", 2), ("0.4", 3), ("0.5", 6)])
def test_shares_give_what_one_process_does(version, count):
    write_screen(WELLS)
    command = [*CONVERT, "--ngff", version, "--levels", "3"]
    run(*command)
    expected = chunks_in(OUT)
    shutil.rmtree(OUT)
    shares = [run_json(*command, "--part", f"{k}/{count}")["stored_bytes"] for k in range(count)]
    assert all(shares) or count > 5
    run(*command, "--finish", "--verify")
    assert chunks_in(OUT) == expected
    parts = [run_json("verify", PATTERN, OUT, "--part", f"{k}/2")["compared"] for k in range(2)]
    assert all(parts) and sum(parts) == 5 * 2 * 12 * 16


def test_a_killed_run_is_resumed():
    fields = write_screen(WELLS)
    assert attempt(CONVERT, environment("rename", "kill", 8)).returncode < 0
    kept = {path: path.stat().st_ino for path in Path(OUT + ".partial").glob("*/*/*/0/c/*/0/0")}
    assert kept and not os.path.exists(OUT)
    run(*CONVERT, "--resume", "--verify")
    assert_plate(OUT, placed(fields))
    assert all(Path(OUT, *path.parts[1:]).stat().st_ino == inode for path, inode in kept.items())
    assert "already done" in run(*CONVERT, "--resume").stderr


def test_a_whole_plate_takes_little_memory():
    write_screen({"A01": 1}, shape=(3, 32, 32))
    for row, column, field, c in np.ndindex(16, 24, 4, 3):
        name = PATTERN.format(well=f"{chr(65 + row)}{column + 1:02}", field=field + 1, c=c + 1)
        if not os.path.exists(name):
            os.link(f"screen/x_A01_s1_w{c + 1}.tif", name)
    bound = run_json(*CONVERT, "--dry-run", "--threads", 2)["peak_memory"]
    assert peak_memory(*CONVERT, "--threads", 2) <= bound < 128 << 20


def test_info_shows_the_map():
    write_screen(WELLS)
    run(*CONVERT)
    for source in (PATTERN, OUT):
        assert "   1 2 3\nA  2 . 1\nB  . 2 .\n" in run("info", source).stdout.decode()
        (plate,) = run_json("info", source)["plates"]
        assert (plate["rows"], plate["columns"]) == (["A", "B"], ["1", "2", "3"])
        fields = [{"name": "0", "array": "A/3/0", "acquisition": None}]
        assert plate["wells"][1] == {"path": "A/3", "row": "A", "column": "3", "fields": fields}
    assert run_json("info", "screen/x_A01_s1_w1.tif")["plates"] == []


def test_preview_draws_the_wells_with_one_contrast():
    for well, value in (("A1", 100), ("A3", 300), ("B2", 500)):
        tifffile.imwrite(f"{well}.tif", np.full((64, 64), value, "uint16"))
    run("convert", "{well}.tif", OUT, "--no-sync", "--levels", "2")
    for source in ("{well}.tif", OUT):
        run("preview", source, "plate.png", "--size", 90)
        red = np.asarray(Image.open("plate.png"))[..., 0]
        middles = red[-15::-30, -15::-30][1::-1, 2::-1]
        empty = middles[0, 1]
        assert middles.tolist() == [[0, empty, 128], [empty, 255, empty]]
    run("preview", OUT, "field.png", "--array", "A/3/0", "--size", 32)
    assert Image.open("field.png").size == (32, 32)
