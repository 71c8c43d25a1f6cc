"""Classifying new clips exactly as a model's training clips were prepared."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from earmark import factory
from earmark.audit import detector
from earmark.corpus import walk
from earmark.corpus.names import ARRAYS, AUDIO
from earmark.errors import DigestError, InputError
from earmark.features import build
from earmark.features.extract import Extractor
from earmark.model import about
from earmark.model.classifier import Classifier
from earmark.progress import log
from earmark.settings import Features
from earmark.trust import attestation
from earmark.trust.attestation import Artifact
from earmark.trust.ledger import Ledger
from earmark.tsv import Row

_BATCH = 128


def _clips_in(paths: Sequence[Path], suffixes: tuple[str, ...]) -> list[Path]:
    found = []
    for path in paths:
        inside = [path / name for name, _ in walk.files(path) if name.lower().endswith(suffixes)]
        if path.is_dir() and not inside:
            raise InputError(f"{path} holds no clips that this model reads. Name another folder.")
        found += sorted(inside) or [path]
    return found


def predict(ledger: Ledger, model: Artifact, paths: Sequence[Path]) -> tuple[list[Row], list[str]]:
    """A row for each clip that can be read, and a line for each that cannot."""
    trained, approval = about.read(model.data), attestation.approval_of(model, ledger)
    extract = Extractor(Features(**trained["features"]), trained["seconds"], trained["arrays"])
    if build.probe(extract) != approval.probe:
        raise DigestError(
            f"The spectrogram code no longer computes what it did at approval {approval.index}. "
            "Install Earmark again, or see `earmark diff` and approve and train anew."
        )
    own = trained["recipe"]["factory"]
    if factory.digest(own) != trained["factory_code"]:
        raise DigestError(
            f"The code of model.factory '{own}' is missing, or has changed since {model.name} "
            "was trained. Restore it, or train again."
        )
    if trained["recipe"]["band"]:
        raise InputError(f"{model.name} only votes in a certificate. Name results/clean/seed-0.")
    if approval != ledger.latest(approval.dataset):
        log.warning(f"This model is from approval {approval.index}, which a later one replaced.")
    factory.expose(own)
    classifier, stamps = Classifier.load(model.data), detector.for_approval(ledger, approval)
    rows: list[Row] = []
    problems = []

    def features(path: Path) -> NDArray[Any] | None:
        try:
            array = extract(build.read_clip(path, str(path)), str(path))
            if array.shape != classifier.shape:
                raise InputError(
                    f"{path} has shape {array.shape}, not {classifier.shape}. Resize it."
                )
        except InputError as error:
            problems.append(str(error))
            return None
        return array

    clips = _clips_in(paths, ARRAYS if trained["arrays"] else AUDIO)
    for start in range(0, len(clips), _BATCH):
        read = [(path, features(path)) for path in clips[start : start + _BATCH]]
        if good := [(path, array) for path, array in read if array is not None]:
            batch = np.stack([array for _, array in good])
            chances, flags = softmax(classifier.logits(batch), axis=1), stamps.flags(batch)
            rows += [
                {
                    "file": str(path),
                    "label": classifier.classes[chance.argmax()],
                    "probability": round(float(chance.max()), 4),
                    "trigger": bool(flag),
                    "probabilities": dict(zip(classifier.classes, chance.tolist(), strict=True)),
                }
                for (path, _), chance, flag in zip(good, chances, flags, strict=True)
            ]
    return rows, problems
