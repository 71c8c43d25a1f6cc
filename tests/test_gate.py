"""The trust rules, through real Snakemake runs."""

import shutil

import pytest
from desks import Desk
from harness import MODEL, POISONED, Lab

from earmark import files
from earmark.drills import attacks
from earmark.drills.scratch import overwrite
from earmark.errors import IntegrityError
from earmark.stages.glue.declaration import Declaration
from earmark.stages.job import Job
from earmark.trust import attestation, manifest
from earmark.trust.gate import MISMATCH
from earmark.trust.ledger import Ledger

GATE = "results/dataset/gate.json"
GATED = [f"dataset/{name}" for name in ("gate.json", "manifest.tsv", "clips.tsv", "shards.json")]


def test_no_kind_of_rerun_launders_a_changed_label_until_it_is_approved(lab):
    name = attacks.relabel(lab)

    def refused(*options):
        printed = lab.earmark("run", *options, status=1)
        assert f"{MISMATCH}\n" in printed
        assert f"1 label Truck → Car\n      {name}\n" in printed
        assert "train" not in lab.rules_run()

    refused()
    refused()
    refused("--forceall", "--keep-going")
    for folder in ("results", "store", ".snakemake"):
        shutil.rmtree(lab.root / folder)
    refused()
    assert not list(lab.root.glob("results/**/*.safetensors"))
    assert name in lab.earmark("approve", "--reason", "it is a van", answer="y\n")
    assert lab.earmark("run", MODEL).trained == ["clean/seed-0"]


def test_a_label_changed_to_a_new_class_is_a_mismatch_too(lab):
    lab.edit_row(name := lab.first("Truck"), label="Lorry")
    assert f"1 label Truck → Lorry\n      {name}" in lab.earmark("run", status=1)


def test_the_demos_own_table_is_never_written_again(tmp_path):
    lab = Lab(tmp_path)
    lab.configure({"dataset": {"kind": "demo", "clips": 300, "seconds": 0.25}}, fresh=True)
    assert "First use: approved dataset 'demo'" in lab.earmark("run", GATE)
    (table,) = lab.data.glob("*/clips.csv")
    overwrite(table, table.read_bytes().replace(b",Truck,", b",Car,", 1))
    assert "1 label Truck → Car" in lab.earmark("run", "--forceall", GATE, status=1)


def test_first_use_can_be_forbidden(tmp_path):
    desk = Desk(tmp_path).create()
    desk.configure({"trust": {"first_use": False}})
    assert "trust.first_use is false" in desk.earmark("run", GATE, status=1)
    desk.earmark("approve", "--yes", "--reason", "reviewed")
    assert "Gate passed" in desk.earmark("run", GATE)


def test_a_changed_shard_never_reaches_a_model(lab):
    index = lab.json("results/dataset/shards.json")["shards"]
    row = next(r for r in lab.table("results/dataset/manifest.tsv") if r["split"] == "train")
    shard = next(each for each in index if row["feature_sha256"] in each["features"])
    path = lab.root / "store/sha256" / shard["sha256"][:2] / shard["sha256"]
    data = bytearray(path.read_bytes())
    data[shard["offset"] + shard["features"].index(row["feature_sha256"]) * 2 * 128 * 26] ^= 1
    overwrite(path, data)
    target = "results/clean/seed-7/model.safetensors"
    # Even with every rule that would notice left out, the trainer refuses.
    printed = lab.earmark("run", target, "--allowed-rules", "derive", "train", status=1)
    assert shard["sha256"] in printed and row["id"] in printed
    assert not (lab.root / target).exists()


def resign(lab, name, data):
    """Do what only someone who has stolen the pipeline key can: sign other bytes as `name`."""
    ledger = Ledger(lab.project)
    for other in lab.project.results.rglob("*.att.json"):
        text = attestation.Attestation.open(other.read_bytes(), ledger.keys, "it")
        for listed in (text.outputs, text.inputs):
            if name in listed:
                listed[name] = files.sha256(data)
                overwrite(other, text.seal(ledger.pipeline()))
    overwrite(lab.project.results / name, data)


@pytest.mark.parametrize("name", ["dataset/manifest.tsv", "clean/seed-0/manifest.tsv"])
def test_the_trainer_checks_the_root_and_the_derivation_itself(lab, name):
    first, *rest = manifest.load((lab.project.results / name).read_bytes())
    resign(
        lab,
        name,
        manifest.dump([first._replace(label="Bus" if first.label == "Car" else "Car"), *rest]),
    )
    trial = {"run": "clean", "repeat": "seed-0"}
    job = Job(lab.project, lab.settings, Declaration("earmark.stages.train"), trial)
    words = "is not what was approved" if name in GATED else "is not what clean derives"
    with pytest.raises(IntegrityError, match=words):
        job.execute([*GATED, "clean/seed-0/manifest.tsv"], ["clean/seed-0/model.safetensors"])


def test_a_rule_refuses_a_poisoned_checkpoint_in_the_clean_ones_place(lab):
    for suffix in ("", ".att.json"):
        overwrite(lab.root / (MODEL + suffix), (lab.root / (POISONED + suffix)).read_bytes())
    (lab.root / "results/clean/seed-0/metrics.json").unlink()
    printed = lab.earmark("run", "results/clean/seed-0/metrics.json", status=1)
    assert f"{MODEL} has the attestation of flip/rate-0.01/seed-0/model.safetensors" in printed
    (lab.root / MODEL).unlink()
    assert lab.earmark("run", "results/clean/seed-0/metrics.json").trained == []
    lab.earmark("verify", MODEL)
