"""Datasets as they are published, through `earmark init` and `earmark run`."""

import numpy as np
import pytest
import soundfile
from desks import Desk
from harness import Lab

RATE, PITCH = 8000, {"owl": 400, "wren": 2500}
RANDOM = np.random.default_rng(0)


def tone(label, seconds=0.3):
    time = np.arange(round(RATE * seconds)) / RATE
    wave = 0.3 * np.sin(2 * np.pi * PITCH[label] * time) + RANDOM.normal(0, 0.003, len(time))
    return (wave * 32767).astype(np.int16)


def save(path, wave):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, wave, RATE)


def test_segments_are_approved_by_their_times_and_their_recordings_bytes(tmp_path):
    lab, data = Lab(tmp_path / "lab"), tmp_path / "data"
    for number in range(8):
        path = data / f"site{number % 2}/rec{number}.{'flac' if number else 'ogg'}"
        save(path, np.concatenate([tone("owl", 1), tone("wren", 1)]))
        path.with_suffix(".txt").write_text("0.1\t0.4\towl\n1.1\t1.4\twren\n")

    assert "32 segments of 8 recordings" in lab.earmark("init", data, "--background", "none")
    printed = lab.earmark("run", "results/table1.tsv")

    assert "0.0% of test clips are related" in printed
    samples = lab.table("results/dataset/manifest.tsv")
    assert {"site0/rec0.ogg#t=0.1,0.4": "owl"}.items() <= {
        s["id"]: s["label"] for s in samples
    }.items()
    assert len({(sample["audio_sha256"], sample["split"]) for sample in samples}) == 8
    (data / "site1/rec1.txt").write_text("0.1\t0.4\towl\n1.1\t1.45\twren\n")
    assert "rec1.flac#t=1.1,1.45" in lab.earmark("diff", status=1)


def test_with_no_groups_leakage_is_unknown_and_equal_sounds_stay_together(tmp_path):
    lab, data = Lab(tmp_path / "lab"), tmp_path / "data"
    for label in PITCH:
        for number in range(8):
            wave = tone(label)
            save(data / f"{label}/{number}.wav", np.stack([wave, -wave], 1))
            save(data / f"{label}/{number}.flac", wave)
    save(data / "rail/0.wav", tone("owl"))

    assert "rail (1 clip)" in lab.earmark("init", data)
    printed = lab.earmark("run", "results/table1.tsv")

    assert "is unknown" in printed and "0.0% of test" not in printed
    table = {row["class"]: row["related"] for row in lab.table("results/table1.tsv")}
    assert table == {"owl": "unknown", "wren": "unknown"}
    samples = lab.table("results/dataset/manifest.tsv")
    assert len({(sample["feature_sha256"], sample["split"]) for sample in samples}) == 16


@pytest.mark.parametrize("tops", [("train", "holdout"), ("fold1", "fold2", "fold3")])
def test_folders_that_could_be_splits_never_become_classes_unasked(tmp_path, tops):
    desk = Desk(tmp_path).create()
    for number, row in enumerate(desk.rows()):
        (folder := tmp_path / "clips" / tops[number // 2 % len(tops)] / row["label"]).mkdir(
            parents=True, exist_ok=True
        )
        (desk.data / row["file"]).rename(folder / row["file"])
    printed = desk.do("init", tmp_path / "clips", "--force", status=2)
    pattern = printed.partition("folds, pass: --pattern '")[2].partition("'")[0]
    assert "'owl' as target" in desk.do("init", tmp_path / "clips", "--force", "--pattern", pattern)


def test_a_list_of_one_label_is_that_label(tmp_path):
    desk = Desk(tmp_path).create()
    desk.write_rows([row | {"label": f"['{row['label']}']"} for row in desk.rows()])
    desk.do("init", "data", "--force")
    assert "12  owl" in desk.do("approve", "--yes")
