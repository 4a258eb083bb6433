"""Results as a Markdown table, judged against their targets."""

from model import Result, Runs, Target

COLUMNS = (
    "Job | Speed-up | dicer, s | Peers, s | MiB, dicer / peer | Size ratio | dicer's time over "
    "| Target | Met"
)
HEADER = f"| {COLUMNS} |\n|{'---|' * len(COLUMNS.split('|'))}"


def seconds(runs: Runs) -> str:
    return f"{runs.median:.{2 if runs.median >= 0.1 else 3}f}"


def mebibytes(runs: Runs) -> str:
    return f"{runs.peak_bytes / (1 << 20):.0f}"


def time_ratio(result: Result, reference: Runs) -> float:
    ratio = result.dicer.median / reference.median
    if result.target.per_stored_byte:
        ratio *= reference.output_bytes / result.dicer.output_bytes
    return ratio


def describe(target: Target, references: list[Runs]) -> str:
    speed = [f"speed-up ≥ {target.speedup:g}"] if target.speedup else []
    if target.time:
        speed.append(f"time ≤ {target.time:g}\N{MULTIPLICATION SIGN} {references[0].name}")
    bounds = {"size": target.size, "memory": target.memory, "growth": target.growth}
    others = [f"{name} ≤ {bound:g}" for name, bound in bounds.items() if bound]
    others += [f"under {target.peak_mib} MiB"] * bool(target.peak_mib)
    if target.gain:
        others.append(f"{target.gain:g}\N{MULTIPLICATION SIGN} the baseline's speed")
    if target.no_larger:
        others.append("no larger than the baseline's")
    return ", ".join(filter(None, [(" or " if target.either else ", ").join(speed), *others]))


def verdict(result: Result) -> str:
    if result.failures:
        return f"failed: {', '.join(result.failures)}"
    target, ours, met = result.target, result.dicer, {}
    if target.speedup:
        met["speed-up"] = result.ranked_peers[0].median >= target.speedup * ours.median
    if target.time:
        met["time"] = time_ratio(result, result.references[0]) <= target.time
    if target.either:
        met = {"speed": any(met.values())}
    if target.size:
        met["size"] = ours.output_bytes <= target.size * result.ranked_peers[0].output_bytes
    if target.growth:
        met["growth"] = ours.output_bytes <= target.growth * result.references[0].output_bytes
    if target.memory:
        met["memory"] = ours.peak_bytes <= target.memory * result.ranked_peers[0].peak_bytes
    if target.peak_mib:
        met["peak"] = ours.peak_bytes < target.peak_mib << 20
    if target.gain and result.baseline:
        met["gain"] = result.baseline.median >= target.gain * ours.median
    if target.no_larger and result.baseline:
        met["size against the baseline"] = ours.output_bytes <= result.baseline.output_bytes
    missed = [name for name in met if not met[name]]
    if not missed and (target.gain or target.no_larger) and not result.baseline:
        return "yes, but no baseline ran"
    return f"no: {', '.join(missed)}" if missed else "yes" if met else ""


def row(result: Result) -> str:
    ours, peers = result.dicer, result.ranked_peers
    time = speedup = peaks = size = ratios = ""
    if not ours.failed:
        time, peaks = seconds(ours), " / ".join(map(mebibytes, [ours, *peers[:1]]))
        references = [runs for runs in result.references if not runs.failed]
        ratios = ", ".join(f"{runs.name} {time_ratio(result, runs):.2f}" for runs in references)
        if result.target.no_larger and result.baseline and not result.baseline.failed:
            ratios += f" (size {ours.output_bytes / result.baseline.output_bytes:.3f})"
        if peers:
            speedup = f"{peers[0].median / ours.median:.2f}"
            size = f"{ours.output_bytes / peers[0].output_bytes:.3f}" if ours.output_bytes else ""
        elif result.target.growth and references:
            size = f"{ours.output_bytes / references[0].output_bytes:.4f}"
    theirs = ", ".join(f"{runs.name} {seconds(runs)}" for runs in peers)
    cells = [result.title, speedup, time, theirs, peaks, size, ratios]
    cells += [describe(result.target, result.references), verdict(result)]
    return f"| {' | '.join(cells)} |"
