"""The Zarr jobs in Python: JOB LIBRARY SRC DST [dicer's layout options]"""

import sys
from pathlib import Path

import numpy as np
from layout import Layout, parse_layout
from libraries import ARRAY_LIBRARIES, write_with_acquire, write_with_ngff
from sources import Source, open_hdf5, open_tiff, stdin_frames


def open_source(library: str, path: str) -> Source:
    if path.endswith(".zarr"):
        return ARRAY_LIBRARIES.get(library, ARRAY_LIBRARIES["tensorstore"])().open(path)
    return open_hdf5(path) if path.endswith(".h5") else open_tiff(path)


def write_slabs(name: str, source: Source, output: str, layout: Layout) -> None:
    """Writes whole shards, and reduces each slab while it is in memory."""
    library, halves = ARRAY_LIBRARIES[name](), []
    shape = tuple(source.shape[axis] for axis in layout.permutation)
    write = library.create(output + "/0" * (layout.levels > 1), shape, source.dtype, layout)
    along = layout.permutation.index(0)
    for span, slab in source.slabs(layout.shard[along]):
        write((*[slice(None)] * along, span), slab.transpose(layout.permutation))
        if layout.levels > 1:
            halves.append(library.halve(slab))
    for number in range(1, layout.levels):
        level = np.concatenate(halves)
        library.create(f"{output}/{number}", level.shape, level.dtype, layout)((), level)
        halves = [library.halve(level)]


def convert(library: str, path: str, output: str, layout: Layout) -> None:
    source = open_source(library, path)
    if library == "acquire-zarr":
        frames = (source.read(slice(z, z + 1)) for z in range(source.shape[0]))
        write_with_acquire(frames, output, source.shape, source.dtype, layout)
    elif library == "ngff-zarr":
        whole = source.read(slice(0, source.shape[0]))
        write_with_ngff(whole.transpose(layout.permutation), output, layout)
    else:
        write_slabs(library, source, output, layout)


def stream(_library: str, _path: str, output: str, layout: Layout) -> None:
    frames = stdin_frames(layout.shape[1:], layout.dtype)
    write_with_acquire(frames, output, layout.shape, np.dtype(layout.dtype), layout)


def loop(name: str, folder: str, output: str, layout: Layout) -> None:
    import tifffile

    library = ARRAY_LIBRARIES[name]()
    for path in sorted(Path(folder).iterdir()):
        image = tifffile.imread(path)
        library.create(f"{output}/{path.stem}.zarr", image.shape, image.dtype, layout)((), image)


def compare(library: str, first: str, second: str, layout: Layout) -> None:
    slabs = (open_source(library, path).slabs(layout.shard[0]) for path in (first, second))
    if not all(np.array_equal(a, b) for (_, a), (_, b) in zip(*slabs, strict=True)):
        sys.exit(f"{first} and {second} differ")


def compare_each(library: str, folder: str, output: str, layout: Layout) -> None:
    for path in Path(folder).iterdir():
        compare(library, str(path), f"{output}/{path.stem}.zarr", layout)


if __name__ == "__main__":
    options, (job, *arguments) = parse_layout(sys.argv[1:])
    globals()[job](*arguments, options)
