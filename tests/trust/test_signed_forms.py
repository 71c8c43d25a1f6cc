"""Envelopes, proofs and logs: each test starts from a valid one and brings in one fault."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark import files
from earmark.errors import IntegrityError, SignatureError
from earmark.trust import manifest, proof
from earmark.trust.attestation import Attestation
from earmark.trust.curators import Curators
from earmark.trust.envelope import Envelope, Statement
from earmark.trust.keys import CURATOR, PIPELINE, Signer, by_id
from earmark.trust.log import Log
from earmark.trust.manifest import Sample
from earmark.trust.pin import Pin

curator, pipeline = Signer.generate(CURATOR), Signer.generate(PIPELINE)
KEYS = by_id([curator.key, pipeline.key])
SAMPLES = [Sample(f"{n}.wav", "bus", "train", "a" * 64, "f" * 64, "site") for n in range(7)]
SIGNED = Attestation("train", "set", "c" * 64, {"model": "0" * 64}, {"manifest": "1" * 64})


def grown(log, kind, subjects, facts, *signers):
    """A copy of the log's lines with one more, whether or not that is rightly signed."""
    return log.dump() + Envelope.seal(log.draft(kind, subjects, facts), *signers).dump()


def approving(reason):
    facts = {"root": manifest.root(SAMPLES), "size": 7, "time": "", "settings": {}, "code": ""}
    return "approval", {"set": "0" * 64}, {**facts, "probe": "", "reason": reason}


def naming(**changes):
    return "curators", {}, replace(Curators({"one": curator.key}), **changes).to_json()


LOG = Log([], Curators({"one": curator.key}))
for entry in naming(), approving("one"), approving("two"):
    LOG.append(Envelope.seal(LOG.draft(*entry), curator), "it")
PIN = LOG.pin()
PROOF = proof.prove(SAMPLES, LOG.approvals()[1], "3.wav")
FORMS = {
    "attestation": (SIGNED.seal(pipeline), lambda data: Attestation.open(data, KEYS, "it")),
    "proof": (PROOF, lambda data: proof.check(data, KEYS, "it")),
    "log": (LOG.dump(), lambda data: Log.parse(data, PIN, "it")),
    "pin": (PIN.dump(), lambda data: Log.parse(LOG.dump(), Pin.parse(data, "it"), "it")),
}
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


def refused_or_unchanged(form, damaged):
    """White space and base64's spare bits carry no meaning, so changing them may pass."""
    whole, read = FORMS[form]
    try:
        result = read(damaged)
    except IntegrityError:
        return True
    return result == read(whole)


def test_valid_forms_read_back():
    read = {name: reader(data) for name, (data, reader) in FORMS.items()}
    assert read == {
        "attestation": SIGNED,
        "proof": (SAMPLES[3], LOG.approvals()[1]),
        "log": LOG,
        "pin": LOG,
    }


@pytest.mark.parametrize("form", FORMS)
@given(st.data())
def test_damaged_bytes_end_in_a_typed_error(form, data):
    whole = FORMS[form][0]
    start = data.draw(st.integers(0, 400) | st.integers(0, len(whole) - 1))
    end = start + data.draw(st.sampled_from([0, 1, 7, len(whole)]))
    assert refused_or_unchanged(
        form, whole[:start] + data.draw(st.binary(max_size=3)) + whole[end:]
    )


@pytest.mark.parametrize("form", ["attestation", "proof", "pin"])
@given(st.data())
def test_a_field_of_the_wrong_type_ends_in_a_typed_error(form, data):
    body = node = json.loads(FORMS[form][0])
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not isinstance(node[key], dict | list) or not node[key] or data.draw(st.booleans()):
            break
        node = node[key]
    node[key] = data.draw(any_json)
    assert refused_or_unchanged(form, json.dumps(body).encode())


@pytest.mark.parametrize(
    ("signer", "keys", "words"),
    [
        (Signer.generate(PIPELINE), KEYS, "unknown key"),
        (pipeline, by_id([pipeline.key, replace(pipeline.key, revoked=True)]), "revoked key"),
        (curator, KEYS, "not by the pipeline key"),
        (
            pipeline,
            by_id([replace(pipeline.key, unvouched=True)]),
            "only a revoked key has vouched",
        ),
    ],
)
def test_an_attestation_needs_a_good_pipeline_key(signer, keys, words):
    with pytest.raises(SignatureError, match=words):
        Attestation.open(SIGNED.seal(signer), keys, "it")


def test_one_kind_of_statement_cannot_pass_for_another():
    note = Envelope.seal(Statement("memo", {"model": "0" * 64}, {}), pipeline).dump()
    with pytest.raises(SignatureError, match="no stage statement"):
        Attestation.open(note, KEYS, "it")


def respelled(change):
    body = json.loads(SIGNED.seal(pipeline))
    change(body)
    return json.dumps(body).encode()


def url_safe(body):
    for holder, key in ((body, "payload"), (body["signatures"][0], "sig")):
        holder[key] = holder[key].replace("+", "-").replace("/", "_").rstrip("=")


STRANGERS = json.loads(SIGNED.seal(Signer.generate(PIPELINE)))["signatures"]


@pytest.mark.parametrize(
    "change",
    [
        url_safe,
        lambda body: body["signatures"][0].pop("keyid"),
        lambda body: body["signatures"][0].update(keyid="a label of another tool's"),
        lambda body: body.update(signatures=STRANGERS + body["signatures"]),
        lambda body: body.update(comment="DSSE says to ignore this"),
    ],
)
def test_every_spelling_that_dsse_allows_is_read(change):
    assert Attestation.open(respelled(change), KEYS, "it") == SIGNED


def test_a_signature_of_other_bytes_is_refused():
    other = json.loads(replace(SIGNED, poisoned=True).seal(pipeline))["signatures"]
    with pytest.raises(SignatureError, match="does not match its signature"):
        Attestation.open(respelled(lambda body: body.update(signatures=other)), KEYS, "it")


second = Signer.generate(CURATOR)
BOTH = {"one": curator.key, "two": second.key}


@pytest.mark.parametrize(
    ("entry", "signers", "words"),
    [
        (approving("mine"), [pipeline], "signed by no curator"),
        (approving("mine"), [second], "signed by no curator"),
        (naming(by_name={"two": second.key}), [second], "signed by no curator"),
        (naming(by_name={"two": second.key}), [curator], "not a quorum"),
        (naming(by_name=BOTH, quorum=2), [curator, curator], "not a quorum"),
        (naming(by_name={"one": curator.key, "two": curator.key}), [curator], "not whole"),
        (naming(quorum=0), [curator], "not whole"),
        (naming(earlier=(second.key,)), [curator], "who signed the oldest"),
        (approving(["a list"]), [curator], "not whole"),
    ],
)
def test_an_entry_past_the_pin_must_keep_the_rules(entry, signers, words):
    with pytest.raises(IntegrityError, match=words):
        Log.parse(grown(LOG, *entry, *signers), PIN, "it")


def test_a_revocation_is_never_taken_back():
    revoking = naming(revoked=frozenset([pipeline.key.id]))
    log = Log.parse(grown(LOG, *revoking, curator), PIN, "it")
    with pytest.raises(IntegrityError, match="takes back"):
        Log.parse(grown(log, *naming(), curator), PIN, "it")


def test_the_pipeline_key_cannot_sign_a_proof():
    forged = Envelope.seal(LOG.draft(*approving("mine")), pipeline)
    approval = replace(LOG.approvals()[0], envelope=forged)
    with pytest.raises(SignatureError, match="not by the curator key"):
        proof.check(proof.prove(SAMPLES, approval, "3.wav"), KEYS, "it")


@pytest.mark.parametrize("kept", [(0, 1), (0, 2), (0, 2, 1), (2,), (0, 1, 2, 1), (0, 1, 2, 2), ()])
def test_a_log_with_lines_dropped_repeated_or_swapped_is_refused(kept):
    lines = LOG.dump().splitlines(keepends=True)
    with pytest.raises(IntegrityError):
        Log.parse(b"".join(lines[index] for index in kept), PIN, "it")


def test_a_log_survives_windows_line_endings():
    assert Log.parse(LOG.dump().replace(b"\n", b"\r\n"), PIN, "it") == LOG


def test_a_proof_carries_nothing_else():
    with pytest.raises(IntegrityError, match="no inclusion proof"):
        proof.check(files.compact({**json.loads(PROOF), "accuracy": 1}), KEYS, "it")


@pytest.mark.parametrize("field", Sample._fields)
def test_a_proof_binds_every_field(field):
    body = json.loads(PROOF)
    body["sample"][field] += "x"
    with pytest.raises(IntegrityError, match="does not lead from"):
        proof.check(files.compact(body), KEYS, "it")
