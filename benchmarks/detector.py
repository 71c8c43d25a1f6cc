"""How well the trigger detector does, over seeds 0 to 4, which fix the split and the patches."""

from collections import defaultdict

import numpy as np

from benchmarks.corpora import Corpus
from earmark import settings
from earmark.attacks import triggers
from earmark.audit.trigger import TriggerDetector


def rejections(corpus: Corpus, method: str) -> dict[str, float]:
    """The share of the test clips that is rejected, for each kind of stamp."""
    rejected, rate = defaultdict(list), corpus.extract.features.sample_rate
    tones = (triggers.tone(wave, settings.Tone(), rate) for wave in corpus.waves())
    toned = np.array([corpus.extract.spectrogram(wave) for wave in tones])
    for seed in range(5):
        splits = corpus.splits(method, seed)
        train, val, test = (corpus.features[splits == name] for name in ("train", "val", "test"))
        extremes = float(train.min()), float(train.max())
        cases = {"clean": test}
        for strength in (1, 0.5, 0.25):
            rng = np.random.default_rng(seed)
            cases[f"patch, strength {strength}"] = [
                triggers.patch(clip, _anywhere(rng, clip.shape, strength), extremes[1])
                for clip in test
            ]
        cases["blend"] = [triggers.blend(clip, settings.Blend(), extremes) for clip in test]
        cases["tone"] = toned[splits == "test"]
        detector = TriggerDetector.fit(train, val)
        for case, clips in cases.items():
            rejected[case].append(detector.flags(np.array(clips)).mean())
    return {case: float(np.mean(shares)) for case, shares in rejected.items()}


def _anywhere(rng: np.random.Generator, shape: tuple[int, ...], strength: float) -> settings.Patch:
    size = rng.integers(6, 25, 2)
    row, column = rng.integers(np.array(shape) - size + 1).tolist()
    return settings.Patch(size=size.tolist(), row=row, column=column, strength=strength)
