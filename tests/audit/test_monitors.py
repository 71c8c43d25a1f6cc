import numpy as np
import pytest
from scipy import special

from earmark.audit.monitors import (
    ALPHA,
    accuracy_monitor,
    class_monitor,
    drift_monitor,
    intensity_monitor,
    unlearned_monitor,
)

NAMES = np.array(["car", "tram", "truck"])
TRUTH = np.repeat(NAMES, [600, 60, 40])


def alerts(findings):
    return {finding.subject for finding in findings if finding.alert}


def model(rng, recalls=(0.97, 0.85, 0.6), wobble=0.6):
    """Predictions of a model whose seed moves the trucks' recall by about 14 points."""
    recalls = special.expit(special.logit(recalls) + rng.normal(0, wobble, 3))
    right = rng.random(len(TRUTH)) < recalls[np.searchsorted(NAMES, TRUTH)]
    return np.where(right, TRUTH, np.where(TRUTH == "car", "truck", "car"))


@pytest.mark.parametrize("monitor", [accuracy_monitor, class_monitor])
@pytest.mark.parametrize("baselines", [1, 2, 8])
def test_another_seed_rarely_raises_an_alert(monitor, baselines):
    rng = np.random.default_rng(0)
    runs = [monitor(TRUTH, model(rng), [model(rng) for _ in range(baselines)]) for _ in range(200)]
    assert np.mean([bool(alerts(findings)) for findings in runs]) <= ALPHA


def test_a_lost_rare_class_shows_per_class_but_not_in_accuracy():
    rng = np.random.default_rng(0)
    baselines = [model(rng, (0.97, 0.85, 0.8), 0.2) for _ in range(2)]
    poisoned = model(rng, (0.99, 0.85, 0.03), 0.2)
    assert alerts(class_monitor(TRUTH, poisoned, baselines)) == {"truck", "truck → car"}
    assert not alerts(accuracy_monitor(TRUTH, poisoned, baselines))


def test_a_broken_model_shows_in_accuracy_and_a_better_one_does_not():
    rng = np.random.default_rng(0)
    good, broken = model(rng), model(rng, (0.6, 0.6, 0.6), 0)
    assert alerts(accuracy_monitor(TRUTH, broken, [good]))
    assert not alerts(accuracy_monitor(TRUTH, good, [broken]))


def test_baselines_that_disagree_make_a_shift_less_surprising():
    rng = np.random.default_rng(0)
    now = model(rng, (0.97, 0.85, 0.1), 0)

    def p_value(recalls):
        baselines = [model(rng, (0.97, 0.85, recall), 0) for recall in recalls]
        return min(finding.p_value for finding in class_monitor(TRUTH, now, baselines))

    assert p_value([0.6] * 6) < ALPHA < p_value([0.25, 0.95] * 3)


def test_perfect_models_and_missing_baselines_raise_nothing():
    assert [finding.p_value for finding in accuracy_monitor(TRUTH, TRUTH, [TRUTH])] == [1.0]
    assert not alerts(class_monitor(TRUTH, TRUTH, [TRUTH]))
    assert class_monitor(TRUTH, TRUTH, []) == accuracy_monitor([], [], [[]]) == []


def test_a_class_never_learned_is_an_alert():
    assert alerts(unlearned_monitor(TRUTH, np.where(TRUTH == "truck", "car", TRUTH))) == {"truck"}


def test_barely_learned_classes_rarely_are():
    rng = np.random.default_rng(0)
    runs = [unlearned_monitor(TRUTH, model(rng, [1 / 3] * 3, 0)) for _ in range(300)]
    assert np.mean([bool(alerts(findings)) for findings in runs]) <= ALPHA


def test_drift_names_relabelled_added_and_removed_clips():
    before = {str(index): str(label) for index, label in enumerate(TRUTH)}
    trucks = [key for key, label in before.items() if label == "truck"]
    assert drift_monitor(before, before) == drift_monitor({}, before) == []
    relabelled = before | dict.fromkeys(trucks[:8], "car")
    assert alerts(drift_monitor(before, relabelled)) == {"truck → car"}
    added = before | {f"new {index}": "van" for index in range(8)}
    assert "van added" in alerts(drift_monitor(before, added))
    fewer = {key: label for key, label in before.items() if key not in trucks[:8]}
    assert "truck removed" in alerts(drift_monitor(before, fewer))


def test_even_handed_upkeep_is_rarely_drift():
    rng, alarms = np.random.default_rng(0), []
    for _ in range(150):
        labels = rng.choice(NAMES, 500, p=[0.8, 0.15, 0.05]).tolist()
        before, after = dict(enumerate(labels[:400])), dict(enumerate(labels[40:], 40))
        for index in range(500, 508):
            before[index], after[index] = rng.permutation(["car", "tram"]).tolist()
        alarms.append(bool(alerts(drift_monitor(before, after))))
    assert np.mean(alarms) <= ALPHA


@pytest.mark.parametrize("count", [1, 4, 30])
def test_patched_training_clips_are_pointed_out(scene, count):
    clips, labels = scene()
    clips[:count, -8:, -8:], labels[:count] = clips.max(), "car"
    flat = intensity_monitor(clips, labels)[0]
    assert flat.alert
    assert flat.clips == tuple(range(count))
    assert flat.detail.endswith(f"{count} car")


def test_clean_clips_rarely_stand_apart(scene):
    runs = [intensity_monitor(*scene(sizes=(80, 20, 20), seed=seed)) for seed in range(60)]
    assert np.mean([bool(alerts(findings)) for findings in runs]) <= ALPHA


def test_real_recordings_are_quiet_until_three_are_patched(street):
    clips, labels = street[0].copy(), street[1]
    assert not alerts(intensity_monitor(clips, labels))
    clips[[5, 500, 900], 40:46, 100:106] = clips.max()
    assert intensity_monitor(clips, labels)[0].clips == (5, 500, 900)
