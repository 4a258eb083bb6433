"""Copies the objects under a prefix into a folder, to be checked there: s3://BUCKET/PREFIX DIR"""

import sys
from pathlib import Path

import tensorstore
from libraries import key_value_store


def main(url: str, folder: str) -> None:
    store = tensorstore.KvStore.open(key_value_store(url)).result()
    for key in store.list().result():
        path = Path(folder, key.decode())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(store.read(key).result().value)


if __name__ == "__main__":
    main(*sys.argv[1:])
