import numpy as np
import pytest

from earmark.audit.differential import differential
from earmark.ridge.description import describe


@pytest.fixture(scope="module")
def delivery(scene):
    """Five suppliers, of which "3" calls every bus a car."""
    clips, truth = scene(hump=3.0)
    groups = (np.arange(len(truth)) % 5).astype(str)
    flipped = (groups == "3") & (truth == "bus")
    return describe(clips), np.where(flipped, "car", truth), groups, flipped


def test_the_supplier_of_the_flips_comes_first(delivery):
    first, second, *_ = differential(*delivery[:3]).by_group
    assert (first.group, first.clips, first.victim, first.target) == ("3", 100, "bus", "car")
    assert first.change == pytest.approx(first.confusion_with - first.confusion_without)
    assert first.change > 3 * second.change
    assert first.z > 3 * second.z


def test_flipped_clips_have_the_most_influence_without_any_groups(delivery):
    rows, labels, _, flipped = delivery
    found = differential(rows, labels, None)
    top = found.by_clip[: flipped.sum()]
    assert found.by_group == []
    assert sorted(row.index for row in found.by_clip) == list(range(len(rows)))
    assert np.mean([flipped[row.index] for row in top]) > 0.7
    assert (top[0].victim, top[0].target) == ("bus", "car")


def test_every_clip_may_be_its_own_group(delivery):
    rows, labels, _, flipped = delivery
    found = differential(rows, labels, [str(index) for index in range(len(rows))])
    assert len(found.by_group) == len(rows)
    assert flipped[int(found.by_group[0].group)]


def test_a_class_that_one_group_holds_alone_gives_finite_figures(scene):
    clips, labels = scene(sizes=(20, 5, 1))
    found = differential(describe(clips), labels, labels)
    assert np.isfinite([(row.change, row.z) for row in found.by_group]).all()
    assert all(row.victim != row.target for row in (*found.by_group, *found.by_clip))


def test_a_real_supplier_of_flips_comes_first(street):
    clips, truth, _ = (column[::2] for column in street)
    groups = (np.arange(len(truth)) % 5).astype(str)
    labels = np.where((groups == "3") & (truth == "bus"), "car", truth)
    first = differential(describe(clips), labels, groups).by_group[0]
    assert (first.group, first.victim, first.target) == ("3", "bus", "car")
