import csv

import numpy as np
import pytest

from earmark import settings
from earmark.features.extract import Extractor


@pytest.fixture(scope="session")
def street(real_data):
    """The features, labels and recordists of street-vehicles."""
    folder, extract = real_data / "street-vehicles", Extractor(settings.Features(), 2.0)
    rows = list(csv.DictReader((folder / "clips.csv").read_text().splitlines()))
    clips = np.array([extract((folder / row["file"]).read_bytes(), row["file"]) for row in rows])
    return clips, *(np.array([row[name] for row in rows]) for name in ("label", "recordist"))
