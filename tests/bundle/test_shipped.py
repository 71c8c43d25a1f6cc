"""A real bundle, once its project, its data and its keys are gone. The audio is synthetic."""

import json
import os
import re
import shutil
import subprocess
import sys
from base64 import b64decode
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import mlcroissant
import numpy as np
import pytest
import soundfile
from desks import Desk
from harness import MODEL
from huggingface_hub import ModelCard

from earmark import files
from earmark.features.resample import resample

pytestmark = pytest.mark.xdist_group("bundle")


@pytest.fixture(scope="module")
def shipped(_built, tmp_path_factory):
    holder = Desk(tmp_path_factory.mktemp("holder"))
    lab = Desk(_built.copy(tmp_path_factory.mktemp("maker") / "lab").folder)
    folder, clips, key = (holder.root / name for name in ("bundle", "clips", "curator.pem"))
    lab.do("export", MODEL, folder)
    shutil.copy(lab.key(), key)
    scored = lab.json("results/clean/seed-0/metrics.json")
    clips.mkdir()
    for number, name in enumerate(list(scored["predictions"])[::6]):
        wave, rate = soundfile.read(lab.data / name)
        new_rate = (rate, 44100, 8000)[number % 3]
        wave = resample(wave, rate, new_rate)[: new_rate // 4]
        soundfile.write(clips / f"{number:02}.wav", np.c_[wave, wave / 2], new_rate)
    keys = [json.loads(path.read_bytes()) for path in lab.project.home.glob("keys/*.key")]
    known = SimpleNamespace(
        rows=json.loads(lab.earmark("predict", MODEL, clips, "--json", stdout=True)),
        scored=scored,
        bill=lab.json("results/clean/seed-0/bom.cdx.json"),
        private=[Path(row["file"]).name for row in lab.rows()]
        + [each["secret"][100:160] for each in keys]
        + [str(lab.folder.parent), str(files.PACKAGE), sys.prefix, "site-packages"],
    )
    shutil.rmtree(lab.folder)
    return SimpleNamespace(holder=holder, folder=folder, clips=clips, key=key, **vars(known))


def test_it_verifies_and_predicts_with_only_the_curators_key(shipped):
    holder, key = shipped.holder, ("--key", shipped.key)
    found = json.loads(holder.do("verify", shipped.folder, *key, "--json"))
    assert found["ok"] and found["approval"]["root"] == shipped.scored["root"]
    printed = holder.earmark("predict", shipped.folder, shipped.clips, *key, "--json", stdout=True)
    assert json.loads(printed) == shipped.rows
    assert not holder.project.home.exists()


def test_any_change_to_any_file_is_caught_and_named(shipped, tmp_path):
    folder = shutil.copytree(shipped.folder, tmp_path / "bundle")

    def refused(path):
        for command in ["verify", folder], ["predict", folder, shipped.clips]:
            assert path.name in shipped.holder.do(*command, "--key", shipped.key, status=1)

    paths, random = sorted(folder.iterdir()), np.random.default_rng(0)
    assert len(paths) == 9
    for path in paths:
        data = path.read_bytes()
        flipped = (
            data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]
            for at in (0, data.find(b'"keyid"') + 12, *random.integers(len(data), size=6))
        )
        shorter = data[: data.rfind(b"\n", 0, -1) + 1]
        for changed in b"", data + b"\n", data.replace(b"\n", b"\r\n") + b" ", shorter, *flipped:
            path.write_bytes(changed)
            refused(path)
        path.unlink()
        refused(path)
        os.mkfifo(path)
        refused(path)
        path.unlink()
        path.write_bytes(data)
    for added in folder / ".hidden", folder / "deep/er/model.onnx":
        files.write(added, b"")
        refused(added)
        added.unlink()
    (folder / "link").symlink_to(tmp_path)
    refused(folder / "link")
    (folder / "link").unlink()
    shipped.holder.do("verify", folder, "--key", shipped.key)


def test_it_holds_no_clip_name_path_or_secret(shipped):
    for path in shipped.folder.iterdir():
        data = path.read_bytes()
        data += b"".join(map(b64decode, re.findall(rb'"payload":"(.*?)"', data)))
        assert [word for word in shipped.private if word.encode() in data] == [], path


def test_the_cards_example_needs_only_three_libraries_and_agrees_with_predict(shipped, tmp_path):
    needed = "onnxruntime", "numpy", "soundfile", "_soundfile", "_cffi_backend", "typing_extensions"
    for name in needed:
        origin = Path(find_spec(name).origin)
        top = origin.parent if origin.name == "__init__.py" else origin
        for path in top, *top.parent.glob(f"{name}.libs"), *top.parent.glob(f"{name}_data"):
            (tmp_path / path.name).symlink_to(path)
    (example,) = re.findall(r"(?s)```python\n(.*?)```", (shipped.folder / "README.md").read_text())
    printed = subprocess.check_output(
        [sys.executable, "-S", "-c", example, *(row["file"] for row in shipped.rows)],
        cwd=shipped.folder,
        env={"PYTHONPATH": str(tmp_path)},
        stderr=subprocess.STDOUT,  # A warning from ONNX Runtime would be a line too many.
        text=True,
    )
    lines = [line.split("\t") for line in printed.splitlines()]
    assert [label for _, _, label, _ in lines] == [row["label"] for row in shipped.rows]
    expected = [row["probability"] for row in shipped.rows]
    assert [float(line[3]) for line in lines] == pytest.approx(expected, abs=3e-4)


def test_the_card_and_the_bill_give_the_workflows_figures_and_invent_none(shipped):
    card = ModelCard.load(shipped.folder / "README.md")
    figures = {each.metric_name: each.metric_value for each in card.data.eval_results}
    expected = {f"Recall of {k}": v["recall"] for k, v in shipped.scored["per_class"].items()}
    assert figures == pytest.approx({"Accuracy": shipped.scored["accuracy"], **expected}, abs=1e-4)
    assert shipped.scored["root"] in card.text and "Its data is synthetic" in card.text
    assert card.text.count("**not measured**") == 2
    assert json.loads((shipped.folder / "bom.cdx.json").read_bytes()) == shipped.bill


def test_mlcroissant_accepts_the_description(shipped):
    dataset = mlcroissant.Dataset(shipped.folder / "croissant.json")
    assert not dataset.metadata.issues.errors and not dataset.metadata.issues.warnings
    assert sum(row["counts/clips"] for row in dataset.records("counts")) == 300
