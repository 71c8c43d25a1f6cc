"""The corpora on which the audits are measured, with their features in memory."""

import csv
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from earmark import files, settings
from earmark.corpus import demo, split
from earmark.corpus.clips import Clip
from earmark.features.extract import Extractor


class Corpus:
    def __init__(self, name: str, folder: Path, rows: list[tuple[str, str, str]], seconds: float):
        """`rows` give each clip's file, label and group."""
        self.name, self.extract = name, Extractor(settings.Features(), seconds)
        self.clips = [Clip(file, file, label, group) for file, label, group in sorted(rows)]
        self.audio = [(folder / clip.file).read_bytes() for clip in self.clips]
        self.labels = np.array([clip.label for clip in self.clips])
        self.groups = np.array([clip.group for clip in self.clips])
        self.features = np.array([self.extract.spectrogram(wave) for wave in self.waves()])

    def waves(self) -> Iterator[np.ndarray]:
        return (self.extract.waveform(data, self.name) for data in self.audio)

    def splits(self, method: str, seed: int) -> np.ndarray:
        """Each clip's split, as the workflow would make it."""
        hashes = dict(zip((c.id for c in self.clips), map(files.sha256, self.audio), strict=True))
        family = split.relatives(self.clips, hashes)
        homes = split.assign(self.clips, family, settings.Split(method=method, seed=seed), {})
        return np.array([homes[clip.id] for clip in self.clips])


def street_vehicles(data: Path) -> Corpus:
    return _from_table("street-vehicles", data / "street-vehicles", "recordist")


def spoken_digits(data: Path) -> Corpus:
    folder = data / "spoken-digits"
    rows = [(path.name, *path.name.split("_")[:2]) for path in folder.glob("*.flac")]
    return Corpus("spoken-digits", folder, rows, 1.0)


def esc10(data: Path) -> Corpus:
    folder = data / "esc10"
    rows = [
        (f"{path.parent.name}/{path.name}", path.parent.name[6:], path.name.split("-")[1])
        for path in folder.glob("*/*.ogg")
    ]
    return Corpus("esc10", folder, rows, 5.0)


def synthetic_demo() -> Corpus:
    with tempfile.TemporaryDirectory() as folder:
        demo.write(Path(folder), 2400, 2.0, 0)
        return _from_table("synthetic demo", Path(folder), "group")


def _from_table(name: str, folder: Path, group: str) -> Corpus:
    table = csv.DictReader((folder / "clips.csv").read_text().splitlines())
    return Corpus(name, folder, [(row["file"], row["label"], row[group]) for row in table], 2.0)
