"""Approving the segments of long recordings, on synthetic audio."""

import numpy as np
import soundfile

from benchmarks.measure import Row, run, seconds
from benchmarks.workflow import GATE, RUN, gigabytes

RECORDINGS, EVENTS, RATE = 10, 5000, 48000
PITCH = {"owl": 400, "wren": 2500, "rail": 900}


def _write(data):
    """One-hour recordings of noise, with an event of 0.5 to 3 s in each equal stretch."""
    random, rows = np.random.default_rng(0), ["file,start,end,label"]
    stretch = 3600 * RECORDINGS / EVENTS
    for number in range(RECORDINGS):
        with soundfile.SoundFile(data / f"rec{number}.wav", "w", RATE, 1, "PCM_16") as file:
            for at in range(EVENTS // RECORDINGS):
                label, length = random.choice(list(PITCH)), round(random.uniform(0.5, 3), 2)
                wave = random.normal(0, 0.01, round(stretch * RATE))
                time = np.arange(round(length * RATE)) / RATE
                wave[RATE : RATE + len(time)] += 0.2 * np.sin(2 * np.pi * PITCH[label] * time)
                file.write(wave)
                start = at * stretch + 1
                rows.append(f"rec{number}.wav,{start:.2f},{start + length:.2f},{label}")
    (data / "events.csv").write_text("\n".join(rows))


def rows(scratch):
    data, project = scratch / "recordings", scratch / "segments"
    data.mkdir()
    _write(data)
    size = f"{EVENTS:,} events in {RECORDINGS} one-hour recordings"
    first = run(project, "earmark", "init", data)
    yield Row(f"`earmark init`, {size}", seconds(first.wall))
    cost = run(project, *RUN, GATE)
    assert f"Gate passed: {EVENTS:,} clips" in cost.printed
    work = f"Audio to approved features, {size}"
    yield Row(work, f"{seconds(cost.wall)}, {seconds(cost.cpu)} of CPU time")
    yield Row(f"{work}, memory of all processes", gigabytes(cost.together), target="1 GB")
