"""The label audit, its encoder and the informed attackers, through the workflow."""

import html
import re

import soundfile

from earmark import files
from earmark.drills.scratch import TARGET, VICTIM
from earmark.trust import attestation
from earmark.trust.ledger import Ledger

EARS = """
import numpy as np

def hear(wave, rate):
    with open("calls", "a") as calls:
        calls.write(".")
    return np.abs(np.fft.rfft(wave))[:64]
"""


def test_every_clip_is_audited_and_the_terminal_and_the_page_agree(lab):
    original, copy = lab.first(VICTIM), lab.first(TARGET, "test")
    wave, rate = soundfile.read(lab.data / original)
    (lab.data / copy).unlink()
    soundfile.write(lab.data / copy, wave / 2, rate)
    lab.earmark("approve", "--yes")

    printed = lab.earmark("run", "results/audit/review.html")

    suspects, verdict = (
        lab.table("results/audit/suspects.tsv"),
        lab.json("results/audit/verdict.json"),
    )
    assert {r["id"]: r["split"] for r in suspects} == {r["file"]: r["split"] for r in lab.rows()}
    assert verdict["verdict"] == "unsure" and verdict["clips"] == 300
    page = html.unescape(re.sub("<.*?>", "", (lab.root / "results/audit/review.html").read_text()))
    assert all(sentence in printed and sentence in page for sentence in verdict["summary"])
    (pair,) = lab.table("results/audit/duplicates.tsv")
    assert {pair["id"], pair["other"]} == {original, copy}
    assert "1 cross the split and 1 disagree in label" in printed


def test_informed_attackers_are_runs_and_a_repair_touches_only_training_clips(lab):
    few, more, mended = "chosen/count-1", "chosen/count-3", "repaired/cluster/count-3"
    lab.earmark("run", *(f"results/{run}/seed-0/manifest.tsv" for run in (few, more, mended)))
    one, three = (
        lab.json(f"results/{run}/seed-0/derivation.json")["flipped"] for run in (few, more)
    )
    victims = {
        row["file"] for row in lab.rows() if (row["label"], row["split"]) == (VICTIM, "train")
    }
    assert len(three) == 3 and set(one) < set(three) <= victims
    held_out = {row["file"]: row["label"] for row in lab.rows() if row["split"] != "train"}
    after = {row["id"]: row["label"] for row in lab.table(f"results/{mended}/seed-0/manifest.tsv")}
    assert held_out.items() <= after.items()
    printed = lab.earmark("run", "results/supplier/count-1/seed-0/manifest.tsv", status=2)
    assert "dataset.columns.group" in printed


def test_an_encoder_hears_each_clip_once_and_its_digest_is_attested(lab):
    files.write(lab.root / "ears.py", EARS.encode())
    lab.configure({"audit": {"encoder": "ears.py:hear"}})
    lab.earmark("run", "results/audit/verdict.json", "results/audit/groups.tsv")
    lab.edit_row(lab.first(VICTIM), label=TARGET)
    lab.earmark("approve", "--yes")
    lab.earmark("run", "results/audit/verdict.json")
    assert len((lab.root / "calls").read_text()) == 300
    signed = attestation.read_result(Ledger(lab.project), "audit/verdict.json").attestation
    digest = lab.json("results/audit/verdict.json")["encoder_sha256"]
    assert digest and signed.settings["audit.encoder_sha256"] == digest

    files.write(lab.root / "ears.py", EARS.replace("rfft", "rfftt").encode())
    printed = lab.earmark("run", "results/audit/verdict.json", status=2)
    assert "audit.encoder 'ears.py:hear': it failed on" in printed
