import pytest
import torch
from safetensors.torch import save_file

import earmark
from earmark.drills import attacks


@pytest.fixture(autouse=True)
def _home(_private_home, lab, monkeypatch):
    monkeypatch.setenv("EARMARK_HOME", str(lab.project.home))


def test_a_split_loads_for_torch_and_its_checkpoint_verifies(lab):
    data = earmark.load("train", lab.root)
    listed = [row for row in lab.table("results/dataset/manifest.tsv") if row["split"] == "train"]
    features, targets = next(iter(torch.utils.data.DataLoader(data, batch_size=len(data))))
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
