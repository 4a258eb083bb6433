"""A vault's index.html, opened from disk in Chromium."""

import io
import json
import os
import re
import shutil
from pathlib import Path
from urllib.parse import unquote_to_bytes

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image
from plates.screens import PATTERN, write_screen

from chromium import chromium
from support import noise, run

pytestmark = pytest.mark.xdist_group("chromium")

ODD_NAMES = {
    "<img src=x onerror=alert(1)>.tif": None,
    "a&amp;b \"c\" 'd' #e ?f %41.tif": None,
    "<!--<script>.txt": None,
    "javascript:alert(1)": None,
    "Zellkerne \N{GREEK SMALL LETTER MU}m.txt": None,
    "two\nlines.txt": "two\\u{a}lines.txt",
    "\N{RIGHT-TO-LEFT OVERRIDE}fit.exe": "\\u{202e}fit.exe",
    os.fsdecode(b"latin\xe9.tif"): "latin\\xe9.tif",
}


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    lab = folder / "lab"
    for name in ("day2", "day10", "empty"):
        (lab / name).mkdir(parents=True)
    stack = noise((3, 40, 50))
    tifffile.imwrite(lab / "day2/stack.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    (lab / "day2/cut.tif").write_bytes((lab / "day2/stack.tif").read_bytes()[:999])
    (lab / "notes.txt").write_bytes(bytes(3 << 10))
    (lab / "latest").symlink_to("day10")
    zarr.create_array(lab / "old.zarr", data=noise((8, 6), "u1"), chunks=(4, 6))
    for version in range(1, 6):
        tifffile.imwrite(lab / "day10/scan001.tif", noise((10 * version, 20), "u1"))
        run("archive", lab, folder / "first place", "--no-sync")
    return (folder / "first place").rename(folder / "Our vault")


def names_in(tab):
    return tab.each("#list .name")


def cells_of(tab, name):
    return tab.each("#list tr", "[...e.cells].map(c => c.innerText)")[names_in(tab).index(name)]


def assert_all_is_within(tab, folder):
    assert tab.complaints() == []
    tab.value("Promise.all([...document.images].map(image => image.decode()))")
    for url in [*tab.requested(), *tab.each("a.name", "e.href")]:
        if not url.startswith("data:"):
            path = Path(os.fsdecode(unquote_to_bytes(url.removeprefix("file://"))))
            assert path.is_relative_to(Path(folder).resolve()), url
            assert path.exists(), url


def test_it_shows_pictures_shapes_and_sizes(tab, vault):
    tab.open(vault / "index.html")
    assert tab.each("h1") == ["Our vault"]
    assert list(dict.fromkeys(names_in(tab))) == [
        *("empty", "latest", "notes.txt", "old.zarr", "cut.tif", "stack.tif", "scan001.tif")
    ]
    _, _, contents, original, stored, _ = cells_of(tab, "stack.tif")
    assert contents.replace("\N{MULTIPLICATION SIGN}", "x").startswith("3 x 40 x 50\nzyx · uint16")
    assert original == f"{(vault.parent / 'lab/day2/stack.tif').stat().st_size / 1024:.1f} KiB"
    files = [path for path in (vault / "day2/stack.tif.ome.zarr").rglob("*") if path.is_file()]
    assert stored.startswith(f"{sum(path.stat().st_size for path in files) / 1024:.1f} KiB")
    assert cells_of(tab, "notes.txt")[3:5] == ["3.0 KiB"] * 2
    assert cells_of(tab, "old.zarr")[3].endswith("3 files")
    assert cells_of(tab, "old.zarr")[2].startswith("8 \N{MULTIPLICATION SIGN} 6\n")
    assert [48, 64] in tab.each("img", "[e.naturalWidth, e.naturalHeight]")
    assert cells_of(tab, "latest")[2] == "link to day10"
    assert [50, 40] in tab.each("img", "[e.naturalWidth, e.naturalHeight]")
    assert_all_is_within(tab, vault)


def test_the_filter(tab, vault):
    tab.open(vault / "index.html")
    for typed, expected in [
        ("STACK", {"stack.tif"}),
        ("day2/ *.tif", {"cut.tif", "stack.tif"}),
        ("uint16", {"stack.tif"}),
        ("(nothing", set()),
    ]:
        tab.type("#filter", typed)
        assert set(names_in(tab)) == expected
    tab.type("#filter", "cut")
    tab.click(".folders a", "day2")
    assert names_in(tab) == ["cut.tif", "stack.tif"]


def test_older_versions_and_what_needs_attention(tab, vault):
    tab.open(vault / "index.html")
    tab.click("#groups button", "Needs attention 1")
    assert names_in(tab) == ["cut.tif"]
    assert "Copied as it is: " in cells_of(tab, "cut.tif")[1]
    tab.click("#groups button", "With older versions 1")
    tab.click("#list button", "2 earlier versions")
    heights = [int(text.split()[0]) for text in tab.each("#list td:nth-child(3)")]
    assert heights == [50, 40, 30, 20, 10]
    assert len(set(tab.each("img", "e.src"))) == 5
    assert_all_is_within(tab, vault)


def test_a_file_that_is_not_in_the_vault_needs_attention(tab):
    Path("lab").mkdir()
    os.mkfifo("lab/pipe")
    run("archive", "lab", "vault", "--no-sync", status=(0, 2))
    tab.open("vault/index.html")
    assert "Not archived: " in cells_of(tab, "pipe")[1]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 340)])
def test_it_follows_the_window(tab, vault, scheme, width):
    tab.open(vault / "index.html", width, scheme)
    assert tab.value("document.documentElement.scrollWidth") <= width
    with Image.open(io.BytesIO(tab.screenshot())) as shot:
        assert (np.median(shot.convert("L")) < 128) == (scheme == "dark")


def test_names_stay_text(tab):
    folder = Path("lab/<", "script><script>alert(1)<", "script>")  # the path has </script>
    folder.mkdir(parents=True)
    tifffile.imwrite("image.tif", noise((8, 9)))
    for name in ODD_NAMES:
        shutil.copy("image.tif", folder / name)
    Path("lab/link").symlink_to("</script><b>bold")
    Path("lab/<b>cut.tif").write_bytes(b"II*\0\xff\xff")
    run("archive", "lab", "vault", "--no-sync")
    tab.open("vault/index.html")
    expected = [shown or name for name, shown in ODD_NAMES.items()]
    assert sorted(names_in(tab)) == sorted([*expected, "link", "<b>cut.tif"])
    assert set(tab.each(".folders")) == {"</script><script>alert(1)</script>/"}
    assert cells_of(tab, "link")[2] == "link to </script><b>bold"
    assert (len(tab.each("script")), tab.each("b")) == (1, [])
    assert_all_is_within(tab, "vault")


def test_it_stays_usable_with_100000_entries(tab, vault):
    """The rows of a real page are repeated, as archiving so many files would take a minute."""
    page = (vault / "index.html").read_text()
    head, rows, tail = re.split(r'(?<=json">)(\[.*?\n\])', page, flags=re.S)
    image = next(row for row in json.loads(rows) if row.get("path") == "day2/stack.tif")
    image["picture"] = (vault / image["picture"]).as_uri()
    many = [image | {"path": f"day{n % 100}/scan{n}.tif"} for n in range(100_000)]
    Path("index.html").write_text(head + json.dumps(many) + tail)
    tab.open("index.html")
    assert names_in(tab)[:2] == ["scan0.tif", "scan100.tif"]
    assert len(tab.each("*", "0")) < 10_000
    tab.click("#next")
    assert tab.each("#position") == ["201 to 400 of 100,000"]
    tab.type("#filter", "n99999")
    assert names_in(tab) == ["scan99999.tif"]


def test_a_plate_is_found_by_the_format_of_its_files(tab):
    write_screen({"A01": 2, "B03": 1})
    run("archive", "screen", "vault", "--no-sync", "--series", PATTERN)
    tab.open("vault/index.html")
    tab.type("#filter", "tiff")
    (row,) = tab.each("#list .image")
    assert "2 wells" in row
