"""--astype between every two types, against numpy."""

import numpy as np
import pytest

from support import NUMERIC_TYPES, assert_same, noise, run, saved

pytestmark = pytest.mark.filterwarnings(
    "ignore::numpy.exceptions.ComplexWarning", "ignore::RuntimeWarning"
)


def hard_values(name):
    """Every value of a small type. Of a larger one, noise and what is near a limit or a tie."""
    dtype = np.dtype(name)
    if dtype.kind == "b":
        return np.arange(1000) % 3 == 0
    if dtype.itemsize <= 2:
        return np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
    if dtype.kind == "c":
        parts = hard_values(f"f{dtype.itemsize // 2}")
        return np.stack([parts, parts[::-1]], axis=1).view(dtype).ravel()
    # Halfway between two float16, float32 or float64, above each power of two.
    ties = [
        2**n + k * (2**n >> bits) for n in range(65) for bits in (11, 24, 53) for k in (0, 1, 3)
    ]
    near = [sign * tie + step for tie in [*ties, 65520] for sign in (1, -1) for step in (-1, 0, 1)]
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        near = np.array([n for n in near if limits.min <= n <= limits.max], dtype)
        return np.concatenate([near, noise(2000, dtype)])
    halves = np.arange(0x7C00, dtype="u2").view("f2").astype(dtype)
    between = (halves[:-1] + halves[1:])[::7] / 2
    near = np.array(near, dtype)
    values = np.concatenate([near, near + 0.5, between, -between, [np.inf, -np.inf, np.nan, -0.0]])
    values = values.astype(dtype)
    beside = [np.nextafter(values, dtype.type(end)) for end in (np.inf, -np.inf)]
    return np.concatenate([values, *beside, noise(2000, f"u{dtype.itemsize}").view(dtype)])


def nearest(values, name):
    dtype = np.dtype(name)
    values = values if dtype.kind == "c" else values.real
    if dtype.kind not in "iu":
        return values.astype(dtype)
    exact = values.astype(np.longdouble)
    limits = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype).astype(np.longdouble)
    return np.rint(np.where(np.isnan(exact), 0, exact)).clip(*limits).astype(dtype)


@pytest.mark.parametrize("source", NUMERIC_TYPES)
def test_each_value_becomes_the_nearest(source):
    values = hard_values(source)
    saved(values)
    for target in NUMERIC_TYPES:
        output = f"{target}.npy"
        run("convert", "in.npy", output, "--astype", target, "--force", "--no-sync", "--verify")
        found, expected = np.load(output), nearest(values, target)
        assert_same(found.real, expected.real)
        assert_same(found.imag, expected.imag)
        is_number = ~np.isnan(expected.real)
        assert_same(np.signbit(found.real[is_number]), np.signbit(expected.real[is_number]))
