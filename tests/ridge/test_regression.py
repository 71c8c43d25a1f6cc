import numpy as np
import pytest
from sklearn.linear_model import Ridge as Reference

from earmark.errors import InputError
from earmark.ridge import clips
from earmark.ridge.labelled import Labelled, members_of
from earmark.ridge.regression import PENALTY, Ridge


@pytest.fixture
def problem(monkeypatch):
    monkeypatch.setattr(clips, "BLOCK", 16)
    rng = np.random.default_rng(0)
    return rng.standard_normal((60, 10), np.float32), rng.standard_normal((60, 3))


def without(rows, targets, members):
    """What a model that is really fitted without `members` predicts for them."""
    others = np.delete(np.arange(len(rows)), members)
    model = Reference(PENALTY, fit_intercept=False).fit(rows[others], targets[others])
    return pytest.approx(model.predict(rows[members]), abs=1e-4)


@pytest.mark.parametrize("left_out", [1, 5, 30])
def test_leaving_clips_out_equals_fitting_again(problem, left_out):
    rows, targets = problem
    ridge, members = Ridge.fit(rows.copy()), np.arange(left_out)
    expected = without(rows, targets, members)
    errors = ridge.leave_group_out_errors(members, targets - ridge.fitted(targets))
    assert targets[members] - errors == expected
    weights = ridge.rows_without(members, members) @ ridge.rows[left_out:].T
    assert weights @ targets[left_out:] == expected
    if left_out == 1:
        assert ridge.held_out(targets)[:1] == expected


def test_many_groups_are_each_left_out_by_themselves(problem):
    rows, targets = problem
    ridge, groups = Ridge.fit(rows.copy()), np.split(np.arange(50), [1, 2, 6, 10, 30])
    errors = ridge.leave_each_out_errors(groups, targets - ridge.fitted(targets))
    for members in groups:
        assert targets[members] - errors[members] == without(rows, targets, members)
    assert not errors[50:].any()


@pytest.mark.parametrize("size", [4, 40])
def test_a_part_of_the_hat_matrix_and_the_descriptions_can_be_had_back(problem, size):
    rows, _ = problem
    ridge, members = Ridge.fit(rows.copy()), np.arange(size)
    part, whole = ridge.among(members).rows, ridge.rows @ ridge.rows.T
    assert part @ part.T == pytest.approx(whole[:size, :size], abs=1e-4)
    assert ridge.described(members, 6) == pytest.approx(rows[:size, :6], abs=1e-4)
    ridge.give_back()
    assert ridge.rows == pytest.approx(rows, abs=1e-4)


def test_similar_clips_stand_together():
    rng = np.random.default_rng(0)
    kinds = rng.integers(4, size=200)
    rows = (10 * np.eye(8)[kinds] + rng.standard_normal((200, 8))).astype(np.float32)
    line = np.argsort(Ridge.fit(rows).places)
    assert sorted(line) == list(range(200))
    assert np.mean(np.diff(kinds[line]) == 0) > 0.9


def test_clips_without_a_group_form_none():
    assert {name: list(clips) for name, clips in members_of(["a", "", "a"]).items()} == {
        "a": [0, 2]
    }
    assert members_of(["a", "a"]) == members_of(["", ""]) == members_of(None) == {}


def test_labels_must_match_the_clips():
    with pytest.raises(InputError, match="3 clips but 2 labels"):
        Labelled.fit(np.zeros((3, 8), np.float32), ["a", "b"])
