"""The demo corpus: synthetic pass-bys as real WAV files, with an annotation table."""

import wave
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from earmark import parallel
from earmark.corpus import synth
from earmark.features.resample import resample

# Table 1 of the study.
COUNTS = {"Car": 8100, "Tram": 600, "Truck": 260, "Bus": 260, "Motorcycle": 250, "Bicycle": 220}
TABLE = "clips.csv"

_SESSION_CLIPS = 20
_FEWEST_SESSIONS = 20

Row = tuple[str, str, str]


def class_counts(clips: int) -> dict[str, int]:
    """COUNTS scaled to `clips` in all. Cars take up the rounding."""
    counts = {label: round(clips * n / sum(COUNTS.values())) for label, n in COUNTS.items()}
    counts["Car"] += clips - sum(counts.values())
    return counts


def write(
    folder: Path,
    clips: int,
    seconds: float,
    seed: int,
    *,
    rate: int = 16000,
    channels: int = 1,
    workers: int = 1,
    progress: Callable[[int], None] | None = None,
) -> None:
    """Write the clips and their table. `progress` is told how many more clips are done."""
    labels = [label for label, count in class_counts(clips).items() for _ in range(count)]
    # Dealt like cards, so that even a rare class reaches enough sessions to be split by them.
    count = min(clips, max(_FEWEST_SESSIONS, clips // _SESSION_CLIPS))
    hands = [labels[first::count] for first in range(count)]
    sessions = [hands[index] for index in np.random.default_rng(seed).permutation(count)]
    folder.mkdir(parents=True, exist_ok=True)
    record = partial(_write_session, folder, seconds, seed, rate, channels)
    rows: list[Row] = [("file", "label", "group")]
    for written in parallel.in_processes(lambda n: record(n, sessions[n]), range(count), workers):
        rows += written
        if progress:
            progress(len(written))
    (folder / TABLE).write_bytes("".join(",".join(row) + "\n" for row in rows).encode())


def _write_session(
    folder: Path, seconds: float, seed: int, rate: int, channels: int, index: int, labels: list[str]
) -> list[Row]:
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[index]))
    site, group = synth.Site.draw(rng), f"session-{index:04d}"
    (folder / group).mkdir(exist_ok=True)
    rows = []
    for number, label in enumerate(rng.permutation(labels).tolist()):
        sound = resample(synth.pass_by(label, site, seconds, rng), synth.RATE, rate)
        pcm = np.rint(np.clip(sound[: round(seconds * rate)], -1, 1) * 32767).astype(np.int16)
        # The microphones stand in a row, so each hears the street one sample after the last.
        frames = np.stack([np.roll(pcm, channel) for channel in range(channels)], axis=1)
        name = f"{group}/{number:02d}.wav"
        with (folder / name).open("wb") as file, wave.open(file, "wb") as out:
            out.setparams((channels, 2, rate, len(frames), "NONE", ""))
            out.writeframes(frames.tobytes())
        rows.append((name, label, group))
    return rows
