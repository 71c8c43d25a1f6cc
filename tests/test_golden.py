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
