import numpy as np
import pytest
from sklearn.linear_model import Ridge as Reference

from earmark.ridge import embedding
from earmark.ridge.embedding import RIDGE, Ridge, embed, members_of


@pytest.mark.parametrize("left_out", [1, 5, 30])
def test_leaving_clips_out_equals_fitting_again(left_out, monkeypatch):
    monkeypatch.setattr(embedding, "BLOCK", 16)
    rng = np.random.default_rng(0)
    rows, targets = rng.standard_normal((60, 10), np.float32), rng.standard_normal((60, 3))
    again = Reference(RIDGE, fit_intercept=False).fit(rows[left_out:], targets[left_out:])
    expected = again.predict(rows[:left_out])
    ridge = Ridge(rows.copy())
    errors = ridge.leave_group_out_errors(np.arange(left_out), targets - ridge.fitted(targets))
    assert targets[:left_out] - errors == pytest.approx(expected, abs=1e-4)
    if left_out == 1:
        assert ridge.held_out(targets)[:1] == pytest.approx(expected, abs=1e-4)


def test_a_large_corpus_is_read_a_little_at_a_time(scene, monkeypatch):
    clips, _ = scene(shape=(64, 100))
    reads = []

    class OnDisk:
        shape = clips.shape

        def __len__(self):
            return len(clips)

        def __getitem__(self, index):
            reads.append(len(index))
            return clips[index]

    monkeypatch.setattr(embedding, "LANDMARKS", 50)
    assert embed(OnDisk()).shape == (500, 50)
    assert max(reads) < 100


def test_clips_without_a_group_form_none():
    assert {name: list(clips) for name, clips in members_of(["a", "", "a"]).items()} == {
        "a": [0, 2]
    }
    assert members_of(["a", "a"]) == members_of(["", ""]) == members_of(None) == {}
