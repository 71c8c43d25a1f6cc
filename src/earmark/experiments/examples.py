"""Clips with and without a trigger, for a person to see and hear."""

import io
from typing import Any

import numpy as np
import polars as pl
import soundfile
from numpy.typing import NDArray

from earmark import tables
from earmark.attacks import triggers
from earmark.attacks.catalog import at_random
from earmark.attacks.scene import Scene
from earmark.dataset.access import ApprovedData
from earmark.experiments import plan
from earmark.features import decode
from earmark.trust.manifest import Sample

SOUNDS = 3


def _first_poisoned(data: ApprovedData) -> list[Sample]:
    pair, seed = data.settings.attack, data.settings.seeds[0]
    return at_random(Scene(data.split("train"), pair.victim, pair.target, seed, data))


def spectrograms(data: ApprovedData) -> dict[str, NDArray[Any]]:
    """The first clip that an attack poisons: clean, and with each trigger."""
    sample = _first_poisoned(data)[0]
    stamped = {each.name: each.stamp(data, sample) for each in plan.triggers(data.settings)}
    return {"clean": data.bank.read(sample), **stamped}


def tones(data: ApprovedData) -> tuple[dict[str, bytes], pl.DataFrame]:
    """WAV files with and without the tone, by name, and the SNR measured in those files."""
    victims, tone = _first_poisoned(data), data.settings.backdoor.tone
    rate = data.settings.features.sample_rate
    sounds, rows = dict[str, bytes](), []
    for number in range(1, SOUNDS + 1):
        sample = victims[(number - 1) % len(victims)]
        clean = data.waveform(sample)
        waves = {
            f"clean-{number}.wav": clean,
            f"tone-{number}.wav": triggers.tone(clean, tone, rate),
        }
        gain = 0.9 / (max(float(np.abs(wave).max()) for wave in waves.values()) or 1)
        sounds |= {name: decode.wav(wave * gain, rate) for name, wave in waves.items()}
        snr = triggers.snr_db(*(soundfile.read(io.BytesIO(sounds[name]))[0] for name in waves))
        rows.append({"example": number, "id": sample.id, "hertz": tone.hertz, "snr_db": snr})
    return sounds, tables.of_rows(rows)
