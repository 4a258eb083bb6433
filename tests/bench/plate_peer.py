"""A folder of x_WELL_sFIELD_wCHANNEL.tif to an OME-Zarr plate, with iohub: FOLDER DST"""

import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from iohub import open_ome_zarr
from layout import THREADS


def write_field(position: Any, paths: list[Path]) -> None:
    data = np.stack([tifffile.imread(path) for path in paths])[None, :, None]
    position.create_image("0", data, chunks=(1, 1, 1, *data.shape[-2:]))


def convert(folder: str, output: str) -> None:
    fields = defaultdict(list)
    for path in sorted(Path(folder).iterdir()):
        _, well, field, _ = path.stem.split("_")
        fields[well[0], str(int(well[1:])), str(int(field[1:]) - 1)].append(path)
    channels = [path.stem[-2:] for path in next(iter(fields.values()))]
    with open_ome_zarr(output, "hcs", "w-", channel_names=channels, version="0.5") as plate:
        positions = plate.create_positions(list(fields))
        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(write_field, positions, fields.values()))


if __name__ == "__main__":
    convert(*sys.argv[1:])
