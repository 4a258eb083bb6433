"""The commands that jobs are made of. Each starts in a folder that holds the job's inputs."""

import sys
from dataclasses import replace

from far_server import FAR
from layout import THREADS
from model import DICER, HERE, Command, Contender
from s3_server import BUCKET


def dicer(arguments: str) -> Command:
    return [str(DICER), *arguments.split(), "--threads", str(THREADS), "-q"]


def script(name: str, arguments: str) -> Command:
    return [sys.executable, str(HERE / f"{name}.py"), *arguments.split()]


def verified(name: str, command: Command, source: str, output: str) -> Contender:
    """`source` may carry source options."""
    return Contender(name, command, output, [dicer(f"verify {source} {output}")])


def conversion(source: str, output: str, options: str, name: str = "dicer") -> Contender:
    return verified(name, dicer(f"convert {source} {output} {options}"), source, output)


def zarr_peer(library: str, source: str, options: str) -> Contender:
    command = script("zarr_peer", f"convert {library} {source} theirs {options}")
    return verified(library, command, source, "theirs")


def on_s3(contender: Contender) -> Contender:
    url = f"s3://{BUCKET}/{contender.output}"
    return replace(
        contender,
        command=[url if word == contender.output else word for word in contender.command],
        checks=[script("fetch", f"{url} {contender.output}"), *contender.checks],
        on_s3=True,
    )


def from_afar(contender: Contender, source: str) -> Contender:
    """Its checks still read the file itself."""
    command = [FAR + word if word == source else word for word in contender.command]
    return replace(contender, command=command)


def copy(source: str) -> Contender:
    command = ["cp", "--reflink=never", "--sparse=never", source, "copy"]
    return Contender("cp", command, "copy", [["cmp", source, "copy"]])


def codec_alone(source: str, options: str) -> Contender:
    return Contender("codec", script("codec_limit", f"{source} {options}"), prints_seconds=True)
