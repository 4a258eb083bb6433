"""The pyramid rules, one block at a time in plain Python."""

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
