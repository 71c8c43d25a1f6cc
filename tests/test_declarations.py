"""A stage's reruns, memo and attestation all follow from its code and its declared settings."""

import json
import re
import shutil

import pytest
from harness import MODEL, REPO

from earmark import code, files
from earmark.trust.attestation import Attestation
from earmark.trust.ledger import Ledger

TRAIN = "earmark.stages.train", "earmark.stages.glue.main"


def signed_code(lab):
    data = (lab.root / f"{MODEL}.att.json").read_bytes()
    return Attestation.open(data, Ledger(lab.project).keys, "it").code


def weights(lab):
    data = (lab.root / MODEL).read_bytes()
    return data[8 + int.from_bytes(data[:8], "little") :]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("stages/train.py", "train(job.trial,", "train(type(job.trial)(job.trial.run, 5),"),
        ("experiments/training.py", "seed=trial.seed", "seed=trial.seed + 1"),
        ("model/training.py", "beta1=0.9", "beta1=0.5"),
        ("features/bank.py", "return batch", "return batch[::-1].copy()"),
    ],
)
def test_an_edit_to_code_that_shapes_a_model_trains_it_again(lab, name, old, new):
    before = weights(lab), signed_code(lab)
    lab.edit_code(name, old, new)
    assert lab.earmark("run", MODEL).trained == ["clean/seed-0"]
    assert weights(lab) != before[0] and signed_code(lab) != before[1]


def test_the_trainers_digest_covers_every_module_that_it_loads_and_no_page(lab):
    spy = "import atexit; atexit.register(lambda: open('loaded', 'w').write(' '.join(sys.modules)))"
    lab.edit_code("stages/train.py", "def train(", f"import sys\n{spy}\ndef train(")
    lab.earmark("run", MODEL)
    loaded = re.findall(r"\bearmark\S*", (lab.root / "loaded").read_text())
    covered = {
        ".".join(path.relative_to(REPO / "src").with_suffix("").parts).removesuffix(".__init__")
        for path in code.sources(*TRAIN)
    }
    assert "earmark.model.fast.winograd" in loaded
    assert set(loaded) <= covered
    assert not [name for name in covered if name.startswith(("earmark.report", "earmark.cli"))]


def test_an_attestation_names_its_stages_code(lab):
    listed = {
        p.relative_to(files.PACKAGE).as_posix(): files.sha256_file(p) for p in code.sources(*TRAIN)
    }
    assert signed_code(lab) == files.sha256(files.compact(listed))


def test_a_setting_reruns_only_the_stages_that_declare_it(lab):
    lab.configure({"certify": {"sigma": 2}, "backdoor": {"blend": {"seed": 4}}})
    assert "Nothing to be done" in lab.earmark("run")
    lab.configure({"dataset": {"licence": "CC0-1.0"}})
    assert lab.earmark("run", "results/clean/seed-0/bom.cdx.json").trained == []
    assert "CC0-1.0" in (lab.root / "results/clean/seed-0/bom.cdx.json").read_text()


def test_without_the_memo_predict_and_the_monitors_baselines_still_work(lab):
    for suffix in ("", ".att.json"):
        shutil.copy(lab.root / (MODEL + suffix), lab.root / f"kept.safetensors{suffix}")
    lab.edit_row(lab.first("Truck"), label="Car")
    lab.earmark("approve", "--yes")
    shutil.rmtree(lab.project.store / "memo")
    lab.configure({"seeds": [0]})  # With no other seed, only the last approval gives a baseline.
    lab.earmark("run", "results/clean/monitors.tsv")
    assert "accuracy" in {row["monitor"] for row in lab.table("results/clean/monitors.tsv")}
    shutil.rmtree(lab.project.store / "memo")
    for model in (MODEL, "kept.safetensors"):
        printed = lab.earmark("predict", model, lab.data / lab.first("Car"), "--json", stdout=True)
        assert len(json.loads(printed)) == 1


def test_the_manuals_new_attack_and_new_table_work(lab):
    """The steps of docs/development.md, taken from its code blocks."""
    manual = (REPO / "docs/development.md").read_text()
    blocks = [block.partition("\n")[2] for block in manual.split("```")[1::2]]
    attack, function, adapter, rule = (block for block in blocks if block.startswith("# "))
    entry = manual.partition("Then list `")[2].partition("`")[0]
    lab.edit_code("attacks/catalog.py", "PATCH = ", f"{attack}\nPATCH = ")
    lab.edit_code("attacks/catalog.py", 'Attack("flip"', f'{entry}, Attack("flip"')
    lab.edit_code("experiments/findings.py", "def summaries(", f"{function}\ndef summaries(")
    lab.edit_code("workflow/rules/findings.smk", "rule table3:", f"{rule}\nrule table3:")
    (lab.folder / "code/earmark/stages/recalls.py").write_text(adapter)

    lab.earmark("run", "results/first/count-2/seed-0/derivation.json", "results/recalls.tsv")

    trucks = sorted(r["file"] for r in lab.rows() if (r["label"], r["split"]) == ("Truck", "train"))
    assert lab.json("results/first/count-2/seed-0/derivation.json")["flipped"] == trucks[:2]
    recalls = {row["class"]: row["recall"] for row in lab.table("results/recalls.tsv")}
    assert recalls["Truck"] == lab.table("results/table2.tsv")[0]["victim_recall"]
    lab.earmark("verify", "results/recalls.tsv")
