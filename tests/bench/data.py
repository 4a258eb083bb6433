"""Seeded inputs for the benchmark."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray


def blobs(random: np.random.Generator, height: int, width: int) -> NDArray[np.float32]:
    """Mean photon counts: white noise blurred by 12 pixels, half of it dark, the rest squared."""
    field = random.normal(size=(height, width))
    for axis, length in enumerate(field.shape):
        blur = np.exp(-0.5 * (2 * np.pi * 12 * np.fft.rfftfreq(length)) ** 2)
        spectrum = np.fft.rfft(field, axis=axis) * np.expand_dims(blur, 1 - axis)
        field = np.fft.irfft(spectrum, length, axis=axis)
    return np.asarray(5 + 120 * np.maximum(field / field.std(), 0) ** 2, np.float32)


def camera_frames(shape: tuple[int, ...]) -> Iterator[NDArray[np.uint16]]:
    """One scene fading into another, seen with offset 100, gain 2 and read noise 3."""
    offset, gain, read_noise = 100, 2, 3
    random = np.random.default_rng(5)
    scenes = [blobs(random, *shape[1:]) for _ in range(2)]
    for z in range(shape[0]):
        photons = scenes[0] + (scenes[1] - scenes[0]) * np.float32(np.sin(z / 40) ** 2)
        spread = np.sqrt(gain**2 * photons + read_noise**2)
        counts = offset + gain * photons + spread * random.standard_normal(shape[1:], np.float32)
        yield np.rint(counts).astype(np.uint16)


def write_camera_tiff(path: Path, shape: tuple[int, ...]) -> None:
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for frame in camera_frames(shape):
            tiff.write(frame, rowsperstrip=64, metadata=None)


CELLS, LEVELS = (1 << 28) // 80, 80


def write_counts_with_holes(path: Path) -> None:
    """1 GiB of int32, a tenth of it -1."""
    counts = np.random.default_rng(6).integers(-111, 1000, (256, 1024, 1024), np.int32)
    np.save(path, np.maximum(counts, -1))


def write_matrix(path: Path) -> None:
    bits = np.random.default_rng(7).integers(0, 0x7C00, (23168, 23168), np.uint16)
    np.save(path, bits.view(np.float16))


def write_field(path: Path) -> None:
    values = np.random.default_rng(8).random(CELLS * LEVELS, np.float32)
    np.save(path, values.reshape((LEVELS, CELLS) if "last" in path.name else (CELLS, LEVELS)))


def write_tenth(path: Path) -> None:
    np.save(path, np.random.default_rng(9).permutation(CELLS)[: CELLS // 10])
