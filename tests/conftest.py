import csv
import os
from pathlib import Path

import browsers
import numpy as np
import pytest
from desks import Desk
from filelock import FileLock
from harness import SMALL, Lab
from hypothesis import settings

from earmark.features.extract import Extractor
from earmark.settings import Features
from earmark.stages.glue.warm import ONE_THREAD

# Snakemake's SLURM plugin runs scontrol at every start. No test may reach a real cluster.
os.environ["SLURM_CONF"] = os.devnull
# Or each of the thousands of processes that the tests start would compile Earmark again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Parallel test processes have the cores already, and a library's idle threads would spin on them.
os.environ.update(ONE_THREAD)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public recordings and tables that EARMARK_TEST_DATA names."""
    if not os.environ.get("EARMARK_TEST_DATA"):
        pytest.skip("EARMARK_TEST_DATA is not set")
    return Path(os.environ["EARMARK_TEST_DATA"]).resolve()


@pytest.fixture(autouse=True)
def _private_home(tmp_path_factory, monkeypatch):
    """No test may see the keys and approvals of whoever runs it."""
    monkeypatch.setenv("EARMARK_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="session")
def _built(tmp_path_factory):
    """Parallel test processes share one build."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if os.environ.get("PYTEST_XDIST_WORKER") else shared
    built = Lab(shared / "built")
    with FileLock(shared / "built.lock"):
        if not built.folder.exists():
            built.create()
            built.configure(SMALL)
        if not (built.root / "results/table2.tsv").exists():
            (shared / "built.txt").write_text(built.earmark("run"))
    return built


@pytest.fixture
def desk(tmp_path):
    """A tiny project in git, whose one curator has approved its data and committed that."""
    desk = Desk(tmp_path / "curator").create()
    desk.do("approve", "--yes", "--reason", "delivered")
    desk.commit()
    return desk


@pytest.fixture
def first_output(_built):
    """All that the run which built `lab` printed."""
    return (_built.folder.parent / "built.txt").read_text()


@pytest.fixture
def lab(_built, tmp_path):
    """A private copy of a small project whose Tables 1 and 2 are built: 2 seeds, rate 0.01."""
    return _built.copy(tmp_path / "lab")


@pytest.fixture(scope="module")
def browser():
    with browsers.chromium() as browser:
        yield browser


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
    folder, extract = real_data / "street-vehicles", Extractor(Features(), 2.0)
    rows = list(csv.DictReader((folder / "clips.csv").read_text().splitlines()))
    clips = np.array([extract((folder / row["file"]).read_bytes(), row["file"]) for row in rows])
    return clips, *(np.array([row[name] for row in rows]) for name in ("label", "recordist"))
