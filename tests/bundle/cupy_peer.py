"""The jobs of `dicer devices --bench` in CuPy, printed the same way."""

from collections.abc import Callable

import cupy
from cupyx.profiler import benchmark

GIB, LEVELS = 1 << 30, 80


def report(job: str, result_bytes: int, work: Callable[[], object]) -> None:
    seconds = sorted(benchmark(work, n_repeat=5, n_warmup=1).gpu_times[0])[2]
    print(f"{job:<24}{result_bytes / seconds / GIB:8.1f} GiB/s")


def time_chunks(job: str, width: int, order: tuple[int, ...]) -> None:
    volume = cupy.ones((64, 8192, width), cupy.uint16)
    whole = width // 64 * 64
    chunks = cupy.empty((128, 16, 64, 64, 64), cupy.uint16)
    upright = chunks.transpose(0, 1, *order)

    def work() -> None:
        upright[:, : whole // 64] = (
            volume[..., :whole].reshape(64, 128, 64, -1, 64).transpose(1, 3, 0, 2, 4)
        )
        if whole < width:
            upright[:, -1, ..., : width - whole] = (
                volume[..., whole:].reshape(64, 128, 64, -1).swapaxes(0, 1)
            )

    report(job, volume.nbytes, work)


def time_indices(order: str, axis: int) -> None:
    cells = GIB // (4 * LEVELS)
    indices = cupy.random.permutation(cells)
    field = cupy.ones((LEVELS, cells) if axis else (cells, LEVELS), cupy.float32)
    buffer = cupy.empty_like(field)
    where = (slice(None), indices) if axis else indices
    report(f"gather, {order}", field.nbytes, lambda: field.take(indices, axis, buffer))
    report(f"scatter, {order}", field.nbytes, lambda: field.__setitem__(where, buffer))


if __name__ == "__main__":
    time_chunks("chunks, aligned rows", 1024, (2, 3, 4))
    time_chunks("chunks, ragged rows", 1001, (2, 3, 4))
    time_chunks("chunks, axes reversed", 1024, (4, 3, 2))
    time_indices("levels-first", 0)
    time_indices("levels-last", 1)
