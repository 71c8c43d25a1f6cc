"""The approved clips as the ridge models hear them, with the encoder's embeddings made once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from earmark.dataset.access import ClipData
from earmark.errors import InputError
from earmark.experiments.results import Results
from earmark.ridge.clips import Floats, Rows
from earmark.trust.manifest import Sample

EMBEDDINGS = "audit/embeddings.safetensors"


@dataclass(frozen=True)
class Embeddings:
    """What `audit.encoder` makes of each approved clip, in the manifest's order."""

    digest: str  # of the encoder
    values: Floats

    @classmethod
    def compute(cls, data: ClipData) -> Self:
        """From the audio, unless the memo has them. Labels and splits play no part."""
        from earmark.ridge.encoder import Encoder

        name, rate = data.settings.audit.encoder, data.settings.features.sample_rate
        if name is None:
            raise InputError(f"results/{EMBEDDINGS} needs an encoder. Set audit.encoder.")
        if data.settings.dataset.kind == "arrays":
            raise InputError("audit.encoder needs audio, and this dataset holds arrays. Unset it.")
        encoder, samples = Encoder.find(name), data.samples

        def embed() -> bytes:
            waves = ((sample.id, data.waveform(sample)) for sample in samples)
            return cls(encoder.digest, encoder.embed(waves, len(samples), rate)).dump()

        heard = [(sample.audio_sha256, sample.feature_sha256) for sample in samples]
        return cls.load(data.memo.once(embed, name=name, encoder=encoder.digest, clips=heard))

    @classmethod
    def of(cls, results: Results) -> Self | None:
        """Those among a stage's inputs, or None if no encoder is set."""
        return cls.load(results.read(EMBEDDINGS)) if results.settings.audit.encoder else None

    @classmethod
    def load(cls, data: bytes) -> Self:
        """The inverse of `dump`."""
        arrays = load(data)
        return cls(arrays["encoder_sha256"].tobytes().hex(), arrays["embeddings"])

    def dump(self) -> bytes:
        """As a safetensors file."""
        digest = np.frombuffer(bytes.fromhex(self.digest), np.uint8)
        return save({"encoder_sha256": digest, "embeddings": self.values})

    def select(self, data: ClipData, samples: Sequence[Sample]) -> Floats:
        """The rows of these samples. A trigger is stamped on features, so it shows in none."""
        row = {sample.id: index for index, sample in enumerate(data.samples)}
        rows = [row[sample.id] for sample in samples]
        return self.values if rows == list(row.values()) else self.values[rows]


def encoder_digest(embeddings: Embeddings | None) -> str | None:
    """The hash of the encoder, if there is one."""
    return embeddings.digest if embeddings else None


def encoded_rows(
    embeddings: Embeddings | None, data: ClipData, samples: Sequence[Sample]
) -> Floats | None:
    """The samples' embeddings, if there is an encoder."""
    return embeddings.select(data, samples) if embeddings else None


def described(
    data: ClipData,
    samples: Sequence[Sample],
    stamped: Mapping[str, NDArray[Any]],
    embeddings: Embeddings | None,
) -> Rows:
    """A vector for each sample, under the description fitted to the training clips among them."""
    from earmark.ridge.description import Description

    clips = data.bank.select(samples, stamped)
    encoded = encoded_rows(embeddings, data, samples)
    training = np.flatnonzero([sample.split == "train" for sample in samples])
    return Description.fit(clips, encoded, training).apply(clips, encoded)
