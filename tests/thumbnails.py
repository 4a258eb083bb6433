"""The thumbnails of a vault, as Pillow reads them."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from support import run


def thumbnails_of(tree, *options):
    """Archives the tree. For each output, by its source's path: RGB pixels, or None."""
    run("archive", tree, "vault", "--no-sync", *options)
    found = {}
    for entry in json.loads(Path("vault/manifest.json").read_text())["entries"]:
        if "thumbnail" in entry:
            with Image.open(Path("vault", entry["stored"], entry["thumbnail"])) as picture:
                found[entry["path"]] = np.asarray(picture.convert("RGB")).astype(int)
        elif "stored_hash" in entry:
            found[entry["path"]] = None
    return found
