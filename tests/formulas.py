"""The rules of the pyramids and the layouts, in plain Python and numpy."""

from fractions import Fraction

import numpy as np


def block_mean(values, dtype):
    if dtype.kind in "biu":
        return round(Fraction(sum(map(int, values)), len(values)))  # half to even
    total = 0.0
    for value in values:
        total += value.item()
    if dtype.kind == "c":
        return complex(total.real / len(values), total.imag / len(values))
    return total / len(values)


def reduce_block(values, method):
    if method == "nearest":
        return values[0]
    if method == "mean":
        return block_mean(values, values.dtype)
    if np.isnan(values).any():
        return np.nan
    ranked = sorted(values)
    return {
        "min": ranked[0],
        "max": ranked[-1],
        "median": ranked[(len(ranked) - 1) // 2],
        "mode": max(ranked, key=ranked.count),
        "min-suppressed": ranked[:2][-1],
        "max-suppressed": ranked[-2:][0],
    }[method]


def next_level(data, factors, method="mean", round_down=False):
    pairs = zip(data.shape, factors, strict=True)
    shape = [max(1, n // f) if round_down else -(-n // f) for n, f in pairs]
    level = np.empty(shape, data.dtype)
    for index in np.ndindex(*shape):
        block = data[tuple(slice(i * f, i * f + f) for i, f in zip(index, factors, strict=True))]
        level[index] = reduce_block(block.ravel(), method)
    return level


def major_k_slots(shape, width):
    """The slot of each element of a batch of matrices, and the number of slots."""
    *batch, rows, columns = shape
    c0, blocks = 32 // width, -(-rows // 16)
    i, j = np.indices((rows, columns))
    size = blocks * 16 * -(-columns // c0) * c0
    within = (j // c0 * blocks + i // 16) * 16 * c0 + i % 16 * c0 + j % c0
    count = int(np.prod(batch))
    return np.arange(count).reshape(*batch, 1, 1) * size + within, count * size


def chunked_slots(shape, chunk):
    grid = [-(-n // c) for n, c in zip(shape, chunk, strict=True)]
    which, within = np.divmod(np.indices(shape), np.reshape(chunk, (-1, *[1] * len(shape))))
    slots = np.ravel_multi_index((*which, *within), (*grid, *chunk))
    return slots, int(np.prod(grid) * np.prod(chunk))


def layout_slots(layout, shape, width, chunk=None):
    name, _, numbers = layout.partition(":")
    if name == "major-k":
        return major_k_slots(shape, width)
    if name == "major-mn":
        slots, count = major_k_slots((*shape[:-2], shape[-1], shape[-2]), width)
        return slots.swapaxes(-1, -2), count
    if name == "chunked":
        return chunked_slots(shape, chunk)
    if name == "strided":
        slots = np.tensordot([int(n) for n in numbers.split(",")], np.indices(shape), 1)
    else:
        slots = np.arange(np.prod(shape)).reshape(shape, order="C" if name == "row-major" else "F")
    return slots, int(slots.max()) + 1


def laid_out(data, layout, fill=0, chunk=None, width=None):
    slots, count = layout_slots(layout, data.shape, width or data.itemsize, chunk)
    storage = np.zeros(count, data.dtype)
    if fill:
        storage[:] = fill
    storage[slots] = data
    return storage.tobytes()


def union_parts(selectors, members, stride):
    """Payload slots and selectors. `members` has an array for each selector, or None."""
    payloads = np.zeros((*selectors.shape, stride), "u1")
    for selector, values in enumerate(members):
        if values is not None:
            as_bytes = np.ascontiguousarray(values).view("u1").reshape(*selectors.shape, -1)
            payloads[selectors == selector, : as_bytes.shape[-1]] = as_bytes[selectors == selector]
    return payloads, selectors.astype("u1")


def union_bytes(selectors, members, stride):
    return b"".join(part.tobytes() for part in union_parts(selectors, members, stride))
