"""What the benchmark runs. Every command starts in a folder that holds the job's inputs."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import data

HERE = Path(__file__).resolve().parent
DICER = str(HERE.parent.parent / "build" / "dicer")
THREADS = "2"


@dataclass(frozen=True)
class Contender:
    name: str
    command: list[str]
    output: str
    checks: list[list[str]]  # commands that must accept the output


@dataclass(frozen=True)
class Job:
    name: str
    inputs: dict[str, Callable[[Path], None]]
    dicer: Contender
    peer: Contender


def dicer(arguments: str) -> list[str]:
    return [DICER, *arguments.split(), "--threads", THREADS, "-q"]


def write_stack(path: Path) -> None:
    data.write_camera_tiff(path, (121, 1999, 2217))


def stack_job(name: str, levels: int, verify: bool, folder: Path) -> Job:
    ours = f"convert stack.tif ours.ome.zarr --levels {levels} --memory 256M"
    ours += " --chunk 64,64,64 --shard 64,512,512 --codec blosc-zstd:1"
    theirs = [
        sys.executable,
        str(HERE / "tensorstore_peer.py"),
        "stack.tif",
        str(folder / "theirs"),
    ]
    last = levels - 1
    return Job(
        name,
        {"stack.tif": write_stack},
        Contender(
            "dicer",
            dicer(ours + " --verify" * verify),
            "ours.ome.zarr",
            [dicer("verify stack.tif ours.ome.zarr")],
        ),
        Contender(
            "tensorstore",
            [*theirs, str(levels), THREADS, *["verify"] * verify],
            "theirs",
            [
                dicer("verify stack.tif theirs/0"),
                dicer(f"verify ours.ome.zarr/{last} theirs/{last}"),
            ],
        ),
    )


def all_jobs(folder: Path) -> list[Job]:
    return [
        stack_job("TIFF stack, one level", 1, False, folder),
        stack_job("TIFF stack, four levels", 4, False, folder),
        stack_job("TIFF stack, one level, verified", 1, True, folder),
    ]
