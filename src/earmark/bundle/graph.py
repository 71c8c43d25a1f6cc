"""A model as one torch module, from a waveform or an array to class probabilities."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn
from torchaudio import transforms

from earmark.features.extract import Extractor
from earmark.features.logmel import STEPS_PER_DB
from earmark.model.classifier import Classifier
from earmark.model.inputs import normalised
from earmark.ridge.hardened import Hardened
from earmark.ridge.views import views
from earmark.settings import Features


class FrontEnd(nn.Module):
    """[batch, samples] to the features of `LogMel`.

    In float32, the bins beside a pure tone would be several dB off, so this is in float64 too.
    """

    def __init__(self, features: Features, samples: int) -> None:
        super().__init__()
        # torch's own reflection fails on a clip that is shorter than half of the FFT.
        half = features.n_fft // 2
        places = np.pad(np.arange(samples), half, "reflect")
        self.before, self.after = torch.tensor(places[:half]), torch.tensor(places[-half:])
        self.mel = transforms.MelSpectrogram(
            sample_rate=features.sample_rate,
            n_fft=features.n_fft,
            win_length=round(features.window_ms * features.sample_rate / 1000),
            hop_length=round(features.hop_ms * features.sample_rate / 1000),
            f_min=features.fmin,
            f_max=features.fmax,
            n_mels=features.mels,
            center=False,
            wkwargs={"dtype": torch.float64},
        ).double()
        self.decibels = transforms.AmplitudeToDB()

    def forward(self, waveform: torch.Tensor) -> torch.Tensor:
        edges = waveform.index_select(1, self.before), waveform.index_select(1, self.after)
        padded = torch.cat([edges[0], waveform, edges[1]], 1)
        steps = torch.round(self.decibels(self.mel(padded.double())) * STEPS_PER_DB)
        return steps.float() / STEPS_PER_DB


class NetworkLogits(nn.Module):
    def __init__(self, model: Classifier) -> None:
        super().__init__()
        self.network, self.mean, self.std = model.network, model.mean, model.std

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.network(normalised(features, self.mean, self.std))
        return logits


class HardenedLogits(nn.Module):
    def __init__(self, model: Hardened) -> None:
        super().__init__()
        # Folding the weights in saves a product with a matrix of landmarks × landmarks.
        whiten = model.description.whiten.astype("f8") @ model.weights
        self.description = replace(model.description, whiten=whiten.astype("f4"))

    def forward(self, features: Any) -> Any:
        found: list[Any] = [view for _, view in views(features)]
        side_by_side: Any = torch.hstack(found)
        return self.description.of_views(side_by_side)


def whole(model: Classifier | Hardened, extractor: Extractor) -> nn.Module:
    """The module to export. It takes what `extractor.fit` gives, or else the array."""
    features = extractor.features
    samples = round(extractor.seconds * features.sample_rate)
    front = [] if extractor.arrays else [FrontEnd(features, samples)]
    logits = HardenedLogits(model) if isinstance(model, Hardened) else NetworkLogits(model)
    return nn.Sequential(*front, logits, nn.Softmax(1)).eval()
