"""Seeded volumes that compress as real ones do."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Plane = NDArray[np.floating[Any]]


def smooth_field(random: np.random.Generator, height: int, width: int) -> Plane:
    """White noise blurred by 12 pixels, with unit variance. It wraps, so tiles leave no seam."""
    field = random.normal(size=(min(height, 2048), min(width, 2048)))
    for axis, length in enumerate(field.shape):
        blur = np.exp(-0.5 * (2 * np.pi * 12 * np.fft.rfftfreq(length)) ** 2)
        spectrum = np.fft.rfft(field, axis=axis) * np.expand_dims(blur, 1 - axis)
        field = np.fft.irfft(spectrum, length, axis=axis)
    missing = ((0, height - field.shape[0]), (0, width - field.shape[1]))
    return np.pad((field / field.std()).astype(np.float32), missing, "wrap")


def noisy_volume(
    shape: tuple[int, ...],
    dtype: DTypeLike,
    scene: Callable[[Plane], Plane],
    observe: Callable[[Plane, Plane], Plane],
) -> NDArray[Any]:
    """One scene fading into another, each plane observed with noise of its own."""
    random = np.random.default_rng(5)
    first, last = (scene(smooth_field(random, *shape[1:])) for _ in range(2))
    change, volume = last - first, np.empty(shape, dtype)

    def fill(z: int) -> None:
        noise = np.random.default_rng([5, z]).standard_normal(shape[1:], np.float32)
        volume[z] = observe(first + change * np.float32(np.sin(z / 40) ** 2), noise)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fill, range(shape[0])))
    return volume


def camera(shape: tuple[int, ...]) -> NDArray[np.uint16]:
    """Bright blobs on a ground that is half dark, with shot noise and read noise."""
    offset, gain, read_noise = 100, 2, 3

    def observe(photons: Plane, noise: Plane) -> Plane:
        spread = np.sqrt(gain**2 * photons + read_noise**2)
        return np.asarray(np.rint(offset + gain * photons + spread * noise))

    return noisy_volume(shape, np.uint16, lambda f: 5 + 120 * np.maximum(f, 0) ** 2, observe)


def tomogram(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Attenuation of a porous solid, zero outside the reconstructed cylinder."""
    y, x = (np.linspace(-1, 1, length) for length in shape[1:])
    inside = np.hypot(y[:, None], x) < 1
    return noisy_volume(
        shape,
        np.float32,
        lambda field: 0.011 + 0.01 * np.tanh(4 * field),
        lambda attenuation, noise: np.where(inside, attenuation + 0.002 * noise, 0),
    )


def labels(shape: tuple[int, ...]) -> NDArray[np.uint32]:
    """Numbered balls that fill about a twentieth of the volume."""
    random = np.random.default_rng(4)
    volume = np.zeros(shape, np.uint32)
    for number in range(1, volume.size // 300_000):
        radius = int(random.integers(6, 23))
        z, y, x = np.ogrid[(slice(-radius, radius + 1),) * 3]
        ball = z**2 + y**2 + x**2 <= radius**2
        corner = random.integers(0, np.array(shape) - 2 * radius)
        volume[tuple(slice(start, start + len(ball)) for start in corner)][ball] = number
    return volume
