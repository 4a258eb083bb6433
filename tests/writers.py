"""Writers for formats that have no library, from their published descriptions."""

import h5py
import numpy as np


def set_characters(group, **settings):
    for name, value in settings.items():
        group.attrs[name] = np.frombuffer(str(value).encode(), "S1")


def write_imaris(path, data, scale, channels, colours, levels=1):
    """`data` is t,c,z,y,x, and `scale` has seconds for t and micrometres for z, y and x."""
    with h5py.File(path, "w") as file:
        for level, t, c in np.ndindex(levels, *data.shape[:2]):
            volume = data[t, c, :, :: 2**level, :: 2**level]
            group = file.create_group(f"DataSet/ResolutionLevel {level}/TimePoint {t}/Channel {c}")
            sizes = dict(zip("ZYX", volume.shape, strict=True))
            set_characters(group, **{f"ImageSize{axis}": size for axis, size in sizes.items()})
            padded = np.pad(volume, [(0, -size % 8) for size in volume.shape], constant_values=7)
            group.create_dataset("Data", data=padded, chunks=(8, 8, 8), compression="gzip")
        image = file.create_group("DataSetInfo/Image")
        for n, axis in enumerate("xyz"):
            extent = data.shape[-1 - n] * scale[axis]
            set_characters(image, Unit="um", **{f"ExtMin{n}": 10, f"ExtMax{n}": 10 + extent})
        times = file.create_group("DataSetInfo/TimeInfo")
        for t in range(len(data)):
            stamp = f"2026-01-01 12:00:{t * scale['t']:06.3f}"
            set_characters(times, **{f"TimePoint{t + 1}": stamp})
        for c, (name, colour) in enumerate(zip(channels, colours, strict=True)):
            shares = " ".join(f"{byte / 255:.3f}" for byte in bytes.fromhex(colour))
            set_characters(file.create_group(f"DataSetInfo/Channel {c}"), Name=name, Color=shares)


def write_bdv(stem, data, scale, names, differing="channel"):
    """`data` is t,setup,z,y,x in uint16. The setups differ in one attribute."""
    with h5py.File(f"{stem}.h5", "w") as file:
        for s in range(data.shape[1]):
            file[f"s{s:02}/resolutions"] = [[1.0, 1, 1], [2, 2, 1]]
            for t, level in np.ndindex(len(data), 2):
                cells = data[t, s, :, :: 2**level, :: 2**level].view("int16")
                file.create_dataset(f"t{t:05}/s{s:02}/{level}/cells", data=cells, chunks=True)
    setups = "".join(
        f"<ViewSetup><id>{s}</id><name>{name}</name><voxelSize><unit>um</unit>"
        f"<size>{scale['x']} {scale['y']} {scale['z']}</size></voxelSize>"
        f"<attributes><{differing}>{s}</{differing}></attributes></ViewSetup>"
        for s, name in enumerate(names)
    )
    with open(f"{stem}.xml", "w") as xml:
        xml.write(
            f"<SpimData><SequenceDescription><ImageLoader><hdf5>{stem}.h5</hdf5></ImageLoader>"
            f"<ViewSetups>{setups}</ViewSetups></SequenceDescription></SpimData>"
        )
