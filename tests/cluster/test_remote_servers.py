"""The ways of real servers: changes, encodings, throttling, redirects, keys, rights and TLS."""

import base64
import gzip
import hashlib
import subprocess
import sys
import time
from email.utils import formatdate
from pathlib import Path

import numpy as np
import pytest
import zarr
from web_store import error, ranged, web_store

from support import assert_same, files_in, noise, refusal, run, saved

DATA = noise((4, 200, 210))
OUT = "s3://bucket/out.zarr"


def put_profile(text):
    Path(".aws").mkdir(exist_ok=True)
    Path(".aws/config").write_text(f"[default]\n{text}")


def keys_used(store):
    signatures = (request.headers.get("Authorization", "=/") for request in store.log)
    return [signature.split("=")[1].split("/")[0] for signature in signatures]


@pytest.mark.parametrize(
    ("before", "after", "added"),
    [
        ({"ETag": '"a"'}, {"ETag": '"b"'}, b""),
        ({"Last-Modified": formatdate(0)}, {"Last-Modified": formatdate(9)}, b""),
        ({}, {}, b"more"),
    ],
)
def test_a_file_that_changes_between_two_ranges_is_an_error(store, before, after, added):
    data = Path(saved(DATA)).read_bytes()
    store.rule = lambda request: (
        ranged(request, data, **before)
        if request is store.log[0]
        else ranged(request, data + added, **after)
    )
    assert "has changed" in refusal("convert", f"{store.url}/in.npy", "out.npy")


def test_a_tag_that_turns_weak_is_no_change(store):
    data = Path(saved(DATA)).read_bytes()
    store.rule = lambda request: ranged(request, data, ETag="W/" * (len(store.log) > 1) + '"a"')
    assert run("cat", f"{store.url}/in.npy").stdout == DATA.tobytes()


def test_content_encoding(store):
    def packed(encoding):
        def rule(request):
            if (path := store.root / request.key).is_file():
                data = gzip.compress(path.read_bytes(), 1, mtime=0)
                return ranged(request, data, Content_Encoding=encoding)

        return rule

    saved(DATA, store.folder / "in.npy")
    zarr.create_array(store.folder / "in.zarr", data=DATA, shards=DATA.shape, chunks=(1, 50, 70))
    store.rule = packed("gzip")
    for name in ("in.npy", "in.zarr"):
        assert run("cat", f"s3://bucket/{name}").stdout == DATA.tobytes()
    store.rule = packed("br")
    assert "Content-Encoding br" in refusal("cat", f"{store.url}/in.npy")


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after(store, as_date):
    saved(DATA[0, 0], store.folder / "in.npy")
    pause = formatdate(time.time() + 2, usegmt=True) if as_date else 1
    store.rule = lambda request: error(503, Retry_After=pause) if len(store.log) == 1 else None
    assert run("cat", f"{store.url}/in.npy").stdout == DATA[0, 0].tobytes()
    assert len(store.log) == 2 and store.log[1].time - store.log[0].time > 0.9
    store.rule = lambda request: error(429, Retry_After=86400)
    assert "86400 s" in refusal("cat", f"{store.url}/in.npy")


def test_a_redirect_gets_no_credentials(store):
    put_profile("aws_access_key_id = KEY\naws_secret_access_key = S\naws_session_token = TOKEN")
    with web_store("elsewhere") as other:
        saved(DATA, other.folder / "in.npy")
        store.rule = lambda request: (307, {"Location": f"{other.endpoint}/{request.key}"}, b"")
        assert "307" in refusal("cat", "s3://bucket/in.npy")
        assert other.log == []
        with_password = store.url.replace("//", "//me:secret@")
        assert run("cat", f"{with_password}/in.npy").stdout == DATA.tobytes()
        assert not any("Authorization" in request.headers for request in other.log)


def test_no_sign_request(store):
    saved(DATA, store.folder / "in.npy")
    put_profile("aws_access_key_id = OTHER\naws_secret_access_key = S")
    store.rule = lambda request: (
        error(403, "InvalidAccessKeyId") if "Authorization" in request.headers else None
    )
    assert "--no-sign-request" in refusal("cat", "s3://bucket/in.npy")
    assert run("cat", "s3://bucket/in.npy", "--no-sign-request").stdout == DATA.tobytes()


@pytest.mark.parametrize(
    ("style", "host", "key"),
    [("virtual", "bucket.localhost", "in.npy"), ("path", "localhost", "bucket/in.npy")],
)
def test_addressing_style(store, monkeypatch, style, host, key):
    saved(DATA[0, 0], store.root / key)
    put_profile(f"s3 =\n  addressing_style = {style}")
    monkeypatch.setenv("http_proxy", store.endpoint)  # so that no name is looked up
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://localhost:{store.server_port}")
    assert run("cat", "s3://bucket/in.npy").stdout == DATA[0, 0].tobytes()
    assert store.log[0].headers["Host"] == f"{host}:{store.server_port}"


ISSUER = """
import datetime, json, pathlib, sys
runs = pathlib.Path("runs")
runs.write_text(runs.read_text() + "x" if runs.exists() else "x")
zone = datetime.timezone(datetime.timedelta(hours=-7))
end = datetime.datetime.now(zone) + datetime.timedelta(seconds=int(sys.argv[1]))
keys = {"AccessKeyId": runs.read_text(), "SecretAccessKey": "hush", "SessionToken": sys.argv[2]}
print(json.dumps({"Version": 1, "Expiration": end.isoformat(), **keys}))
"""


def use_issuer(seconds):
    Path("my issuer.py").write_text(ISSUER)
    put_profile(f"credential_process = {sys.executable} -S \"my issuer.py\" {seconds} '$a b'")


def test_credential_process_is_run_again_before_its_keys_expire(store):
    saved(DATA, store.folder / "in.npy")
    use_issuer(3600)
    run("cat", "s3://bucket/in.npy")
    assert set(keys_used(store)) == {"x"} and store.log[0].headers["x-amz-security-token"] == "$a b"

    store.log.clear()
    store.rule = lambda request: error(400, "ExpiredToken") if len(store.log) == 1 else None
    run("cat", "s3://bucket/in.npy")
    assert keys_used(store)[:2] == ["xx", "xxx"]

    store.log.clear()
    use_issuer(3)
    store.rule = lambda request: time.sleep(1.6) if len(store.log) == 1 else None
    assert run("cat", "s3://bucket/in.npy").stdout == DATA.tobytes()
    assert keys_used(store)[:2] == ["xxxx", "xxxxx"]


def test_keys_serve_on_if_their_renewal_fails(store):
    def break_the_issuer(request):
        if len(store.log) == 1:
            Path("my issuer.py").write_text("raise SystemExit(1)")
            time.sleep(2.1)

    saved(DATA, store.folder / "in.npy")
    use_issuer(4)
    store.rule = break_the_issuer
    assert run("cat", "s3://bucket/in.npy").stdout == DATA.tobytes()


@pytest.mark.parametrize("command", ["echo hush", "false", "./absent", "echo 'hush"])
def test_a_credential_process_that_fails_is_named_and_not_quoted(store, command):
    put_profile(f"credential_process = {command}")
    message = refusal("cat", "s3://bucket/in.npy")
    assert "credential_process" in message and "hush" not in message
    assert store.log == []


def test_each_upload_has_its_checksum_and_a_damaged_one_is_sent_again(store):
    def chunks():
        return [
            request for request in store.log if request.method == "PUT" and "/c/" in request.key
        ]

    store.rule = lambda request: error(400, "BadDigest") if chunks() == [request] else None
    run("convert", saved(DATA), OUT)
    assert len(chunks()) == 2
    for request in store.log:
        if request.method == "PUT":
            digest = base64.b64encode(hashlib.md5(request.body).digest()).decode()
            assert request.headers["Content-MD5"] == digest
    assert_same(zarr.open_array(store.folder / "out.zarr")[...], DATA)


def test_a_first_write_needs_no_right_to_delete(store):
    store.refuse(lambda request: request.method == "DELETE" or "uploads" in request.query)
    run("convert", saved(DATA), OUT, "--verify", "--keep", "rest")
    assert_same(zarr.open_array(store.folder / "out.zarr")[...], DATA)
    run("verify", "--strict", "in.npy", OUT)
    assert "already done" in run("convert", "in.npy", OUT, "--keep", "rest", "--resume").stderr
    before = files_in(store.folder)
    assert "cannot delete" in refusal("convert", "in.npy", OUT, "--overwrite")
    assert files_in(store.folder) == before
    for step in ("--part=0/2", "--part=1/2", "--finish"):
        run("convert", "in.npy", "s3://bucket/shared.zarr", step)
    assert "already exists;" in refusal("convert", "in.npy", "s3://bucket/shared.zarr")


@pytest.mark.parametrize("copies", [True, False])
def test_overwrite_keeps_the_old_output_until_the_new_one_is_whole(store, copies):
    run("convert", saved(DATA), OUT, "--chunk", "1,100,105", "--shard", "none")
    old = files_in(store.folder)
    refusal("convert", saved(DATA[::-1], "new.npy"), OUT, "--overwrite", "--astype", "uint8")
    assert files_in(store.folder) == old

    store.refuse(lambda request: request.method == "PUT" and "/c/" in request.key)
    assert "--resume" in refusal("convert", "new.npy", OUT, "--overwrite")
    run("verify", "in.npy", OUT)

    # It breaks off between the two.
    store.refuse(lambda request: request.method == "PUT" and "out.zarr/c/" in request.key)
    refusal("convert", "new.npy", OUT, "--overwrite", "--resume")
    run("verify", OUT, status=1)

    store.log.clear()
    store.refuse(lambda request: not copies and "x-amz-copy-source" in request.headers)
    run("convert", "new.npy", OUT, "--overwrite", "--resume", "--verify")
    assert not [seen for seen in store.log if seen.method == "PUT" and "/new/c/" in seen.key]
    run("convert", "new.npy", "local.zarr", "--no-sync")
    assert files_in(store.folder / "out.zarr").keys() == files_in("local.zarr").keys()
    assert_same(zarr.open_array(store.folder / "out.zarr")[...], DATA[::-1])


def make_certificate(name, address):
    command = f"""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2
        -subj /CN=dicer-test -addext subjectAltName=IP:{address} -keyout {name} -out {name}"""
    subprocess.run(command.split(), check=True, capture_output=True)
    return name


def test_tls(store, monkeypatch):
    right, wrong = make_certificate("a.pem", "127.0.0.1"), make_certificate("b.pem", "127.0.0.2")
    with web_store("secure", right) as secure, web_store("misnamed", wrong) as misnamed:
        monkeypatch.setenv("AWS_ENDPOINT_URL", secure.endpoint)
        assert "certificate" in refusal("convert", saved(DATA), OUT)
        monkeypatch.setenv("SSL_CERT_FILE", wrong)
        for server in (secure, misnamed):  # not its signer, and not its name
            assert "certificate" in refusal("cat", f"{server.url}/in.npy")
            assert server.log == []
        monkeypatch.setenv("AWS_CA_BUNDLE", right)
        run("convert", "in.npy", OUT, "--verify")
        monkeypatch.setenv("SSL_CERT_FILE", right)
        run("convert", f"{secure.url}/out.zarr", "back.npy")
        assert_same(np.load("back.npy"), DATA)
        secure.rule = lambda request: (302, {"Location": f"{store.url}/in.npy"}, b"")
        refusal("cat", f"{secure.url}/in.npy")
        assert store.log == []
