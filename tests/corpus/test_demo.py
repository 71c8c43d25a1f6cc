import csv
from collections import Counter

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from earmark.corpus import demo, synth
from earmark.features.logmel import LogMel
from earmark.settings import Features


def table(folder):
    return list(csv.DictReader((folder / "clips.csv").read_text().splitlines()))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


@given(st.integers(300, 1_000_000))
def test_classes_keep_the_studys_proportions(clips):
    counts = demo.class_counts(clips)
    assert sum(counts.values()) == clips
    assert all(abs(counts[label] - clips * n / 9690) <= 2.5 for label, n in demo.COUNTS.items())


def test_the_smallest_corpus_lists_every_clip_and_spreads_every_class(tmp_path):
    done = []
    demo.write(tmp_path, 300, 0.2, 0, progress=done.append)
    rows = table(tmp_path)
    assert sum(done) == 300
    assert {tmp_path / row["file"] for row in rows} == set(tmp_path.rglob("*.wav"))
    assert Counter(row["label"] for row in rows) == demo.class_counts(300)
    for label in demo.COUNTS:
        assert len({row["group"] for row in rows if row["label"] == label}) >= 7
    assert len(set(contents(tmp_path).values())) == 301


def test_the_seed_decides_the_bytes_and_the_worker_count_does_not(tmp_path):
    for name, seed, workers in [("one", 0, 1), ("two", 0, 2), ("other", 1, 1)]:
        demo.write(tmp_path / name, 60, 0.2, seed, workers=workers)
    assert contents(tmp_path / "one") == contents(tmp_path / "two")
    assert not set(contents(tmp_path / "one").values()) & set(contents(tmp_path / "other").values())


@pytest.mark.parametrize(
    ("rate", "channels", "seconds"), [(48000, 2, 2), (44100, 1, 0.33333), (16000, 1, 30)]
)
def test_clips_have_the_format_asked_for(tmp_path, rate, channels, seconds):
    demo.write(tmp_path, 2, seconds, 0, rate=rate, channels=channels)
    with soundfile.SoundFile(tmp_path / table(tmp_path)[0]["file"]) as clip:
        assert (clip.samplerate, clip.channels, clip.subtype) == (rate, channels, "PCM_16")
        assert clip.frames == round(rate * seconds)
        assert 0.001 < abs(clip.read()).max() < 0.99


def test_a_passing_tone_swells_and_falls_in_pitch_by_the_doppler_ratio(monkeypatch):
    siren = synth.Kind(1, (72, 72), 1, (0, 0), (900, 900), whine=(100, 100))
    monkeypatch.setitem(synth.FLEET, "Siren", (siren,))
    monkeypatch.setattr(synth, "_revving", lambda time, load: time)
    rng = np.random.default_rng(0)
    seconds = synth.pass_by("Siren", synth.Site.draw(rng), 12, rng).reshape(12, -1)
    coming, going = abs(np.fft.rfft(seconds[[0, -1]])).argmax(axis=1)
    assert coming / going == pytest.approx((343 + 20) / (343 - 20), abs=0.004)
    assert seconds.std(axis=1).max() > 3 * seconds[[0, -1]].std()


def test_classes_can_be_learnt_at_new_sites_but_overlap():
    rng, logmel = np.random.default_rng(0), LogMel(Features(mels=32))
    sites = [synth.Site.draw(rng) for _ in range(60)]
    clips = [(label, site) for site in range(60) for label in demo.COUNTS]
    spectra = np.array([logmel(synth.pass_by(c, sites[s], 0.5, rng)) for c, s in clips], float)
    labels, groups = zip(*clips, strict=True)
    predicted = cross_val_predict(
        make_pipeline(StandardScaler(), LogisticRegression(max_iter=500)),
        np.hstack([spectra.mean(axis=2), spectra.std(axis=2)]),
        np.array(labels),
        groups=groups,
        cv=GroupKFold(4),
    )
    assert 0.5 < balanced_accuracy_score(labels, predicted) < 0.95
