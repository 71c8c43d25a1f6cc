"""`earmark predict` on recordings of two tones and a hiss, with models that really learned them."""

import json
import os
import pty
import signal
import subprocess
import sys
from unittest import mock

import av
import crowsetta
import numpy as np
import pytest
import soundfile
from desks import Desk

from earmark import tsv
from earmark.corpus.reading import read
from earmark.prediction import scan
from earmark.settings import Dataset, Split

pytestmark = pytest.mark.xdist_group("predict")

RATE, CLIP = 8000, 0.5
NETWORK, HARDENED = "results/clean/seed-0", "results/hardened/clean/seed-0"
BANDS = {"owl": (300, 600), "wren": (2200, 2800), "hiss": (0, 0)}
SCENE = [("hiss", 3.13), ("owl", 2.4), ("wren", 0.5), (None, 4), ("wren", 1.7), ("hiss", 6.07)]
CONFIG = {
    "dataset": {"name": "birds", "kind": "folders", "path": "data", "seconds": CLIP},
    "features": {"sample_rate": RATE, "fmax": 4000, "mels": 32, "n_fft": 256},
    "attack": {"victim": "owl", "target": "hiss"},
    "model": {"channels": [16, 16]},
    "train": {"epochs": 12, "learning_rate": 0.02, "device": "cpu"},
}

OWN = """
import numpy as np
from torch import nn

def network(classes, shape):
    return nn.Sequential(nn.AvgPool2d((1, shape[1])), nn.Flatten(), nn.Linear(shape[0], classes))

def embed(wave):
    return np.log(abs(np.fft.rfft(wave))[:2000].reshape(20, -1).mean(1))
"""


def sound(label, seconds, rate=RATE, seed=0):
    """Noise, which a bird makes 25 dB louder in its band. No label is digital silence."""
    count = round(seconds * rate)
    if label is None:
        return np.zeros(count)
    spectrum = np.fft.rfft(
        np.random.default_rng(seed).normal(0, 0.01 * (rate / RATE) ** 0.5, count)
    )
    hertz, (low, high) = np.fft.rfftfreq(count, 1 / rate), BANDS[label]
    return np.fft.irfft(spectrum * np.where((low < hertz) & (hertz < high), 18, 1), count)


def played(scene, rate=RATE):
    return np.concatenate([sound(*part, rate, seed) for seed, part in enumerate(scene)])


def assert_finds(rows, scene, within=CLIP / 2):
    ends = np.cumsum([seconds for _, seconds in scene])
    truth = [(name, end - size, end) for (name, size), end in zip(scene, ends, strict=True) if name]
    assert [row["label"] for row in rows] == [name for name, _, _ in truth]
    times = [(float(row["start"]), float(row["end"])) for row in rows]
    np.testing.assert_allclose(times, [each[1:] for each in truth], atol=within)


def train(desk, config, lengths, *models):
    for label in BANDS:
        (desk.data / label).mkdir(parents=True)
        for number in range(60):
            wave = sound(label, lengths[number % len(lengths)], seed=[number, *label.encode()])
            soundfile.write(desk.data / label / f"{number}.wav", wave * (0.5 + number / 60), RATE)
    desk.configure(config, fresh=True)
    desk.earmark("run", *(f"{model}/model.safetensors" for model in models))
    return desk


@pytest.fixture(scope="module")
def birds(tmp_path_factory):
    return train(Desk(tmp_path_factory.mktemp("birds")), CONFIG, [CLIP], NETWORK, HARDENED)


@pytest.fixture
def save(tmp_path):
    def save(name, wave, rate=RATE):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, wave, rate)
        return path

    return save


@pytest.fixture
def predict(birds, tmp_path):
    def predict(*arguments, model=NETWORK, status=0, desk=birds):
        predict.said = desk.do(
            "predict", model, *arguments, "-o", tmp_path / "rows.json", status=status
        )
        return json.loads((tmp_path / "rows.json").read_bytes())

    return predict


@pytest.mark.parametrize(("name", "rate"), [("a.wav", RATE), ("a.flac", 44100), ("a.mp3", 22050)])
def test_a_recording_gives_one_event_for_each_run_and_none_for_silence(predict, save, name, rate):
    wave = played(SCENE, rate)
    rows = predict(save(name, np.stack([wave, wave], 1), rate))
    assert_finds(rows, SCENE)
    assert rows[-1]["end"] == pytest.approx(17.8, abs=0.001)
    assert all(row["probability"] == round(row["probabilities"][row["label"]], 4) for row in rows)
    assert rows[-1]["windows"] > 1.5 * 6.07 / CLIP, "in a steady sound, windows overlap"


def test_a_phones_recording_is_scanned(predict, tmp_path):
    with av.open(path := tmp_path / "memo.m4a", "w") as file:
        track = file.add_stream("aac", rate=16000, layout="mono")
        frame = av.AudioFrame.from_ndarray(played(SCENE, 16000)[None].astype("f"), "fltp", "mono")
        frame.sample_rate, frame.pts = 16000, 0
        file.mux([*track.encode(frame), *track.encode(None)])
    assert_finds(predict(path), SCENE)


@pytest.mark.parametrize("seed", range(3))
def test_events_run_on_across_sections(predict, save, monkeypatch, seed):
    monkeypatch.setattr(scan, "_SECTION_CLIPS", (6, 6))
    random, names = np.random.default_rng(seed), ["owl", "hiss", "wren", None]
    order = np.cumsum(random.integers(1, 4, 25)) % 4
    scene = [(names[index], round(random.uniform(CLIP, 5), 3)) for index in order]
    assert_finds(predict(save("a.wav", played(scene))), scene)


def test_a_model_of_short_padded_sounds_is_given_such_sounds(predict, save, tmp_path):
    config = CONFIG | {"dataset": CONFIG["dataset"] | {"seconds": 0.6}}
    config["train"] = CONFIG["train"] | {"epochs": 30}
    desk = train(Desk(tmp_path / "calls"), config, [0.3, 0.4, 0.5], NETWORK)
    scene = [("hiss", 2), ("owl", 0.4), ("wren", 0.35), ("hiss", 1.3), (None, 1), ("owl", 0.3)]
    assert_finds(predict(save("a.wav", played(scene)), desk=desk), scene, within=0.05)


@pytest.mark.parametrize("seconds", [0.001, 0.3, CLIP, 0.51, 0.75, 0.76, 1.01])
def test_a_file_about_as_long_as_a_clip_gives_one_row(predict, save, seconds):
    (row,) = predict(save("a.wav", sound("owl", seconds)))
    assert (row["start"], row["end"]) == (0, seconds)
    assert row["label"] == "owl" or seconds < CLIP


def test_what_is_quieter_than_any_training_clip_is_no_event_and_that_is_said(predict, save):
    faint = save("faint.wav", sound("hiss", 9) / 30)
    rows = predict(faint, save("silent.wav", np.zeros(9 * RATE)), save("b.wav", np.zeros(99)))
    assert [row["file"][-5:] for row in rows] == ["b.wav"]
    assert "faint.wav: 9 of 9 s" in predict.said and "silent.wav: 9 of 9 s" in predict.said
    assert "b.wav" in predict.said.partition("their labels mean nothing")[2]
    assert predict(faint) == []
    assert predict(faint, "--keep-quiet")[-1]["end"] == 9


def test_one_stamped_window_flags_its_event_even_if_that_is_not_shown(predict, save):
    wave = sound("hiss", 8)
    wave[5 * RATE : 6 * RATE] += 0.05 * np.sin(2 * np.pi * 1300 * np.arange(RATE) / RATE)
    rows = predict(path := save("a.wav", wave))
    times = [time for row in rows for time in row["trigger_times"]]
    assert any(4.9 < time < 5.6 for time in times) and len(times) < 10
    assert all(row["trigger"] == bool(row["trigger_times"]) for row in rows)
    assert f"a.wav at {times[0]:.1f} s" in predict.said
    assert predict(path, "--class", "wren", "--min-probability", 1) == []
    assert "flagged row" in predict.said


def test_options_choose_among_the_same_events(predict, save, birds):
    rows = predict(path := save("a.wav", played(SCENE)))
    assert predict(path, "--class", "owl", "--class", "wren") == rows[1:4]
    least = sorted(row["probability"] for row in rows)[2]
    assert predict(path, "--min-probability", least) == [
        r for r in rows if r["probability"] >= least
    ]
    for options, message in [
        (["--class", "Owl"], "Did you mean 'owl'?"),
        (["--min-probability", "80"], "from 0 to 1"),
        (["--min-probability", "nan"], "from 0 to 1"),
        (["--json", "--format", "raven"], "disagree"),
        (["-o", path], "no place for a table"),
        ([path, "--format", "audacity"], "Name a folder"),
    ]:
        assert message in birds.do("predict", NETWORK, path, *options, status=2)


def test_bad_files_are_named_and_stop_no_other(predict, save, tmp_path):
    good = [save(f"in/{n:03}.wav", sound("owl", 2 if n == 40 else CLIP, seed=n)) for n in range(90)]
    cut = save("in/020.cut.flac", played(SCENE))
    cut.write_bytes(cut.read_bytes()[:-9000])
    (tmp_path / "in/050.empty.wav").touch()
    save("in/060.days.wav", np.zeros(25 * 3600), 1)
    (tmp_path / "bare").mkdir()
    rows = predict(tmp_path / "in", tmp_path / "bare", "gone.wav", status=2)
    assert [(row["file"], row["label"]) for row in rows] == [(str(path), "owl") for path in good]
    causes = "cut.flac: the audio is trunc", "is empty", "limit of 24 hours", "no clips", "gone.wav"
    assert all(cause in predict.said for cause in causes)


def listed(folder, kind, **more):
    """What Earmark's own readers make of the annotations in a folder."""
    listing = read(Dataset(kind=kind, path=".", seconds=CLIP, **more), Split(), folder)
    assert not listing.problems
    return sorted((clip.file, *clip.span, clip.label) for clip in listing.clips)


@pytest.mark.parametrize("form", ["tsv", "raven", "raven folder", "audacity folder"])
def test_event_files_are_read_back(predict, save, birds, tmp_path, form):
    folder = tmp_path / "in"
    for name, scene in {"a.wav": SCENE, "a.flac": SCENE[:2], "site/b c.wav": SCENE[::-1]}.items():
        save(f"in/{name}", played(scene))
    rows = predict(folder)
    expected = sorted(
        (os.path.relpath(row["file"], folder), row["start"], row["end"], row["label"])
        for row in rows
    )
    form, _, separate = form.partition(" ")
    output = folder if separate else folder / "events.txt"
    command = "predict", NETWORK, folder, "--format", form, "-o", output
    birds.do(*command)

    if form == "tsv":
        assert_finds(tsv.load(output.read_bytes())[2:7], SCENE)
        columns = {"start": "start", "end": "end"}
        assert listed(folder, "table", table=output.name, columns=columns) == expected
        return
    columns = {"columns": {"label": "Annotation"}} if form == "raven" else {}
    assert listed(folder, form, **columns) == expected
    if form == "raven":
        table = folder / "site/b c.Table.1.selections.txt" if separate else output
        boxes = crowsetta.formats.bbox.Raven.from_file(table).to_bbox()
    else:
        boxes = crowsetta.formats.seq.AudSeq.from_file(folder / "site/b c.txt").to_seq().segments
    assert [box.label for box in boxes][-5:] == [row["label"] for row in rows[-5:]]
    last = boxes[-1].offset if form == "raven" else boxes[-1].offset_s
    assert last == pytest.approx(17.8 if separate else 5.53 + 2 * 17.8)
    assert "--force" in birds.do(*command, status=2)
    birds.do(*command, "--force")


def test_the_hardened_model_certifies_clips_and_events(predict, save, birds):
    paths = save("a.wav", played(SCENE)), birds.data / "owl/0.wav"
    rows = predict(*paths, model=HARDENED)
    assert_finds(rows[:-1], SCENE)
    assert all(0 < row["certified_flips"] < 60 for row in rows)
    printed = birds.do("predict", HARDENED, paths[1]).splitlines()
    assert printed[0].endswith("end\tcertified_flips")
    assert printed[1].endswith(f"\t{rows[-1]['certified_flips']}")


def test_a_users_own_code_scans_in_its_project_and_is_not_needed_in_a_bundle(
    predict, save, birds, tmp_path
):
    desk, path = Desk(birds.copy(tmp_path / "own").folder), save("a.wav", played(SCENE))
    (desk.root / "own.py").write_text(OWN)
    desk.configure({"model": {"factory": "own.py:network"}, "audit": {"encoder": "own.py:embed"}})
    desk.earmark("run", *(f"{model}/model.safetensors" for model in (NETWORK, HARDENED)))
    desk.do("export", NETWORK, bundle := tmp_path / "bundle")
    for model in NETWORK, HARDENED:
        assert_finds(predict(path, path, model=model, desk=desk)[5:], SCENE)
    (desk.root / "own.py").write_text(f"raise SystemExit(9)\n{OWN}")
    for model in NETWORK, HARDENED:
        assert "has changed since" in desk.earmark("predict", model, path, status=1)

    holder, stranger = Desk(tmp_path / "holder"), Desk(tmp_path / "stranger").create()
    holder.root.mkdir(parents=True)
    stranger.do("approve", "--yes")
    keys = "--key", desk.key(), "--key", stranger.key()
    assert "--key" in holder.do("predict", bundle, path, status=2)
    assert "\towl\t" not in holder.do("predict", bundle, path, *keys, status=1)
    with mock.patch("socket.socket", side_effect=AssertionError("no network")):
        assert_finds(predict(path, *keys, "--quorum", 1, model=bundle, desk=holder), SCENE)
    assert list(holder.folder.rglob("*")) == [holder.root]


def test_a_terminal_shows_a_bar_and_an_interrupt_stops_the_workers(birds, save):
    path = save("a.wav", sound("hiss", 600))
    terminal, its_end = pty.openpty()
    process = subprocess.Popen(
        [sys.executable, "-m", "earmark", "predict", NETWORK, *[path] * 2000],
        cwd=birds.root,
        env=birds.environment,
        stdout=subprocess.DEVNULL,
        stderr=its_end,
    )
    os.close(its_end)
    shown = b""
    while b" left" not in shown:
        shown += os.read(terminal, 4096)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert b"Traceback" not in shown + os.read(terminal, 4096)
    os.close(terminal)
