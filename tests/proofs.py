"""Converting a source, and asking both proofs about the result."""

import json

from support import run, run_json


def findings(source, *options, to="out.ome.zarr", converts=True):
    """The data and calibration that fail --whole, and the notes that only fail --strict."""
    if converts:
        run("convert", source, to, "--no-sync", "--overwrite", *options)
    run("verify", source, to, *options)
    whole = run("verify", "--whole", "--json", source, to, *options, status=(0, 1))
    report = json.loads(whole.stdout)
    data, notes = report["not_covered"] + report["calibration"], report["not_kept"]
    assert whole.returncode == bool(data)
    strict = run_json("verify", "--strict", source, to, *options, status=int(bool(data or notes)))
    assert strict["not_kept"] == notes
    return "; ".join(data), "; ".join(notes)


def assert_all_held(source, *options, **more):
    assert findings(source, *options, **more) == ("", "")


def assert_data_lost(source, what, *options, **more):
    assert what in findings(source, *options, **more)[0]


def assert_note_lost(source, what, *options, **more):
    data, notes = findings(source, *options, **more)
    assert data == "" and what in notes, (data, notes)
