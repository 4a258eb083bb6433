"""The jobs of `dicer archive`."""

from contenders import dicer, script
from data import Inputs
from model import Contender, Job, Target

CODEC = "--codec blosc-zstd:1"
PEAK_MIB = 256
LINEAR_SLACK = 1.2  # in the time that a file takes


def archiving(folder: str, vault: str, name: str = "dicer") -> Contender:
    command = dicer(f"archive {folder} {vault} --no-sync {CODEC}")
    return Contender(name, command, vault, [dicer(f"verify --strict {folder} {vault}")])


def speed_job(inputs: Inputs) -> Job:
    check = script("zarr_peer", "compare_each tensorstore lab theirs --shard 128,128")
    loop = script("archive_peer", f"lab theirs {CODEC}")
    return Job(
        "archive",
        f"Archive {inputs.lab_files:,} TIFFs of 128\N{MULTIPLICATION SIGN}128",
        ["lab"],
        archiving("lab", "ours"),
        [Contender("tensorstore in two processes", loop, "theirs", [check])],
        target=Target(speedup=3, peak_mib=PEAK_MIB),
    )


def idle_job() -> Job:
    first = archiving("lab", "finished")
    return Job(
        "archive-again",
        "The same again, with nothing to do",
        ["lab"],
        Contender("dicer", first.command, checks=first.checks),
        references=[archiving("lab", "fresh", "the first run")],
        target=Target(time=1 / 20),
        setup=[first.command],
    )


def growth_job(inputs: Inputs) -> Job:
    few, many = inputs.lab_files // 10, inputs.lab_files * 10
    return Job(
        "archive-growth",
        f"Archive {many:,} TIFFs of 64\N{MULTIPLICATION SIGN}64 in one folder",
        ["small-lab", "large-lab"],
        archiving("large-lab", "ours"),
        references=[archiving("small-lab", "few", f"{few:,} TIFFs")],
        target=Target(time=LINEAR_SLACK * many / few, peak_mib=PEAK_MIB),
    )


def archive_jobs(inputs: Inputs) -> list[Job]:
    return [speed_job(inputs), idle_job(), growth_job(inputs)]
