import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch

from earmark.errors import InputError
from earmark.model import checkpoint
from earmark.model.classifier import Classifier
from earmark.model.inputs import augmented, mean_and_std
from earmark.model.network import Network
from earmark.model.recipe import Recipe
from earmark.model.training import Adam, train

CLASSES = ["bus", "car", "tram"]
RECIPE = Recipe((6, 10), None, epochs=3, batch_size=16, learning_rate=0.02, device="cpu", seed=0)
FACTORIES = """
from torch import nn
from earmark.model.network import Network

def dropout(classes, shape):
    return nn.Sequential(
        nn.Flatten(), nn.LazyLinear(8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, classes)
    )

def tied(classes, shape):
    shared = nn.Linear(classes, classes)
    shared.unused = nn.Parameter(shared.bias.detach().clone())
    return nn.Sequential(nn.Flatten(), nn.LazyLinear(classes), shared, shared)

def plain(classes, shape): return Network((6, 10), classes)
def text(classes, shape): return "network"
def wrong_width(classes, shape): return nn.Sequential(nn.Flatten(), nn.LazyLinear(7))
def frozen(classes, shape): return plain(classes, shape).requires_grad_(False)
def no_arguments(): pass
"""


def corpus(count=49, seed=0):
    """Noise with stripes whose spacing gives the class."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    stripes = np.arange(13) % (labels[:, None] + 2) == 0
    clips = random.normal(-40, 3, (count, 13, 21)) + 9 * stripes[:, :, None]
    return clips.astype(np.float16), labels


def fit(clips=None, labels=None, resume=None, on_epoch=None, **changes):
    clips, labels = corpus() if clips is None else (clips, labels)
    recipe, about = replace(RECIPE, **changes), {"root": "ab", "attack": "none"}
    return train(clips, labels, CLASSES, recipe, about=about, resume=resume, on_epoch=on_epoch)


@pytest.fixture
def factories(tmp_path):
    path = tmp_path / "my models.py"
    path.write_text(FACTORIES)
    return path


@pytest.mark.parametrize(
    "device",
    [
        "cpu",
        pytest.param(
            "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
        ),
    ],
)
def test_it_learns_to_classify_new_clips(device):
    model = Classifier.load(fit(epochs=12, device=device), device)
    clips, labels = corpus(seed=1)
    assert (model.logits(clips).argmax(1) == labels).mean() > 0.95
    assert (model.classes, model.about["root"]) == (tuple(CLASSES), "ab")


def test_the_checkpoint_loads_into_the_plain_network(tmp_path):
    (path := tmp_path / "model.safetensors").write_bytes(fit())
    with safetensors.safe_open(path, "pt") as file:
        about = json.loads(file.metadata()["earmark"])
    network = Network(about["channels"], len(about["classes"])).eval()
    network.load_state_dict(safetensors.torch.load_file(path))
    for clips in (corpus()[0], corpus()[0][:1, :, 3:8]):
        expected = network((torch.tensor(clips[:, None]).float() - about["mean"]) / about["std"])
        found = Classifier.load(path.read_bytes()).logits(clips)
        np.testing.assert_allclose(found, expected.detach(), atol=1e-5)


def test_fast_and_plain_training_reach_the_same_model(factories):
    fast, plain = (Classifier.load(fit(factory=name)) for name in (None, f"{factories}:plain"))
    np.testing.assert_allclose(fast.logits(corpus()[0]), plain.logits(corpus()[0]), atol=5e-3)


def test_the_optimiser_is_torchs_adam():
    torch.manual_seed(0)
    ours, theirs, batch = Network((2, 3), 2), Network((2, 3), 2), torch.randn(4, 1, 8, 8)
    theirs.load_state_dict(ours.state_dict())
    optimiser, reference = Adam(ours), torch.optim.Adam(theirs.parameters(), 0.01)
    for _ in range(4):
        optimiser.step(ours(batch).square().sum(), 0.01)
        reference.zero_grad()
        theirs(batch).square().sum().backward()
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("factory", [None, "dropout", "tied"])
def test_resuming_after_any_epoch_gives_the_same_bytes(factory, factories):
    options = {"factory": factory and f"{factories}:{factory}", "noise": 0.2, "band": 8}
    states, later = {}, []
    whole = fit(on_epoch=lambda epoch, _, state: states.update({epoch: state}), **options)
    for state in states.values():
        assert fit(resume=state, on_epoch=lambda e, *_: later.append(e), **options) == whole
    assert (list(states), later) == ([1, 2, 3], [2, 3, 3])
    assert Classifier.load(whole).logits(corpus()[0][:, :, :8]).shape == (49, 3)


def test_a_state_from_another_training_is_refused():
    states = []
    fit(on_epoch=lambda *event: states.append(event[2]))
    with pytest.raises(InputError, match="differs in recipe"):
        fit(resume=states[0], seed=1)
    with pytest.raises(InputError, match="differs in labels"):
        fit(corpus()[0], np.zeros(49, np.int64), resume=states[0])


def test_another_process_writes_the_same_bytes_without_slow_imports():
    code = f"""
import runpy, sys
import earmark.model.recipe
assert "torch" not in sys.modules
tests = runpy.run_path({__file__!r})
assert "numba" not in sys.modules
sys.stdout.buffer.write(tests["fit"]())
assert "torch._dynamo" not in sys.modules
"""
    assert subprocess.check_output([sys.executable, "-c", code]) == fit() != fit(seed=1)


class Recorded:
    def __init__(self, clips):
        self.clips, self.shape, self.reads = clips, clips.shape, []

    def __len__(self):
        return len(self.clips)

    def __getitem__(self, indices):
        self.reads.append(indices.tolist())
        return self.clips[indices]


def test_a_seed_fixes_weights_and_batches_whatever_the_labels():
    clips, labels = corpus()
    runs = [Recorded(clips), Recorded(clips)]
    first = fit(runs[0], labels, learning_rate=0.0)
    assert fit(runs[1], labels[::-1] // 2, learning_rate=0.0) == first
    assert runs[0].reads == runs[1].reads
    epoch = runs[0].reads[1:5]
    assert sorted(np.concatenate(epoch)) == list(range(49))
    assert [len(batch) for batch in epoch] == [13, 12, 12, 12]
    assert epoch != runs[0].reads[5:9]


def test_clips_are_streamed_and_never_changed():
    clips = np.random.default_rng(0).normal(1000, 2, (150, 128, 128)).astype(np.float32)
    clips[100:] += 5
    source, before = Recorded(clips), clips.copy()
    model = Classifier.load(fit(source, np.arange(150) % 3, epochs=1))
    logits = model.logits(source)
    assert max(map(len, source.reads)) <= 64
    assert np.array_equal(clips, before)
    assert (model.mean, model.std) == pytest.approx((clips.mean(dtype=float), clips.std()), 1e-5)
    np.testing.assert_allclose(model.logits(clips[149:]), logits[149:], atol=1e-5)
    assert model.logits(clips[:0]).shape == (0, 3)


def test_batch_norm_statistics_are_those_of_the_final_weights():
    clips, labels = corpus()
    model = Classifier.load(fit(clips, labels, batch_size=64))
    block = model.network.blocks[0]
    outputs = block.conv((torch.tensor(clips[:, None]).float() - model.mean) / model.std)
    torch.testing.assert_close(block.norm.running_mean, outputs.mean((0, 2, 3)))
    torch.testing.assert_close(block.norm.running_var, outputs.var((0, 2, 3)))


@pytest.mark.parametrize(("balanced", "expected"), [(False, 0.1), (True, 0.5)])
def test_balancing_removes_the_prior(balanced, expected):
    clips, labels = np.ones((40, 4, 4), np.float32), (np.arange(40) < 4).astype(np.int64)
    data = fit(clips, labels, balanced=balanced, epochs=60, batch_size=40, learning_rate=0.2)
    shares = torch.tensor(Classifier.load(data).logits(clips[:1])).softmax(1)
    assert shares[0, 1] == pytest.approx(expected, abs=0.05)


def test_bands_are_consecutive_frames_from_anywhere_and_noise_has_its_sigma():
    torch.manual_seed(0)
    frames = torch.arange(10.0).repeat(200, 1, 3, 1)
    bands = augmented(frames, replace(RECIPE, band=4))
    assert bands.shape == (200, 1, 3, 4) and (bands.diff() == 1).all()
    assert bands[..., 0].unique().tolist() == list(range(7))
    noise = augmented(frames.clone(), replace(RECIPE, noise=0.5)) - frames
    assert noise.std() == pytest.approx(0.5, rel=0.05)


def test_the_callers_threads_and_random_state_are_kept():
    threads, state, inside = torch.get_num_threads(), torch.get_rng_state(), []
    torch.set_num_threads(3)
    try:
        data = fit(on_epoch=lambda *_: inside.append(torch.get_num_threads()))
        Classifier.load(data).logits(corpus()[0])
        assert (inside, torch.get_num_threads()) == ([1, 1, 1], 3)
        assert torch.equal(state, torch.get_rng_state())
    finally:
        torch.set_num_threads(threads)


def test_no_batch_is_a_single_clip(factories):
    data = fit(*corpus(3), batch_size=2, factory=f"{factories}:dropout")
    assert np.isfinite(Classifier.load(data).logits(corpus(1)[0])).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"channels": (2, 2, 2, 2)}, "13×21 are too small.*at most 3 widths in model.channels"),
        ({"band": 3}, "13×3 are too small"),
        ({"band": 22}, "Lower certify.band"),
        ({"learning_rate": 1e30}, "Lower train.learning_rate"),
        ({"factory": "absent.py:build"}, "absent.py:build.*FileNotFoundError"),
        ({"factory": "absent.module:build"}, "No module named 'absent'"),
        ({"factory": "torch.nn:absent"}, "no attribute 'absent'"),
    ],
)
def test_an_unusable_recipe_says_what_to_change(changes, message):
    with pytest.raises(InputError, match=message):
        fit(**changes)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("text", "returned str"),
        ("wrong_width", r"shape \[2, 7\]"),
        ("frozen", "no weights to train"),
        ("no_arguments", "0 positional arguments"),
    ],
)
def test_a_bad_factory_is_named_with_its_fault(name, message, factories):
    with pytest.raises(InputError, match=f"my models.py:{name}.*{message}"):
        fit(factory=f"{factories}:{name}")


def test_a_factory_that_no_longer_fits_is_reported(factories):
    data = fit(factory=f"{factories}:dropout")
    with pytest.raises(InputError, match=r"dropout.*cannot be multiplied"):
        Classifier.load(data).logits(corpus()[0][:, :, :8])
    factories.write_text(FACTORIES.replace("8", "12"))
    with pytest.raises(InputError, match="does not fit"):
        Classifier.load(data)


def test_unusable_clips_are_refused():
    with pytest.raises(InputError, match="at least 2 clips"):
        fit(*corpus(1))
    with pytest.raises(InputError, match="NaN"):
        mean_and_std(np.full((2, 4, 4), np.inf, np.float16))
    with pytest.raises(InputError, match="too small"):
        Classifier.load(fit()).logits(corpus()[0][:, :, :3])


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_is_refused_and_auto_uses_the_cpu():
    with pytest.raises(InputError, match="no GPU"):
        fit(device="cuda")
    assert fit(device="auto") == fit(device="cpu")


def test_other_files_are_not_taken_for_checkpoints():
    for data in (b"", b"not a model", fit()[:-1], safetensors.torch.save({"a": torch.ones(1)})):
        with pytest.raises(InputError, match="not an Earmark checkpoint"):
            checkpoint.unpack(data)
    with pytest.raises(InputError, match="has format 2"):
        Classifier.load(fit().replace(b'format\\": 1', b'format\\": 2'))
