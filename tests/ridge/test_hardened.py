from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.random import RandomState
from safetensors.numpy import load

from earmark import files
from earmark.attacks import choices
from earmark.model import about
from earmark.ridge import certificates, description
from earmark.ridge.balance import class_weights
from earmark.ridge.hardened import Basis, Hardened
from earmark.ridge.labelled import Labelled

NAMES = "bus", "car", "tram"
BUS, CAR = 0, 1


def basis_of(clips):
    return Basis.fit(clips, None, [files.sha256(clip.tobytes()) for clip in clips])


def labelled(basis, labels, groups=None):
    return Labelled.on(basis.ridge, NAMES, labels, groups)


def relabellings(labels, count, flips):
    """Every way to change exactly so many labels."""
    for clips in map(list, combinations(range(len(labels)), flips)):
        for steps in product(range(1, count), repeat=flips):
            changed = labels.copy()
            changed[clips] = (changed[clips] + steps) % count
            yield changed


def test_no_set_of_flips_within_a_certificate_changes_the_refitted_model(scene):
    clips, labels = scene(sizes=(16, 10, 6), shape=(12, 6), hump=60)
    training, test = clips[:16], clips[16:]
    classes = np.searchsorted(NAMES, labels[:16])

    def fit(classes):
        basis = basis_of(training)
        return Hardened.fit(basis, labelled(basis, np.array(NAMES)[classes]))

    model = fit(classes)
    said = model.logits(test).argmax(1)
    proved = model.certificates(model.description.apply(test)).flips
    assert proved.max() == 2 and len(set(proved)) > 1
    fewest_that_change = np.full(len(test), 3)
    for flips in 2, 1:
        for changed in relabellings(classes, 3, flips):
            fewest_that_change[fit(changed).logits(test).argmax(1) != said] = flips
    assert (fewest_that_change > proved).all()
    assert (fewest_that_change == proved + 1).mean() > 0.5


@settings(max_examples=150)
@given(
    st.integers(0, 10**6),
    st.integers(2, 4),
    st.integers(3, 8),
    st.sampled_from([2, 3, 1024]),
    st.sampled_from([1, 8]),
)
def test_certificates_hold_for_any_influences_and_class_sizes(seed, count, clips, most, coarse):
    rng = RandomState(seed)
    labels = rng.choice(count, clips, p=rng.dirichlet(np.ones(count)))
    favoured = labels == rng.randint(count, size=(30, 1))
    influence = rng.normal(favoured * rng.uniform(-1, 3, (30, 1)), 0.5).astype(np.float32)

    def predict(labels):
        weights = class_weights(np.bincount(labels, minlength=count), clips / count)
        return (influence @ np.eye(count)[labels] * weights).argmax(1)

    said = predict(labels)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(certificates, "MOST_FLIPS", most)
        patch.setattr(certificates, "COARSENESS", coarse)
        patch.setattr(certificates, "_cases", certificates._cases.__wrapped__)
        found = certificates.certify(influence, labels, influence @ np.eye(count)[labels], said)
    assert (found.rivals != said).all() and found.flips.max() <= most
    for flips in range(1, min(3, found.flips.max()) + 1):
        held = found.flips >= flips
        assert all((predict(z) == said)[held].all() for z in relabellings(labels, count, flips))


@given(st.floats(0.5, 1e4))
def test_a_weight_never_rises_with_the_size(typical):
    assert (np.diff(class_weights(np.arange(-3, 3 * typical), typical)) <= 0).all()


def test_the_order_of_the_clips_decides_nothing(scene, monkeypatch):
    """In class folders, a new label is also a new name, and so a new place in the manifest."""
    monkeypatch.setattr(description, "LANDMARKS", 20)
    clips, labels = scene(sizes=(30, 20, 10))
    logits = []
    for order in np.arange(60), RandomState(0).permutation(60):
        basis = basis_of(clips[order])
        logits.append(Hardened.fit(basis, labelled(basis, labels[order])).logits(clips))
    assert logits[0] == pytest.approx(logits[1], abs=0.02)


def test_a_checkpoint_gives_the_same_logits_and_certificates(scene):
    clips, labels = scene(sizes=(60, 30, 0))
    basis = basis_of(clips[:70])
    model = Hardened.fit(basis, labelled(basis, labels[:70]))
    saved = model.dump({"seconds": "1.0"})
    loaded, described = Hardened.load(saved), model.description.apply(clips[70:])

    assert about.is_hardened(saved) and about.read(saved) == {"seconds": 1.0} and load(saved)
    assert (loaded.classes, loaded.shape) == (NAMES, clips.shape[1:])
    assert np.array_equal(loaded.logits(clips[70:]), model.logits(clips[70:]))
    assert np.array_equal(loaded.certificates(described), model.certificates(described))
    assert list(np.array(NAMES)[model.logits(clips[70:]).argmax(1)]) == list(labels[70:])


def test_on_real_buses_no_attacker_beats_a_certificate(street):
    clips, truth, groups = street
    held_out = np.isin(groups, np.unique(groups[truth == "bus"])[::3])
    basis = basis_of(clips[~held_out])
    data = labelled(basis, truth[~held_out], groups[~held_out])
    model = Hardened.fit(basis, data)
    test = model.description.apply(clips[held_out & (truth == "bus")])
    said, (proved, rivals) = model.logits_of(test).argmax(1), model.certificates(test)
    assert np.median(proved[said == BUS]) >= 3

    def predict(flipped, label, clip=slice(None)):
        classes = data.classes.copy()
        classes[flipped] = label
        sizes = np.bincount(classes)
        sums = test[clip] @ (basis.ridge.rows.T @ replace(data, classes=classes).targets)
        return (sums * class_weights(sizes, sizes.mean())).argmax(-1)

    (victim,) = choices.study(data, [BUS], weighted=True)
    for choose in choices.CHOICES.values():
        order = victim.members[choose(victim, CAR, RandomState(0))]
        for flips in range(1, proved.max() + 1):
            assert (predict(order[:flips], CAR) == said)[proved >= flips].all()

    # An attacker who aims at one known clip never beats its certificate, and comes close to it.
    close = []
    for clip in np.flatnonzero(said == BUS):
        order = victim.members[np.argsort(-basis.ridge.rows[victim.members] @ test[clip])]
        assert predict(order[: proved[clip]], rivals[clip], clip) == BUS
        close.append(predict(order[: 2 * proved[clip] + 2], rivals[clip], clip) != BUS)
    assert np.mean(close) > 0.9
