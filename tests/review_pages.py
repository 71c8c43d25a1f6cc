"""Review pages of made-up findings, and a curator at the keyboard."""

import base64
import csv
import hashlib
import io

import numpy as np
import pytest
import soundfile

from earmark.features import build
from earmark.project import Project
from earmark.report import review
from earmark.settings import Settings
from earmark.trust.ledger import Ledger
from earmark.trust.manifest import Sample

PITCH = {"owl": 300, "wren": 900, "crow": 1800}


def sample(name, label, split="train", group=""):
    digest = hashlib.sha256(name.encode()).hexdigest()
    return Sample(name, label, split, digest, digest, group)


def flagged(count, split="train"):
    """Wrens that sound like owls, most suspect first."""
    clips = (sample(f"{split}-{number}.wav", "wren", split) for number in range(count))
    return [review.Judged(each, "owl", 0.99 - at / 2000, True) for at, each in enumerate(clips)]


def settings(seconds, rate=8000):
    return Settings.model_validate(
        {
            "dataset": {"kind": "folders", "path": "data", "seconds": seconds},
            "features": {"sample_rate": rate, "fmax": rate / 2, "mels": 16, "window_ms": 4},
            "attack": {"victim": "owl", "target": "wren"},
        }
    )


def pitch(address):
    """The strongest frequency in the sound at a data: address."""
    wave, rate = soundfile.read(io.BytesIO(base64.b64decode(address.partition(",")[2])))
    return pytest.approx(np.abs(np.fft.rfft(wave)).argmax() * rate / len(wave), abs=5)


class Tones:
    """Each class is a tone, which is silent until the clip's last second."""

    def __init__(self, settings):
        self.extractor, self.features = build.extractor(settings), {}
        self.times = np.arange(round(8000 * settings.dataset.seconds)) / 8000

    def waveform(self, each):
        tone = np.sin(2 * np.pi * PITCH.get(each.label, 500) * self.times)
        return 0.1 * tone * (self.times > self.times[-1] - 1)

    def read(self, each):
        if each.label not in self.features:
            self.features[each.label] = self.extractor.spectrogram(self.waveform(each))
        return self.features[each.label]


def write(path, clips, labels=PITCH, root="a" * 64, dataset="birds", seconds=0.5, tones=Tones):
    """A screening's page, with four approved clips of each of the labels."""
    trusted = [sample(f"{label}/{number}.wav", label) for label in labels for number in range(4)]
    provenance = {"dataset": dataset, "root": root, "synthetic": True}
    findings = review.Findings("screen", "suspect", ["Made up."], clips, trusted, provenance)
    chosen = settings(seconds)
    made, ledger = tones(chosen), Ledger(Project(path.parent, path.parent / "home"))
    path.write_bytes(review.page(findings, review.Source(ledger, chosen, made, made.waveform)))
    return path


class Curator:
    """One tab with a review page in it."""

    def __init__(self, profile, page):
        self.tab, self.folder = profile.new_page(), page.parent
        self.tab.goto(page.as_uri())

    def press(self, *keys):
        for key in keys:
            self.tab.keyboard.press(key)

    def reads(self, part):
        return self.tab.inner_text(f"#{part}")

    def choose(self, typed):
        self.press("c")
        self.tab.keyboard.insert_text(typed)
        self.press("Enter")

    def open(self, name):
        self.tab.locator("#list button").filter(has=self.tab.get_by_text(name, exact=True)).click()

    def download(self, path=None):
        with self.tab.expect_download() as download:
            self.tab.get_by_role("button", name="Download").press("Enter")
        download.value.save_as(path := path or self.folder / download.value.suggested_filename)
        return path

    def decisions(self):
        """By id, the action in a download, and for `relabel` the class."""
        rows = csv.DictReader(io.StringIO(self.download().read_text("utf-8-sig")), delimiter="\t")
        return {r["id"]: r["suggested"] if r["action"] == "relabel" else r["action"] for r in rows}

    def load(self, path):
        with self.tab.expect_file_chooser() as chooser:
            self.tab.get_by_role("button", name="Load a saved file").click()
        chooser.value.set_files(path)
        self.tab.locator("#loaded", has_text=path.name).wait_for()
        return self.reads("loaded")

    def hears(self):
        """The sound that is playing, once it has begun: its address and its length."""
        for _ in range(200):  # Waiting inside the page would need eval, which its policy forbids.
            src, time, length = self.tab.eval_on_selector(
                "audio", "it => [it.src, it.currentTime, it.duration]"
            )
            if time:
                return src, length
            self.tab.wait_for_timeout(50)
        raise AssertionError("Nothing plays.")
