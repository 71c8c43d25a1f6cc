"""`earmark export` in the project: other kinds of model, and each refusal."""

import json
import re
import shutil
import subprocess
import sys

import mlcroissant
import numpy as np
import onnxruntime
import pytest
import torch
from desks import Desk
from harness import MODEL, POISONED, REPO

from earmark import factory, files, tables
from earmark.bundle import folder as folders
from earmark.bundle import privacy
from earmark.bundle.card import RISK, VERDICT
from earmark.bundle.graph import FrontEnd
from earmark.errors import InputError
from earmark.features.extract import Extractor
from earmark.ridge.hardened import Hardened
from earmark.settings import Features
from earmark.trust.attestation import Attestation, read_result, sidecar
from earmark.trust.ledger import Ledger

pytestmark = pytest.mark.xdist_group("bundle")  # so that only one process loads the exporter

ENDS = {"": 0, "_low": -0.1, "_high": 0.1}
OWN = """
import torch
from torch import nn

class Own(nn.Sequential):
    def forward(self, batch):
        return {}

def build(classes, shape):
    return Own(nn.Flatten(), nn.Linear(shape[0] * shape[1], classes))
"""


def session_of(folder):
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    return session, session.get_modelmeta().custom_metadata_map


def with_own_network(desk, forward):
    (desk.root / "own.py").write_text(OWN.format(forward))
    factory.digest.cache_clear()  # A command has a process to itself.
    desk.configure({"model": {"factory": "own.py:build"}})
    desk.earmark("run", MODEL)


def sign_as_result(desk, name, data, **settings):
    """A finding as the workflow would sign it, without the many trainings behind it."""
    ledger = Ledger(desk.project)
    model = read_result(ledger, MODEL.removeprefix("results/")).attestation
    changes = {"outputs": {name: files.sha256(data)}, "settings": model.settings | settings}
    files.write(desk.project.results / name, data)
    signed = Attestation(**vars(model) | changes).seal(ledger.pipeline())
    files.write(sidecar(desk.project.results / name), signed)


def test_arrays_with_findings_clips_and_awkward_class_names(desk, tmp_path):
    odd = "owl | <b>*x*"
    desk.write_rows([row | {"label": row["label"].replace("owl", odd)} for row in desk.rows()])
    desk.configure({"attack": {"victim": odd}})
    desk.do("screen", status=None)
    desk.do("approve", "--yes", "--reason", "renamed")
    desk.earmark("run", MODEL, f"results/{VERDICT}")
    figures = {"asr": 0.5, "lift": 0.25, "victim_recall": 0.4}
    row = {f"{k}{end}": v + by for k, v in figures.items() for end, by in ENDS.items()}
    risk = tables.of_rows(
        [{"model": "network", "attacker": "chosen", "share": 0.25, "flipped": 3, **row}]
    )
    sign_as_result(desk, RISK, tables.dump(risk))

    desk.do("export", MODEL, folder := tmp_path / "new/bundle", "--with-clips")

    card = (folder / "README.md").read_text()
    assert "| network | chosen | 25% | 3 | 50.0% (40.0% to 60.0%) | 25.0 (15.0 to 35.0) |" in card
    assert "| Its proposer says that it was | screened " in card
    verdict = desk.json(f"results/{VERDICT}")["verdict"]
    assert f"**{verdict}**" in card and "**not measured**" not in card
    assert r"| owl \| \<b\>\*x\* |" in card and odd not in card.split("---\n", 2)[2]
    clips = list(mlcroissant.Dataset(folder / "croissant.json").records("clips"))
    assert len(clips) == 24
    for clip in clips:
        (copy,) = folder.glob(f"clips/{clip['clips/audio_sha256'].decode()}.npy")
        assert copy.read_bytes() == (desk.data / clip["clips/id"].decode()).read_bytes()
    (example,) = re.findall(r"(?s)```python\n(.*?)```", card)
    printed = subprocess.check_output([sys.executable, "-c", example, copy], cwd=folder, text=True)
    (expected,) = json.loads(desk.earmark("predict", MODEL, copy, "--json", stdout=True))
    assert printed.split("\t")[1:] == [expected["label"], f"{expected['probability']:.4f}\n"]
    copy.write_bytes(b"")
    assert copy.name in desk.do("verify", folder, "--key", desk.key(), status=1)

    sign_as_result(desk, RISK, tables.dump(risk), **{"train.epochs": 9})
    (desk.project.results / VERDICT).write_text('{"verdict": "clear"}')
    desk.do("export", MODEL, tmp_path / "again")
    assert (tmp_path / "again/README.md").read_text().count("**not measured**") == 2


def test_an_experiment_is_refused_and_stays_marked(lab, tmp_path):
    desk, folder = Desk(lab.folder), tmp_path / "bundle"
    assert "--allow-poisoned" in desk.do("export", POISONED, folder, status=1)
    assert not folder.exists()
    assert "POISONED" in desk.do("export", POISONED, folder, "--allow-poisoned")
    assert "POISONED" in desk.do("verify", folder, "--key", desk.key(), status=1)
    assert "**POISONED.**" in (folder / "README.md").read_text()
    assert session_of(folder)[1]["poisoned"] == "true"


def test_the_hardened_model_gives_the_same_probabilities_without_earmark(lab, tmp_path):
    desk, model = Desk(lab.folder), "results/hardened/clean/seed-0"
    desk.earmark("run", f"{model}/model.safetensors")
    desk.do("export", model, folder := tmp_path / "bundle")
    extract = Extractor(desk.settings.features, 0.25)
    waves = [extract.waveform((desk.data / row["file"]).read_bytes(), "") for row in desk.rows()]
    hardened = Hardened.load((folder / "model.safetensors").read_bytes())
    expected = hardened.logits(np.array(list(map(extract.spectrogram, waves)))).argmax(1)
    (found,) = session_of(folder)[0].run(None, {"waveform": np.array(waves, np.float32)})
    assert np.mean(found.argmax(1) == expected) >= 0.995 and len(set(expected)) > 2
    assert "summary statistics" in (folder / "README.md").read_text()

    (desk.root / "ears.py").write_text("def encode(wave, rate): return wave[:8]")
    desk.configure({"audit": {"encoder": "ears.py:encode"}})
    desk.earmark("run", f"{model}/model.safetensors")
    assert "audit.encoder 'ears.py:encode'" in desk.do("export", model, tmp_path / "no", status=2)


@pytest.mark.parametrize("settings", [{}, {"sample_rate": 2000, "fmax": 900, "n_fft": 1001}])
def test_the_front_end_gives_the_training_features(settings):
    extract = Extractor(Features(mels=16, **settings), 0.2)
    time = np.arange(extract.features.sample_rate // 5)
    waves = np.float32(
        [np.sin(0.3 * time), np.random.default_rng(0).normal(size=len(time)), 0 * time]
    )
    found = FrontEnd(extract.features, len(time))(torch.from_numpy(waves)).numpy()
    expected = np.array([extract.spectrogram(wave.astype(float)) for wave in waves])
    assert np.abs(found - expected).max() <= 1 / 16 and np.mean(found == expected) > 0.99


def test_a_users_own_network_runs_from_the_bundle_without_its_code(desk, tmp_path):
    with_own_network(desk, "super().forward(batch)")
    (expected,) = json.loads(desk.earmark("predict", MODEL, "data/0.npy", "--json", stdout=True))
    desk.do("export", MODEL, folder := tmp_path / "bundle")
    (desk.root / "own.py").unlink()
    arguments = folder, "data/0.npy", "--key", desk.key(), "--json"
    (found,) = json.loads(desk.earmark("predict", *arguments, stdout=True))
    assert found["probabilities"] == pytest.approx(expected["probabilities"], abs=1e-4)


@pytest.mark.parametrize(
    ("forward", "cause"),
    [
        ("super().forward(batch if batch.max() > 0 else -batch)", "it has no ONNX form"),
        ("super().forward(batch) * (-1 if torch.onnx.is_in_onnx_export() else 1)", "disagree"),
    ],
)
def test_a_network_that_does_not_convert_faithfully_is_refused(desk, tmp_path, forward, cause):
    with_own_network(desk, forward)
    printed = desk.do("export", MODEL, tmp_path / "out/bundle", status=2)
    assert cause in printed and "own.py:build" in printed and len(printed) < 900
    assert not (tmp_path / "out").exists()


def test_the_refusals_that_need_no_conversion(desk, tmp_path):
    desk.earmark("run", MODEL)
    files.write(kept := tmp_path / "used/notes.txt", b"mine")
    for taken in kept, kept.parent:
        assert "replaces nothing" in desk.do("export", MODEL, taken, status=2)
    for reserved in "results/bundle", "data/bundle":
        assert "would lie in" in desk.do("export", MODEL, reserved, status=2)

    desk.commit()
    colleague, folder = desk.clone(tmp_path / "colleague"), tmp_path / "bundle"
    colleague.earmark("run", MODEL)
    assert "earmark keys vouch" in colleague.do("export", MODEL, folder, status=2)

    desk.flip()
    desk.do("approve", "--yes", "--reason", "0.npy was a wren")
    assert "made from root" in desk.do("export", MODEL, folder, status=1)
    desk.earmark("run", MODEL)
    assert "reason of approval 1 has '0.npy'" in desk.do("export", MODEL, folder, status=2)
    (desk.root / MODEL).write_bytes(b"")
    assert "has changed" in desk.do("export", MODEL, folder, status=1)
    assert kept.read_bytes() == b"mine" and not folder.exists()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("copied from /srv/audio/new.", "/srv/audio/new."),
        ("see (~/notes/may.txt)", "~/notes/may.txt"),
        (r"from D:\field\may", r"D:\field\may"),
        ("dropped bus/0012.FLAC, too quiet", "bus/0012.FLAC"),
        ("North-Gate is new", "north-gate"),
        ("take_07 was cut", "take_07"),
        ("bus/car swaps, all *.wav, 3 / 4 in test 2024: https://example.org/a/b, /m/0k4j", None),
    ],
)
def test_private_words_are_told_from_ordinary_ones(text, shown):
    classes = ["bus", "car", "/m/0k4j"]
    rows = [("swaps.wav", "north-gate"), ("a/take_07.wav", "2024"), ("b.wav", "test")]
    names = privacy.private_names([{"file": f, "group": g} for f, g in rows], classes)
    found = privacy.findings([("It", text, True)], classes, names)
    assert found == ([f"It has {shown!r}"] if shown else [])


def test_a_failure_leaves_no_folder_and_takes_no_file(tmp_path):
    folder = tmp_path / "bundle"
    with pytest.raises(InputError), folders.drafted(folder) as draft:
        (draft / "half").touch()
        raise InputError
    assert not any(tmp_path.iterdir())
    with pytest.raises(OSError, match="bundle"), folders.drafted(folder) as draft:
        files.write(folder / "meanwhile", b"mine")
    assert [path.name for path in tmp_path.rglob("*")] == ["bundle", "meanwhile"]


@pytest.mark.parametrize(
    ("golden", "model"), [("v1", MODEL), ("v1-grouped", "models/first.safetensors")]
)
def test_checkpoints_of_the_first_release_are_exported(tmp_path, golden, model):
    """One log has only that release's entries. The other never vouched for its pipeline key."""
    desk, holder = Desk(tmp_path / "old"), Desk(tmp_path / "holder")
    shutil.copytree(REPO / "tests/golden" / golden, desk.folder)
    (state,) = desk.project.state.parent.iterdir()
    state.rename(desk.project.state)
    shutil.rmtree(desk.data)
    desk.do("export", model, folder := holder.root / "bundle")
    found = json.loads(holder.do("verify", folder, "--key", desk.key(), "--json"))
    assert found["superseded"] == (golden == "v1-grouped")
    assert Ledger(desk.project).log.is_chained == (golden == "v1-grouped")
    holder.do("verify", folder, "--key", holder.key(), status=1)
