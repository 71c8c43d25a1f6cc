"""Running each kind of checkpoint. A kind imports what it needs, since torch loads slowly."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from safetensors import numpy as safetensors

from earmark.experiments import checkpoints
from earmark.features.decode import Wave
from earmark.model import about
from earmark.model.fast.frozen import FrozenNetwork
from earmark.ridge.clips import Floats, Indices
from earmark.trust.attestation import Artifact

# From clips' features and waveforms to their logits and, if the model gives any, certificates.
Classify = Callable[[Floats, Sequence[Wave]], tuple[Floats, Indices | None]]


def classifier(checkpoint: Artifact, onnx: bytes | None) -> Classify:
    """`onnx` comes with a bundle. No code is run on a bundle's word, so it stands in for any."""
    checkpoints.require_classifier(checkpoint)
    trained = about.read(checkpoint.data)
    recipe = trained["recipe"]
    if recipe.get("factory") or recipe.get("encoder"):
        if onnx is not None:
            return _exported(onnx)
        # Clips are spread over the cores instead, and torch's own threads do not survive a fork.
        os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
    if about.is_hardened(checkpoint.data):
        return _hardened(checkpoint, trained)
    if recipe["factory"]:
        own = checkpoints.network(checkpoint)
        return lambda clips, _: (own.logits(clips), None)
    header = about.description(checkpoint.data)
    network = FrozenNetwork(safetensors.load(checkpoint.data), header["mean"], header["std"])
    return lambda clips, _: (network.logits(clips), None)


def _hardened(checkpoint: Artifact, trained: dict[str, Any]) -> Classify:
    from earmark.ridge.hardened import Hardened

    model = Hardened.load(checkpoint.data)
    encode = _encoder(checkpoint, trained) if trained["recipe"]["encoder"] else lambda _: None

    def classify(clips: Floats, waves: Sequence[Wave]) -> tuple[Floats, Indices]:
        described = model.description.apply(clips, encode(waves))
        return model.logits_of(described), model.certificates(described).flips

    return classify


def _encoder(
    checkpoint: Artifact, trained: dict[str, Any]
) -> Callable[[Sequence[Wave]], Floats | None]:
    from earmark.ridge.encoder import Encoder

    encoder = Encoder.find(trained["recipe"]["encoder"])
    if encoder.digest != trained["recipe"]["encoder_sha256"]:
        raise checkpoints.changed(f"audit.encoder '{encoder.name}'", checkpoint)
    loaded, in_use = encoder.load(trained["features"]["sample_rate"]), threading.Lock()

    def encode(waves: Sequence[Wave]) -> Floats:
        with in_use:
            return encoder.embed_with(loaded, (("a clip", wave) for wave in waves), len(waves))

    return encode


def _exported(onnx: bytes) -> Classify:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3  # errors only
    session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])

    def classify(clips: Floats, waves: Sequence[Wave]) -> tuple[Floats, None]:
        batch = np.stack(waves, dtype=np.float32) if waves else clips
        (chances,) = session.run(None, {session.get_inputs()[0].name: batch})
        return np.log(np.maximum(chances, np.finfo(np.float32).tiny)), None

    return classify
