"""Several curators, their keys, and faults that must lose no approval."""

import base64
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from desks import GATE

from earmark.trust.envelope import Envelope
from earmark.trust.keys import CURATOR, Keyring
from earmark.trust.ledger import Ledger


def pending_id(printed):
    return re.search(r"earmark log sign (\w+)", printed)[1]


def in_force(desk):
    found = json.loads(desk.do("curators", "--json"))
    return sorted(found["curators"]), found["quorum"]


@pytest.fixture
def team(desk, tmp_path):
    """Curators a, b and c with a quorum of two, each in a clone and with a home of their own."""
    a, b, c = desk, desk.clone(tmp_path / "b"), desk.clone(tmp_path / "c")
    a.do("curators", "rename", in_force(a)[0][0], "a")
    a.do("curators", "add", "b", b.key())
    a.do("curators", "add", "c", c.key())
    a.configure({"trust": {"quorum": 2}})
    proposed = a.do("approve", "--yes")
    assert in_force(a) == (["a", "b", "c"], 1)  # A second key must show that it can sign.
    b.pull(a)
    b.do("log", "sign", pending_id(proposed), "--yes")
    for each in a, c:
        each.pull(b)
    assert in_force(c) == (["a", "b", "c"], 2)
    return a, b, c


def test_one_curator_alone_cannot_approve(team):
    a, b, c = team
    a.flip()
    for _ in range(2):
        assert "Pending, and not in force" in a.do("approve", "--yes", "--reason", "a wren")
    assert re.search(r"Pending: .*'a wren'\n  signed by a; it needs 1 more .* b, c", a.do("log"))
    assert "Its approval is pending" in a.earmark("run", GATE, status=1)
    a.flip()
    assert len(a.approvals()) == 1 and "No sample has changed" in a.do("diff")
    a.flip()

    c.pull(a)
    printed = c.do("approve", "--yes")
    assert "Signed so far by a: 'a wren'" in printed and "Approved as approval 1" in printed
    b.pull(c)
    assert "by a, c" in b.do("log").splitlines()[-1]
    assert "Gate passed" in b.earmark("run", GATE)


def test_one_curator_alone_can_neither_add_a_key_nor_lower_the_quorum(team, tmp_path):
    a, b, _ = team
    friend = a.clone(tmp_path / "friend")
    assert "Pending" in a.do("curators", "add", "friend", friend.key())
    assert "Pending" in a.do("curators", "remove", "b")
    assert "Pending" in a.do("keys", "vouch", friend.key("pipeline"))
    a.configure({"trust": {"quorum": 1}})
    printed = a.do("approve", "--yes")
    assert "Pending" in printed
    assert "two curators would have one key" in a.do("curators", "add", "x", a.key(), status=2)
    friend.pull(a)
    friend.do("log", "sign", pending_id(printed), "--yes", status=2)
    friend.do("curators", "add", "friend", friend.key())  # A new key's own signature is no second.
    b.pull(friend)
    assert in_force(b) == (["a", "b", "c"], 2)
    b.flip()
    assert "Pending" in b.do("approve", "--yes")


@pytest.mark.parametrize("copies", [1, 2])
def test_an_entry_put_straight_into_the_log_needs_two_different_keys(team, copies):
    a, b, _ = team
    a.flip()
    a.do("approve", "--yes")
    (path,) = a.root.glob("approvals/pending/*")
    alone = Envelope.parse(path.read_bytes(), "it")
    again = [Keyring(a.project.home).current(CURATOR)] * (copies - 1)
    with (a.root / "approvals/log.jsonl").open("ab") as log:
        log.write(alone.signed_by(again).dump())
    b.pull(a)
    assert "signed by a, which is not a quorum" in b.do("verify", status=1)


def test_the_pin_cannot_set_another_quorum_than_the_logs(team):
    a, *_ = team
    pin = Ledger(a.project).pin
    a.project.pin.write_bytes(replace(pin, curators=replace(pin.curators, quorum=1)).dump())
    assert "Only the signed log changes those" in a.do("approve", "--yes", status=1)


def test_a_config_that_names_no_quorum_proposes_none(team):
    a, *_ = team
    values = a.json("config/config.yaml")
    del values["trust"]
    a.configure(values, fresh=True)
    assert "Pending" not in a.do("approve", "--yes")


def test_a_rotated_key_takes_over_once_the_others_agree(team):
    a, b, c = team
    printed = c.do("keys", "rotate", "curator")
    b.pull(c)
    b.do("log", "sign", pending_id(printed), "--yes")
    a.pull(b)
    assert (
        Keyring(c.project.home).current(CURATOR).key == Ledger(a.project).log.curators.by_name["c"]
    )


def test_a_colleagues_results_verify_once_their_key_is_vouched_for(desk, tmp_path):
    colleague = desk.clone(tmp_path / "colleague")
    colleague.earmark("run", GATE)
    for made in "results", "store":
        shutil.copytree(colleague.root / made, desk.root / made, dirs_exist_ok=True)
    assert "earmark keys vouch" in desk.do("verify", GATE, status=1)
    desk.do("keys", "vouch", colleague.key("pipeline"))
    desk.do("verify", GATE)


def test_what_rests_only_on_a_revoked_key_is_void_until_a_good_key_vouches(desk, tmp_path):
    old = desk.approvals()[0]["key"]
    desk.do("keys", "rotate", "curator")
    desk.flip()
    desk.do("approve", "--yes")
    desk.earmark("run", GATE)
    desk.commit()
    colleague = desk.clone(tmp_path / "colleague")
    shutil.copytree(desk.root / "results", colleague.root / "results")

    def verified(status):
        desk.do("log", "export", tmp_path / "log.jsonl")
        colleague.do("log", "import", tmp_path / "log.jsonl")
        return colleague.do("verify", GATE, status=status)

    verified(0)
    desk.do("keys", "revoke", old)
    assert "only a revoked key has vouched" in verified(1)
    desk.do("keys", "vouch")
    verified(0)


def test_two_approvals_at_once_are_both_logged_or_one_is_refused(desk):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    for turn in range(4):
        names, asked = [f"{turn}-{side}" for side in "ab"], []
        for name in names:
            (desk.folder / name).write_text(json.dumps({"dataset": {"name": name}}))
            command = [sys.executable, "-m", "earmark", "approve", "--reason", "x"]
            command += ["--configfile", desk.folder / name]
            asked.append(subprocess.Popen(command, cwd=desk.root, env=desk.environment, **pipes))
        for process in asked:
            next(line for line in process.stdout if line.startswith(b"Root "))
        for process in asked:
            process.stdin.write(b"y\n")
            process.stdin.flush()
        said = [process.communicate()[0] for process in asked]
        made = {name for name, text in zip(names, said, strict=True) if b"Approved as" in text}
        assert made and made == {each["dataset"] for each in desk.approvals()} & set(names)
        assert all(b"Approved as" in text or b"meanwhile" in text for text in said)


@pytest.mark.parametrize(("field", "at"), [("secret", 5), ("secret", 70), ("public", 900)])
def test_a_damaged_key_writes_nothing(desk, field, at):
    path = desk.project.home / "keys/curator.key"
    whole, record = path.read_bytes(), json.loads(path.read_bytes())
    raw = bytearray(base64.b64decode(record[field]))
    raw[at] ^= 1
    path.write_text(json.dumps(record | {field: base64.b64encode(raw).decode()}))
    desk.flip()
    desk.commit()
    assert f"{path} is damaged" in desk.do("approve", "--yes", status=2)
    assert desk.git("status", "--porcelain") == ""
    path.write_bytes(whole)
    desk.do("approve", "--yes")
    assert len(desk.approvals()) == len(json.loads(desk.do("keys", "--json"))) == 2


@pytest.mark.parametrize("inside", ["", "keys", "keys/pipeline.key", "logs"])
def test_a_home_that_others_can_write_is_refused_with_the_chmod(desk, inside):
    (desk.project.home / inside).chmod(0o777)
    for command in "verify", "log", "run":
        printed = desk.earmark(command, status=1)
    subprocess.run(["sh", "-c", printed.partition("run: ")[2]], check=True)
    desk.do("verify")


def test_a_write_that_was_cut_short_is_finished_by_the_next_command(desk):
    files = Ledger(desk.project).files
    files.note_project(files.pin().project, written=False)
    desk.project.pin.unlink()
    assert len(desk.approvals()) == 1 and desk.git("status", "--porcelain") == ""


def test_consent_to_a_root_does_not_lower_the_quorum(team):
    a, b, _ = team
    a.configure({"trust": {"quorum": 1}})
    a.do("approve", "--yes")
    b.pull(a)
    b.do("approve", "--yes", "--root", b.approvals()[0]["root"])
    assert in_force(b)[1] == 2


def test_curators_added_by_a_revoked_key_go_with_it_unless_they_are_kept(desk, tmp_path):
    stolen, (first,) = desk.approvals()[0]["key"], in_force(desk)[0]
    thief, friend = (desk.clone(tmp_path / name) for name in ("thief", "friend"))
    desk.do("curators", "add", "thief", thief.key())
    desk.do("curators", "add", "friend", friend.key())
    thief.pull(desk)
    thief.flip()
    thief.do("approve", "--yes")
    desk.pull(thief)
    assert "on its word: friend, thief" in desk.do("keys", "revoke", stolen, "--keep", "friend")
    assert in_force(desk)[0] == sorted([first, "friend"])
    friend.pull(desk)
    assert "signed by a revoked key" in friend.do("verify", status=1)


def test_a_revocation_that_has_not_reached_the_log_is_never_dropped_in_silence(team):
    a, b, c = team
    old = Keyring(a.project.home).current(CURATOR).key.id
    a.do("keys", "rotate", "curator")
    a.do("keys", "revoke", old)
    assert a.do("log").count("Pending") == 1
    b.pull(a)
    b.flip()
    b.do("approve", "--yes")
    c.pull(b)
    assert re.search(r"Lapsed.* is revoked", c.do("approve", "--yes"))
    a.pull(c)
    assert "revoked on this machine only" in a.do("log")
