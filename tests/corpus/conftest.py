import numpy as np
import pytest
import soundfile

from earmark.corpus.reading import read
from earmark.settings import Dataset, Split


@pytest.fixture
def touch(tmp_path):
    """Make empty files under tmp_path: listing a dataset never opens a clip."""

    def touch(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()

    return touch


@pytest.fixture
def record(tmp_path):
    """Write noisy tones under tmp_path, no two alike."""
    random = np.random.default_rng(0)

    def record(*names, seconds=0.1, rate=4000, hertz=400):
        time = np.arange(round(seconds * rate)) / rate
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            wave = 0.3 * np.sin(2 * np.pi * hertz * time) + random.normal(0, 0.003, len(time))
            soundfile.write(tmp_path / name, wave, rate)

    return record


@pytest.fixture
def write(tmp_path):
    """Write text files under tmp_path, given by name, with their line endings as they are."""

    def write(texts):
        for name, text in texts.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)

    return write


@pytest.fixture
def listed(tmp_path):
    """Read tmp_path as a dataset."""

    def listed(kind="folders", **options):
        return read(Dataset(kind=kind, path=str(tmp_path), **options), Split(), tmp_path)

    return listed
