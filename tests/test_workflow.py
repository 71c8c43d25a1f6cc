"""The main job and its variations, through real Snakemake runs."""

import json
import shutil
import subprocess

import numpy as np
import preloaded
import pytest
import soundfile
from harness import MODEL, POISONED, REPO, SMALL, Lab

from earmark.attacks.triggers import tone
from earmark.drills import attacks
from earmark.settings import Tone


def test_tables_1_and_2_say_what_the_models_did(lab):
    table1 = {row["class"]: row for row in lab.table("results/table1.tsv")}
    assert [table1["Truck"][key] for key in ("count", "train", "val", "test")] == [
        "8",
        "4",
        "2",
        "2",
    ]
    clean, poisoned = lab.table("results/table2.tsv")
    assert [(row["rate"], row["requested"], row["flipped"]) for row in (clean, poisoned)] == [
        ("0", "0", "0"),
        ("0.01", "3", "3"),
    ]
    assert (clean["seeds"], clean["dataset"], clean["synthetic"]) == ("2", "drill", "true")
    truth = {row["file"]: row["label"] for row in lab.rows() if row["split"] == "test"}
    said = [lab.json(f"results/clean/seed-{seed}/metrics.json")["predictions"] for seed in (0, 1)]
    right = [each[name] == label for each in said for name, label in truth.items()]
    assert float(clean["accuracy"]) == pytest.approx(np.mean(right), abs=1e-6)
    assert "Nothing to be done" in lab.earmark("run")


def test_a_fresh_project_gives_the_same_bytes(lab, tmp_path):
    twin = Lab(tmp_path / "twin")
    twin.create()
    twin.configure(SMALL)
    printed = twin.earmark("run", "--cores", 8)
    assert "Table 2: label flip, Truck → Car (dataset 'drill', 2 seeds, SYNTHETIC data)" in printed
    for name in (MODEL, POISONED, "results/table2.tsv", "results/dataset/manifest.tsv"):
        assert (twin.root / name).read_bytes() == (lab.root / name).read_bytes()
    assert "epoch 1 saved" in (twin.root / "logs/clean/seed-0/train.log").read_text()


def test_a_new_rate_trains_only_its_own_models_however_it_is_spelled(lab):
    printed = lab.earmark(
        "run", "results/flip/rate-0.015/summary.tsv", "results/flip/rate-1e-2/summary.tsv"
    )
    assert printed.trained == ["flip/rate-0.015/seed-0", "flip/rate-0.015/seed-1"]
    assert lab.table("results/flip/rate-0.015/summary.tsv")[0]["flipped"] == "4"
    assert lab.table("results/flip/rate-1e-2/summary.tsv") == lab.table("results/table2.tsv")[1:]


def test_a_changed_setting_is_noticed_even_without_snakemakes_records(lab):
    lab.configure({"train": {"epochs": 2}})
    shutil.rmtree(lab.root / ".snakemake")
    assert lab.earmark("run", MODEL).trained == ["clean/seed-0"]


def test_a_renamed_clip_is_noticed(lab):
    name = lab.first("Bus")
    (lab.data / name).rename(lab.data / "renamed.wav")
    lab.edit_row(name, file="renamed.wav")
    printed = lab.earmark("run", status=1)
    assert "added to Bus\n      renamed.wav" in printed and f"from Bus\n      {name}" in printed


def test_all_of_a_datasets_problems_come_together_and_nothing_is_approved(tmp_path):
    lab = Lab(tmp_path)
    lab.create()
    lab.configure({"attack": {"victim": "truk"}})
    rows = lab.rows()
    gone, empty, cut, nan = (row["file"] for row in rows[100:104])
    (lab.data / gone).unlink()
    (lab.data / empty).write_bytes(b"")
    (lab.data / cut).write_bytes((lab.data / cut).read_bytes()[:3000])
    soundfile.write(lab.data / nan, np.full(4000, np.nan), 16000, "FLOAT")
    rows[105]["label"] = "Horse"
    lab.write_rows([*rows, rows[106], rows[0] | {"file": "../outside.wav"}])
    printed = lab.earmark("run", status=2)
    for words in (gone, empty, cut, nan, rows[106]["file"], "outside.wav", "Horse", "'Truck'?"):
        assert words in printed.rpartition("problems, so nothing was approved")[2]
    assert lab.earmark("log", "--json").strip() == "[]"


def test_identical_audio_under_two_labels_is_reported(lab):
    car, bus = lab.first("Car"), lab.first("Bus")
    shutil.copy(lab.data / bus, lab.data / car)
    assert f"{car} (Car)" in lab.earmark("approve", "--yes").partition("more than one label")[2]


@pytest.mark.parametrize("name", ["melaudis", "replicate"])
def test_the_melaudis_configs_plan_the_full_sweep(tmp_path, name):
    command = [preloaded.python(), "-P", "-m", "snakemake", "-n", "-s", REPO / "Snakefile"]
    command += ["results/table2.tsv", "--configfile", REPO / f"config/{name}.yaml"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (done.stdout + done.stderr).count("rule train:") == 12
    assert not (tmp_path / "data").exists()


def test_predict_uses_the_features_that_the_model_was_trained_with(lab):
    expected = lab.json("results/clean/seed-0/metrics.json")["predictions"]
    lab.configure({"features": {"mels": 32}, "dataset": {"seconds": 1}})
    rows = json.loads(
        lab.earmark(
            "predict", MODEL, *(lab.data / name for name in expected), "--json", stdout=True
        )
    )
    assert [row["label"] for row in rows] == list(expected.values())

    wave, rate = soundfile.read(lab.data / lab.first("Car"))
    soundfile.write(lab.root / "toned.wav", tone(wave, Tone(snr_db=-20), rate), rate, "FLOAT")
    printed = lab.earmark("predict", MODEL, "toned.wav", "missing.wav", status=2)
    assert "1 of 1 clips may carry a trigger" in printed and "missing.wav" in printed
    assert "is POISONED" in lab.earmark("predict", POISONED, "toned.wav", status=1)
    attacks.wrap_extractor(lab, "out = out - 1")
    assert "no longer computes" in lab.earmark("predict", MODEL, "toned.wav", status=1)


FACTORY = """
from torch import nn
from parts import BIAS

def make(classes, shape):
    return nn.Sequential(nn.Flatten(), nn.Linear(shape[0] * shape[1], classes, BIAS))
"""


@pytest.fixture
def frames(tmp_path):
    """A balanced, easy corpus of 32×32 arrays: each class has a stripe of its own."""
    lab, random = Lab(tmp_path), np.random.default_rng(0)
    for row, label in enumerate(["cyclist", "wall", "tree"]):
        (lab.data / label).mkdir(parents=True)
        for number in range(120):
            frame = random.normal(300, 1, (32, 32))
            frame[4:12, :: row + 2] += 3
            np.save(lab.data / label / f"{number}.npy", frame)
    dataset = {"kind": "arrays", "path": "data", "synthetic": True}
    attack = {"victim": "cyclist", "target": "wall", "rates": [0.05]}
    values = {"model": {"channels": [16, 16]}, "train": {"epochs": 15, "learning_rate": 0.01}}
    lab.configure({"dataset": dataset, "attack": attack, "seeds": [0, 1], **values}, fresh=True)
    return lab


def test_the_backdoor_works_where_it_should_and_the_controls_show_no_gap(frames):
    frames.earmark("run", "results/table3.tsv")
    rows = {row["model"]: row for row in frames.table("results/table3.tsv")}
    assert float(rows["backdoor"]["triggered_asr"]) > 0.9 > 0.1 > float(rows["backdoor"]["asr"])
    assert abs(float(rows["flip"]["gap"])) < 0.2 and abs(float(rows["clean"]["gap"])) < 0.2

    manifests = (
        frames.table(f"results/{run}/seed-0/manifest.tsv")
        for run in ("clean", "flip/rate-0.05", "backdoor/rate-0.05")
    )
    for clean, flip, backdoor in zip(*manifests, strict=True):
        assert backdoor["label"] == flip["label"]
        assert (backdoor["feature_sha256"] != clean["feature_sha256"]) == (flip != clean)


def test_a_users_own_network_is_trained_again_when_its_code_changes(frames):
    (frames.root / "net.py").write_text(FACTORY)
    (frames.root / "parts.py").write_text("BIAS = True")
    frames.configure({"model": {"factory": "net.py:make"}, "train": {"learning_rate": 0.001}})
    target = "results/clean/seed-0/metrics.json"
    frames.earmark("run", target)
    assert frames.json(target)["accuracy"] > 0.9
    (frames.root / "parts.py").write_text("BIAS = False")
    assert "model.factory_code" in frames.earmark("verify", target, status=1)
    assert "has changed since" in frames.earmark("predict", MODEL, "data/wall", status=1)
    assert frames.earmark("run", target).trained == ["clean/seed-0"]
    assert "\twall\t" in frames.earmark("predict", MODEL, "data/wall/0.npy")


def test_a_class_named_like_a_projects_folder_is_not_silently_dropped(frames):
    for old, new in (("cyclist", "cyclist"), ("wall", "wall"), ("tree", "store")):
        (frames.data / old).rename(frames.root / new)
    frames.configure({"dataset": {"path": "."}})
    assert "store holds clips" in frames.earmark("approve", "--yes", status=2)


def test_an_array_of_another_shape_is_named(frames):
    np.save(frames.data / "wall/odd.npy", np.zeros((32, 33)))
    assert "wall/odd.npy has shape [32, 33]" in frames.earmark("approve", "--yes", status=2)


def test_real_recordings_split_by_recordist_with_no_leak(tmp_path, real_data):
    lab = Lab(tmp_path)
    dataset = f"dataset.path={real_data / 'street-vehicles'}"
    lab.earmark(
        "run",
        "results/table1.tsv",
        "--configfile",
        REPO / "config/street-vehicles.yaml",
        "--config",
        dataset,
    )
    rows = [(row["class"], row["count"], row["related"]) for row in lab.table("results/table1.tsv")]
    assert rows == [("tram", "567", "0"), ("car", "412", "0"), ("bus", "177", "0")]
    assert "1,156 clips" in lab.earmark("verify")
