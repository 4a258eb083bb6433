"""jxrlib would end the process on streams such as these."""

from pathlib import Path

from czi_writer import Subblock, write_czi
from support import noise, run


def test_corrupt_streams_do_not_crash():
    subblock = Subblock(noise((64, 64, 3)), codec="jpeg-xr")
    write_czi("whole.czi", [subblock])
    contents = Path("whole.czi").read_bytes()
    start = contents.index(b"WMPHOTO")
    reserved_colours = (start + 16, b"\xa0")
    scrambled = [(start + 200, noise(8000, "uint8", seed).tobytes()) for seed in range(6)]
    said = []
    for offset, patch in [reserved_colours, *scrambled]:
        Path("a.czi").write_bytes(contents[:offset] + patch + contents[offset + len(patch) :])
        # With no checksum, some damage passes for pixels.
        said.append(run("cat", "a.czi", status=(0, 2)).stderr)
    assert "pixel formats" in said[0]
    assert any("it is corrupt" in message for message in said)
