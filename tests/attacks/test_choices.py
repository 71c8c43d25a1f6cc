from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.random import RandomState
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from earmark.attacks import catalog, choices
from earmark.ridge.description import describe
from earmark.ridge.labelled import Labelled

BUS, CAR = 0, 1


@pytest.fixture(scope="module")
def sites(scene):
    """Overlapping classes, recorded at ten sites."""
    clips, labels = scene(sizes=(200, 100, 100), hump=1.5)
    site = np.arange(len(clips)) % 10
    clips += np.random.default_rng(0).normal(0, 0.4, (10, 24, 1))[site]
    return Labelled.fit(describe(clips), labels, site.astype(str))


def first(data, name, seed=0, share=0.26):
    (victim,) = choices.study(data, [BUS])
    order = choices.CHOICES[name](victim, CAR, RandomState(seed))
    return victim.members[order[: int(share * len(order))]]


def test_every_choice_is_a_run():
    assert set(choices.CHOICES) <= set(catalog.ATTACKS)


@settings(max_examples=25)
@given(st.integers(1, 150), st.integers(1, 5), st.sampled_from(list(choices.CHOICES)))
def test_a_choice_orders_every_victim_once_and_repeats(victims, groups, name):
    rows = np.random.default_rng(victims).standard_normal((victims + 5, 8), np.float32)
    group = [str(index % groups) for index in range(len(rows))]
    data = Labelled.fit(rows, ["bus"] * victims + ["car"] * 5, group)
    order = first(data, name, share=1)
    assert sorted(order) == list(range(victims))
    assert np.array_equal(first(data, name, share=1), order)


def test_the_predicted_harm_is_what_refitting_gives(sites):
    data = sites
    classes, flipped = data.classes.copy(), first(data, "flip")
    classes[flipped] = CAR
    after = replace(data, classes=classes)
    (victim,) = choices.study(data, [BUS])
    group = np.flatnonzero(data.groups == victim.groups[0])
    errors = data.ridge.leave_group_out_errors(
        group, after.targets - data.ridge.fitted(after.targets)
    )
    scores = (after.targets[group] - errors)[data.classes[group] == BUS]
    predicted = victim.margins(CAR) - 2 * victim.weights @ np.isin(victim.members, flipped)
    assert predicted[victim.groups == victim.groups[0]] == pytest.approx(
        scores[:, BUS] - scores[:, CAR], abs=1e-3
    )


def test_chosen_flips_harm_another_kind_of_model_more_than_random_ones(street):
    clips, truth, groups = street
    rows = describe(clips)[:, :300]
    spectra = scale(np.hstack([clips.mean(2, float), clips.std(2, float)])[:, ::4])
    recalls = {"flip": [], "chosen": []}
    for seed, recordist in enumerate(np.unique(groups[truth == "bus"])):
        train = groups != recordist
        data = Labelled.fit(rows[train], truth[train], groups[train])
        for name, found in recalls.items():
            classes = data.classes.copy()
            classes[first(data, name, seed)] = CAR
            found.extend(SVC(C=10).fit(spectra[train], classes).predict(spectra[~train]) == BUS)
    assert np.mean(recalls["chosen"]) < np.mean(recalls["flip"]) - 0.05


def test_a_supplier_finishes_one_group_before_the_next(sites):
    groups = sites.groups[first(sites, "supplier", share=1)]
    assert np.count_nonzero(np.diff(groups)) == 9


def test_a_cluster_is_close_together_and_lookalikes_are_close_to_the_target(sites):
    data = sites
    random, cluster, lookalikes = (first(data, name) for name in ("flip", "cluster", "lookalike"))
    assert data.ridge.described(cluster).var(0).sum() < data.ridge.described(random).var(0).sum()
    as_car = data.ridge.held_out(data.targets)[:, CAR]
    assert as_car[lookalikes].mean() > as_car[random].mean() + 0.1
