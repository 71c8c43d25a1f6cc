"""How well `earmark predict` finds held-out real clips in an hour-long recording made of them."""

import json

import numpy as np
import soundfile

from benchmarks.measure import run
from earmark import files, tsv

MODEL, HOUR = "results/clean/seed-0", 3600
CORPORA = {
    "street-vehicles": (
        {"kind": "table", "table": "clips.csv", "columns": {"group": "recordist"}, "seconds": 2},
        ("bus", "car"),
    ),
    "esc10": (
        {"kind": "folders", "pattern": "{label}/{fold}-{group}-{take}.ogg", "seconds": 5},
        ("002 - Rain", "001 - Dog bark"),
    ),
    "spoken-digits": (
        {"kind": "folders", "pattern": "{label}_{group}_{take}.flac", "seconds": 0.6},
        ("9", "0"),
    ),
}
# What lies between the clips: at most this many clip lengths, of noise with this RMS.
GAPS = {"nothing": (0, 0), "silence": (1.5, 0), "noise at −60 dBFS": (1.5, 0.001)}


def trained(project, data, name):
    """Train on the corpus's fixed, grouped split. Returns the clips that training never saw."""
    dataset, (victim, target) = CORPORA[name]
    dataset = {**dataset, "name": name, "path": str(data / name)}
    values = {"dataset": dataset, "attack": {"victim": victim, "target": target}}
    files.write(project / "config/config.yaml", files.readable(values))
    run(project, "earmark", "run", f"{MODEL}/model.safetensors")
    rows = tsv.load((project / "results/dataset/manifest.tsv").read_bytes())
    return [(data / name / row["id"], row["label"]) for row in rows if row["split"] != "train"]


def record(path, waves, rate, seconds, gap, length=HOUR):
    """Write the waves in shuffled rounds. Returns each placing's wave, start and end."""
    random, placed = np.random.default_rng(0), []
    with soundfile.SoundFile(path, "w", rate, 1, "PCM_24") as file:
        file.write(np.zeros(round(0.37 * seconds * rate)))
        while file.frames < length * rate:
            for index in random.permutation(len(waves)):
                if (start := file.frames) >= length * rate:
                    break
                # With no gaps, clips of one length would all lie on one grid.
                cut = 0 if gap[0] else random.integers(len(waves[index]) // 100)
                file.write(waves[index][: len(waves[index]) - cut].clip(-1, 1))
                placed.append((index, start / rate, file.frames / rate))
                pause = round(random.uniform(0, gap[0]) * seconds * rate)
                file.write(random.normal(0, gap[1], pause))
    return placed


def losses(events, placed, labels, said):
    """By class: the change in recall and in precision, from the clips to the recording.

    A clip is found if an event of its label covers half of it. An event is right if it finds one.
    """
    index, starts, ends = map(np.array, zip(*placed, strict=True))
    truth, said, changes = np.array(labels)[index], np.array(said)[index], {}
    for label in sorted(set(labels)):
        mine = truth == label
        spans = np.array([(e["start"], e["end"]) for e in events if e["label"] == label])
        spans = spans.reshape(-1, 2, 1)
        shared = np.minimum(spans[:, 1], ends[mine]) - np.maximum(spans[:, 0], starts[mine])
        finds = shared >= (ends - starts)[mine] / 2
        recall = finds.any(0).mean() - (said[mine] == label).mean()
        changes[label] = recall, finds.any(1).mean() - mine[said == label].mean()
    return changes


def table(data, scratch):
    yield "| Corpus | Between the clips | Recall | Precision | Memory |\n|---|---|---|---|---|"
    for name, (dataset, _) in CORPORA.items():
        project, path = scratch / name, scratch / "hour.wav"
        paths, labels = zip(*trained(project, data, name), strict=True)

        def predict(*audio, project=project):
            cost = run(project, "earmark", "predict", MODEL, *audio, "-o", "rows.json")
            return json.loads((project / "rows.json").read_bytes()), cost

        # A file that is long enough to be scanned counts by its longest event.
        rows = sorted(predict(*paths)[0], key=lambda row: row["end"] - row["start"])
        said = {row["file"]: row["label"] for row in rows}
        waves, rates = zip(*map(soundfile.read, paths), strict=True)
        for title, gap in GAPS.items():
            placed = record(path, waves, rates[0], dataset["seconds"], gap)
            events, cost = predict(path)
            changes = losses(events, placed, labels, [said[str(each)] for each in paths])
            cells = [
                f"{each.mean():+.0f} ({each.min():+.0f} to {each.max():+.0f})"
                for each in 100 * np.array(list(changes.values())).T
            ]
            yield f"| `{name}` | {title} | {' | '.join(cells)} | {cost.together / 1e9:.2f} GB |"
