"""Time dicer and its peers on the same jobs, interleaved, and print a table of medians."""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from jobs import THREADS, Contender, Job, all_jobs

MIB = 1 << 20


@dataclass(frozen=True)
class Result:
    seconds: float
    peak_bytes: int
    output_bytes: int


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    for file in path.parent.glob(f"{path.name}*"):
        file.unlink()


def measure(contender: Contender, folder: Path) -> Result:
    output, report = folder / contender.output, folder / "peak.txt"
    remove(output)
    # A child of this process would report this process's peak if that were higher.
    command = ["/usr/bin/time", "-f", "%M", "-o", str(report), *contender.command]
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True)
    seconds = time.perf_counter() - start
    for check in contender.checks:
        subprocess.run(check, cwd=folder, check=True)
    files = [path for path in [output, *output.rglob("*")] if path.is_file()]
    return Result(seconds, int(report.read_text()) * 1024, sum(p.stat().st_size for p in files))


def table_row(job: Job, ours: list[Result], theirs: list[Result]) -> str:
    seconds = [median(result.seconds for result in side) for side in (ours, theirs)]
    peaks = [max(result.peak_bytes for result in side) / MIB for side in (ours, theirs)]
    return (
        f"| {job.name} | {job.peer.name} | {seconds[0]:.2f} | {seconds[1]:.2f} "
        f"| {seconds[1] / seconds[0]:.2f} | {peaks[0]:.0f} | {peaks[1]:.0f} "
        f"| {ours[0].output_bytes / theirs[0].output_bytes:.3f} |"
    )


def run_job(job: Job, folder: Path, repeats: int) -> str:
    for stale in set(os.listdir(folder)) - set(job.inputs):
        remove(folder / stale)
    for name, write in job.inputs.items():
        if not (folder / name).exists():
            write(folder / name)
    runs = [(measure(job.dicer, folder), measure(job.peer, folder)) for _ in range(repeats)]
    for contender in (job.dicer, job.peer):
        remove(folder / contender.output)
    return table_row(job, [ours for ours, _ in runs], [theirs for _, theirs in runs])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the jobs whose name contains this")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--folder", default="/dev/shm", help="where the files go (default: memory)")
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(THREADS)])
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # would slow numpy down
        os.environ.pop(name, None)
    print("| Job | Peer | dicer, s | Peer, s | Speed-up | dicer, MiB | Peer, MiB | Size ratio |")
    print("|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir=args.folder) as name:
        folder = Path(name).resolve()
        for job in all_jobs(folder):
            if args.only in job.name:
                print(run_job(job, folder, args.repeats), flush=True)


if __name__ == "__main__":
    main()
