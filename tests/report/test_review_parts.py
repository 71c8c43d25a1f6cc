"""What goes on the review page: which clips, their pictures, and typical ones."""

import io
import json
import re
from types import SimpleNamespace

import numpy as np
import pytest
import review_pages
import soundfile
from desks import Desk
from PIL import Image
from review_pages import flagged, sample

from earmark import tsv
from earmark.dataset import policy
from earmark.experiments.suspects import REVIEWED
from earmark.report import review_media
from earmark.report.review import Judged, Source
from earmark.report.review_typical import typical_clips
from earmark.trust.ledger import Ledger


def listed(path, clips):
    text = review_pages.write(path / "page.html", clips).read_text()
    data = json.loads(re.search('id="data">(.*?)</script>', text)[1])
    return [(clip["section"], clip["id"]) for clip in data["clips"]]


def test_the_page_holds_the_top_suspects_and_every_flagged_or_noted_clip(tmp_path):
    others = [Judged(sample(f"{at}.wav", "owl"), "wren", 0.45 - at / 1000) for at in range(40)]
    low = Judged(sample("low.wav", "owl"), "wren", 0.21, True)
    odd = Judged(sample("odd.wav", "owl"), "wren", 0.0, notes=["It is odd."])
    assert listed(tmp_path, [odd, low, *others[::-1], *flagged(1)]) == [
        *(("flagged", "train-0.wav"), ("flagged", "low.wav"), ("noted", "odd.wav")),
        *(("next", f"{at}.wav") for at in range(REVIEWED - 1)),
    ]
    assert listed(tmp_path, []) == []


@pytest.mark.parametrize(
    ("shape", "pixels"), [((16, 20), (16, 20)), ((128, 6001), (128, 501)), ((2000, 1), (250, 1))]
)
def test_a_picture_has_the_last_row_on_top_and_loses_no_bright_mark(shape, pixels):
    clip = np.zeros(shape, np.float16)
    clip[-1, -1] = 1
    brightness = np.array(Image.open(io.BytesIO(review_media.picture(clip))).convert("L"))
    assert brightness.shape == pixels
    assert np.argwhere(brightness == brightness.max()).tolist() == [[0, pixels[1] - 1]]


@pytest.mark.parametrize("rate", [1000, 11025, 44100, 250_000])
@pytest.mark.parametrize("lossless", [0, 10**9])
def test_a_sound_keeps_its_pitch_at_any_sample_rate(rate, lossless, monkeypatch):
    monkeypatch.setattr(review_media, "LOSSLESS_SAMPLES", lossless)
    settings = review_pages.settings(1, rate)
    tone = 0.01 * np.sin(2 * np.pi * 200 * np.arange(rate) / rate)
    source = Source(None, settings, SimpleNamespace(read=lambda _: np.eye(4)), lambda _: tone)
    (made,), again = (review_media.Media(source, [sample("a", "owl")], []).files for _ in "12")
    assert made["sound"].startswith("data:audio/flac" if lossless else "data:audio/mpeg")
    assert review_pages.pitch(made["sound"]) == 200
    assert [made] == again


def test_typical_clips_come_from_several_groups_and_pass_over_wrong_labels():
    random = np.random.default_rng(0)
    honest = [sample(f"{at}.wav", "owl", group=f"site {at % 4}") for at in range(32)]
    flipped = [sample(f"flip-{at}.wav", "owl", group="supplier") for at in range(14)]
    features = {s: random.normal(5 * (s in flipped), 1, (8, 8)) for s in honest + flipped}
    typical = typical_clips(list(features), features.__getitem__)["owl"]
    assert set(typical) < set(honest) and len({each.group for each in typical}) == 3


def test_a_dropped_segment_is_read_from_its_recording_and_a_stale_repair_is_none(tmp_path):
    desk, random = Desk(tmp_path).create(), np.random.default_rng(0)
    rows = []
    for at in range(12):
        soundfile.write(desk.data / f"{at}.wav", random.normal(0, 0.1, 16000), 16000)
        row = {"file": f"{at}.wav", "label": ("owl", "wren")[at % 2], "site": at}
        rows += [row | {"from": start, "to": start + 0.5} for start in (0.0, 0.5)]
    desk.write_rows(rows)
    columns = {"start": "from", "end": "to"}
    desk.configure({"dataset": {"kind": "table", "seconds": 0.5, "columns": columns}})
    ledger = Ledger(desk.project)
    first, _, second, *_ = policy.data_now(ledger, desk.settings, 1).samples
    shown = [[each.id, "drop", each.audio_sha256] for each in (first, second)]
    (tmp_path / "drop.tsv").write_bytes(tsv.dump_cells(["id", "action", "audio_sha256"], shown))
    desk.do("repair", tmp_path / "drop.tsv")
    desk.edit_row("1.wav", label="owl")

    source = Source(ledger, desk.settings, None, None)
    (dropped,) = source.dropped()
    assert list(source.repairs) == [dropped.id] == [first.id]
    assert np.allclose(source.sound(dropped), soundfile.read(desk.data / "0.wav")[0][:8000])
    assert source.features(dropped).shape == (128, 51)
