"""Approving, proving, repairing and sharing, through the commands."""

import json
import shutil
import subprocess
import sys

import pytest
from desks import Desk
from harness import MODEL, Lab

from earmark.drills import attacks
from earmark.trust.ledger import Ledger


def approvals(lab):
    return json.loads(lab.earmark("log", "--json"))


def test_diff_and_approve_show_the_change_and_only_yes_approves_it(lab):
    assert "No sample has changed" in lab.earmark("diff")
    name = attacks.relabel(lab)
    now = json.loads(lab.earmark("diff", "--json", status=1))
    assert now["changes"] == [{"kind": "label", "before": "Truck", "after": "Car", "ids": [name]}]
    assert "Truck lost 25% of its training" in lab.earmark("approve", answer="n\n", status=1)
    assert "--yes" in lab.earmark("approve", "--reason", "x", status=2)
    lab.earmark("approve", "--yes", "--root", now["before"], status=1)
    lab.earmark("approve", "--yes", "--root", "", status=2)
    assert len(approvals(lab)) == 1
    lab.earmark("approve", "--yes", "--root", now["after"], "--reason", "a van")
    assert [(each["root"], each["reason"]) for each in approvals(lab)] == [
        (now["before"], "first use"),
        (now["after"], "a van"),
    ]
    assert name in lab.earmark("diff", 0, 1)


def test_what_changes_while_the_curator_reads_is_not_approved(lab):
    attacks.relabel(lab)
    command = [sys.executable, "-m", "earmark", "approve", "--reason", "one van"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=lab.root, env=lab.environment, **pipes) as process:
        shown = next(line for line in process.stdout if line.startswith("Root ")).split()[1]
        second = attacks.relabel(lab)
        process.communicate("y\n")
    assert approvals(lab)[-1]["root"] == shown
    assert f"1 label Truck → Car\n    {second}" in lab.earmark("diff", status=1)


def test_added_clips_move_no_other_clip_and_cost_only_their_own_features(lab):
    rows = lab.rows()
    lab.configure(
        {"dataset": {"name": "growing", "columns": {"split": None}}, "split": {"method": "clips"}}
    )
    lab.write_rows(rows[::2] + rows[1:40:2])
    lab.earmark("approve", "--yes")

    def shards():
        return {p for p in lab.root.glob("store/sha256/*/*") if b"shard 1" in p.read_bytes()[:99]}

    before = shards()
    lab.edit_row(lab.first("Car"), label="Tram")
    lab.earmark("approve", "--yes")
    assert shards() == before
    lab.write_rows([*lab.rows(), rows[41], rows[43]])
    changes = json.loads(lab.earmark("diff", "--json", status=1))["changes"]
    assert {change["kind"] for change in changes} == {"added"}
    lab.earmark("approve", "--yes")
    (new,) = shards() - before
    assert new.stat().st_size < 3 * 128 * 26 * 2


def test_a_proof_needs_only_the_public_key(lab, tmp_path):
    auditor, name = Lab(tmp_path / "auditor"), lab.first("Tram")
    lab.earmark("prove", name, "-o", auditor.root / "proof.json")
    lab.earmark("keys", "export", "-o", auditor.root / "curator.pem")
    assert "--key" in auditor.earmark("verify", "proof.json", status=2)
    check = "verify", "proof.json", "--key", "curator.pem"
    assert f"{name} is labelled 'Tram'" in auditor.earmark(*check, "--audio", lab.data / name)
    auditor.earmark(*check, "--audio", lab.data / lab.first("Car"), status=1)
    auditor.earmark("keys", "export", "-o", "curator.pem")
    assert "unknown key" in auditor.earmark(*check, status=1)
    assert f"Did you mean '{name}'" in lab.earmark("prove", name.upper(), status=2)


@pytest.fixture
def colleague(lab, tmp_path):
    """A copy with no pin, that has imported the log with the public key into an empty home."""
    lab.earmark("log", "export", "approvals.jsonl")
    lab.earmark("keys", "export", "-o", "curator.pem")
    other = Lab(tmp_path / "colleague")
    shutil.copytree(lab.root, other.root)
    shutil.rmtree(other.project.approvals)
    other.project.pin.unlink()
    other.earmark("log", "import", "approvals.jsonl", status=2)
    other.earmark("log", "import", "approvals.jsonl", "--key", "curator.pem")
    return other


def test_a_colleague_verifies_and_trains_but_cannot_approve(colleague):
    colleague.earmark("verify")
    printed = colleague.earmark("run", MODEL, "results/clean/seed-5/model.safetensors")
    assert printed.trained == ["clean/seed-5"]
    attacks.relabel(colleague)
    assert "Only this project's curators" in colleague.earmark("approve", "--yes", status=2)
    assert not (colleague.project.home / "keys/curator.key").exists()


def test_only_an_extension_is_imported(lab, colleague, tmp_path):
    twin = lab.copy(tmp_path / "twin")
    for each, change in ((lab, attacks.relabel), (twin, attacks.hold_out)):
        change(each)
        each.earmark("approve", "--yes")
        each.earmark("log", "export", "later.jsonl")
    assert "1 of its 2 approvals" in colleague.earmark("log", "import", lab.root / "later.jsonl")
    assert "has forked" in colleague.earmark("log", "import", twin.root / "later.jsonl", status=1)
    assert "is shorter" in colleague.earmark("log", "import", "approvals.jsonl", status=1)
    assert approvals(colleague) == approvals(lab)


def test_rotation_keeps_old_signatures_good_and_revocation_reaches_colleagues(lab, colleague):
    old = {key["role"]: key["id"] for key in json.loads(lab.earmark("keys", "--json"))}
    for role in old:
        lab.earmark("keys", "rotate", role)
    lab.earmark("verify")
    lab.earmark("keys", "revoke", old["pipeline"])
    lab.earmark("log", "export", colleague.root / "new.jsonl")
    colleague.earmark("log", "import", "new.jsonl")  # The old key has handed over to the new.
    assert "revoked key" in colleague.earmark("verify", MODEL, status=1)


def test_a_revoked_curator_key_voids_its_approvals(lab):
    lab.earmark("prove", lab.first("Bus"), "-o", "proof.json")
    lab.earmark("keys", "export", "-o", "old.pem")
    lab.earmark("keys", "revoke", Ledger(lab.project).approvals[0].signers[0])
    assert "revoked key" in lab.earmark("verify", "proof.json", "--key", "old.pem", status=1)
    assert "No sample has changed" in lab.earmark("diff")
    assert "signed by a revoked key" in lab.earmark("run", MODEL, status=1)
    lab.earmark("approve", "--yes", "--reason", "new key")
    lab.earmark("run", MODEL)
    assert "'new key'" in lab.earmark("verify", MODEL)


def test_a_first_import_needs_a_key_that_has_signed_the_log(desk, tmp_path):
    stranger = Desk(tmp_path / "stranger").create()
    stranger.do("approve", "--yes")
    stranger.do("curators", "add", "known", desk.key())
    stranger.do("log", "export", tmp_path / "log.jsonl")
    new = Desk(tmp_path / "new").create()
    command = "log", "import", tmp_path / "log.jsonl", "--key"
    assert "unknown key" in new.do(*command, desk.key(), status=1)
    assert "another project's log" in desk.do(*command, stranger.key(), status=1)
    new.do(*command, stranger.key())


def test_a_reviewed_list_becomes_a_change_to_approve_and_can_be_undone(lab):
    table, car, bus = (lab.data / "clips.tsv").read_bytes(), lab.first("Car"), lab.first("Bus")
    reviewed = lab.root / "reviewed.csv"
    reviewed.write_text(
        f"\ufeffID;Suggested;Action\r\n{car};truck; Relabel\r\n{bus};;drop\r\nx;;\r\n"
    )
    lab.earmark("repair", reviewed)
    printed = lab.earmark("run", status=1)
    assert f"Car → Truck\n      {car}" in printed and f"removed from Bus\n      {bus}" in printed
    assert (lab.data / "clips.tsv").read_bytes() == table
    reviewed.write_text(f"id,action,suggested\n{car},relabel,Trukc\nnone.wav,drop,\n{bus},dorp,\n")
    printed = lab.earmark("repair", reviewed, status=2)
    assert all(words in printed for words in ("'Truck'?", "Row 3: 'none.wav'", "'drop'?"))
    reviewed.write_text(f"id,label,suggested,action\n{car},Tram,Bus,relabel\n")
    assert "under `suggested`" in lab.earmark("repair", reviewed, status=2)
    reviewed.write_text(f"id,action\n{car},undo\n{bus},undo\n")
    lab.earmark("repair", reviewed)
    lab.earmark("diff")


def test_a_reason_that_would_stop_an_export_is_pointed_out(tmp_path):
    desk = Desk(tmp_path / "curator").create()
    printed = desk.earmark("approve", "--yes", "--reason", "copied from /mnt/share/clips")
    assert "'/mnt/share/clips'" in printed and "--allow-private-text" in printed


def test_screening_unchanged_data_does_not_vouch_for_it(desk):
    printed = desk.earmark("screen")
    assert "says nothing about the approved labels" in printed and "never screened" in printed


def test_a_missing_model_comes_with_a_command_that_builds_it(desk):
    printed = desk.earmark("export", "results/clean/seed-0", "bundle", status=2)
    assert "earmark run results/clean/seed-0/model.safetensors" in printed
