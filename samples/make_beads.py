"""Write beads.tif, the sample stack: blurred spheres in two channels, as ImageJ saves them."""

import sys

import numpy as np
import tifffile


def main(path: str) -> None:
    random = np.random.default_rng(7)
    z, y, x = np.ogrid[:10, :75, :90]
    channels = np.full((2, 10, 75, 90), 100.0)
    for channel in channels:
        for depth, row, column in random.uniform(0, (10, 75, 90), (6, 3)):
            distance = (2.5 * (z - depth)) ** 2 + (y - row) ** 2 + (x - column) ** 2
            channel += 900 * np.exp(-distance / 18)
    tifffile.imwrite(
        path,
        channels.swapaxes(0, 1).astype(np.uint16),
        imagej=True,
        compression="zlib",
        resolution=(5, 5),
        metadata={"axes": "ZCYX", "spacing": 0.5, "unit": "um"},
    )


if __name__ == "__main__":
    main(sys.argv[1])
