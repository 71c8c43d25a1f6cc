import pytest


@pytest.fixture
def touch(tmp_path):
    """Make empty files under tmp_path: listing a dataset never opens a clip."""

    def touch(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()

    return touch
