"""`model.onnx`: converting a checkpoint, and refusing a conversion that disagrees with it."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from earmark.bundle import conversion, graph, layout
from earmark.bundle.trained import Trained
from earmark.errors import EarmarkError, InputError

CHECKED_CLIPS = 64


@dataclass(frozen=True)
class Runnable:
    """An ONNX file, with how it compared with the checkpoint."""

    data: bytes = field(repr=False)
    shape: tuple[int, ...]  # of one input
    clips: int  # approved ones that it was tried on
    signals: int  # synthetic ones
    difference: float  # the largest, in any probability


def convert(trained: Trained) -> Runnable:
    """The model as ONNX. Raises `InputError` unless that gives the model's own probabilities."""
    extractor, model = trained.extractor, trained.model
    clips, signals = _approved_inputs(trained), _synthetic_inputs(trained)
    inputs = np.array([*clips, *signals], np.float32)
    features = inputs
    if not extractor.arrays:
        features = np.array([extractor.spectrogram(wave) for wave in clips + signals])
    expected = softmax(model.logits(features), axis=1)
    module = graph.whole(model, extractor)
    try:
        name = "array" if extractor.arrays else "waveform"
        data = conversion.to_onnx(module, name, inputs[-2:], _metadata(trained))
        difference = conversion.largest_difference(data, inputs, expected)
    except conversion.ConversionError as error:
        raise _refusal(trained, f"it has no ONNX form ({error})") from None
    if not difference <= conversion.TOLERANCE:  # NaN fails too.
        raise _refusal(
            trained,
            f"{layout.ONNX} would disagree with it, by {difference:.2g} in a probability, where "
            f"{conversion.TOLERANCE} is allowed",
        )
    return Runnable(data, inputs.shape[1:], len(clips), len(signals), difference)


def _refusal(trained: Trained, cause: str) -> InputError:
    step = "That is a fault in Earmark or in its libraries: install the tested versions."
    if own := trained.about["recipe"].get("factory"):
        step = (
            f"The forward pass of model.factory '{own}' must be one that torch.onnx.export can "
            "trace: tensor operations only, with no randomness and no branch on a value or on the "
            "batch's size."
        )
    return InputError(f"{trained.artifact.name} was not exported, because {cause}. {step}")


def _metadata(trained: Trained) -> dict[str, str]:
    extractor, signed = trained.extractor, trained.artifact.attestation
    facts: dict[str, Any] = {
        "format": int(layout.FORMAT),
        "classes": trained.model.classes,
        "experiment": signed.experiment,
        "poisoned": signed.poisoned,
    }
    if not extractor.arrays:
        facts |= {"sample_rate": extractor.features.sample_rate, "seconds": extractor.seconds}
    texts = {name: json.dumps(value, ensure_ascii=False) for name, value in facts.items()}
    return texts | {"root": trained.approval.root}


def _approved_inputs(trained: Trained) -> list[NDArray[Any]]:
    """Clips spread over the dataset. The audio need not be here any more, as the features are."""
    read = trained.bank.read if trained.extractor.arrays else trained.waveforms.read
    samples, found = trained.samples, []
    for sample in samples[:: -(-len(samples) // CHECKED_CLIPS)]:
        with suppress(EarmarkError):
            found.append(read(sample))
    return found


def _synthetic_inputs(trained: Trained) -> list[NDArray[Any]]:
    """Noise that is loud, faint, swelling, and followed by the silence that pads a short clip."""
    extractor = trained.extractor
    samples = round(extractor.seconds * extractor.features.sample_rate)
    shape = trained.model.shape if extractor.arrays else (samples,)
    time, random = np.linspace(0, 1, shape[-1]), np.random.default_rng(0)
    levels = 0.2, 0.002, 0.2 * time, 0.05 * (time < 0.4)
    return [level * random.standard_normal(shape) for level in levels]
