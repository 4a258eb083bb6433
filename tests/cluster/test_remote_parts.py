"""Sources of several files on a server: each part comes from there, or the job is refused."""

import json
import shutil
from pathlib import Path

import h5py
import nibabel
import nrrd
import numpy as np
import pytest
import tensorstore
import tifffile
import zarr
from web_store import error

from support import noise, refusal, run, run_json, saved

DATA = noise((3, 12, 10))
OTHER = noise(DATA.shape, seed=1)
QUERY = "?token=a/b.c"


def write_hdf5_set(folder, data):
    (folder / "raw parts").mkdir(exist_ok=True)
    layout = h5py.VirtualLayout(data.shape, data.dtype)
    for z, plane in enumerate(data):
        with h5py.File(folder / f"raw parts/{z}#.h5", "w") as file:
            file["plane"] = plane
        layout[z] = h5py.VirtualSource(f"raw parts/{z}#.h5", "plane", plane.shape)
    with h5py.File(folder / "virtual.h5", "w") as file:
        file.create_virtual_dataset("d", layout)
    with h5py.File(folder / "raw parts/up.h5", "w") as file:
        file["d"] = h5py.ExternalLink("../virtual.h5", "d")
    for name, target in [("link", "raw parts/up.h5"), ("absolute", Path("virtual.h5").absolute())]:
        with h5py.File(folder / f"{name}.h5", "w") as file:
            file["d"] = h5py.ExternalLink(str(target), "d")
    (folder / "a.raw").write_bytes(b"head" + data.tobytes()[:100])
    (folder / "b.raw").write_bytes(data.tobytes()[100:])
    with h5py.File(folder / "external.h5", "w") as file:
        pieces = [("a.raw", 4, 100), ("b.raw", 0, data.nbytes - 100)]
        file.create_dataset("d", data.shape, data.dtype, external=pieces)


@pytest.mark.parametrize("name", ["virtual.h5", "link.h5", "absolute.h5", "external.h5"])
def test_hdf5_parts_come_from_beside_the_remote_file(store, name):
    write_hdf5_set(store.folder, DATA)
    write_hdf5_set(Path(), OTHER)
    assert run("cat", f"s3://bucket/{name}").stdout == DATA.tobytes()
    store.refuse(lambda request: "token" not in request.query)
    run("verify", f"{store.url}/{name}{QUERY}", saved(DATA))
    store.refuse(lambda request: False)
    shutil.rmtree(store.folder / "raw parts")
    (store.folder / "b.raw").unlink()
    assert "missing" in refusal("cat", f"s3://bucket/{name}")


def test_kept_files_come_back_without_the_escapes_of_their_urls(store):
    write_hdf5_set(store.folder, DATA)
    (store.folder / "virtual.h5").rename(store.folder / "my scan.h5")
    run("convert", f"{store.url}/my%20scan.h5", "out.zarr", "--keep=exact", "--verify", "--no-sync")
    run("restore", "out.zarr", "back")
    with h5py.File("back/my scan.h5") as file:
        assert file["d"][...].tobytes() == DATA.tobytes()


@pytest.mark.parametrize("answer", [error(403, "AccessDenied"), error(404, "NoSuchKey")])
def test_a_virtual_source_that_is_withdrawn_is_not_fill(store, answer):
    layout = h5py.VirtualLayout((40, 2), "u1")  # more files than stay open
    for n in range(40):
        with h5py.File(store.folder / f"{n}.h5", "w") as file:
            file["d"] = np.ones(2, "u1")
        layout[n] = h5py.VirtualSource(f"{n}.h5", "d", (2,))
    with h5py.File(store.folder / "all.h5", "w") as file:
        file.create_virtual_dataset("d", layout)
    store.rule = lambda request: (
        answer
        if request.key.startswith("bucket/1.h5")
        and any(seen.key == "bucket/39.h5" for seen in store.log)
        else None
    )
    assert "/1.h5" in refusal("convert", f"{store.url}/all.h5", "out.npy", "--lenient")


def write_ome_set(folder):
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="z{z}.ome.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in range(3)
    )
    for z, plane in enumerate(DATA):
        xml = (
            f'<OME UUID="urn:uuid:{z}"><Image ID="Image:0"><Pixels DimensionOrder="XYZCT" '
            f'Type="uint16" SizeX="10" SizeY="12" SizeZ="3" SizeC="1" SizeT="1">{planes}'
            "</Pixels></Image></OME>"
        )
        tifffile.imwrite(folder / f"z{z}.ome.tif", plane, description=xml, metadata=None)


def write_bdv(folder):
    with h5py.File(folder / "pixels.h5", "w") as file:
        file["s00/resolutions"] = [[1.0, 1.0, 1.0]]
        file["t00000/s00/0/cells"] = DATA.view("i2")
    loader = "<ImageLoader><hdf5>pixels.h5</hdf5></ImageLoader>"
    (folder / "in.xml").write_text(
        f"<SpimData><SequenceDescription>{loader}</SequenceDescription></SpimData>"
    )


SETS = {
    "z0.ome.tif": ("z2.ome.tif", write_ome_set),
    "in.xml": ("pixels.h5", write_bdv),
    "in.hdr": ("in.img", lambda f: nibabel.Nifti1Pair(DATA.T, None).to_filename(f / "in.hdr")),
    "in.nhdr": ("in.raw.gz", lambda f: nrrd.write(str(f / "in.nhdr"), DATA, index_order="C")),
    "in.bin": ("in.bin.json", lambda f: run("convert", saved(DATA), f / "in.bin", "--no-sync")),
}


@pytest.mark.parametrize("name", SETS)
def test_companions_take_the_query_and_a_refused_one_is_an_error(store, name):
    companion, write = SETS[name]
    write(store.folder)
    store.refuse(lambda request: "token" not in request.query)
    assert run("cat", f"{store.url}/{name}{QUERY}").stdout == DATA.tobytes()
    store.hide_absences()
    assert run("cat", f"s3://bucket/{name}").stdout == DATA.tobytes()
    store.refuse(lambda request: request.key == f"bucket/{companion}")
    assert "403" in refusal("cat", f"s3://bucket/{name}", "--lenient")


def write_sparse(path, kind):
    """Returns the values, and the key of a chunk that is there."""
    data = DATA * (np.arange(3) != 1)[:, None, None].astype(DATA.dtype)
    if kind == "n5":
        layout = tensorstore.ChunkLayout(chunk_shape=(10, 12, 1))
        spec = {"driver": "n5", "kvstore": path.as_uri()}
        array = tensorstore.open(
            spec, create=True, shape=data.T.shape, dtype=data.dtype, chunk_layout=layout
        )
        array.result()[...] = data.T
        return data, "0/0/2"
    options = {"v2": {"zarr_format": 2}, "v3": {}, "shards": {"shards": (1, 12, 10)}}[kind]
    zarr.create_array(path, data=data, chunks=(1, 12, 10), fill_value=0, **options)
    return data, "2.0.0" if kind == "v2" else "c/2/0/0"


@pytest.mark.parametrize("kind", ["v2", "v3", "shards", "n5"])
def test_a_chunk_that_may_be_forbidden_is_never_fill_in_silence(store, kind):
    data, chunk = write_sparse(store.folder / "in", kind)
    url = "s3://bucket/in" if kind in ("v2", "n5") else f"{store.url}/in"
    assert run("cat", url).stdout == data.tobytes()

    store.refuse(lambda request: request.key == f"bucket/in/{chunk}")
    assert "403" in refusal("convert", url, "out.zarr", "--lenient")

    store.hide_absences()
    assert run("cat", url, "--select", "z=2").stdout == data[2].tobytes()
    assert "--lenient" in refusal("convert", url, "out.npy")
    assert "403" in run("convert", url, "out.npy", "--lenient").stderr
    assert np.load("out.npy").tobytes() == data.tobytes()
    for proof in ("--whole", "--strict"):
        run("verify", proof, url, "out.npy", "--lenient", status=1)


def test_a_store_that_cannot_be_listed_passes_only_the_weaker_proof(store, base):
    zarr.create_array(store.folder / "in.zarr", data=DATA, zarr_format=2)
    store.hide_absences()
    run("convert", f"{base}/in.zarr", "out.zarr", "--no-sync")
    proof = run("verify", "--whole", f"{base}/in.zarr", "out.zarr", "--lenient")
    assert "cannot be listed" in proof.stdout.decode() + proof.stderr
    run("verify", "--strict", f"{base}/in.zarr", "out.zarr", status=1)
    for absent in ("none.zarr", "none.tif"):
        assert "403" in refusal("info", f"{base}/{absent}")


def write_image(path, version, **more):
    group = zarr.open_group(path, mode="w", zarr_format=version)
    axes = [{"name": name, "type": "space"} for name in "zyx"]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 1, 1]}]}
    set_ome(group, multiscales=[{"axes": axes, "datasets": [level]}], **more)
    group.create_array("0", data=DATA)


def set_ome(group, **ome):
    group.attrs.update(ome if group.metadata.zarr_format == 2 else {"ome": ome})


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("version", [2, 3])
def test_what_metadata_names_is_found_without_a_listing(store, version):
    def group(path):
        return zarr.open_group(store.folder / path, mode="w", zarr_format=version)

    set_ome(group("series.zarr"), **{"bioformats2raw.layout": 3})
    for image in ("0", "1"):
        write_image(store.folder / "series.zarr" / image, version)
    set_ome(group("series.zarr/1/labels"), labels=["cells/big"])
    write_image(store.folder / "series.zarr/1/labels/cells/big", version, **{"image-label": {}})
    group("plain.zarr").create_array("a/b", data=DATA)
    zarr.create_array(store.folder / "plain.zarr/c", data=DATA, zarr_format=version)
    zarr.consolidate_metadata(store.folder / "plain.zarr")
    store.hide_absences()
    for name, ids in [
        ("series.zarr", ["0", "1", "1/labels/cells/big"]),
        ("plain.zarr", ["a/b", "c"]),
    ]:
        listed = run_json("info", f"s3://bucket/{name}")["arrays"]
        assert listed == run_json("info", store.folder / name)["arrays"] == ids

    (store.folder / "plain.zarr/c").rename("gone")
    run("convert", "s3://bucket/plain.zarr", "out.zarr", "--no-sync")
    run("verify", "--whole", "s3://bucket/plain.zarr", "out.zarr", status=1)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("separator", ["/", "."])
def test_an_unstated_separator_is_found_without_a_listing(store, separator, first):
    data = DATA.copy()
    data[:first] = 0
    encoding = {"name": "v2", "separator": separator}
    options = {"zarr_format": 2, "chunk_key_encoding": encoding, "fill_value": 0}
    zarr.create_array(store.folder / "in.zarr", data=data, chunks=(1, 12, 10), **options)
    path = store.folder / "in.zarr/.zarray"
    node = json.loads(path.read_text())
    del node["dimension_separator"]
    path.write_text(json.dumps(node))
    assert run("cat", f"{store.url}/in.zarr").stdout == data.tobytes()


def test_a_lost_chunk_of_a_remote_output_is_noticed(store):
    options = ["--ngff", "0.4", "--chunk", "1,12,10", "--levels", 1, "--no-sync"]
    run("convert", saved(DATA), store.folder / "out.ome.zarr", *options)
    (store.folder / "out.ome.zarr/0/1/0/0").unlink()
    assert "some are missing" in refusal("cat", f"{store.url}/out.ome.zarr")


@pytest.mark.parametrize("folder", ["labels/", "0/c/"])
def test_a_folder_that_is_forbidden_as_a_whole_is_not_absent(store, base, folder):
    image = store.folder / "in.zarr"
    write_image(image, 3)
    set_ome(zarr.open_group(image / "labels", mode="w"), labels=["cells"])
    write_image(image / "labels/cells", 3, **{"image-label": {}})
    store.refuse(lambda request: request.key.startswith(f"bucket/in.zarr/{folder}"))
    assert "403" in refusal("convert", f"{base}/in.zarr", "out.zarr", "--array=all", "--lenient")
