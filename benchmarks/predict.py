"""`earmark predict` from a bundle, beside a loop over that bundle's model.onnx. Synthetic audio.

The audio is 16 kHz mono, so that the loop need not resample. Times include start-up.
"""

import shutil
import sys

import numpy as np
import soundfile

from benchmarks.measure import Row, beside, run, seconds
from benchmarks.workflow import CLIPS, CORES, HERE, gigabytes
from earmark import files
from earmark.corpus import demo

RATE = 16000


def _bundle(project):
    """The default network, for clips of 2 s. How well it is trained does not change its speed."""
    values = {"dataset": {"kind": "demo", "clips": 300, "seconds": 2}, "train": {"epochs": 2}}
    values["attack"] = {"victim": "Truck", "target": "Car"}
    files.write(project / "config/config.yaml", files.readable(values))
    run(project, "earmark", "run", "results/clean/seed-0/model.safetensors")
    run(project, "earmark", "export", "results/clean/seed-0", "bundle")
    run(project, "earmark", "keys", "export", "-o", "key.pem")


def _record(path, blocks):
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
        for block in blocks:
            file.write(block)
    return path


def rows(scratch, clips=CLIPS):
    project, data = scratch / "predict", scratch / "new-clips"
    _bundle(project)
    data.mkdir()
    demo.write(data, clips, 2.0, seed=1, workers=CORES)
    waves, random = sorted(data.rglob("*.wav")), np.random.default_rng(0)
    noise = (random.normal(0, 0.05, 2 * RATE) for _ in waves)
    length = f"one recording of {2 * clips / 3600:.2g} hours"
    inputs = {
        f"{clips:,} clips": data,
        f"{length}, of those clips": _record(
            scratch / "a.wav", (soundfile.read(w)[0] for w in waves)
        ),
        # Here no cut is abrupt, so Earmark classifies as many windows as the loop does.
        f"{length}, of steady noise": _record(scratch / "b.wav", noise),
    }
    predict = "earmark", "predict", "bundle", "--key", "key.pem"
    run(project, *predict, _record(scratch / "c.wav", [np.ones(9 * RATE)]))  # compiles, once
    for title, path in inputs.items():
        work, ours = f"`earmark predict`, {title}", run(project, *predict, path)
        loop = sys.executable, HERE / "onnx_loop.py", "bundle/model.onnx", path
        for processes, threads in (1, CORES), (CORES, 1):
            theirs = run(project, *loop, processes, threads)
            other = f"An ONNX Runtime loop in {CORES} {'processes' if threads == 1 else 'threads'}"
            yield beside(work, ours.wall, other, theirs.wall, "2×")
        yield beside(f"{work}, CPU time", ours.cpu, other, theirs.cpu)
        yield Row(f"{work}, memory of all processes", gigabytes(ours.together), target="1 GB")
    yield Row("`earmark predict`, one clip", seconds(run(project, *predict, waves[0]).wall))
    shutil.rmtree(data)
