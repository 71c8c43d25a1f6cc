"""Approvals travel in git, and no clone, copy, name or machine brings first use back."""

import json
import shutil

import pytest
from desks import GATE, Desk, pull_request_check
from harness import MODEL, Lab

import earmark
from earmark.trust.gate import MISMATCH


def test_a_clean_clone_trains_and_verifies_and_one_flipped_label_stops_it(tmp_path, monkeypatch):
    first = Desk(tmp_path / "first").create()
    assert "Commit config/pin.json and approvals/" in first.earmark("run", GATE)
    first.commit()
    kept = {name.split("/")[0] for name in first.git("ls-files").split()}
    assert kept == {".gitignore", "approvals", "config", "data"}

    clone = first.clone(tmp_path / "clone")
    assert "First use" not in clone.earmark("run", MODEL)
    assert "✓ Verified" in clone.earmark("verify")
    manifest = "results/dataset/manifest.tsv"
    assert clone.table(manifest) == first.table(manifest)
    assert not (clone.project.home / "keys/curator.key").exists()
    assert clone.git("status", "--porcelain") == ""

    poisoned = first.clone(tmp_path / "poisoned")
    name = poisoned.flip()
    assert f"owl → wren\n      {name}" in poisoned.earmark("run", MODEL, status=1)
    shutil.rmtree(poisoned.project.home)
    monkeypatch.setenv("EARMARK_HOME", str(poisoned.project.home))
    with pytest.raises(earmark.RootMismatchError, match=name):
        earmark.load("train", poisoned.root)
    assert "Only this project's curators" in poisoned.do("approve", "--yes", status=2)


def test_a_clone_keeps_splits_that_its_data_alone_would_not_give(desk, tmp_path):
    rows = desk.rows()
    grown = Desk(tmp_path / "grown").create()
    for count in (15, 24):
        grown.write_rows(rows[:count])
        grown.do("approve", "--yes")
    assert grown.approvals()[-1]["root"] != desk.approvals()[-1]["root"]
    grown.commit()
    assert "No sample has changed" in grown.clone(tmp_path / "clone").do("diff")


@pytest.mark.parametrize("lost", ["approvals", "approvals/log.jsonl", "config/pin.json"])
def test_whatever_is_missing_there_is_no_second_first_use(desk, tmp_path, lost):
    clone = desk.clone(tmp_path / "clone")
    clone.git("rm", "-r", lost)
    clone.flip()
    assert "Restore" in clone.earmark("run", GATE, status=1)
    assert not (clone.project.home / "keys/curator.key").exists()


def test_a_folder_that_loses_both_pin_and_log_gets_them_back_from_the_home(desk):
    desk.git("rm", "-r", "approvals", "config/pin.json")
    assert "was approved before" in desk.earmark("run", GATE, status=1)
    desk.do("log", "restore")
    desk.git("add", "--all")
    assert desk.git("status", "--porcelain") == ""


def test_a_copy_to_where_another_project_was_keeps_its_own_approvals(desk, tmp_path):
    other = Desk(tmp_path / "other").create()
    shutil.copytree(desk.project.home, other.project.home)
    other.flip()
    other.do("approve", "--yes")
    shutil.rmtree(other.root)
    shutil.copytree(desk.root, other.root)
    other.do("verify")
    other.flip()  # which the project that was here had approved
    assert MISMATCH in other.earmark("run", GATE, status=1)


def test_a_new_name_needs_an_approval_however_many_clips_are_new(desk):
    desk.configure({"dataset": {"name": "fresh"}})
    for row in desk.rows():
        (desk.data / row["file"]).write_bytes((desk.data / row["file"]).read_bytes() + b"\0")
    assert "only one first use" in desk.earmark("run", GATE, status=1)
    desk.do("approve", "--yes")
    assert [each["dataset"] for each in desk.approvals()] == ["birds", "fresh"]


def test_an_old_commit_is_refused_with_what_to_do(desk):
    desk.flip()
    desk.do("approve", "--yes")
    desk.commit()
    desk.git("checkout", "HEAD~1")
    assert "After checking out an old commit" in desk.do("verify", status=1)
    assert "is shorter" in desk.do("approve", "--yes", status=1)
    desk.do("log", "restore")
    assert "older data of approval 0" in desk.do("verify", status=1)


def test_two_branches_that_both_approved_are_settled_by_adopting_one(desk, tmp_path):
    twin = desk.clone(tmp_path / "twin")
    shutil.copytree(desk.project.home, twin.project.home)
    for each, number in ((desk, 0), (twin, 20)):
        each.flip(number)
        each.do("approve", "--yes", "--reason", f"clip {number}")
        each.commit()
    desk.git("pull", "--no-rebase", twin.root, "main", check=False)
    assert "logs cannot be merged" in desk.do("diff", status=1)
    desk.git("checkout", "--theirs", "approvals/log.jsonl", "config/pin.json")
    assert "has forked" in desk.do("diff", status=1)
    assert "'clip 0'" in desk.do("log", "adopt", "--yes")
    assert "0.npy" in desk.do("approve", "--yes", "--reason", "merged")
    assert [each["reason"] for each in desk.approvals()] == ["delivered", "clip 20", "merged"]
    assert len(list(desk.project.home.glob("logs/*/given-up-*"))) == 1


def test_windows_line_endings_from_git_change_nothing(desk, tmp_path):
    clone = Desk(tmp_path / "clone")
    desk.git("clone", "--config", "core.autocrlf=true", ".", clone.root)
    assert b"\r\n" in next(clone.root.glob("approvals/manifests/*")).read_bytes()
    clone.do("verify")


def test_a_changed_manifest_in_approvals_is_refused(desk):
    (path,) = desk.root.glob("approvals/manifests/*")
    path.write_text(path.read_text().replace("\ttest\t", "\ttrain\t", 1))
    for command in ("verify", "diff"):
        assert "is not the manifest that was approved" in desk.do(command, status=1)


def test_the_manuals_pull_request_check(desk, tmp_path):
    honest, forger = desk.clone(tmp_path / "honest"), desk.clone(tmp_path / "forger")
    shutil.copytree(desk.project.home, honest.project.home)
    honest.flip()
    status, printed = pull_request_check(desk, honest, tmp_path / "unapproved")
    assert status == 1 and "owl → wren" in printed
    honest.do("approve", "--yes", "--reason", "a wren")
    status, printed = pull_request_check(desk, honest, tmp_path / "approved")
    assert "'a wren'" in printed and "✓ Verified" in printed
    assert status == 1 and "Clips since approval 0: 1 relabelled" in printed

    forger.git("rm", "-r", "approvals", "config/pin.json")
    forger.flip()
    forger.do("approve", "--yes")
    forger.do("verify")  # A fresh clone trusts its own pin.
    status, printed = pull_request_check(desk, forger, tmp_path / "forged")
    assert status == 1 and "is not the log in the pin" in printed


def test_the_demo_leaves_git_clean_and_the_first_use_unspent(tmp_path):
    desk = Desk(tmp_path).create()
    desk.commit()
    demo = tmp_path / "demo.json"
    demo.write_text(json.dumps({"dataset": {"kind": "demo", "clips": 300, "seconds": 0.25}}))
    assert "First use" in desk.earmark("run", GATE, "--configfile", demo)
    assert desk.git("status", "--porcelain") == ""
    (approved,) = desk.approvals()
    shutil.rmtree(desk.root / ".earmark-demo")
    assert desk.approvals() == [approved]
    assert "First use: approved dataset 'birds'" in desk.earmark("run", GATE)


def test_init_adds_to_a_gitignore_once(desk, tmp_path):
    new = Lab(tmp_path / "new")
    new.root.mkdir(parents=True)
    (new.root / ".gitignore").write_text("*.pyc\nresults")
    for _ in range(2):
        new.earmark("init", desk.data, "--force")
    lines = (new.root / ".gitignore").read_text().splitlines()
    assert lines[:2] == ["*.pyc", "results"] and "/results/" not in lines
    assert lines.count("/store/") == 1


def test_init_names_data_inside_the_project_so_that_a_clone_reads_its_own(tmp_path):
    desk = Desk(tmp_path / "first").create()
    desk.do("init", desk.data, "--force")
    desk.do("approve", "--yes")
    desk.commit()
    clone = desk.clone(tmp_path / "clone")
    assert clone.flip() in clone.do("diff", status=1)
