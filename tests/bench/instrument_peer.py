"""Converts an instrument's file to OME-Zarr: LIBRARY SOURCE OUTPUT.ome.zarr

Imports are late, so that each library pays only for its own.
"""

import sys

from layout import THREADS


def with_bioio(source: str, output: str) -> None:
    from bioio_conversion.converters import OmeZarrConverter

    name = output.removesuffix(".ome.zarr")
    OmeZarrConverter(source=source, name=name, n_workers=THREADS).convert()


def with_openreadout(source: str, output: str) -> None:
    """It always reads its output back."""
    import openreadout

    with openreadout.File(source) as file:
        file.export(output)


if __name__ == "__main__":
    {"bioio-conversion": with_bioio, "openreadout": with_openreadout}[sys.argv[1]](*sys.argv[2:])
