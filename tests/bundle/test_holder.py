"""Whom a holder trusts. These bundles have real logs and signatures, around files that are not
models, so that anyone with a key can make one as a forger would."""

import json
import re
import shutil

import pytest
from desks import Desk

from earmark import files
from earmark.bundle import layout
from earmark.trust import proposals
from earmark.trust.attestation import Attestation
from earmark.trust.keys import PIPELINE, Keyring
from earmark.trust.ledger import Ledger


def pipeline(desk):
    return Keyring(desk.project.home).signer(PIPELINE)


def bundle(desk, signer=None, trainer=None, log=None, under=None, **training):
    ledger, signer = Ledger(desk.project), signer or pipeline(desk)
    approval = under or ledger.approvals[-1]
    common = {"dataset": "birds", "code": "", "root": approval.root, "approval": approval.id}
    model = {"stage": "train", "outputs": {"clean/seed-0/model.safetensors": files.sha256(b"m")}}
    model["inputs"] = {"dataset/manifest.tsv": approval.manifest}
    contents = {
        layout.CHECKPOINT: b"m",
        layout.DETECTOR: b"d",
        layout.ONNX: b"o",
        layout.LOG: log or ledger.log.dump(),
        layout.TRAINING: Attestation(**common | model | training).seal(trainer or signer),
    }
    digests = {name: files.sha256(data) for name, data in contents.items()}
    listed = Attestation("export", outputs=digests, parameters={"format": "1"}, **common)
    folder = desk.folder / f"bundle-{len(list(desk.folder.iterdir()))}"
    for name, data in (contents | {layout.CONTENTS: listed.seal(signer)}).items():
        files.write(folder / name, data)
    return folder


@pytest.fixture
def verify(tmp_path):
    """`earmark verify` on a machine that has never seen the project."""
    holder = Desk(tmp_path / "holder")
    holder.root.mkdir(parents=True)

    def run(folder, *keys, status=0, more=()):
        options = (word for key in keys for word in ("--key", key))
        return holder.do("verify", folder, *options, *more, status=status)

    yield run
    assert not holder.project.home.exists() and not any(holder.root.iterdir())


def approve_again(desk, number=0):
    desk.flip(number)
    return desk.do("approve", "--yes", "--reason", "relabelled")


def sign(desk, other, printed):
    other.pull(desk)
    other.do("log", "sign", re.search(r"earmark log sign (\w+)", printed)[1], "--yes")
    desk.pull(other)


def test_a_sound_bundle_of_strangers_is_refused(desk, tmp_path, verify):
    stranger = Desk(tmp_path / "stranger").create()
    stranger.do("approve", "--yes")
    forged = bundle(stranger)
    verify(forged, stranger.key())
    assert "is not signed by the key in" in verify(forged, desk.key(), status=1)
    assert "--key PEM" in verify(forged, status=2)
    assert "not signed by the key in" in verify(bundle(desk), desk.key(PIPELINE), status=1)


def test_both_pipeline_keys_need_a_vouch_in_this_projects_log(desk, tmp_path, verify):
    contractor = Desk(tmp_path / "contractor")
    theirs, key = pipeline(contractor), desk.key()
    for signers in (theirs, pipeline(desk)), (pipeline(desk), theirs):
        assert "unknown key" in verify(bundle(desk, *signers), key, status=1)

    # The same curator trusts the contractor in another project.
    other = Desk(tmp_path / "other").create()
    shutil.copytree(desk.project.home / "keys", other.project.home / "keys")
    other.do("approve", "--yes")
    vouch = proposals.vouch(Ledger(other.project), [theirs.key]).envelope.dump()
    spliced = bundle(desk, theirs, log=Ledger(desk.project).log.dump() + vouch)
    assert "signed for another place" in verify(spliced, key, status=1)

    proposals.vouch(Ledger(desk.project), [theirs.key])
    verify(bundle(desk, theirs, pipeline(desk)), key)


@pytest.mark.parametrize(
    "claim", [{"stage": "external"}, {"root": "0" * 64}, {"approval": None}, {"inputs": {}}]
)
def test_the_trainer_must_name_the_same_approval(desk, verify, claim):
    assert "does not say that" in verify(bundle(desk, **claim), desk.key(), status=1)


def test_an_exporter_cannot_unmark_an_experiment(desk, verify):
    marked = bundle(desk, poisoned=True, experiment=True)
    assert "is POISONED" in verify(marked, desk.key(), status=1)
    assert "is POISONED" in verify(marked, desk.key(), more=["--allow-poisoned"])


def test_each_key_file_is_one_curator_and_the_quorum_is_the_holders(desk, tmp_path, verify):
    a, b, c = desk, desk.clone(tmp_path / "b"), desk.clone(tmp_path / "c")
    a.do("curators", "add", "b", b.key())
    a.do("curators", "add", "c", c.key())
    alone = bundle(a)  # The log's own quorum is one.
    assert "1 of the 2 curators needed" in verify(alone, a.key(), b.key(), status=1)
    verify(alone, a.key(), b.key(), more=["--quorum", 1])
    copy = shutil.copy(a.key(), tmp_path / "copy.pem")
    assert "they are one curator" in verify(alone, a.key(), copy, status=2)
    for quorum in 0, 2:
        assert "from 1 to" in verify(alone, a.key(), more=["--quorum", quorum], status=2)

    a.configure({"trust": {"quorum": 2}})
    sign(a, b, a.do("approve", "--yes"))
    approve_again(a)
    b.pull(a)
    b.do("approve", "--yes")
    a.pull(b)
    both = bundle(a)  # Only a signed the vouch, but b's later signatures cover it.
    verify(both, a.key(), b.key())
    verify(both, b.key())
    assert str(c.key()) in verify(both, a.key(), b.key(), c.key(), status=1)
    verify(both, a.key(), b.key(), c.key(), more=["--quorum", 2])

    # A quorum by the log's rules vouches for a key that b has never seen.
    c.pull(a)
    sign(c, a, c.do("keys", "vouch"))
    later = bundle(a, pipeline(c))
    assert "has not vouched for" in verify(later, a.key(), b.key(), status=1)
    verify(later, a.key())
    # Either key is enough to refuse it: the exporter's, or the trainer's.
    for signers in (pipeline(c), pipeline(a)), (pipeline(a), pipeline(c)):
        assert "has not vouched for" in verify(bundle(a, *signers), a.key(), b.key(), status=1)


def test_rotation_keeps_old_bundles_and_needs_a_new_key_file_for_new_ones(desk, tmp_path, verify):
    before, old_key = bundle(desk), shutil.copy(desk.key(), tmp_path / "old.pem")
    for role in "curator", "pipeline":
        desk.do("keys", "rotate", role)
    approve_again(desk)
    after = bundle(desk)
    verify(before, desk.key())
    verify(after, desk.key())
    assert "new `earmark keys export`" in verify(after, old_key, status=1)


def test_a_revoked_pipeline_key_can_hide_only_from_those_with_no_newer_log(desk, tmp_path, verify):
    stolen, short, key = pipeline(desk), Ledger(desk.project).log.dump(), desk.key()
    desk.do("keys", "revoke", stolen.key.id)
    assert "which is revoked" in verify(bundle(desk, stolen), key, status=1)

    hiding = bundle(desk, stolen, log=short)
    assert "would not show" in verify(hiding, key)
    desk.do("log", "export", newer := tmp_path / "newer.jsonl")
    assert "which is revoked" in verify(hiding, key, more=["--log", newer], status=1)
    desk.commit()
    colleague = desk.clone(tmp_path / "colleague")
    colleague.do("log")
    assert "which is revoked" in colleague.do("verify", hiding, "--key", key, status=1)

    approve_again(desk)
    assert "lacks the model's approval" in verify(bundle(desk, stolen, log=short), key, status=1)
    assert "is shorter than" in verify(bundle(desk), key, more=["--log", newer], status=1)


def test_what_a_stolen_curator_key_signed_stays_void(desk, tmp_path, verify):
    old_key, before = shutil.copy(desk.key(), tmp_path / "old.pem"), bundle(desk)
    thief, first = pipeline(Desk(tmp_path / "thief")), Ledger(desk.project).approvals[0]
    proposals.vouch(Ledger(desk.project), [thief.key])
    desk.do("keys", "revoke", first.signers[0])
    verify(before, desk.key(), status=1)
    assert "revoked key" in verify(bundle(desk), old_key, status=1)

    desk.do("approve", "--yes")
    desk.do("keys", "vouch")
    verify(bundle(desk), desk.key())
    assert "has not vouched for" in verify(bundle(desk, thief), desk.key(), status=1)


def test_a_proof_must_be_of_the_models_own_data(desk, tmp_path, verify):
    first, key, clip = Ledger(desk.project).approvals[0], desk.key(), desk.data / "0.npy"
    approve_again(desk)
    older = bundle(desk, under=first)
    assert json.loads(verify(older, key, more=["--json"]))["superseded"]
    desk.do("prove", "0.npy", "-o", proof := tmp_path / "proof.json")
    assert "--approval 0" in verify(older, key, more=["--proof", proof], status=1)

    desk.do("prove", "0.npy", "--approval", 0, "-o", proof)
    assert "labelled 'owl'" in verify(older, key, more=["--proof", proof, "--audio", clip])
    other = "--proof", proof, "--audio", desk.data / "1.npy"
    assert "is not the audio" in verify(older, key, more=other, status=1)
    proof.write_text(proof.read_text().replace('"owl"', '"wren"'))
    assert "does not lead from" in verify(older, key, more=["--proof", proof], status=1)
