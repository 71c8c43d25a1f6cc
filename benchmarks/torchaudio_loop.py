"""Log-mel features the usual way, one clip at a time, hashing nothing.

Usage: torchaudio_loop.py FOLDER OUT PROCESSES.
"""

import sys
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import soundfile
import torch
from torchaudio import transforms


def loop(paths, out, threads):
    torch.set_num_threads(threads)
    steps = torch.nn.Sequential(
        transforms.Resample(48000, 16000),
        transforms.MelSpectrogram(16000, 1024, 400, 160, f_min=20, f_max=8000, n_mels=128),
        transforms.AmplitudeToDB(),
    )
    for path in paths:
        wave, _ = soundfile.read(path, dtype="float32")
        features = steps(torch.from_numpy(wave).mean(1))
        np.save(out / f"{path.parent.name}-{path.stem}.npy", features.numpy())


if __name__ == "__main__":
    folder, out, processes = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    out.mkdir(exist_ok=True)
    paths = sorted(folder.rglob("*.wav"))
    if processes == 1:
        loop(paths, out, torch.get_num_threads())
    else:
        with get_context("fork").Pool(processes) as pool:
            pool.starmap(loop, [(paths[n::processes], out, 1) for n in range(processes)])
