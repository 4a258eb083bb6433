"""A stack as two channels of an instrument's file, uncompressed, by the tests' own writers."""

import importlib
import sys
from pathlib import Path
from typing import Any

import numpy as np
from model import HERE
from numpy.typing import NDArray


def writer(name: str) -> Any:
    sys.path.append(str(HERE.parent / "instruments"))
    return importlib.import_module(f"{name}_writer")


def slices_of(stack: NDArray[Any]) -> NDArray[Any]:
    """In z, c, y, x order."""
    depth = len(stack) // 2
    return stack[: 2 * depth].reshape(depth, 2, *stack.shape[1:])


def write_czi(path: Path, stack: NDArray[Any]) -> None:
    czi, slices = writer("czi"), slices_of(stack)
    sizes = dict(zip("ZCYX", slices.shape, strict=True))
    channels = '<Channel Id="Channel:0" Name="A"/><Channel Id="Channel:1" Name="B"/>'
    xml = czi.document(sizes, f"<Channels>{channels}</Channels>", dict.fromkeys("XYZ", 5e-7))
    czi.write_czi(path, czi.planes_of(slices, "ZC"), xml)


def write_nd2(path: Path, stack: NDArray[Any]) -> None:
    nd2, slices = writer("nd2"), slices_of(stack)
    nd2.write_nd2(path, map(np.dstack, slices), [nd2.z_loop(len(slices), 0.5)])


def write_lif(path: Path, stack: NDArray[Any]) -> None:
    lif, slices = writer("lif"), slices_of(stack)
    sizes, steps = dict(zip("zcyx", slices.shape, strict=True)), dict.fromkeys("zyx", 5e-7)
    lif.write_lif(path, [lif.Image("camera", sizes, stack.dtype, slices, steps)])
