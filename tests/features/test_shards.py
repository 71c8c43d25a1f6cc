import numpy as np
import pytest
from safetensors.numpy import load

from earmark.drills.scratch import overwrite
from earmark.errors import DigestError
from earmark.features import bank, shards
from earmark.trust.manifest import Sample
from earmark.trust.store import Store

ARRAYS = np.random.default_rng(0).normal(size=(6, 4, 5)).astype(np.float16)


@pytest.fixture
def stored(tmp_path):
    store = Store(tmp_path)
    (shard,) = shards.write(store, {f"audio {n}": array for n, array in enumerate(ARRAYS)})
    samples = [Sample(f"{n}.wav", "", "", "", digest) for n, digest in enumerate(shard.features)]
    return store.path(shard.sha256), bank.Bank(store, [shard]), samples


def test_a_shard_is_safetensors_and_reads_back_in_any_order(stored):
    path, features, samples = stored
    assert np.array_equal(load(path.read_bytes())["features"], ARRAYS)
    assert np.array_equal(features.select(samples)[np.array([5, 0, 5])], ARRAYS[[5, 0, 5]])
    assert features.extremes(samples[:2]) == (ARRAYS[:2].min(), ARRAYS[:2].max())


def test_what_does_not_fit_in_memory_is_verified_at_every_read(stored, monkeypatch):
    path, features, samples = stored
    monkeypatch.setattr(bank, "CACHE_BYTES", ARRAYS[:2].nbytes)
    selection = features.select(samples)
    assert np.array_equal(selection[np.arange(6)], ARRAYS)
    overwrite(path, path.read_bytes()[: -ARRAYS.nbytes] + bytes(ARRAYS.nbytes))
    assert np.array_equal(selection[np.arange(2)], ARRAYS[:2])
    with pytest.raises(DigestError, match=r"2\.wav"):
        selection[np.array([2])]


def test_the_hash_binds_the_shape():
    assert shards.feature_hash(ARRAYS[0]) != shards.feature_hash(ARRAYS[0].reshape(5, 4))


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("mean", [-50, 0, 50])
def test_a_shard_knows_each_clips_extremes(dtype, mean):
    clips = np.random.default_rng(0).normal(mean, 9, (3, 5, 7)).astype(dtype)
    (shard,) = shards.write(None, dict(zip("abc", clips, strict=True)))
    assert shard.darkest == clips.min((1, 2)).tolist()
    assert shard.brightest == clips.max((1, 2)).tolist()
