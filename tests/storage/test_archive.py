import copy
import datetime
import json
import os
import random
import zipfile
import zoneinfo

import numpy as np
import pandas as pd
import pytest

import netformula as nf
from netformula.storage import save
from netformula.storage.archive import MANIFEST
from tests.storage.examples import FILES, example, manifest


def rewrite(source, target, content, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", compression) as new:
        for name in old.namelist():
            new.writestr(name, json.dumps(content) if name == MANIFEST else old.read(name))


@pytest.fixture
def saved(tmp_path):
    example("choice").save(tmp_path / "fit.nf")
    return tmp_path / "fit.nf"


def test_every_type_of_column_comes_back(tmp_path):
    times = pd.to_datetime(["2020-03-01 14:00", None, "2021-07-01 00:00"])
    columns = {
        "text": ["a", None, "é"],
        "numbers": [np.inf, np.nan, 0.1],
        "small": np.array([1, 2, 3], dtype=np.int8),
        "nullable": pd.array([1, None, 2**62], dtype="Int64"),
        "flags": pd.array([True, None, False]),
        "ordered": pd.Categorical(["b", None, "a"], ["b", "a"], ordered=True),
        "bins": pd.cut([1, 5, 9], 2),
        "times": times,
        "zoned": times.tz_localize(zoneinfo.ZoneInfo("Europe/Paris")),
        "utc": times.tz_localize("UTC"),
        "waits": times - times[0],
        "dates": [datetime.date(2020, 1, 2), None, None],
        7: [(1, "a"), 2.5, {"k": [1]}],
    }
    frame = pd.DataFrame(columns).set_axis(pd.MultiIndex.from_arrays([[1, 1, 2], list("xyz")]))
    fit = copy.copy(example("choice"))
    fit.settings = {"frame": frame, "when": times[0], "wait": pd.Timedelta("7D"), (1, 2): {3}}
    fit.save(tmp_path / "fit.nf")
    settings = nf.load(tmp_path / "fit.nf").settings
    pd.testing.assert_frame_equal(settings.pop("frame"), fit.settings.pop("frame"))
    assert settings == fit.settings


def test_a_failed_save_leaves_the_old_file(saved, monkeypatch):
    before = saved.read_bytes()
    with pytest.raises(nf.NetformulaError, match="Cannot save a builtins.object"):
        save(object(), saved)

    def full_disk(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        example("choices_over_draws").save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_files_that_are_cut_off_newer_or_foreign(saved, tmp_path):
    other, content = tmp_path / "other.nf", manifest(saved)
    for length in (0, 3, 500, saved.stat().st_size - 1):
        other.write_bytes(saved.read_bytes()[:length])
        with pytest.raises(nf.DataError, match="cut off"):
            nf.load(other)
    pd.DataFrame().to_pickle(other)
    with pytest.raises(nf.DataError, match="not written by fit.save"):
        nf.load(other)
    rewrite(saved, other, content | {"format": 2})
    with pytest.raises(nf.DataError, match="Upgrade"):
        nf.load(other)
    rewrite(saved, other, content, zipfile.ZIP_DEFLATED)
    with pytest.raises(nf.DataError, match="repacked"):
        nf.load(other)
    content["objects"][-1]["class"] = "pathlib:Path"
    rewrite(saved, other, content)
    with pytest.raises(nf.DataError, match="does not know"):
        nf.load(other)


@pytest.mark.parametrize("name", ["choice", "exact_ergm"])
def test_an_edited_formula_runs_no_code(name, tmp_path):
    calls = []

    def record(values):
        calls.append(values)
        return values

    example(name).save(tmp_path / "fit.nf")
    content, marker = manifest(tmp_path / "fit.nf"), tmp_path / "marker"
    (model,) = [entry["state"] for entry in content["objects"] if "formula" in entry["state"]]
    touch = f"open({str(marker)!r}, 'w')"
    for formula in (f"chosen ~ I({touch})", f"{touch} ~ x", "chosen ~ nodematch(record)"):
        for entry in (formula, ["code", formula]):
            model["formula"] = entry
            rewrite(tmp_path / "fit.nf", tmp_path / "edited.nf", content)
            with pytest.raises(nf.NetformulaError):
                nf.load(tmp_path / "edited.nf").model  # noqa: B018
    assert not marker.exists() and not calls


def test_a_changed_byte_is_noticed_or_harmless(saved, tmp_path):
    data, rng = saved.read_bytes(), random.Random(0)
    fit = nf.load(saved)
    for _ in range(150):
        changed = bytearray(data)
        changed[-rng.randrange(rng.choice([900, len(data)])) - 1] ^= 1 << rng.randrange(8)
        (tmp_path / "changed.nf").write_bytes(changed)
        try:
            loaded = nf.load(tmp_path / "changed.nf")
        except nf.DataError:
            continue
        assert loaded.params.equals(fit.params) and loaded.model.table.equals(fit.model.table)


def test_a_length_that_the_file_cannot_hold_is_refused(saved, tmp_path):
    content = manifest(saved)
    content["objects"][-1]["state"]["own"] = ["positions", 10**10]
    rewrite(saved, tmp_path / "edited.nf", content)
    with pytest.raises(nf.DataError, match="longer than the file"):
        nf.load(tmp_path / "edited.nf")


def places(node):
    for key in range(len(node)) if isinstance(node, list) else node:
        yield node, key
        if isinstance(node[key], list | dict):
            yield from places(node[key])


ODD_VALUES = [None, True, -1, 0, 1, 2**31, 10**30, 1.5, "", "x", [], {}, ["float", "nan"]]
ODD_VALUES += [["object", 0], ["object", 1], ["positions", 10**6], ["list", []], ["dict", [], []]]


@pytest.mark.parametrize("runs", [4, pytest.param(60, marks=pytest.mark.slow)])
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_an_edited_manifest_gives_only_our_errors(path, runs, tmp_path):
    original, rng, refused = manifest(path), random.Random(f"{path.stem} {runs}"), 0
    for _ in range(runs):
        content = copy.deepcopy(original)
        (node, key), (donor, other) = rng.sample(list(places(content)), 2)
        node[key] = copy.deepcopy(rng.choice([donor[other], rng.choice(ODD_VALUES)]))
        rewrite(path, tmp_path / "edited.nf", content)
        try:
            result = nf.load(tmp_path / "edited.nf")
            if hasattr(result, "summary"):  # The edit may have made another object the root.
                result.summary().to_html()
            if isinstance(result, nf.Results):
                nf.table(result), result.model
        except nf.NetformulaError as error:
            assert not isinstance(error.__cause__, MemoryError)
            refused += 1
    assert refused or runs < 20, "no edit reached the reader"
