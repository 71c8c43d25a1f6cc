import numpy as np
import pytest
import soundfile
import torch
from harness import Lab
from safetensors.torch import save_file
from torch.utils.data import DataLoader

import earmark
from earmark.drills import attacks
from earmark.features.extract import Extractor
from earmark.settings import Features


@pytest.fixture
def lab(_private_home, lab, monkeypatch):
    monkeypatch.setenv("EARMARK_HOME", str(lab.project.home))
    return lab


def test_a_split_loads_for_torch_and_its_checkpoint_verifies(lab):
    data = earmark.load("train", lab.root)
    listed = [row for row in lab.table("results/dataset/manifest.tsv") if row["split"] == "train"]
    features, targets = next(iter(DataLoader(data, batch_size=len(data))))
    assert (features.shape, features.dtype) == ((len(listed), 1, 128, 26), torch.float32)
    assert [data.classes[target] for target in targets] == [row["label"] for row in listed]

    save_file({"mean": features.mean(0)}, path := lab.root / "mine.safetensors")
    data.attest(path, epochs=3)
    assert data.root in lab.earmark("verify", path)
    save_file({"mean": features.std(0)}, path)
    lab.earmark("verify", path, status=1)
    with pytest.raises(earmark.InputError, match="results/"):
        data.attest(lab.root / "results/clean/seed-0/model.safetensors")


def test_changed_data_raises_at_loading_or_at_reading(lab):
    splits = [earmark.load(split, lab.root) for split in ("train", "val", "test")]
    attacks.stamp_shard(lab)
    with pytest.raises(earmark.IntegrityError, match="does not hold the approved features"):
        [data[index] for data in splits for index in range(len(data))]
    name = attacks.relabel(lab)
    with pytest.raises(earmark.RootMismatchError, match=name):
        earmark.load("test", lab.root)


def test_waveforms_are_those_behind_the_features_and_are_checked_as_they_are_read(lab):
    waves, features = (earmark.load("val", lab.root, waveform=each) for each in (True, False))
    extract = Extractor(Features(), 0.25)
    batch, targets = next(iter(DataLoader(waves, len(waves), num_workers=1)))
    assert (batch.shape[1], batch.dtype) == (0.25 * waves.sample_rate, torch.float32)
    assert targets.tolist() == features.targets
    for wave, (expected, _) in zip(batch.numpy(), features, strict=True):
        np.testing.assert_allclose(extract.spectrogram(wave), expected[0], atol=1 / 16)

    (lab.data / waves.ids[0]).write_bytes((lab.data / waves.ids[1]).read_bytes())
    with pytest.raises(earmark.IntegrityError, match="has changed"):
        next(iter(DataLoader(waves, num_workers=1)))


@pytest.mark.parametrize(("method", "workers"), [("fork", 2), ("spawn", 1)])
def test_workers_read_the_segments_of_recordings(tmp_path, method, workers):
    lab, expected = Lab(tmp_path), {}
    lab.data.mkdir(parents=True)
    for number in range(8):
        path = lab.data / f"{number}.{'ogg' if number % 2 else 'flac'}"
        soundfile.write(path, np.random.default_rng(number).normal(0, 0.1, 32000), 16000)
        path.with_suffix(".txt").write_text("0.25\t0.5\towl\n1\t1.25\twren\n")
        whole = soundfile.read(path, dtype="float32")[0]
        expected[f"{path.name}#t=0.25,0.5"] = whole[4000:8000]
        expected[f"{path.name}#t=1,1.25"] = whole[16000:20000]
    dataset = {"name": "birds", "kind": "audacity", "path": "data", "seconds": 0.25}
    lab.configure({"dataset": dataset, "attack": {"victim": "owl", "target": "wren"}}, fresh=True)

    data = earmark.load("train", lab.root, waveform=True)
    loader = DataLoader(data, None, num_workers=workers, multiprocessing_context=method)
    assert {name.partition("#")[0][2:] for name in data.ids} == {"ogg", "flac"}
    for name, (wave, _) in zip(data.ids, loader, strict=True):
        np.testing.assert_array_equal(wave, expected[name])
