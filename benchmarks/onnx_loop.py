"""Labels the usual way: soundfile and ONNX Runtime, with no checks and no trigger detector.

Usage: onnx_loop.py MODEL.onnx PATH PROCESSES THREADS. A folder holds clips at the model's rate and
length. A file is read in windows that overlap by half.
"""

import json
import sys
from multiprocessing import get_context
from pathlib import Path

import onnxruntime
import soundfile


def loop(model, path, part, parts, threads):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    about = session.get_modelmeta().custom_metadata_map
    classes = json.loads(about["classes"])
    size = round(float(about["seconds"]) * int(about["sample_rate"]))
    if path.is_dir():
        paths = sorted(each for each in path.rglob("*") if each.suffix in (".wav", ".flac"))
        waves = (soundfile.read(each, dtype="float32")[0] for each in paths[part::parts])
    else:
        start, stop = (soundfile.info(path).frames * n // parts for n in (part, part + 1))
        waves = soundfile.blocks(
            path, size, size // 2, start=start, stop=stop, dtype="float32", fill_value=0
        )
    return [classes[session.run(None, {"waveform": wave[None]})[0].argmax()] for wave in waves]


if __name__ == "__main__":
    model, path, (processes, threads) = sys.argv[1], Path(sys.argv[2]), map(int, sys.argv[3:])
    with get_context("fork").Pool(processes) as pool:
        found = pool.starmap(loop, [(model, path, n, processes, threads) for n in range(processes)])
    print(*(label for labels in found for label in labels), sep="\n")
