"""A SeaweedFS S3 server on loopback that checks signatures, for the benchmark and the tests."""

import json
import os
import secrets
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path

HOST, BUCKET = "127.0.0.1", "dicer"
START_SECONDS = 60


@dataclass(frozen=True)
class S3Server:
    endpoint: str
    bucket: str
    environment: dict[str, str]  # to add to a client's own


def free_ports(names: list[str]) -> dict[str, int]:
    with ExitStack() as held:  # all at once, so that they differ
        sockets = {name: held.enter_context(socket.create_server((HOST, 0))) for name in names}
        return {name: bound.getsockname()[1] for name, bound in sockets.items()}


def answer(port: int, method: str, path: str, body: bytes | None = None) -> int | None:
    with suppress(OSError, HTTPException), closing(HTTPConnection(HOST, port, 20)) as connection:
        connection.request(method, path, body)
        return connection.getresponse().status
    return None


def client_environment(endpoint: str, key: str, secret: str) -> dict[str, str]:
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
        # These keep a client from the user's own account, the metadata service and any proxy.
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": HOST,
    }


@contextmanager
def s3_server(weed: str | Path = "weed", parent: Path | None = None) -> Iterator[S3Server]:
    """Serve one empty bucket, from a temporary folder in `parent`."""
    key, secret = secrets.token_hex(8), secrets.token_hex(16)
    credentials = [{"accessKey": key, "secretKey": secret}]
    identity = {"name": "dicer", "credentials": credentials, "actions": ["Admin"]}
    services = ["master", "volume", "filer", "s3"]
    ports = free_ports([f"{name}.port{kind}" for name in services for kind in ("", ".grpc")])
    options = ports | {
        "dir": ".",
        "ip": HOST,
        "ip.bind": HOST,
        "master.peers": "none",  # no election to wait for
        "master.telemetry": "false",
        "volume.max": 100,
        "volume.minFreeSpace": 0,
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.config": "s3.json",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
    }
    command = [str(weed), "server", *(f"-{name}={value}" for name, value in options.items())]
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        log = Path(folder, "log.txt")
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        environment = {"PATH": os.environ["PATH"], "HOME": folder, "TMPDIR": folder}
        # A new master pauses for seconds after each volume that it adds, and would add seven.
        environment["WEED_MASTER_VOLUME_GROWTH_COPY_1"] = "1"
        with log.open("w") as file:
            server = subprocess.Popen(
                command, cwd=folder, env=environment, stdout=file, stderr=file
            )
        deadline = time.monotonic() + START_SECONDS

        def wait_for(status: int, port: int, method: str, path: str, body: bytes = b"") -> None:
            while answer(port, method, path, body) != status:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"SeaweedFS did not start:\n{log.read_text()[-4000:]}")
                time.sleep(0.02)

        try:
            # Storing a file through the filer makes the bucket and its volumes, with no signature.
            probe = f"/buckets/{BUCKET}/probe"
            for _ in range(2):  # 4.18 holds up every write but the first for 15 s; 4.09 does not
                wait_for(HTTPStatus.CREATED, ports["filer.port"], "PUT", probe, b"probe")
            wait_for(HTTPStatus.NO_CONTENT, ports["filer.port"], "DELETE", probe)
            wait_for(HTTPStatus.FORBIDDEN, ports["s3.port"], "GET", f"/{BUCKET}")
            endpoint = f"http://{HOST}:{ports['s3.port']}"
            yield S3Server(endpoint, BUCKET, client_environment(endpoint, key, secret))
        finally:
            server.kill()  # a graceful stop takes seconds, and the data is thrown away
            server.wait()
            for name in services:  # no option moves these
                port = ports[f"{name}.port.grpc"]
                Path(f"/tmp/seaweedfs-{name}-grpc-{port}.sock").unlink(missing_ok=True)
