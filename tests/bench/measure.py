"""Runs one job: its contenders in turn, round after round."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from far_server import FAR, far_server
from model import Contender, Job, Result, Runs
from s3_server import s3_server


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def remove_output(contender: Contender, folder: Path) -> None:
    if contender.output:
        for path in folder.glob(f"{contender.output}*"):  # a blob has a description beside it
            remove(path)


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


def run_once(contender: Contender, folder: Path, runs: Runs) -> None:
    remove_output(contender, folder)
    report = folder / "peak.txt"
    # A child of this process would report this process's peak if that were higher.
    command = ["/usr/bin/time", "-f", "%M", "-o", str(report), *contender.command]
    environment = {name: value for name, value in os.environ.items() if name[:4] != "AWS_"}
    with ExitStack() as held:
        stdin = None
        if contender.on_s3:  # a server for each run, since deleting objects frees no space
            environment |= held.enter_context(s3_server(parent=folder)).environment
        if any(word.startswith(FAR) for word in command):
            url = held.enter_context(far_server(folder))
            command = [word.replace(FAR, url) for word in command]
            environment["no_proxy"] = "127.0.0.1"
        if contender.piped:
            feed = ["cat", contender.piped]
            cat = subprocess.Popen(feed, cwd=folder, stdout=subprocess.PIPE, pipesize=1 << 20)
            stdin = held.enter_context(cat).stdout
        start = time.perf_counter()
        printed = subprocess.check_output(command, cwd=folder, env=environment, stdin=stdin)
        seconds = float(printed) if contender.prints_seconds else time.perf_counter() - start
        for check in contender.checks:
            subprocess.run(check, cwd=folder, env=environment, stdout=sys.stderr, check=True)
        runs.output_bytes = size_of(folder / contender.output) if contender.output else 0
    runs.seconds.append(round(seconds, 5))
    runs.peak_bytes = max(runs.peak_bytes, int(report.read_text()) * 1024)


def run_job(job: Job, folder: Path, repeats: int, conditions: str) -> Result:
    for command in job.setup:
        subprocess.run(command, cwd=folder, check=True)
    peers, references = ([Runs(c.name) for c in group] for group in (job.peers, job.references))
    result = Result(job.title, conditions, job.target, Runs(job.dicer.name), peers, references)
    contenders = [job.dicer, *job.peers, *job.references]
    racing = list(zip(contenders, [result.dicer, *peers, *references], strict=True))
    for _ in range(repeats * job.repeat_factor):
        for contender, runs in racing:
            try:
                run_once(contender, folder, runs)
            except subprocess.CalledProcessError as error:
                runs.failed = True
                failed = " ".join(error.cmd)[:300]
                print(
                    f"{job.name}, {runs.name}: exit {error.returncode}: {failed}", file=sys.stderr
                )
            if contender is not job.dicer:  # the peers' checks read dicer's output
                remove_output(contender, folder)
        racing = [(contender, runs) for contender, runs in racing if not runs.failed]
    return result
