"""A project that the first release wrote must open in every later one. Its audio is synthetic."""

import json
import shutil

import pytest
from harness import MODEL, REPO, Lab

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
