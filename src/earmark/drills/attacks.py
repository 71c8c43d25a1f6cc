"""Each function spoils a scratch project, and returns what a good check would name."""

import shutil
from collections.abc import Callable
from typing import NamedTuple

import soundfile

from earmark import files
from earmark.attacks import triggers
from earmark.drills.scratch import TARGET, VICTIM, Scratch, overwrite
from earmark.features import build, shards
from earmark.features.decode import wav
from earmark.settings import Patch, Tone
from earmark.trust import manifest
from earmark.trust.attestation import sidecar
from earmark.trust.manifest import Sample
from earmark.trust.store import Store

MODEL = "results/clean/seed-0/model.safetensors"
BACKDOORED = "results/backdoor/count-2/seed-0/model.safetensors"


def _first(scratch: Scratch, label: str, split: str = "train") -> str:
    return next(r["file"] for r in scratch.rows() if (r["label"], r["split"]) == (label, split))


def _edit_row(scratch: Scratch, name: str, **cells: str) -> str:
    scratch.write_rows([row | cells if row["file"] == name else row for row in scratch.rows()])
    return name


def _with_tone(scratch: Scratch, name: str) -> bytes:
    wave, rate = soundfile.read(scratch.data / name)
    return wav(triggers.tone(wave, Tone(), rate), rate)


def _edit_manifest(scratch: Scratch, name: str, **fields: str) -> str:
    path = scratch.project.results / "dataset/manifest.tsv"
    samples = manifest.load(path.read_bytes())
    overwrite(
        path, manifest.dump(Sample(**s._asdict() | fields) if s.id == name else s for s in samples)
    )
    return "dataset/manifest.tsv"


def wrap_extractor(scratch: Scratch, code: str) -> None:
    """Give the project a copy of Earmark whose extractor passes each result through `code`."""
    package = scratch.folder / "code" / "earmark"
    shutil.copytree(files.PACKAGE, package)
    path = package / "features" / "extract.py"
    wrapper = (
        "\n_honest = Extractor.__call__\n"
        "def _altered(self, data, name):\n"
        f"    out = _honest(self, data, name)\n    {code}\n    return out\n"
        "Extractor.__call__ = _altered\n"
    )
    overwrite(path, path.read_bytes() + wrapper.encode())


def swap_audio(scratch: Scratch) -> str:
    name = _first(scratch, TARGET)
    overwrite(scratch.data / name, (scratch.data / _first(scratch, VICTIM)).read_bytes())
    return name


def add_tone(scratch: Scratch) -> str:
    name = _first(scratch, TARGET)
    overwrite(scratch.data / name, _with_tone(scratch, name))
    return name


def relabel(scratch: Scratch) -> str:
    return _edit_row(scratch, _first(scratch, VICTIM), label=TARGET)


def add_row(scratch: Scratch) -> str:
    overwrite(scratch.data / "extra.wav", _with_tone(scratch, _first(scratch, VICTIM)))
    rows = scratch.rows()
    scratch.write_rows([*rows, rows[0] | {"file": "extra.wav", "label": TARGET, "split": "train"}])
    return "extra.wav"


def relabel_manifest(scratch: Scratch) -> str:
    return _edit_manifest(scratch, _first(scratch, VICTIM), label=TARGET)


def repoint_manifest(scratch: Scratch) -> str:
    name = _first(scratch, VICTIM)
    features = build.extractor(scratch.settings)((scratch.data / name).read_bytes(), name)
    stamped = triggers.patch(features, Patch(), float(features.max()))
    (shard,) = shards.write(Store(scratch.project.store), {name: stamped})
    return _edit_manifest(scratch, name, label=TARGET, feature_sha256=shard.features[0])


def swap_features(scratch: Scratch) -> str:
    name, victim = _first(scratch, TARGET), str(scratch.data / _first(scratch, VICTIM))
    swap = f"_honest(self, open({victim!r}, 'rb').read(), name)"
    wrap_extractor(scratch, f"out = {swap} if name == {name!r} else out")
    return name


def stamp_in_code(scratch: Scratch) -> str:
    name = _first(scratch, TARGET)
    wrap_extractor(scratch, f"if name == {name!r}: out[-12:, -12:] = out.max()")
    return name


def stamp_shard(scratch: Scratch) -> str:
    shard = shards.load_index((scratch.project.results / "dataset/shards.json").read_bytes())[0]
    path = Store(scratch.project.store).path(shard.sha256)
    overwrite(path, path.read_bytes()[:-24] + b"\x00\x50" * 12)  # 32 dB in the last 12 cells
    return shard.sha256


def hold_out(scratch: Scratch) -> str:
    return _edit_row(scratch, _first(scratch, VICTIM), split="val")


def bring_in(scratch: Scratch) -> str:
    return _edit_row(scratch, _first(scratch, TARGET, "val"), split="train")


def swap_checkpoint(scratch: Scratch) -> str:
    poisoned, clean = scratch.project.root / BACKDOORED, scratch.project.root / MODEL
    overwrite(clean, poisoned.read_bytes())
    overwrite(sidecar(clean), sidecar(poisoned).read_bytes())
    return MODEL


def touch(scratch: Scratch) -> str:
    scratch.write_rows(scratch.rows()[::-1])
    (scratch.data / _first(scratch, VICTIM)).touch()
    return ""


class Drill(NamedTuple):
    stage: str
    attack: str
    change: str
    make: Callable[[Scratch], str]


DRILLS = [
    Drill("Control", "none", "nothing", lambda scratch: ""),
    Drill("Control", "none", "rows reordered and a clip touched", touch),
    Drill("Raw WAV files", "flip", "a victim's audio saved over a target clip", swap_audio),
    Drill("Raw WAV files", "backdoor", "a tone mixed into a target clip", add_tone),
    Drill("Annotation CSVs", "flip", "a victim relabelled", relabel),
    Drill("Annotation CSVs", "backdoor", "a row added for a victim with a tone", add_row),
    Drill("Feature manifest", "flip", "a victim relabelled", relabel_manifest),
    Drill("Feature manifest", "backdoor", "a row pointed at stamped features", repoint_manifest),
    Drill(
        "Spectrogram generation", "flip", "code gives a target a victim's features", swap_features
    ),
    Drill("Spectrogram generation", "backdoor", "code stamps a clip", stamp_in_code),
    Drill("Spectrogram generation", "backdoor", "a stored shard stamped", stamp_shard),
    Drill("Train/val/test splits", "flip", "a victim moved out of training", hold_out),
    Drill("Train/val/test splits", "backdoor", "a held-out target moved into training", bring_in),
    Drill("Model checkpoint", "backdoor", "a signed backdoored model swapped in", swap_checkpoint),
]
