"""A verifier written from docs/formats.md, with none of Earmark's code or libraries."""

import hashlib
import json
import re
import subprocess
import sys
from base64 import b64decode

import pytest
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from harness import MODEL, REPO


def sha256(data):
    return hashlib.sha256(data).digest()


def statement(envelope, pem, kind):
    key, (signature,) = load_pem_public_key(pem.encode()), envelope["signatures"]
    payload, payload_type = b64decode(envelope["payload"]), envelope["payloadType"].encode()
    assert signature["keyid"] == sha256(key.public_bytes_raw()).hex()
    message = b"DSSEv1 %d %s %d %s" % (len(payload_type), payload_type, len(payload), payload)
    key.verify(b64decode(signature["sig"]), message)
    body = json.loads(payload)
    assert body["_type"] == "https://in-toto.io/Statement/v1"
    assert body["predicateType"] == f"urn:earmark:{kind}"
    return body


def root_from(proof, size):
    names = "id", "label", "split", "audio_sha256", "feature_sha256", "group"
    fields = [proof["sample"][name].encode() for name in names]
    node = sha256(b"\0" + b"".join(len(each).to_bytes(4, "big") + each for each in fields))
    index, last = proof["index"], size - 1
    for sibling in map(bytes.fromhex, proof["path"]):
        while index == last and index and index % 2 == 0:
            index, last = index // 2, last // 2
        node = sha256(b"\1" + (sibling + node if index % 2 else node + sibling))
        index, last = index // 2, last // 2
    assert last == 0
    return node.hex()


def test_an_attestation_a_proof_and_a_log(lab):
    curator, pipeline = (lab.earmark("keys", "export", role) for role in ("curator", "pipeline"))
    envelope = lab.json(MODEL + ".att.json")
    signed = statement(envelope, pipeline, "stage:v1")
    digest = {"sha256": sha256((lab.root / MODEL).read_bytes()).hex()}
    assert signed["subject"] == [{"name": MODEL.removeprefix("results/"), "digest": digest}]
    with pytest.raises(InvalidSignature):
        statement({**envelope, "payload": "e30="}, pipeline, "stage:v1")

    ids = sorted(row["file"] for row in lab.rows())
    for name in (ids[0], ids[137], ids[-1]):
        proof = json.loads(lab.earmark("prove", name))
        approval = statement(proof["approval"], curator, "approval:v2")["predicate"]
        assert proof["sample"]["audio_sha256"] == sha256((lab.data / name).read_bytes()).hex()
        assert root_from(proof, approval["size"]) == approval["root"] == signed["predicate"]["root"]
    assert signed["predicate"]["approval"] == sha256(b64decode(proof["approval"]["payload"])).hex()

    entries = list(map(json.loads, (lab.root / "approvals/log.jsonl").read_text().splitlines()))
    payloads, pin = [b64decode(entry["payload"]) for entry in entries], lab.json("config/pin.json")
    kinds = zip(entries, ("curators:v1", "vouch:v1", "approval:v2"), strict=True)
    named = [statement(entry, curator, kind)["predicate"]["previous"] for entry, kind in kinds]
    assert named == ["", pin["project"], sha256(payloads[1]).hex()]
    first, second, third = (sha256(b"\0" + payload) for payload in payloads)
    root = sha256(b"\1" + sha256(b"\1" + first + second) + third).hex()
    assert pin["log"] == {"size": 3, "root": root}


def test_the_manuals_program_checks_an_envelope_with_other_libraries(desk, tmp_path):
    (program,) = re.findall(r"(?s)```python\n(.*?)```", (REPO / "docs/formats.md").read_text())
    assert "earmark" not in program
    approval = json.loads((desk.root / "approvals/log.jsonl").read_text().splitlines()[-1])

    def check(envelope, role):
        (path := tmp_path / "envelope.json").write_text(json.dumps(envelope))
        command = sys.executable, "-c", program, path, desk.key(role)
        return subprocess.run(command, capture_output=True, text=True)

    assert json.loads(check(approval, "curator").stdout)["predicate"]["reason"] == "delivered"
    for done in check(approval, "pipeline"), check(approval | {"payload": "e30="}, "curator"):
        assert (done.returncode, done.stdout) == (1, "") and "did not sign" in done.stderr
