import os
from pathlib import Path

import pytest
from hypothesis import settings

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
