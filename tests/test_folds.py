"""Folds, and monitors that name their reference, through real runs."""

import shutil
from operator import itemgetter

import pytest
from harness import MODEL

from earmark import config
from earmark.trust.ledger import Ledger


def test_folds_test_every_clip_once_and_flip_the_fixed_splits_share(desk):
    desk.configure({"evaluation": {"folds": 2}, "attack": {"rates": [0.2]}})
    printed = desk.earmark("run")
    folds = [f"{run}/fold-{k}" for run in ("clean", "flip/rate-0.2") for k in (0, 1)]
    assert printed.trained == sorted([*folds, "clean/seed-0"])
    assert "2 folds" in printed and "12 test clips come from only 8 groups" in printed
    assert "not checked: there is no earlier approval" in printed

    site = {row["file"]: row["site"] for row in desk.rows()}
    said = [desk.json(f"results/flip/rate-0.2/fold-{k}/metrics.json") for k in (0, 1)]
    first, second = (each["predictions"] for each in said)
    assert sorted([*first, *second]) == sorted(site)
    assert {site[name] for name in first}.isdisjoint(site[name] for name in second)
    fixed = desk.json("results/clean/seed-0/metrics.json")["victim_clips"]
    assert [each["flipped"] for each in said] == [
        int(4 / fixed * each["victim_clips"] + 0.5) for each in said
    ]
    row = desk.table("results/table2.tsv")[1]
    owls = [(first | second)[each["file"]] for each in desk.rows() if each["label"] == "owl"]
    assert (row["victim_test_clips"], row["folds"]) == ("12", "2")
    assert float(row["asr"]) == pytest.approx(owls.count("wren") / 12, abs=1e-6)

    assert "is an EXPERIMENT" in desk.do(
        "verify", "results/clean/fold-0/model.safetensors", status=1
    )
    desk.do("verify", MODEL)
    again = desk.earmark("run", "results/flip/rate-0.1/summary.tsv")
    assert again.trained == ["flip/rate-0.1/fold-0", "flip/rate-0.1/fold-1"]


def test_monitors_name_the_last_and_the_first_approval_or_say_not_checked(desk):
    def monitored():
        desk.earmark("run", "results/clean/monitors.tsv")
        rows = desk.table("results/clean/monitors.tsv")
        return {(row["monitor"], row["reference"]): row for row in rows}

    ledger = Ledger(desk.project)
    owls = sorted(
        (s for s in ledger.samples(ledger.approvals[0]) if s.label == "owl"), key=itemgetter(2)
    )
    _, *spare = (each for each in owls if each.split != "test")  # One stays, to train on.
    for owl in spare:  # a little at a time
        if owl == spare[-1]:
            monitored()
        desk.edit_row(owl.id, label="wren")
        desk.do("approve", "--yes")
    last, found = f"approval {len(desk.approvals()) - 2}", monitored()
    assert [found["drift", each]["alert"] for each in (last, "approval 0")] == ["false", "true"]
    assert found["accuracy", last]["checked"] == "true"
    assert found["accuracy", "approval 0"]["detail"].startswith("not checked: its clean models")

    desk.configure({"train": {"epochs": 2}})
    assert "trained with another train.epochs" in monitored()["accuracy", last]["detail"]


@pytest.mark.parametrize("own_split", [False, True])
def test_init_writes_folds_unless_the_dataset_has_its_own_split(desk, own_split):
    if own_split:
        desk.write_rows(
            [r | {"split": ("train", "test")[n // 12]} for n, r in enumerate(desk.rows())]
        )
    shutil.rmtree(desk.root / "config")
    desk.do("init", "data")
    assert config.resolve(desk.project, {}).evaluation.folds == (None if own_split else 5)
