import itertools
import os
import shutil
import uuid
from pathlib import Path

import botocore.session
import h5py
import nrrd
import pytest
import tifffile
import zarr
from bench.s3_server import s3_server
from instruments.czi_writer import planes_of, write_czi
from instruments.dicom_writer import enhanced, save
from instruments.lif_writer import Image, write_lif
from instruments.nd2_writer import write_nd2, z_loop
from plates.screens import PATTERN, assert_plate, placed, write_screen
from proxy import proxy

from own_restore import rest_group
from support import assert_same, chunks_in, files_in, noise, refusal, run, saved, tree_of
from vaults import SERIES, make_lab

pytestmark = [
    pytest.mark.skipif(not shutil.which("weed"), reason="SeaweedFS is not on the PATH"),
    pytest.mark.xdist_group("s3"),
]

DATA = noise((13, 50, 70))
SHARDS = ["--chunk", "4,16,16", "--shard", "8,32,32", "--levels", "3"]
LARGE = (20, 1000, 1000)  # one shard of three parts


@pytest.fixture(scope="module")
def server():
    with s3_server() as running:
        yield running


class Place:
    """A prefix of its own, which dicer reaches through the proxy."""

    def __init__(self, server, between):
        self.bucket, self.prefix, self.proxy = server.bucket, f"{uuid.uuid4()} ä+&=", between
        self.url = f"s3://{self.bucket}/{self.prefix}"
        self.client = botocore.session.Session().create_client("s3", endpoint_url=server.endpoint)

    def upload(self, name):
        for path in [Path(name), *Path(name).rglob("*")]:
            if path.is_file():
                key = f"{self.prefix}/{path}"
                self.client.put_object(Bucket=self.bucket, Key=key, Body=path.read_bytes())
        return f"{self.url}/{name}"

    def download(self, name):
        pages = self.client.get_paginator("list_objects_v2")
        for page in pages.paginate(Bucket=self.bucket, Prefix=f"{self.prefix}/{name}/"):
            for entry in page.get("Contents", []):
                path = Path("copy", entry["Key"].removeprefix(f"{self.prefix}/"))
                path.parent.mkdir(parents=True, exist_ok=True)
                body = self.client.get_object(Bucket=self.bucket, Key=entry["Key"])["Body"]
                path.write_bytes(body.read())
        return f"copy/{name}"

    def open_uploads(self):
        uploads = self.client.list_multipart_uploads(Bucket=self.bucket).get("Uploads", [])
        return [upload for upload in uploads if self.prefix in upload["Key"]]


@pytest.fixture
def s3(server, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    with proxy(server.endpoint) as between:
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", between.url)
        yield Place(server, between)


def test_a_source_is_kept_and_restored_by_url(s3):
    Path("run/notes").mkdir(parents=True)
    Path("run/notes/log.txt").write_text("a note")
    for z in range(3):
        tifffile.imwrite(f"run/z{z}.tif", DATA[z])
    source, url = s3.upload("run"), f"{s3.url}/out.ome.zarr"
    for again in ([], ["--overwrite"], ["--resume"]):
        run("convert", source, url, "--keep", "rest", "--verify", *again)
    run("verify", "--whole", "run", url)
    run("restore", url, "back")
    assert files_in("back/run") == files_in("run")
    assert rest_group(s3.download("out.ome.zarr"))["bytes"].shape[0] < DATA[0].nbytes


def test_a_plate_goes_from_url_to_url(s3):
    fields, url = write_screen({"A01": 2, "B02": 1}), f"{s3.url}/plate.ome.zarr"
    source = s3.upload("screen").removesuffix("screen") + PATTERN
    for again in ([], ["--overwrite"], ["--resume"]):
        run("convert", source, url, "--verify", *again)
    run("verify", "--strict", PATTERN, url)
    assert_plate(s3.download("plate.ome.zarr"), placed(fields))


def test_a_vault_outlives_a_broken_run_and_takes_versions(s3, monkeypatch):
    make_lab()
    tifffile.imwrite("lab/large.tif", noise((5, 500, 500)))
    Path("lab/large.log").write_bytes(noise((3 << 20,), "uint8").tobytes())
    Path("lab/caf\udce9\n").write_text("no key can have this name")
    url = f"{s3.url}/vault"
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    s3.proxy.decide = lambda method, path: (
        500 if (method, path[-9:]) == ("PUT", "zarr.json") else None
    )
    run("archive", "lab", url, *SERIES, status=2)
    s3.proxy.decide = lambda method, path: None
    monkeypatch.delenv("AWS_MAX_ATTEMPTS")
    run("archive", "lab", url, *SERIES)
    assert not list(Path(s3.download("vault")).rglob("*~*"))
    Path("lab/notes.txt").write_text("later notes")
    for step in (["--part", "0/2"], ["--part", "1/2"], ["--finish"]):
        run("archive", "lab", url, *SERIES, *step)
    run("verify", "--strict", "lab", url)
    run("restore", url, "back")
    assert files_in("back") == files_in("lab")
    assert Path(s3.download("vault"), "notes.txt").read_text() == "first notes"
    s3.proxy.log.clear()
    run("archive", "lab", url, *SERIES)
    assert {method for method, *_ in s3.proxy.log} == {"GET"}


def test_sources_of_several_files_are_read_by_url(s3):
    for z in range(3):
        save(f"scan/IM{9 - z}", enhanced(DATA[z : z + 1], [z]))
    assert run("cat", s3.upload("scan")).stdout == DATA[:3].tobytes()
    os.mkdir("pair")
    nrrd.write("pair/a.nhdr", DATA, index_order="C")
    nrrd.write("pair/b.nhdr", DATA, index_order="C", relative_data_path=False)
    url = s3.upload("pair")
    assert run("cat", f"{url}/a.nhdr").stdout == DATA.tobytes()
    assert "absolute name" in refusal("cat", f"{url}/b.nhdr")


def test_chunks_are_copied_between_urls(s3):
    run("convert", saved(DATA), "in.ome.zarr", *SHARDS)
    options = ["--codec", "copy", "--shard", "16,32,64", "--verify"]
    run("convert", "in.ome.zarr", "out.ome.zarr", *options)
    run("convert", s3.upload("in.ome.zarr"), f"{s3.url}/out.ome.zarr", *options)
    assert files_in(s3.download("out.ome.zarr")) == files_in("out.ome.zarr")


def test_the_output_is_the_same_as_in_a_folder(s3, server):
    url = f"{s3.url}/out.ome.zarr"
    run("convert", saved(DATA), url, *SHARDS, "--verify")
    run("convert", "in.npy", "out.ome.zarr", *SHARDS)
    assert chunks_in(s3.download("out.ome.zarr")) == chunks_in("out.ome.zarr")
    options = {"endpoint_url": server.endpoint}
    assert_same(zarr.open_array(f"{url}/0", mode="r", storage_options=options)[...], DATA)
    assert run("cat", url).stdout == DATA.tobytes()


def test_errors_and_cut_connections_are_tried_again(s3):
    fates = itertools.cycle([None, 500, None, "cut", None, 503, None])
    s3.proxy.decide = lambda method, path: next(fates)
    data = noise(LARGE)
    run("convert", saved(data), f"{s3.url}/out.zarr", "--codec", "none", "--chunk", "20,500,500")
    run("verify", "in.npy", f"{s3.url}/out.zarr")
    assert sum("partNumber" in path for _, path, _ in s3.proxy.log) >= 3
    assert_same(zarr.open_array(s3.download("out.zarr"))[...], data)


@pytest.mark.parametrize(("step", "fate"), [("partNumber=2", 500), ("POST ?uploadId", 200)])
def test_a_failed_upload_is_aborted(s3, monkeypatch, step, fate):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    s3.proxy.decide = lambda *request: (
        fate if all(word in " ".join(request) for word in step.split()) else None
    )
    assert "out.zarr/c/0/0/0" in refusal("convert", saved(noise(LARGE)), f"{s3.url}/out.zarr")
    assert s3.open_uploads() == []
    run("verify", f"{s3.url}/out.zarr", status=1)


def test_resume_sends_only_what_is_missing(s3):
    args = ["convert", saved(DATA), f"{s3.url}/out.ome.zarr", *SHARDS]
    s3.proxy.decide = lambda method, path: 403 if method == "PUT" and "/2/c/" in path else None
    assert "--resume" in refusal(*args)
    s3.proxy.decide, s3.proxy.log = lambda method, path: None, []
    assert "has not finished" in refusal(*args)
    run(*args, "--resume", "--verify")
    assert not [path for method, path, _ in s3.proxy.log if method == "PUT" and "/0/c/" in path]
    assert "already done" in run(*args, "--resume").stderr


def test_overwrite_removes_the_root_first_and_then_all_the_rest(s3):
    url = f"{s3.url}/out.zarr"
    run("convert", saved(DATA[:1, :33, :33]), url, "--chunk", "1,1,1", "--shard", "none")
    assert "--overwrite" in refusal("convert", "in.npy", url)
    s3.proxy.log = []
    run("convert", saved(DATA), url, "--overwrite", "--verify")
    changes = [(method, path) for method, path, _ in s3.proxy.log if method != "GET"]
    own = [(method, path.split("/")[-1]) for method, path in changes if ".dicer-" not in path]
    assert (own[0], own[-1]) == (("DELETE", "zarr.json"), ("PUT", "zarr.json"))
    assert len(list(Path(s3.download("out.zarr")).rglob("*"))) == 5
    assert "source" in refusal("convert", url, url, "--overwrite")
    Path("thesis.zarr").mkdir()
    Path("thesis.zarr/draft.txt").write_text("the only copy")
    assert "leaves it alone" in refusal(
        "convert", "in.npy", s3.upload("thesis.zarr"), "--overwrite"
    )


@pytest.mark.parametrize("key", ["raw.zarr/2024/scan.tif", "raw.zarr/2024/0001", "raw.zarr"])
@pytest.mark.parametrize("option", ["--overwrite", "--resume"])
def test_other_objects_are_left_alone(s3, key, option):
    Path(key).parent.mkdir(parents=True, exist_ok=True)
    Path(key).write_text("the only copy")
    assert "yourself" in refusal("convert", saved(DATA), s3.upload("raw.zarr"), option)
    assert s3.client.head_object(Bucket=s3.bucket, Key=f"{s3.prefix}/{key}")["ContentLength"] == 13


def test_an_overwrite_that_broke_off_can_be_repeated(s3):
    args = ["convert", saved(DATA), f"{s3.url}/out.ome.zarr", *SHARDS, "--overwrite"]
    run(*args)
    s3.proxy.decide = lambda method, path: 403 if method == "DELETE" and "/1/c/" in path else None
    refusal(*args)
    s3.proxy.decide = lambda method, path: None
    run(*args, "--verify")


@pytest.mark.parametrize("between", ["//", "/./", "/a/../"])
def test_other_spellings_are_the_same_place(s3, between):
    url, other = f"{s3.url}/out.zarr", f"{s3.url}{between}out.zarr"
    run("convert", saved(DATA), url)
    assert "source" in refusal("convert", other, url, "--overwrite")
    assert "source" in refusal("convert", url, other, "--overwrite")
    assert "already exists" in refusal("convert", "in.npy", other)
    assert run("cat", other).stdout == DATA.tobytes()


def test_shares(s3):
    args = ["convert", saved(DATA), f"{s3.url}/out.ome.zarr", *SHARDS]
    run(*args, "--part", "0/2")
    assert "1/2" in refusal(*args, "--finish")
    run(*args, "--part", "1/2")
    run(*args, "--finish", "--verify")


@pytest.mark.parametrize("name", ["in.npy", "in.tif", "in.h5", "in.ozx"])
def test_a_source_is_read_by_ranges(s3, name):
    data = noise((40, 256, 256))
    if name == "in.tif":
        tifffile.imwrite(name, data[:6], compression="zlib", bigtiff=True, photometric="minisblack")
    elif name == "in.h5":
        with h5py.File(name, "w") as file:
            file.create_dataset("d", data=data, chunks=(1, 256, 256), compression="gzip")
    else:
        run("convert", saved(data, "all.npy"), name, *["--chunk=1,256,256"] * (name == "in.ozx"))
    assert run("cat", s3.upload(name), "--select", "z=5").stdout == data[5].tobytes()
    assert sum(size for *_, size in s3.proxy.log) < data.nbytes / 3


def test_an_instruments_file_is_read_by_ranges_and_proved(s3):
    data = noise((40, 256, 256))
    names = [
        write_czi("in.czi", planes_of(data, "Z", "zstd1-hilo")),
        write_nd2("in.nd2", data, [z_loop(40, 1.0)]),
        write_lif("in.lif", [Image("a", {"z": 40, "y": 256, "x": 256}, data.dtype, data)]),
    ]
    for name in names:
        url = s3.upload(name)
        s3.proxy.log.clear()
        assert run("cat", url, "--select", "z=5").stdout == data[5].tobytes()
        assert sum(size for *_, size in s3.proxy.log) < data.nbytes / 3
        run("convert", url, f"{name}.zarr", "--keep", "exact", "--no-sync")
        run("verify", "--strict", url, f"{name}.zarr")
        run("restore", f"{name}.zarr", "back")
        assert Path("back", name).read_bytes() == Path(name).read_bytes()


def test_a_series(s3):
    Path("scan").mkdir()
    for z, plane in enumerate(DATA):
        tifffile.imwrite(f"scan/s{z}.tif", plane)
    url = s3.upload("scan")
    for source in (url, f"{url}/s*.tif", url + "/s{z}.tif"):
        assert run("cat", source).stdout == DATA.tobytes()


@pytest.mark.parametrize("ending", [".npy", pytest.param(".zarr", marks=pytest.mark.stress)])
def test_a_series_of_more_than_one_page(s3, ending):
    data = noise((1003, 2, 2))
    Path("scan").mkdir()
    for z, plane in enumerate(data):
        name = f"scan/{z:04}{ending}"
        saved(plane, name) if ending == ".npy" else zarr.create_array(name, data=plane)
    assert run("cat", s3.upload("scan")).stdout == data.tobytes()


def test_profile_files_and_secrets(s3, monkeypatch):
    url = s3.upload(saved(DATA))
    key, secret = os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    message = refusal("cat", url)
    assert "403" in message and "not-the-secret" not in message
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.delenv(name)
    assert "no access key was found" in refusal("cat", url)
    Path("keys").write_text(
        f"; a comment\r\n[lab]\r\nAWS_ACCESS_KEY_ID={key}\r\naws_secret_access_key = {secret}\r\n"
    )
    Path("config").write_text(f'[profile "lab"]\ns3 =\n  endpoint_url = {s3.proxy.url}\n')
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", "keys")
    monkeypatch.setenv("AWS_CONFIG_FILE", "config")
    monkeypatch.setenv("AWS_PROFILE", "lab")
    assert run("cat", url).stdout == DATA.tobytes()


def test_a_vault_is_proved_and_restored_by_url(s3):
    make_lab()
    shutil.copy("lab/a.tif", "lab/[a] {t}*?#%41.tif")
    vault = f"{s3.url}/vault/"
    run("archive", "lab", vault, *SERIES)
    run("verify", "--strict", "lab", vault)
    run("restore", vault, "back")
    assert tree_of("back") == tree_of("lab")
    for name in ("notes.txt", "a.tif.ome.zarr/0/zarr.json", "manifest.json"):
        s3.client.delete_object(Bucket=s3.bucket, Key=f"{s3.prefix}/vault/{name}")
        assert name.split("/")[0] in run("verify", vault, status=1).stderr
