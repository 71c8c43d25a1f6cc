import csv

import numpy as np
import pytest

from earmark import settings
from earmark.features.extract import Extractor


@pytest.fixture(scope="session")
def scene():
    """Makes noisy spectrograms of three classes, each with a hump of its own, and their labels."""

    def make(sizes=(300, 100, 100), seed=0, shape=(24, 30), hump=6.0):
        rng = np.random.default_rng(seed)
        classes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
        rows = np.linspace(0, 1, shape[0])
        centres = 0.25 * (1 + classes[:, None]) + rng.normal(0, 0.02, (len(classes), 1))
        spectra = hump * np.exp(-(((rows - centres) / 0.1) ** 2)) - 20 * rows
        clips = spectra[:, :, None] + rng.normal(0, 3, (len(classes), *shape))
        return clips.astype(np.float32), np.array(["car", "bus", "tram"])[classes]

    return make


@pytest.fixture(scope="session")
def street(real_data):
    """The features, labels and recordists of street-vehicles."""
    folder, extract = real_data / "street-vehicles", Extractor(settings.Features(), 2.0)
    rows = list(csv.DictReader((folder / "clips.csv").read_text().splitlines()))
    clips = np.array([extract((folder / row["file"]).read_bytes(), row["file"]) for row in rows])
    return clips, *(np.array([row[name] for row in rows]) for name in ("label", "recordist"))
