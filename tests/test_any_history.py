"""Whatever happens to a project, unapproved data never passes the gate and no approval is lost."""

import re
import shutil
import tempfile
from pathlib import Path

from desks import Desk
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from earmark import config
from earmark.dataset import policy
from earmark.errors import EarmarkError
from earmark.trust import gate, manifest
from earmark.trust.entries import KINDS
from earmark.trust.keys import Keyring
from earmark.trust.ledger import Ledger
from earmark.trust.log import split

DELETABLE = "approvals", "approvals/log.jsonl", "approvals/manifests", "store", ".snakemake"


def through_the_gate(desk):
    """What the workflow and `earmark.load` do, first use included. Returns the samples."""
    values = config.resolve(desk.project, {})
    ledger = Ledger(desk.project)
    found = policy.usable_data(ledger, values, threads=1)
    policy.approve_first_use(ledger, values, found.samples, found.made_with)
    gate.check(ledger, values.dataset.name, found.samples, found.made_with)
    return found.samples


class History(RuleBasedStateMachine):
    """The model: each machine knows a line of approvals, and each folder holds one."""

    def __init__(self):
        super().__init__()
        self.top, self.count = Path(tempfile.mkdtemp()), 0
        self.desk = Desk(self.top / "0").create()
        root = manifest.root(through_the_gate(self.desk))
        self.line = [(self.data(), root)]  # what the folder's log says, or said before a deletion
        self.seen = list(self.line)  # the longest that this machine has seen
        self.saved = []
        self.save()

    def teardown(self):
        shutil.rmtree(self.top)

    def data(self):
        name = self.desk.json("config/config.yaml")["dataset"]["name"]
        clips = [(row["label"], row["site"]) for row in self.desk.rows()]
        return name, tuple(clips), (self.desk.data / "5.npy").read_bytes()

    def folder(self):
        self.count += 1
        return self.top / str(self.count)

    def save(self):
        """As a commit would, keep the pin and the log."""
        shutil.copytree(self.desk.project.approvals, (kept := self.folder()) / "approvals")
        shutil.copy(self.desk.project.pin, kept)
        self.saved.append((kept, list(self.line)))

    @rule(number=st.integers(0, 2))
    def flip_a_label(self, number):
        self.desk.flip(number)

    @rule(site=st.sampled_from(["s0", "s1"]))
    def change_a_group(self, site):
        self.desk.edit_row("2.npy", site=site)

    @rule()
    def alter_a_clip(self):
        data = bytearray((self.desk.data / "5.npy").read_bytes())
        data[-8] ^= 1
        (self.desk.data / "5.npy").write_bytes(data)

    @rule(name=st.sampled_from(["birds", "other"]))
    def rename(self, name):
        self.desk.configure({"dataset": {"name": name}})

    @rule()
    def approve(self):
        _, printed = self.desk.do("approve", "--yes", status=None)
        if "Approved as approval" in printed:
            assert self.line == self.seen
            self.line.append((self.data(), re.search(r"Root (\w+)", printed)[1]))
            self.seen = list(self.line)
            self.save()

    @rule(with_keys=st.booleans())
    def clone_to_another_machine(self, with_keys):
        old, self.desk = self.desk, Desk(self.folder())
        shutil.copytree(old.root, self.desk.root, ignore=shutil.ignore_patterns("store", ".*"))
        if with_keys and (old.project.home / "keys").exists():
            shutil.copytree(old.project.home / "keys", self.desk.project.home / "keys")
        self.seen = []

    @rule()
    def move(self):
        self.desk = Desk(self.desk.folder.rename(self.folder()))

    @rule(name=st.sampled_from(DELETABLE))
    def delete(self, name):
        path = self.desk.root / name
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)

    @rule(data=st.data(), with_pin=st.booleans())
    def roll_back(self, data, with_pin):
        earlier = [each for each in self.saved if each[1] == self.line[: len(each[1])]]
        kept, line = data.draw(st.sampled_from(earlier))
        shutil.rmtree(self.desk.project.approvals, ignore_errors=True)
        shutil.copytree(kept / "approvals", self.desk.project.approvals)
        if with_pin:  # as an old commit has it
            shutil.copy(kept / "pin.json", self.desk.project.pin)
            self.line = list(line)

    @rule()
    def restore(self):
        if self.desk.do("log", "restore", status=None)[0] == 0:
            self.line = list(self.seen)

    @rule(role=st.sampled_from(["curator", "pipeline"]), revoke=st.booleans())
    def change_a_key(self, role, revoke):
        if signer := Keyring(self.desk.project.home).current(role):
            self.desk.do(
                "keys", *(("revoke", signer.key.id) if revoke else ("rotate", role)), status=None
            )

    @invariant()
    def only_the_latest_approved_data_passes_and_every_approval_is_there(self):
        try:
            roots = [approval.root for approval in Ledger(self.desk.project).approvals]
        except EarmarkError:
            kept = self.desk.project.home.glob("logs/*/log.jsonl")
            claims = [
                each.claim("it", *KINDS)
                for path in kept
                for each in split(path.read_bytes(), "it")[0]
            ]
            roots = [each.predicate["root"] for each in claims if each.kind == "approval"]
            assert roots == [root for _, root in self.seen]  # The home can still restore them.
            return
        assert roots == [root for _, root in self.line]
        assert self.line[: len(self.seen)] == self.seen
        self.seen = list(self.line)
        try:
            through_the_gate(self.desk)
        except EarmarkError:
            return
        assert self.data() == [data for data, _ in self.line if data[0] == self.data()[0]][-1]


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=25, stateful_step_count=20)
