"""What a job is, and what is recorded of it."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

HERE = Path(__file__).resolve().parent
DICER = Path(os.environ.get("DICER") or HERE.parent.parent / "build" / "dicer").absolute()
BASELINE = os.environ.get("DICER_BASELINE", "")

Command = list[str]


@dataclass(frozen=True)
class Contender:
    name: str
    command: Command
    output: str = ""
    checks: list[Command] = field(default_factory=list)  # must accept every run's output
    piped: str = ""  # an input that arrives on stdin
    on_s3: bool = False
    prints_seconds: bool = False  # times only a part of itself


@dataclass(frozen=True)
class Target:
    """Bounds on dicer's figures; 0 sets none."""

    speedup: float = 0  # at least, over the fastest peer
    size: float = 0  # at most, as a ratio to that peer's
    memory: float = 0  # likewise
    peak_mib: int = 0  # below this, whatever the peers take
    time: float = 0  # at most, as a ratio to the job's first reference
    growth: float = 0  # the size, likewise
    gain: float = 0  # at least: the time of DICER_BASELINE over dicer's
    no_larger: bool = False  # the output is no larger than that of DICER_BASELINE
    either: bool = False  # one of `speedup` and `time` is enough
    per_stored_byte: bool = False  # for the ratios to references


@dataclass(frozen=True)
class Job:
    name: str
    title: str
    inputs: list[str]
    dicer: Contender
    peers: list[Contender] = field(default_factory=list)
    references: list[Contender] = field(default_factory=list)  # limits, or dicer on other work
    target: Target = Target()
    setup: list[Command] = field(default_factory=list)
    repeat_factor: int = 1


@dataclass
class Runs:
    name: str
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    output_bytes: int = 0
    failed: bool = False

    @property
    def median(self) -> float:
        return median(self.seconds)


@dataclass(frozen=True)
class Result:
    title: str
    conditions: str
    target: Target
    dicer: Runs
    peers: list[Runs]
    references: list[Runs]

    @property
    def failures(self) -> list[str]:
        return [runs.name for runs in (self.dicer, *self.peers, *self.references) if runs.failed]

    @property
    def baseline(self) -> Runs | None:
        return next((runs for runs in self.references if runs.name == "baseline"), None)

    @property
    def ranked_peers(self) -> list[Runs]:
        return sorted((peer for peer in self.peers if not peer.failed), key=lambda p: p.median)


def save(path: Path, results: dict[str, Result]) -> None:
    path.write_text(json.dumps(results, default=asdict, indent=1) + "\n")


def load(path: Path) -> dict[str, Result]:
    def parse(saved: dict[str, Any]) -> Result:
        groups = {key: [Runs(**runs) for runs in saved[key]] for key in ("peers", "references")}
        target, dicer = Target(**saved["target"]), Runs(**saved["dicer"])
        return Result(saved["title"], saved["conditions"], target, dicer, **groups)

    return {name: parse(saved) for name, saved in json.loads(path.read_text()).items()}
