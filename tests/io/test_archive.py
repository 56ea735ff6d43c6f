import json
import zipfile
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.sparse import csr_array

from hyperbranch import InputError
from hyperbranch.data.stored import Stored
from hyperbranch.io.archive import FORMAT_VERSION, read_archive, write_archive
from hyperbranch.io.atomic import replacing
from hyperbranch.io.records import fingerprint


@dataclass(frozen=True, eq=False)
class Sample(Stored):
    ids: object
    matrix: object
    rest: object


def sample():
    ids = np.fromiter(["007", 7, ("a", 1), "NA"], object)
    return Sample(ids, csr_array(np.eye(3, dtype=np.float32)), {"x": [np.arange(6)[::2], None]})


def read(path):
    return read_archive(path, "model", lambda manifest: None)[1]


@pytest.fixture
def path(tmp_path):
    write_archive(tmp_path / "m.hb", "model", {}, sample())
    return tmp_path / "m.hb"


def test_records_come_back_with_their_types(path):
    back = read(path)
    assert back.ids.tolist() == ["007", 7, ("a", 1), "NA"]
    assert back.matrix.dtype == np.float32
    assert back.matrix.toarray().tolist() == np.eye(3).tolist()
    assert back.rest["x"][0].tolist() == [0, 2, 4]
    assert fingerprint(back) == fingerprint(sample())


def test_fingerprint_sees_one_changed_number():
    other = sample()
    other.matrix.data[1] = 2
    assert fingerprint(other) != fingerprint(sample())


def test_archive_is_a_zip_of_json_and_safetensors(path):
    with zipfile.ZipFile(path) as archive:
        assert archive.namelist() == ["manifest.json", "records.json", "arrays.safetensors"]
        assert json.loads(archive.read("manifest.json"))["format_version"] == FORMAT_VERSION


def test_file_cut_anywhere_is_refused_by_name(path):
    whole = path.read_bytes()
    for length in range(0, len(whole), 23):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"m\.hb"):
            read(path)


def test_changed_byte_is_refused_or_harmless(path):
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for place in rng.choice(len(whole), 300, replace=False):
        damaged = bytearray(whole)
        damaged[place] ^= rng.integers(1, 256)
        path.write_bytes(damaged)
        try:
            assert fingerprint(read(path)) == fingerprint(sample())
        except InputError:
            refused += 1
    assert refused > 150


def test_newer_file_asks_for_an_upgrade(tmp_path):
    write_archive(tmp_path / "m.hb", "model", {"format_version": FORMAT_VERSION + 1}, None)
    with pytest.raises(InputError, match=r"m\.hb.*Upgrade"):
        read(tmp_path / "m.hb")


def test_checkpoint_is_not_taken_for_a_model(tmp_path):
    write_archive(tmp_path / "m.hb", "checkpoint", {}, None)
    with pytest.raises(InputError, match="checkpoint file, not a model"):
        read(tmp_path / "m.hb")


@pytest.mark.slow
def test_archive_that_unpacks_past_the_limit_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.hb", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", bytes(2**27))
    with pytest.raises(InputError, match="past the limit"):
        read(tmp_path / "m.hb")


def test_id_that_cannot_be_stored_is_named(tmp_path):
    with pytest.raises(InputError, match="frozenset"):
        write_archive(tmp_path / "m.hb", "model", {}, np.fromiter([frozenset()], object))


def test_interrupted_write_leaves_the_earlier_file_and_no_draft(path):
    earlier = path.read_bytes()
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert path.read_bytes() == earlier
    assert list(path.parent.iterdir()) == [path]


def test_replacing_keeps_a_link_and_the_mode(path):
    path.chmod(0o600)
    link = path.with_name("link.hb")
    link.symlink_to(path)
    with replacing(link) as draft:
        draft.write_text("new")
    assert link.is_symlink()
    assert path.read_text() == "new"
    assert path.stat().st_mode & 0o777 == 0o600
