"""What the benchmark runs. Every command starts in a folder that holds the job's inputs."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import data

HERE = Path(__file__).resolve().parent
DICER = str(HERE.parent.parent / "build" / "dicer")
THREADS = "2"

Inputs = dict[str, Callable[[Path], None]]


@dataclass(frozen=True)
class Contender:
    name: str
    command: list[str]
    output: str
    checks: list[list[str]]  # commands that must accept the output


@dataclass(frozen=True)
class Job:
    name: str
    inputs: Inputs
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


def numpy_job(name: str, inputs: Inputs, ours: str, theirs: str, suffix: str) -> Job:
    """Both must write the same bytes, which `verify` checks in dicer's."""
    command, source, *options = ours.split()
    shown = " ".join(option for option in options if not option.startswith("--layout"))
    return Job(
        name,
        inputs,
        Contender(
            "dicer",
            dicer(f"{command} {source} ours{suffix} {' '.join(options)}"),
            f"ours{suffix}",
            [dicer(f"verify {source} ours{suffix} {shown}")],
        ),
        Contender(
            "numpy",
            [sys.executable, str(HERE / "numpy_peer.py"), *theirs.split()],
            f"theirs{suffix}",
            [["cmp", f"ours{suffix}", f"theirs{suffix}"]],
        ),
    )


def gather_job(order: str, axis: int, reading: str) -> Job:
    return numpy_job(
        f"Gather a tenth, {order}, peer's field {reading}",
        {f"{order}.npy": data.write_field, "tenth.npy": data.write_tenth},
        f"gather {order}.npy --indices tenth.npy --axis {axis} --buffer {order}",
        f"gather {order}.npy theirs.npy tenth.npy {axis} {reading}",
        ".npy",
    )


def all_jobs(folder: Path) -> list[Job]:
    return [
        stack_job("TIFF stack, one level", 1, False, folder),
        stack_job("TIFF stack, four levels", 4, False, folder),
        stack_job("TIFF stack, one level, verified", 1, True, folder),
        numpy_job(
            "Union from a sentinel",
            {"counts.npy": data.write_counts_with_holes},
            "convert counts.npy --missing=-1",
            "union counts.npy theirs.bin -1",
            ".bin",
        ),
        numpy_job(
            "major-k packing",
            {"matrix.npy": data.write_matrix},
            "convert matrix.npy --layout=major-k",
            "major_k matrix.npy theirs.bin",
            ".bin",
        ),
        gather_job("levels-first", 0, "loaded"),
        gather_job("levels-first", 0, "mapped"),
        gather_job("levels-last", 1, "loaded"),
        gather_job("levels-last", 1, "mapped"),
    ]
