"""The hardened model and the risk page, through the workflow."""

import html
import json
import re
import shlex

from harness import MODEL

HARDENED = "results/hardened/clean/seed-0"
AIMED = "results/hardened/chosen/share-0.25"


def test_the_risk_page_and_the_hardened_model(lab):
    lab.configure({"seeds": [0]})
    printed = lab.earmark("run", "results/risk.html", f"{AIMED}/summary.tsv")
    rows = {(r["model"], r["attacker"], r["share"]): r for r in lab.table("results/risk.tsv")}
    attacks = [(name, share) for name in ("random", "chosen") for share in ("0.1", "0.25", "0.5")]
    assert list(rows) == [
        (model, *attack)
        for model in ("network", "hardened")
        for attack in [("none", "0"), *attacks]
    ]
    assert len([name for name in printed.trained if "hardened" not in name]) <= len(attacks)

    # The page's short cut gives what the run of that name gives.
    (summary,), row = lab.table(f"{AIMED}/summary.tsv"), rows["hardened", "chosen", "0.25"]
    for name in "flipped", "accuracy", "asr", "lift_low", "victim_recall", "victim_recall_high":
        assert row[name] == summary[name]
    flipped = lab.json(f"{AIMED}/seed-0/derivation.json")["flipped"]
    assert flipped and lab.json("results/risk/seed-0.json")["runs"][AIMED[8:]]["flipped"] == flipped

    scored = lab.json(f"{HARDENED}/metrics.json")
    assert scored["certificates"].keys() == scored["predictions"].keys()
    for name, found in scored["per_class"].items():
        curve = [r for r in lab.table("results/hardened/clean/certified.tsv") if r["class"] == name]
        recalls = [float(r["certified_recall"]) for r in curve]
        assert recalls == sorted(recalls, reverse=True) and recalls[-1] == 0
        assert abs(recalls[0] - found["recall"]) < 1e-5

    page = html.unescape((lab.root / "results/risk.html").read_text())
    assert "SYNTHETIC data" in page and page.count("<img") == 1
    assert all(f"<h2>{number}. " in page for number in range(1, 6))
    assert "Open results/risk.html" in printed

    # The model of the approved split is an approved one, and an attacked one never is.
    lab.earmark("prune", "--yes")
    lab.earmark("verify")
    lab.earmark("verify", f"{HARDENED}/model.safetensors")
    assert (
        "poisoned" in lab.earmark("verify", f"{AIMED}/seed-0/model.safetensors", status=1).lower()
    )
    clip = next(iter(scored["predictions"]))
    (said,) = json.loads(lab.earmark("predict", HARDENED, lab.data / clip, "--json", stdout=True))
    assert said["label"] == scored["predictions"][clip]
    assert said["certified_flips"] == scored["certificates"][clip]["flips"]

    # The page's command for another pair works as it is printed.
    (command,) = re.findall(r"earmark (run results/risk.html --config [^<]*)", page)
    assert "rule risk_page" in lab.earmark(*shlex.split(command), "--dry-run", "--full-output")


def test_the_hardened_model_follows_the_encoder_and_not_the_networks_settings(lab):
    target = f"{HARDENED}/metrics.json"
    assert lab.earmark("run", target).trained == ["hardened/clean/seed-0"]
    plain = (lab.root / HARDENED / "model.safetensors").read_bytes()

    lab.configure({"train": {"epochs": 1}})
    assert not lab.earmark("run", target).trained and (lab.root / MODEL).exists()

    (lab.root / "ears.py").write_text("def hear(wave):\n    return [wave.std(), wave.max()]\n")
    lab.configure({"audit": {"encoder": "ears.py:hear"}})
    lab.earmark("run", target, f"{AIMED}/seed-0/triggered-patch.json")
    assert (lab.root / HARDENED / "model.safetensors").read_bytes() != plain
    clip, label = next(iter(lab.json(target)["predictions"].items()))
    assert f"\t{label}\t" in lab.earmark("predict", HARDENED, lab.data / clip, stdout=True)

    lab.edit_row(lab.first("Truck"), label="Car")
    assert "MERKLE ROOT MISMATCH" in lab.earmark("run", target, status=1)
