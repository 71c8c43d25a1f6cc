"""`earmark verify`: each test starts from a sound project and brings in one fault."""

import json
import shutil
from dataclasses import replace

import pytest
from harness import MODEL, POISONED, Lab

from earmark.drills import attacks
from earmark.drills.scratch import overwrite
from earmark.trust.attestation import Attestation
from earmark.trust.envelope import Envelope
from earmark.trust.keys import PIPELINE, Signer
from earmark.trust.ledger import Ledger
from earmark.trust.store import Store


def flip_a_bit(path, at=-3):
    data = bytearray(path.read_bytes())
    data[at] ^= 1
    overwrite(path, data)


def first_shard(lab):
    return Store(lab.project.store).path(lab.json("results/dataset/commitment.json")["shards"][0])


def edited(name):
    return lambda lab: flip_a_bit(lab.root / name) or f"{name} has changed"


def clip(lab):
    flip_a_bit(lab.data / (name := lab.first("Bus")))
    return f"altered audio\n      {name}"


def label(lab):
    lab.edit_row(name := lab.first("Bus"), label="Car")
    return f"Bus → Car\n      {name}"


def split(lab):
    train, test = lab.first("Car"), lab.first("Car", "test")
    lab.edit_row(train, split="test")
    lab.edit_row(test, split="train")
    return f"train → test\n      {train}"


def code(lab):
    return f"unchanged audio\n      {attacks.stamp_in_code(lab)}\n  The spectrogram code changed"


def shard(lab):
    flip_a_bit(first_shard(lab))
    return f"{first_shard(lab).name} does not match its hash"


def lost_shard(lab):
    first_shard(lab).unlink()
    return f"{first_shard(lab).name} is missing"


def truncated_object(lab):
    store = Store(lab.project.store)
    path = store.path(store.put((lab.root / MODEL).read_bytes()))
    overwrite(path, path.read_bytes()[:100])
    return f"{path.name} does not match its hash"


def missing_attestation(lab):
    (lab.root / f"{MODEL}.att.json").unlink()
    return f"{MODEL} has no attestation"


def resealed(lab, signer, **changes):
    path = lab.root / f"{MODEL}.att.json"
    signed = Attestation.open(path.read_bytes(), Ledger(lab.project).keys, "it")
    overwrite(path, replace(signed, **changes).seal(signer))


def unknown_key(lab):
    resealed(lab, Signer.generate(PIPELINE))
    return f"{MODEL} is signed by an unknown key"


def revoked_key(lab):
    lab.earmark("keys", "revoke", Ledger(lab.project).pipeline().key.id[:16])
    return f"{MODEL} is signed by a revoked key"


def approved_by_pipeline(lab):
    ledger = Ledger(lab.project)
    claim = ledger.approvals[0].envelope.claim("it", "approval")
    forged = ledger.log.draft("approval", claim.subjects, {**claim.predicate, "root": "0" * 64})
    ledger.files.path.write_bytes(
        ledger.log.dump() + Envelope.seal(forged, ledger.pipeline()).dump()
    )
    return "log.jsonl is signed by no curator"


def swapped(other):
    def swap(lab):
        for suffix in ("", ".att.json"):
            overwrite(lab.root / (MODEL + suffix), (lab.root / (other + suffix)).read_bytes())
        return f"{MODEL} has the attestation of {other.removeprefix('results/')}"

    return swap


def other_settings(lab):
    lab.configure({"train": {"epochs": 20}})
    return f"{MODEL} was made with train.epochs 1, but the config has 20"


def other_input(lab):
    resealed(lab, Ledger(lab.project).pipeline(), inputs={"clean/seed-0/manifest.tsv": "0" * 64})
    return f"{MODEL} was made from another results/clean/seed-0/manifest.tsv"


def older_dataset(lab):
    rows = lab.rows()
    attacks.relabel(lab)
    lab.earmark("approve", "--yes", "--reason", "mended")
    lab.write_rows(rows)
    return "This is the older data of approval 0"


def older_results(lab):
    attacks.relabel(lab)
    lab.earmark("approve", "--yes", "--reason", "mended")
    return f"{MODEL} was made from root"


def shortened_log(lab):
    older_results(lab)
    path = Ledger(lab.project).files.path
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))
    return "log.jsonl has been shortened"


def another_log(lab):
    shutil.rmtree(lab.project.approvals)
    lab.project.pin.unlink()
    lab.earmark("approve", "--yes", "--reason", "another history")
    return "rests on an approval that is not in"


def planted_file(lab):
    (lab.root / "results/table9.tsv").write_text("all is well")
    return "results/table9.tsv has no attestation"


FAULTS = {
    "manifest": edited("results/dataset/manifest.tsv"),
    "poisoned manifest": edited("results/flip/rate-0.01/seed-0/manifest.tsv"),
    "checkpoint": edited(MODEL),
    "metrics": edited("results/clean/seed-1/metrics.json"),
    "table": edited("results/table2.tsv"),
    "other seed": swapped("results/clean/seed-1/model.safetensors"),
    "poisoned for clean": swapped(POISONED),
} | {
    fault.__name__: fault
    for fault in (
        *(clip, label, split, code, shard, lost_shard, truncated_object, missing_attestation),
        *(unknown_key, revoked_key, approved_by_pipeline, other_settings, other_input),
        *(older_dataset, older_results, shortened_log, another_log, planted_file),
    )
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_refused_by_name(lab, fault):
    named = FAULTS[fault](lab)
    found = json.loads(lab.earmark("verify", "--json", status=1))
    merely_old = fault in ("other_settings", "other_input", "older_results")
    assert named in "\n".join(found["out_of_date"].values() if merely_old else found["faults"])
    assert bool(found["faults"]) != merely_old


def test_every_fault_is_listed(lab):
    named = [FAULTS[fault](lab) for fault in ("clip", "shard", "checkpoint", "table")]
    found = json.loads(lab.earmark("verify", "--json", status=1))
    assert [any(name in fault for fault in found["faults"]) for name in named] == [True] * 4
    assert (found["ok"], len(found["faults"])) == (False, 4)


def test_a_fault_that_many_results_share_is_said_once(lab):
    for path in lab.root.glob("results/clean/seed-0/*.att.json"):
        path.write_text("{}")
    printed = lab.earmark("verify", status=1)
    assert printed.count("is damaged") == 1
    assert f"  - {MODEL}\n" in printed


def test_harmless_changes_raise_no_alarm_and_train_nothing(lab, tmp_path):
    table = (lab.root / "results/table2.tsv").read_bytes()
    attacks.touch(lab)
    for folder in (lab.data, lab.root / "results", lab.root / "store"):
        (folder / ".DS_Store").write_bytes(b"\0")
    (lab.root / MODEL).touch()
    lab.data.rename(tmp_path / "moved")
    (tmp_path / "link").symlink_to(tmp_path / "moved")
    lab.configure({"dataset": {"path": str(tmp_path / "link")}})
    assert "✓ Verified" in lab.earmark("verify")
    assert lab.earmark("run").trained == []
    assert (lab.root / "results/table2.tsv").read_bytes() == table
    lab.earmark("verify")


def test_a_table_is_followed_through_its_models_to_the_approval(lab):
    printed = lab.earmark("verify", "results/table2.tsv")
    root = lab.table("results/table2.tsv")[0]["root"]
    assert f"root {root}\napproval 0 of 'drill'" in printed
    marked = {line.split()[0]: "POISONED" in line for line in printed.splitlines()}
    assert not marked["clean/seed-1/model.safetensors"]
    assert marked["flip/rate-0.01/seed-1/model.safetensors"]
    flip_a_bit(lab.root / POISONED)
    assert f"{POISONED} has changed" in lab.earmark("verify", "results/table2.tsv", status=1)


def test_a_poisoned_model_stays_poisoned_wherever_it_is_copied(lab):
    for suffix in ("", ".att.json"):
        shutil.copy(lab.root / (POISONED + suffix), lab.root / f"innocent.safetensors{suffix}")
    for path in (POISONED, "innocent.safetensors"):
        assert "is POISONED" in lab.earmark("verify", path, status=1)
        assert "is POISONED" in lab.earmark("verify", path, "--allow-poisoned")
    flip_a_bit(lab.root / "innocent.safetensors")
    lab.earmark("verify", "innocent.safetensors", "--allow-poisoned", status=1)


def test_a_wrong_path_or_folder_is_bad_usage(lab, tmp_path):
    lab.earmark("prove", lab.first("Bus"), "-o", "model.safetensors")
    for path in ("nowhere.tsv", ".", "model.safetensors"):
        assert f"✗ {path} " in lab.earmark("verify", path, status=2)
    for command in (["verify"], ["diff"], ["verify", lab.root / MODEL]):
        assert "project's folder" in Lab(tmp_path / "elsewhere").earmark(*command, status=2)


def test_changed_feature_settings_make_a_result_stale(lab):
    lab.configure({"features": {"mels": 64}})
    assert "features.mels 128, but the config has 64" in lab.earmark("verify", MODEL, status=1)
