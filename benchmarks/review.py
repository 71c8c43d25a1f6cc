"""The size of a review page with 500 flagged clips, and how soon Chromium can use it.

    python -m benchmarks.review [SECONDS…]

The clips are stretches of street-vehicles, under EARMARK_TEST_DATA, joined end to end.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from playwright.sync_api import sync_playwright
from tabulate import tabulate

from earmark.features import build, decode
from earmark.project import Project
from earmark.report import review
from earmark.settings import Settings
from earmark.trust.ledger import Ledger
from earmark.trust.manifest import Sample

CLIPS, SOUNDS = 500, 20
DECIDE = """() => {
    const start = performance.now();
    document.getElementById("keep").click();
    document.body.offsetHeight;
    return performance.now() - start;
}"""


def write(path, recordings, seconds):
    """Write the page, and return the CPU time that took, apart from decoding and features."""
    dataset = {"kind": "folders", "path": "data", "seconds": seconds}
    attack = {"victim": "bus", "target": "car"}
    settings = Settings.model_validate({"dataset": dataset, "attack": attack})
    extractor = build.extractor(settings)

    @cache
    def wave(sound):
        parts = [decode.audio(each.read_bytes(), each.name) for each in recordings[sound::SOUNDS]]
        return extractor.fit(np.concatenate([samples for samples, _ in parts]), parts[0][1])

    features = [extractor.spectrogram(wave(sound)) for sound in range(SOUNDS)]
    samples = [
        Sample(f"{at}.flac", "car" if at < CLIPS + 3 else "bus", "train", "", str(at))
        for at in range(CLIPS + 6)
    ]
    clips = [review.Judged(each, "bus", 0.9, True) for each in samples[:CLIPS]]
    provenance = {"dataset": path.stem, "root": "0" * 64, "synthetic": False}
    source = review.Source(
        Ledger(Project(path.parent, path.parent / "home")),
        settings,
        SimpleNamespace(read=lambda each: features[int(each.feature_sha256) % SOUNDS]),
        lambda each: wave(int(each.feature_sha256) % SOUNDS),
    )
    start = time.process_time()
    findings = review.Findings("audit", "suspect", [], clips, samples[CLIPS:], provenance)
    path.write_bytes(review.page(findings, source))
    return time.process_time() - start


def use(browser, path):
    """The seconds until the page has loaded, and the median milliseconds for a decision."""
    with browser.new_context(offline=True) as profile:
        tab = profile.new_page()
        tab.goto(path.as_uri())
        loaded = tab.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart")
        assert tab.locator("#list button").count() == CLIPS
        return loaded / 1000, statistics.median(tab.evaluate(DECIDE) for _ in range(21))


def main():
    recordings = sorted(Path(os.environ["EARMARK_TEST_DATA"]).glob("street-vehicles/*/*.flac"))
    rows = []
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for seconds in map(float, sys.argv[1:] or (2, 10, 60)):
            written = write(path := Path(folder) / f"{seconds:g}.html", recordings, seconds)
            opened = np.median([use(browser, path) for _ in range(3)], 0)
            rows.append([seconds, path.stat().st_size / 1e6, written, *opened])
    titles = "Clip, s", "Page, MB", "Written, CPU s", "Loaded, s", "A decision, ms"
    print(tabulate(rows, titles, "github", floatfmt=".3g"))


if __name__ == "__main__":
    main()
