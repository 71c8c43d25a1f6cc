"""`earmark screen` in real projects, and the round from a delivery to a model that verifies."""

import json
import shutil
from dataclasses import dataclass

import numpy as np
import pytest
import soundfile
from desks import CONFIG, GATE, Desk, pull_request_check
from harness import MODEL

from earmark import tsv

CLASSES = "owl", "wren", "crow"


@dataclass(frozen=True)
class Aviary(Desk):
    """Arrays of three classes that are easily told apart, from six sites to begin with."""

    def create(self):
        self.data.mkdir(parents=True)
        self.write_rows([row for site in range(6) for row in self.record(f"s{site}")])
        self.configure(CONFIG, fresh=True)
        self.project.prepare()
        self.git("init", "--initial-branch=main")
        return self

    def record(self, site, each=12, classes=CLASSES):
        random, rows = np.random.default_rng(list(site.encode())), []
        for number, label in enumerate(classes * each):
            clip = random.normal(0, 1, (16, 20))
            clip[4 * CLASSES.index(label) :][:4] += 3
            np.save(self.data / (name := f"{site}-{number}.npy"), clip)
            rows.append({"file": name, "label": label, "site": site})
        return rows

    def deliver(self, site, flips=0, **how):
        """Add a site's clips, with so many owls labelled wren. Returns the ids of those."""
        rows = self.record(site, **how)
        flipped = [row["file"] for row in rows if row["label"] == "owl"][:flips]
        rows = [row | {"label": "wren"} if row["file"] in flipped else row for row in rows]
        self.write_rows(self.rows() + rows)
        return set(flipped)

    def screen(self, *arguments):
        status, printed = self.do("screen", "--json", *arguments, status=None)
        found = json.JSONDecoder().raw_decode(printed, printed.index("{\n"))[0]
        assert status == (found["verdict"] != "clear")
        return found | {"kinds": {each["reason"] for each in found["reasons"]}}

    def accept_flags(self):
        rows = self.table("logs/screen/suspects.tsv")
        decided = [row | {"action": "relabel"} for row in rows if row["flagged"] == "true"]
        (self.folder / "reviewed.tsv").write_bytes(tsv.dump(decided))
        self.do("repair", self.folder / "reviewed.tsv")


@pytest.fixture
def aviary(tmp_path):
    aviary = Aviary(tmp_path / "curator").create()
    aviary.do("approve", "--yes")
    aviary.commit()
    return aviary


def flagged(found):
    return {clip["id"] for clip in found["clips"] if clip["flagged"]}


def test_the_round_from_a_poisoned_delivery_to_a_model_that_verifies(aviary):
    flips, log = aviary.deliver("supplier", flips=12), aviary.root / "approvals/log.jsonl"
    before = log.read_bytes()
    printed = aviary.earmark("screen", status=1)
    assert "owl → wren looks attacked" in printed and "from supplier (12)" in printed
    page = (aviary.root / "logs/screen/review.html").read_text()
    assert all(name in page for name in flips)
    found = aviary.screen()
    assert (found["verdict"], found["pair"], flagged(found)) == ("suspect", ["owl", "wren"], flips)
    assert {clip["suggested"] for clip in found["clips"] if clip["flagged"]} == {"owl"}
    assert log.read_bytes() == before
    assert "MISMATCH" in aviary.earmark("run", MODEL, status=1)
    asked = aviary.earmark("approve", answer="n\n", status=1)
    assert "screened against approval 0: suspect, with 12 of 36 labels flagged" in asked

    aviary.accept_flags()
    assert "has not been screened" in aviary.earmark("approve", answer="n\n", status=1)
    found = aviary.screen()
    assert found["verdict"] == "clear" and not flagged(found)
    assert "against approval 0: clear" in aviary.do("approve", "--yes", "--root", found["root"])
    recorded = {"verdict": "clear", "against": 0, "clips": 36, "flagged": 0}
    assert [each["screening"] for each in aviary.approvals()] == [None, recorded]
    *_, first, second = aviary.do("log").splitlines()
    assert "(not screened)" in first and "screened: clear" in second

    aviary.earmark("run", MODEL)
    aviary.do("verify", MODEL)
    aviary.do("verify")
    trained = aviary.table("results/dataset/manifest.tsv")
    assert {row["label"] for row in trained if row["id"] in flips} == {"owl"}
    unchanged = aviary.screen()
    assert (unchanged["verdict"], unchanged["clips"], unchanged["page"]) == ("clear", [], None)


def test_before_first_use_all_the_data_is_audited_and_can_be_repaired(tmp_path):
    aviary = Aviary(tmp_path).create()
    flips = {row["file"] for row in aviary.rows()[::12]}
    aviary.write_rows([r | {"label": "wren"} if r["file"] in flips else r for r in aviary.rows()])
    found = aviary.screen()
    assert (found["verdict"], found["against"], flagged(found)) == ("suspect", None, flips)
    assert not aviary.project.pin.exists()
    aviary.accept_flags()
    found = aviary.screen()
    assert not flagged(found)
    assert f"It was screened as a whole: {found['verdict']}" in aviary.earmark("run", GATE)
    assert aviary.approvals()[0]["screening"]["clips"] == 216


def test_a_verdict_holds_for_one_root_after_one_approval_and_never_travels_in_the_folder(
    aviary, tmp_path
):
    aviary.deliver("new")
    assert aviary.screen()["verdict"] == "clear"
    other = Aviary(tmp_path / "other")
    shutil.copytree(aviary.root, other.root)
    shutil.copytree(aviary.project.home / "keys", other.project.home / "keys")
    assert "has not been screened" in other.do("approve", "--yes")

    aviary.edit_row("new-0.npy", label="crow")
    assert "has not been screened" in aviary.do("approve", "--yes")
    aviary.edit_row("new-0.npy", label="owl")
    assert "has not been screened" in aviary.do("approve", "--yes")


def test_no_curator_signs_a_kinder_verdict_than_their_own(aviary, tmp_path):
    second = Aviary(aviary.clone(tmp_path / "second").folder)
    aviary.do("curators", "add", "second", second.key())
    aviary.configure({"trust": {"quorum": 2}})
    aviary.do("approve", "--yes")
    second.pull(aviary)
    second.do("approve", "--yes")
    aviary.pull(second)

    aviary.deliver("supplier", flips=12)
    aviary.screen()
    note = aviary.project.state / "screenings.json"
    note.write_text(note.read_text().replace("suspect", "clear"))
    aviary.do("approve", "--yes")
    second.pull(aviary)
    second.screen()
    printed = second.do("approve", "--yes")
    assert "On their word, it was screened against approval 0: clear" in printed
    assert "Pending, and not in force" in printed
    aviary.pull(second)
    assert "Approved as approval 1" in aviary.do("approve", "--yes")
    assert aviary.approvals()[-1]["screening"]["verdict"] == "suspect"


def test_each_kind_of_change_is_judged_in_a_clone_that_has_no_store(aviary, tmp_path):
    clone, rows = Aviary(aviary.clone(tmp_path / "clone").folder), aviary.rows()
    shutil.copy(clone.data / "s1-2.npy", clone.data / "s0-0.npy")  # an owl becomes a crow's copy
    shutil.move(clone.data / "s0-3.npy", clone.data / "moved.npy")
    edits = {"s0-3.npy": {"file": "moved.npy", "label": "wren"}, "s0-6.npy": {"label": "crow"}}
    clone.write_rows([row | edits.get(row["file"], {}) for row in rows[:-1]])
    found = clone.screen()
    judged = {clip["id"]: (clip["change"], clip["copy_of"]) for clip in found["clips"]}
    assert judged == {
        "s0-0.npy": ("replaced", "s1-2.npy"),
        "moved.npy": ("relabelled", None),
        "s0-6.npy": ("relabelled", None),
    }
    assert flagged(found) == set(judged) and found["removed"] == [rows[-1]["file"]]
    assert found["verdict"] == "suspect" and "lacks 2 approved clips" in found["summary"][-1]


def test_changes_that_no_sound_can_vouch_for_are_unsure(aviary):
    rows = aviary.rows()
    aviary.write_rows(rows[:-1])
    assert aviary.screen()["verdict"] == "clear"
    aviary.write_rows([row for at, row in enumerate(rows) if at % 9])
    found = aviary.screen()
    assert found["kinds"] == {"lost"}
    assert {each["label"] for each in found["reasons"][0]["losses"]} == {"owl"}
    aviary.write_rows([rows[0] | {"site": "s5"}, *rows[1:]])
    assert aviary.screen()["kinds"] == {"regrouped"}
    aviary.write_rows(rows)
    aviary.configure({"split": {"seed": 7}})
    assert aviary.screen()["kinds"] == {"moved"}


def test_a_new_class_is_unsure_even_if_it_cannot_be_approved_yet(aviary):
    rows = aviary.record("new", classes=("crow",))
    aviary.write_rows(aviary.rows() + [row | {"label": "jay"} for row in rows])
    found = aviary.screen()
    assert found["verdict"] == "unsure" and found["kinds"] == {"new_class", "unusable"}
    assert {(clip["score"], clip["suggested"]) for clip in found["clips"]} == {(None, None)}


def test_bad_input_is_status_2_and_a_lost_pin_is_no_first_use(aviary):
    assert "no approval 5" in aviary.do("screen", 5, status=2)
    assert "gone.json" in aviary.do("screen", "--base", "gone.json", status=2)
    (aviary.data / "s0-0.npy").write_text("not an array")
    printed = aviary.do("screen", status=2)
    assert "s0-0.npy" in printed and "nothing was screened" in printed
    aviary.project.pin.unlink()
    assert "Restore the pin" in aviary.do("screen", status=1)


def test_the_manuals_pull_request_check_screens_against_the_base_branch(aviary, tmp_path):
    for name, flips, expected in ("honest", 0, "Screening: clear"), ("poisoned", 12, "attacked"):
        branch = Aviary(aviary.clone(tmp_path / name).folder)
        shutil.copytree(aviary.project.home, branch.project.home)
        branch.deliver("supplier", flips)
        branch.do("approve", "--yes", "--reason", "a delivery")
        status, printed = pull_request_check(aviary, branch, tmp_path / f"{name}-runner")
        assert status == bool(flips) and "'a delivery'" in printed and expected in printed


def test_segments_are_screened_with_the_encoder_and_the_approved_side_is_described_once(tmp_path):
    desk, random, rows = Aviary(tmp_path), np.random.default_rng(0), []
    desk.data.mkdir(parents=True)
    for site in range(6):
        hertz = np.repeat([500, 1500] * 10, 2000) * random.uniform(0.97, 1.03, 20).repeat(2000)
        wave = 0.3 * np.sin(np.cumsum(hertz) * 2 * np.pi / 8000) + random.normal(0, 0.05, 40000)
        soundfile.write(desk.data / f"{site}.flac", wave, 8000)
        rows += [
            {"file": f"{site}.flac", "from": at / 4, "to": (at + 1) / 4, "label": CLASSES[at % 2]}
            for at in range(20)
        ]
    (encoder := tmp_path / "ears.py").write_text(
        "import numpy as np\n"
        "def hear(wave):\n"
        f"    print('.', end='', file=open({str(calls := tmp_path / 'calls')!r}, 'a'))\n"
        "    return np.log(np.abs(np.fft.rfft(wave[:256])) + 1)\n"
    )
    dataset = {"kind": "table", "seconds": 0.25, "columns": {"start": "from", "end": "to"}}
    audit = {"encoder": f"{encoder}:hear"}
    desk.configure(CONFIG | {"dataset": CONFIG["dataset"] | dataset, "audit": audit}, fresh=True)
    desk.write_rows(rows[:80])
    desk.do("approve", "--yes")
    desk.write_rows(rows[:100])
    assert not flagged(desk.screen()) and len(calls.read_text()) == 100
    desk.write_rows(rows[:80] + [row | {"label": "wren"} for row in rows[100:]])
    found = desk.screen()
    assert found["reasons"][0]["groups"] == {"5.flac": 10} and "5.flac#t=0,0.25" in flagged(found)
    assert len(calls.read_text()) == 120
