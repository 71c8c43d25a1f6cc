"""Groups, corrections, experiments, several datasets and old results, through the commands."""

import json
import shutil

import numpy as np
import pytest
from desks import GATE
from harness import MODEL, POISONED

from earmark.drills import attacks
from earmark.trust.store import Store


def test_a_changed_group_needs_approval(desk):
    desk.edit_row("0.npy", site="elsewhere")
    for command in "diff", "verify":
        assert "1 clip with another group" in desk.do(command, status=1)
    assert "another group\n      0.npy" in desk.earmark("run", GATE, status=1)
    desk.do("approve", "--yes")
    assert json.loads(desk.do("prove", "0.npy"))["sample"]["group"] == "elsewhere"


def test_only_models_of_exactly_the_approved_clips_verify_as_approved(desk):
    models = {
        run: f"results/{run}/clean/seed-0/model.safetensors"
        for run in ("thin-0.2", "repaired", "balanced")
    }
    desk.earmark("run", *models.values())
    desk.do("verify", models.pop("balanced"))
    for model in models.values():
        for suffix in "", ".att.json":
            shutil.copy(desk.root / (model + suffix), desk.root / f"copy{suffix}")
        for path in model, "copy":
            assert "is an EXPERIMENT" in desk.do("verify", path, status=1)
            assert "is an EXPERIMENT" in desk.do("verify", path, "--allow-poisoned")
        assert "is an EXPERIMENT" in desk.do("predict", model, "data/0.npy", status=1)


@pytest.mark.parametrize("action", ["relabel", "drop"])
@pytest.mark.parametrize("change", ["label", "audio"])
def test_a_stale_correction_does_not_apply_and_is_named(desk, action, change):
    for number in (1, 9, 21):
        desk.edit_row(f"{number}.npy", label="rail")
    (reviewed := desk.folder / "reviewed.csv").write_text(
        f"id,action,suggested\n0.npy,{action},wren"
    )
    desk.configure({"split": {"method": "clips"}})
    desk.do("repair", reviewed)
    desk.do("approve", "--yes")
    if change == "label":
        desk.edit_row("0.npy", label="rail")
    else:
        np.save(desk.data / "0.npy", np.ones((8, 8)))
    stale = "0.npy is now delivered as 'rail'" if change == "label" else "0.npy has other audio"
    assert stale in desk.do("diff", status=1)
    if action == "relabel":
        assert stale in desk.earmark("run", GATE, status=1)
    desk.do("repair", reviewed)
    assert "stale" not in desk.do("diff", status=None)[1]


def test_verify_checks_each_approved_dataset_or_says_that_it_did_not(desk, tmp_path):
    shutil.copytree(desk.data, desk.root / "more")
    desk.configure({"dataset": {"name": "more", "path": "more"}})
    desk.do("approve", "--yes")
    assert json.loads(desk.do("verify", "--json"))["datasets"] == ["more", "birds"]
    desk.commit()
    desk.flip()
    assert "Dataset 'birds' is not what was approved" in desk.do("verify", status=1)

    clone = desk.clone(tmp_path / "clone")
    assert "Dataset 'birds' is approved, but was not checked" in clone.do("verify", status=1)
    (clone.root / "config/birds.yaml").write_text("dataset: {name: birds, path: data}")
    clone.do("verify")

    desk.do("log", "retire", "birds")
    desk.do("verify")
    desk.flip()
    desk.configure({"dataset": {"name": "birds", "path": "data"}})
    assert "no approval in force" in desk.do("verify", status=1)


def test_old_results_are_one_line_and_prune_removes_only_them(lab):
    for suffix in "", ".att.json":
        shutil.copy(lab.root / (MODEL + suffix), lab.root / f"kept.safetensors{suffix}")
    old_model = Store(lab.project.store).put((lab.root / POISONED).read_bytes())
    attacks.relabel(lab)
    lab.earmark("approve", "--yes")
    lab.earmark("run", "results/table1.tsv")
    printed = lab.earmark("verify", status=1)
    assert "✗" not in printed and printed.count("Out of date") == 1
    assert len(printed.splitlines()) == 4

    (mine := lab.root / "results/clean/mine.txt").write_text("not the workflow's")
    found = json.loads(lab.earmark("verify", "--json", status=1))
    assert len(found["faults"]) == 1 and MODEL in found["out_of_date"]
    assert "results/clean/seed-0/" in lab.earmark("prune", answer="n\n", status=1)
    assert (lab.root / MODEL).exists()
    lab.earmark("prune", "--yes")
    assert not (lab.root / "results/flip").exists() and mine.exists()
    assert not Store(lab.project.store).path(old_model).exists()
    mine.unlink()

    lab.earmark("verify")
    assert "nothing to prune" in lab.earmark("prune")
    assert "Nothing to be done" in lab.earmark("run", "results/table1.tsv")
    lab.earmark("predict", "kept.safetensors", lab.data / lab.first("Car"))
    lab.earmark("diff", 0, 1)


def test_results_of_older_code_from_the_current_approval_verify_and_stay(lab):
    lab.edit_code("stages/train.py", '"""', '"""Edited. ')
    assert lab.earmark("run", MODEL).trained == ["clean/seed-0"]
    printed = lab.earmark("verify")
    assert "Older code made" in printed and "✓ Verified" in printed
    assert "Out of date: 0 results" in lab.earmark("prune", "--yes")
    lab.earmark("verify")


def test_prune_keeps_the_approved_model_after_a_refused_run(desk):
    desk.earmark("run", MODEL)
    desk.flip()
    desk.earmark("run", GATE, status=1)
    desk.earmark("prune", "--yes")
    assert (desk.root / MODEL).exists()
    desk.flip()
    assert desk.earmark("run", MODEL).trained == []
    desk.do("verify")
