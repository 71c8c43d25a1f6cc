"""Timings through Snakemake, the CLI and the Python API, all on synthetic audio."""

import os
import shutil
import sys
from pathlib import Path

from benchmarks.measure import Row, beside, median, run, seconds
from earmark import files, parallel
from earmark.corpus import demo as synthetic

HERE, CORES = Path(__file__).parent, parallel.usable_cores()
SNAKEMAKE = "snakemake", "--snakefile", HERE.parent / "Snakefile"
RUN, GATE = (*SNAKEMAKE, "--cores", CORES), "results/dataset/gate.json"
CLIPS = 9710

# What a training job does besides training: its checks, and reading every training clip verified.
_GATE_COST = """
import time, numpy
from earmark import config
from earmark.project import Project
from earmark.stages.glue import declaration, reading
from earmark.stages.job import Job
from earmark.trust import manifest
settings, start = config.for_command(Project.at()), time.perf_counter()
stage = declaration.Declaration("earmark.stages.train")
job = Job(Project.at(), settings, stage, {"run": "clean", "repeat": "seed-0"})
names = "gate.json", "manifest.tsv", "clips.tsv", "shards.json"
job.admit([*(f"dataset/{name}" for name in names), "clean/seed-0/manifest.tsv"])
data = reading.approved_data(job)
derived = reading.declared_clips(job, data)
manifest.root(derived.samples)
for sample in derived.training:
    data.bank.read(sample)
print(time.perf_counter() - start)
"""
_API = "import earmark; data = earmark.load('train'); sum(data[n][1] for n in range(len(data)))"


def gigabytes(count):
    return f"{count / 1e9:.2f} GB"


def demo(scratch):
    target, watch = "results/table2.tsv", scratch / "stopwatch"
    many = run(scratch / "demo-8", *SNAKEMAKE, "--cores", 8, target)
    path = os.pathsep.join([str(HERE / "stopwatch"), os.environ.get("PYTHONPATH", "")])
    few = run(scratch / "demo", *RUN, target, PYTHONPATH=path, EARMARK_STOPWATCH=str(watch))
    name, ratio = "The README's command", f"{many.wall / few.wall:.2f} of the time"
    yield Row(
        name, seconds(many.wall), f"`--cores {CORES}`", seconds(few.wall), ratio, "300 s; 1.1"
    )
    yield Row(f"{name}, memory of all processes", gigabytes(many.together), target="8 GB")
    yield Row(f"{name}, again", seconds(median(scratch / "demo", *RUN, target)), target="3 s")
    spent = sum(map(float, watch.read_text().split()))
    share = f"{spent / few.cpu:.1%}"
    yield Row(
        "Hashing, signing, verifying",
        seconds(spent),
        "The sweep's CPU time",
        seconds(few.cpu),
        share,
        "2%",
    )


def project_on(folder, data):
    dataset = {"kind": "table", "path": str(data), "table": "clips.csv", "synthetic": True}
    values = {"dataset": {**dataset, "columns": {"group": "group"}}, "seeds": [0]}
    attack = {"victim": "Truck", "target": "Car", "rates": [0.005]}
    files.write(folder / "config/config.yaml", files.readable({**values, "attack": attack}))
    os.sync()
    return folder


def _tenfold(data, larger):
    """Ten different copies of each clip, its samples rotated."""
    header, *rows = (data / "clips.csv").read_text().splitlines()
    lines = [header]
    for row in rows:
        name, label, group = row.split(",")
        wav = (data / name).read_bytes()
        for copy in range(10):
            path, cut = larger / f"{copy}-{name}", 44 + 4000 * copy
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(wav[:44] + wav[cut:] + wav[44:cut])
            lines.append(f"{copy}-{name},{label},{copy}-{group}")
    (larger / "clips.csv").write_text("\n".join(lines))


def _at_any_size(project, data):
    costs = {"features": run(project, *RUN, GATE)}
    costs["audit"] = run(project, *RUN, "results/audit/suspects.tsv")
    costs["verify"] = run(project, "earmark", "verify")
    costs["Python"] = run(project, sys.executable, "-c", _API)
    idle = median(project, *RUN, "results/audit/suspects.tsv")
    table = (data / "clips.csv").read_bytes()
    (data / "clips.csv").write_bytes(table.replace(b",Truck,", b",Car,", 1))
    costs["mismatch"] = run(project, *RUN, GATE, status=1)
    assert "MERKLE ROOT MISMATCH" in costs["mismatch"].printed
    (data / "clips.csv").write_bytes(table)
    return costs, idle


def _model_signing(scratch, data):
    tools = scratch / "model-signing"
    run(scratch, sys.executable, "-m", "venv", tools)
    run(tools, "bin/pip", "install", "model-signing", "pyOpenSSL", "certifi")
    run(tools, "openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", "key")
    run(tools, "openssl", "ec", "-in", "key", "-pubout", "-out", "key.pub")
    common = "key", data, "--signature", "sig"
    run(tools, "bin/model_signing", "sign", *common, "--private_key", "key")
    return median(tools, "bin/model_signing", "verify", *common, "--public_key", "key.pub")


def _commands(project, data):
    name = (data / "clips.csv").read_text().splitlines()[1].partition(",")[0]
    run(project, "earmark", "keys", "export", "-o", "key.pem")
    proof = ("prove", name, "-o", "proof"), ("verify", "proof", "--key", "key.pem")
    for title, command in zip(
        ("--help", "log", "prove ID", "verify PROOF"), (["--help"], ["log"], *proof), strict=True
    ):
        yield Row(
            f"`earmark {title}`", seconds(median(project, "earmark", *command)), target="0.5 s"
        )


def at_scale(scratch, large):
    data = scratch / "audio"
    data.mkdir()
    synthetic.write(data, CLIPS, 2.0, seed=1, rate=48000, channels=2, workers=CORES)
    project, size = project_on(scratch / "full", data), f"{CLIPS:,} clips"
    costs, idle = _at_any_size(project, data)
    work = f"Audio to approved features, {size}"
    for processes, target in ((1, ""), (CORES, "2×")):
        loop = run(scratch, sys.executable, HERE / "torchaudio_loop.py", data, "npy", processes)
        other = "A torchaudio loop" + f" in {processes} processes" * (processes > 1)
        yield beside(work, costs["features"].wall, other, loop.wall, target)
        shutil.rmtree(scratch / "npy")
    run(project, *RUN, "results/audit/suspects.tsv")
    theirs, ours = _model_signing(scratch, data), median(project, "earmark", "verify")
    yield beside(f"`earmark verify`, {size}", ours, "`model_signing verify key`", theirs, "2×")
    yield Row(f"Nothing to do, {size}", seconds(idle), target="2 s")
    yield Row(f"One label changed, {size}", seconds(costs["mismatch"].wall), target="5 s")
    yield Row(f"Label audit, {size}", seconds(costs["audit"].wall), target="60 s")
    yield Row(f"`earmark.load` and one pass, {size}", seconds(costs["Python"].wall))
    yield from _commands(project, data)
    trained = run(project, *RUN, "results/table2.tsv")
    yield Row(
        f"One clean and one poisoned model, {size}",
        f"{seconds(trained.wall)}, {gigabytes(trained.largest)}",
    )
    gate = float(run(project, sys.executable, "-c", _GATE_COST).printed)
    yield Row(f"The gate inside one training, {size}", seconds(gate), target="1 s")
    predicting = "earmark", "predict", "results/clean/seed-0", data
    yield Row(f"`earmark predict`, {size}", seconds(run(project, *predicting).wall))
    if large:
        yield from _ten_times(scratch, data, costs)


def _ten_times(scratch, data, smaller):
    _tenfold(data, larger := scratch / "more-audio")
    project, size = project_on(scratch / "large", larger), f"{10 * CLIPS:,} clips"
    costs, idle = _at_any_size(project, larger)
    yield Row(f"Nothing to do, {size}", seconds(idle), target="5 s")
    for work, cost in costs.items():
        ours, before = f"{seconds(cost.wall)}, {gigabytes(cost.largest)}", smaller[work].wall
        ratio = f"{cost.wall / before:.1f} times as long"
        yield Row(
            f"{work.title()}, {size}", ours, f"{CLIPS:,} clips", seconds(before), ratio, "11; 2 GB"
        )
    brief = "--config", "train={epochs: 1}", "model={channels: [8, 16, 32, 64]}"
    streamed = run(project, *RUN, "results/clean/summary.tsv", *brief)
    yield Row(
        f"One streamed epoch, scored and monitored, {size}",
        f"{seconds(streamed.wall)}, {gigabytes(streamed.largest)}",
        target="2 GB",
    )
