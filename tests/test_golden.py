"""A project that the first release wrote must open in every later one. Its audio is synthetic."""

import json
import shutil

import pytest
from desks import Desk
from harness import MODEL, REPO, Lab

from earmark import permissions
from earmark.trust import log
from earmark.trust.envelope import Envelope, Statement
from earmark.trust.keys import CURATOR, Keyring

GOLDEN = REPO / "tests/golden/v1"


@pytest.fixture
def old(tmp_path):
    lab = Lab(tmp_path)
    shutil.copytree(GOLDEN / "project", lab.root)
    return lab


def test_its_log_store_results_and_proof_verify_with_the_public_key(old):
    old.earmark("log", "import", GOLDEN / "approvals.jsonl", "--key", GOLDEN / "curator.pem")
    assert json.loads(old.earmark("verify", "--json"))["results"] == 11
    assert "first use" in old.earmark(
        "verify", GOLDEN / "proof.json", "--key", GOLDEN / "curator.pem"
    )


def test_its_keys_still_sign_and_its_checkpoint_still_predicts(old):
    shutil.copytree(GOLDEN / "home", old.project.home)
    (state,) = old.project.state.parent.iterdir()
    state.rename(old.project.state)
    expected = old.json("results/clean/seed-0/metrics.json")["predictions"]
    printed = old.earmark(
        "predict", MODEL, *(old.data / name for name in expected), "--json", stdout=True
    )
    assert [row["label"] for row in json.loads(printed)] == list(expected.values())
    assert set(expected.values()) == {"high", "low"}

    shutil.rmtree(old.project.store)  # so that the features are computed again, to the same hashes
    old.earmark("diff")
    (old.data / "low/0.wav").unlink()
    old.earmark("approve", "--yes")
    assert len(json.loads(old.earmark("log", "--json"))) == 2


@pytest.fixture
def grouped(tmp_path):
    """The second project, on the machine and at the path where it was approved."""
    lab = Lab(tmp_path / "grouped")
    shutil.copytree(GOLDEN.with_name("v1-grouped"), lab.folder)
    (state,) = lab.project.state.parent.iterdir()
    state.rename(lab.project.state)
    return lab


def test_a_grouped_project_with_a_history_verifies_predicts_trains_and_refuses(grouped):
    scored = grouped.json("results/clean/seed-0/metrics.json")
    found = json.loads(grouped.earmark("verify", "--json", stdout=True))
    assert (found["root"], found["clips"], found["results"]) == (scored["root"], 23, 14)
    assert "by stage 'external'" in grouped.earmark("verify", "models/own.safetensors")
    assert "1 label high → low\n    04.wav" in grouped.earmark("diff", 0, 1)

    clips = [grouped.data / name for name in scored["predictions"]]
    for model in (MODEL, "models/first.safetensors"):
        rows = json.loads(grouped.earmark("predict", model, *clips, "--json", stdout=True))
        assert [row["label"] for row in rows] == list(scored["predictions"].values())

    grouped.earmark("run", "results/clean/seed-1/metrics.json")
    assert grouped.json("results/clean/seed-1/metrics.json")["root"] == scored["root"]
    assert len(json.loads(grouped.earmark("log", "--json", stdout=True))) == 2

    table = grouped.data / "clips.csv"
    table.write_text(table.read_text().replace("00.wav,low", "00.wav,high"))
    assert "1 label low → high\n      00.wav" in grouped.earmark("run", MODEL, status=1)


@pytest.mark.parametrize(
    "first",
    [
        ["verify"],
        ["log"],
        ["diff"],
        ["prove", "00.wav"],
        ["curators"],
        ["run", "results/table1.tsv"],
    ],
)
def test_any_command_gives_it_a_pin_with_no_secret_and_no_new_approval(grouped, first, tmp_path):
    old_log = (grouped.project.state / "log.jsonl").read_bytes()
    (grouped.project.home / "keys/curator.key").unlink()
    assert "approvals are now in approvals/ and config/pin.json" in grouped.earmark(*first)
    assert (grouped.root / "approvals/log.jsonl").read_bytes() == old_log

    clone = Desk(tmp_path / "clone")
    shutil.copytree(grouped.root, clone.root, ignore=shutil.ignore_patterns("store", "results"))
    assert "does not cover groups" in clone.do("verify")


def test_a_moved_project_finds_its_old_approvals(tmp_path):
    moved = Desk(tmp_path / "moved")
    shutil.copytree(GOLDEN.with_name("v1-grouped"), moved.folder)
    assert len(moved.approvals()) == 2


def test_a_copy_without_its_home_is_no_first_use(old):
    assert "was approved before" in old.earmark("run", MODEL, status=1)


def test_its_next_approval_covers_groups_and_colleagues_can_follow(grouped, tmp_path):
    desk = Desk(grouped.folder)
    desk.do("log")
    colleague = Desk(tmp_path / "colleague")
    shutil.copytree(desk.root, colleague.root)
    thinned = "results/thin-0.3/clean/seed-0/model.safetensors"
    assert "is an EXPERIMENT" in desk.do("verify", thinned, status=1)

    table = desk.data / "clips.csv"
    table.write_text(table.read_text().replace("01.wav,high,site-0", "01.wav,high,site-9"))
    assert "does not cover groups" in desk.do("diff")
    desk.do("keys", "rotate", "curator")
    assert "Groups enter the approval" in desk.do("approve", "--yes")
    assert [each["covers_groups"] for each in desk.approvals()] == [False, False, True]
    assert "A later approval" in desk.do("verify", "models/own.safetensors")

    desk.do("log", "export", tmp_path / "log.jsonl")
    colleague.do("log", "import", tmp_path / "log.jsonl")
    assert colleague.approvals() == desk.approvals()
    colleague.do("verify", "models/own.safetensors")


def test_its_corrections_are_bound_to_their_clips(grouped):
    desk = Desk(grouped.folder)
    desk.do("verify")
    shutil.copy(desk.data / "06.wav", desk.data / "04.wav")
    assert "04.wav has other audio than was reviewed" in desk.do("diff", status=1)


def leave_old_log(desk, dataset, *reasons):
    """Write a log in release 0.1's form, where that release kept it."""
    signer = Keyring(desk.project.home).signer(CURATOR)
    facts = {"root": "0" * 64, "size": 1, "time": "", "code": "", "probe": "", "settings": {}}
    entries = [
        Envelope.seal(
            Statement("approval", {dataset: "0" * 64}, facts | {"index": n, "reason": why}), signer
        )
        for n, why in enumerate(reasons)
    ]
    head = Statement("head", {"log": log.root(entries)}, {"size": len(entries)})
    lines = b"".join(each.dump() for each in (*entries, Envelope.seal(head, signer)))
    permissions.write_private(desk.project.state / "log.jsonl", lines)


def test_old_copies_that_went_their_own_ways_each_keep_their_approvals(tmp_path):
    first, copy = (Desk(tmp_path / name).create() for name in ("first", "copy"))
    leave_old_log(first, "birds", "shared", "original")
    copy.project.home.symlink_to(first.project.home)
    leave_old_log(copy, "birds", "shared", "copied", "again")
    for _ in range(2):
        assert [each["reason"] for each in copy.approvals()] == ["shared", "copied", "again"]
        assert [each["reason"] for each in first.approvals()] == ["shared", "original"]


@pytest.mark.parametrize("kind", ["demo", "table"])
def test_the_old_demos_approval_is_not_the_projects_unless_its_data_has_that_name(tmp_path, kind):
    desk = Desk(tmp_path).create()
    leave_old_log(desk, "demo", "first use")
    assert desk.approvals() == []
    own = {"dataset": {"name": "demo"}}
    desk.configure({"dataset": {"kind": "demo"}} if kind == "demo" else own, fresh=kind == "demo")
    assert len(desk.approvals()) == 1
    assert (desk.root / "config/pin.json").exists() == (kind == "table")
