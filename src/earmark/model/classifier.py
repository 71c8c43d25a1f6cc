"""A trained model, from checkpoint bytes to logits."""

from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from earmark.errors import InputError
from earmark.model import checkpoint
from earmark.model.device import choose, isolated, runner
from earmark.model.inputs import chunks, normalised, read
from earmark.model.network import build, check_size
from earmark.model.recipe import Clips


class Classifier:
    def __init__(
        self, weights: dict[str, torch.Tensor], description: dict[str, Any], device: str
    ) -> None:
        self.classes: tuple[str, ...] = tuple(description["classes"])
        self.about: dict[str, str] = description["about"]
        self.mean: float = description["mean"]
        self.std: float = description["std"]
        self.shape: tuple[int, ...] = tuple(description["shape"])
        self._channels, self._factory = description["channels"], description["factory"]
        self._device = choose(device)
        with isolated(self._device):
            self.network = build(self._channels, self._factory, len(self.classes), self.shape)
        try:
            self.network.load_state_dict(weights)
        except RuntimeError as error:
            raise InputError(
                f"The checkpoint does not fit the network of model.factory '{self._factory}'. "
                f"Restore the code that it was trained with, or train it again.\n{error}"
            ) from error
        self.network.eval()
        self._frozen = None
        if self._factory is None and self._device.type == "cpu":
            from earmark.model.fast.frozen import FrozenNetwork  # A GPU needs no Numba.

            arrays = {name: tensor.numpy() for name, tensor in weights.items()}
            self._frozen = FrozenNetwork(arrays, self.mean, self.std)
        else:
            self._forward = runner(self.network, self._factory, self._device)

    @classmethod
    def load(cls, data: bytes, device: str = "cpu") -> Self:
        """Verify `data` first: a checkpoint made with a factory names code to import."""
        return cls(*checkpoint.unpack(data), device)

    def logits(self, clips: Clips) -> NDArray[np.float32]:
        """One row per clip of raw features, and one column per class."""
        if self._factory is None:
            check_size(self._channels, clips.shape[1:])
        logits = np.empty((len(clips), len(self.classes)), np.float32)
        with isolated(self._device), torch.no_grad():
            for indices in chunks(clips):
                if self._frozen:
                    logits[indices] = self._frozen.logits(clips[indices])
                    continue
                batch = normalised(read(clips, indices).to(self._device), self.mean, self.std)
                logits[indices] = self._forward(batch).cpu().numpy()
        return logits
