import pickle
import random
import zipfile
from array import array
from pathlib import Path

import numpy as np
import pytest

from classifiers.learning.model import Model
from classifiers.learning.model_file import MAX_BYTES, ModelError, load_model, save_model

MODEL = Model({"gone": 0, "señal": 1}, array("f", [4, -1]), ("flaky",), array("f", [0, 0]), 0.75)


class Trap:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.fixture
def file(tmp_path):
    save_model(MODEL, tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(file, save=np.savez, **changes):
    with np.load(file, allow_pickle=False) as stored:
        arrays = dict(stored) | changes
    save(file, **{name: values for name, values in arrays.items() if values is not None})


def text(content):
    return np.frombuffer(content, np.uint8)


def test_a_model_comes_back_as_it_was(file):
    assert load_model(file) == MODEL


def test_numpy_reads_it_without_pickle(file):
    with np.load(file, allow_pickle=False) as stored:
        assert stored["terms"].tobytes().decode() == "gone\nseñal"
        assert stored["weights"].tolist() == [4, -1]
        assert (stored["threshold"], stored["excuse_weights"].shape) == (0.75, (1, 2))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_what_numpy_writes_is_read(file, save):
    rewrite(file, save)
    assert load_model(file) == MODEL


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": np.int32(2)}, "format 2.*train it again"),
        ({"weights": None}, "no array `weights`"),
        ({"weights": np.zeros(3, "f")}, r"shape \(3,\), not \(2,\)"),
        ({"weights": np.zeros(2, "d")}, "dtype <f8"),
        ({"weights": np.array([1, np.nan], "f")}, "not a finite number"),
        ({"threshold": np.float64(0.5)}, "threshold is 0.5"),
        ({"threshold": np.float64("nan")}, "threshold is nan"),
        ({"trust": np.float64(-1)}, "trust is -1"),
        ({"terms": text(b"same\nsame")}, "repeated"),
        ({"terms": text(b"\xff\n\xfe")}, "not UTF-8"),
        ({"excuses": text(b"passed")}, "`passed`, which is no verdict"),
    ],
)
def test_bad_arrays_are_refused(file, changes, message):
    rewrite(file, **changes)
    with pytest.raises(ModelError, match=message):
        load_model(file)


def test_a_pickle_is_never_run(file, tmp_path):
    trap = Trap(tmp_path / "sprung")
    rewrite(file, weights=np.array([trap, trap], object))
    with pytest.raises(ModelError, match=r"dtype \|O"):
        load_model(file)
    file.write_bytes(pickle.dumps(trap))
    with pytest.raises(ModelError, match=r"not an \.npz file"):
        load_model(file)
    assert not trap.path.exists()


def test_an_array_that_unpacks_to_too_much_is_refused(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("version.npy", bytes(MAX_BYTES + 1))
    with pytest.raises(ModelError, match="unpacks to more than"):
        load_model(file)


@pytest.mark.slow
def test_damage_is_refused_or_changes_nothing(file):
    whole, chance = file.read_bytes(), random.Random(0)
    damaged = [whole[:length] for length in range(0, len(whole), 50)]
    for place in range(0, len(whole), 2):
        damaged.append(whole[:place] + chance.randbytes(1) + whole[place + 1 :])
    refused = 0
    for content in damaged:
        file.write_bytes(content)
        try:
            assert load_model(file) == MODEL
        except ModelError:
            refused += 1
    assert refused > len(damaged) / 2


def test_a_failed_save_leaves_the_old_model_and_no_draft(file, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        save_model(Model({"new": 0}, [1], ("infra",), [0], 0.9), file)
    assert (load_model(file), list(file.parent.iterdir())) == (MODEL, [file])
