"""The options that dicer, the Zarr peers and the codec limit all take, spelled alike."""

import argparse
from dataclasses import dataclass

THREADS = 2

Shape = tuple[int, ...]


@dataclass
class Layout:
    chunk: Shape = ()
    shard: Shape = ()
    codec: str = "none"
    levels: int = 1
    axes: str = "zyx"
    order: str = ""
    shape: Shape = ()  # of stdin, with 0 for `auto`
    dtype: str = ""

    @property
    def stored_axes(self) -> str:
        return self.order or self.axes

    @property
    def permutation(self) -> list[int]:
        return [self.axes.index(axis) for axis in self.stored_axes]

    @property
    def chunks_per_shard(self) -> Shape:
        return tuple(shard // chunk for shard, chunk in zip(self.shard, self.chunk, strict=True))

    @property
    def blosc(self) -> tuple[str, int]:
        name, level = self.codec.removeprefix("blosc-").split(":")
        return name, int(level)


def parse_shape(text: str) -> Shape:
    return tuple(0 if extent == "auto" else int(extent) for extent in text.split(","))


def parse_layout(words: list[str]) -> tuple[Layout, list[str]]:
    """Also returns the words that are not options."""
    parser = argparse.ArgumentParser(argument_default=argparse.SUPPRESS)
    for name in ("--chunk", "--shard", "--shape"):
        parser.add_argument(name, type=parse_shape)
    for name in ("--codec", "--axes", "--order", "--dtype"):
        parser.add_argument(name)
    parser.add_argument("--levels", type=int)
    return parser.parse_known_args(words, Layout())
