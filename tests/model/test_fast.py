"""The fast path, held to the plain network in float64."""

import copy
import os
import subprocess
import sys

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from earmark.model.fast.frozen import FrozenNetwork
from earmark.model.fast.network import FastNetwork
from earmark.model.network import Network


def networks(channels, seed=0):
    """A network with BatchNorm weights of both signs, and its copy in float64."""
    torch.manual_seed(seed)
    network = Network(channels, 3)
    for block in network.blocks:
        block.norm.weight.data.uniform_(0.5, 1.5)[1::2] *= -1
        block.norm.bias.data.normal_(0.3, 0.3)
        block.norm.running_mean.normal_(0, 0.2)
        block.norm.running_var.uniform_(0.5, 2)
    return network, copy.deepcopy(network).double()


def assert_close(found, expected, tolerance):
    assert (found - expected).abs().max() <= tolerance * max(expected.abs().max(), 0.01)


def assert_same_step(network, plain, batch, fast=None, tolerance=2e-4):
    found, expected = (fast or FastNetwork(network))(batch), plain(batch.double())
    assert_close(found, expected, 2e-5)
    direction = torch.randn_like(found)
    ours = torch.autograd.grad(found, list(network.parameters()), direction)
    theirs = torch.autograd.grad(expected, list(plain.parameters()), direction.double())
    for pair in zip(ours, theirs, strict=True):
        assert_close(*pair, tolerance)
    for pair in zip(network.buffers(), plain.buffers(), strict=True):
        assert_close(*pair, 2e-5)


def near_a_kink(plain, batch):
    """Whether rounding could change a pool's winner or a ReLU's side, and with it the gradient."""
    values = batch.double()
    for block in copy.deepcopy(plain).blocks:
        before = block.norm(block.conv(values))
        best, second = before.unfold(2, 2, 2).unfold(3, 2, 2).flatten(4).topk(2).values.unbind(4)
        if min(best.abs().min(), (best - second).min()) < 5e-6:
            return True
        values = block.pool(before.relu())
    return False


@settings(max_examples=60)
@given(
    channels=st.lists(st.sampled_from([1, 3, 8, 16, 17, 32, 40, 65]), min_size=1, max_size=3),
    clips=st.integers(2, 5),
    extra=st.tuples(st.integers(0, 15), st.integers(0, 15)),
    seed=st.integers(0, 99),
)
def test_any_network_and_size_match(channels, clips, extra, seed):
    network, plain = networks(channels, seed)
    batch = torch.randn(clips, 1, *(2 ** len(channels) + more for more in extra))
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    frozen = FrozenNetwork(weights, mean=2, std=4).logits(4 * batch[:, 0].numpy() + 2)
    assert_close(torch.from_numpy(frozen), plain.eval()(batch.double()), 2e-5)
    plain.train()
    assume(not near_a_kink(plain, batch))
    assert_same_step(network, plain, batch, tolerance=1e-3)


@pytest.mark.parametrize("channels", [(8, 16, 32, 64), (16, 32, 64, 128)])
def test_the_full_size_matches(channels):
    # Among a million windows, a few have two values within rounding of each other.
    assert_same_step(*networks(channels), torch.randn(2, 1, 128, 201), tolerance=2e-2)


def test_ties_from_silence_match():
    network, plain = networks((4, 6, 5))
    batch = torch.randn(3, 1, 27, 45)
    batch[0], batch[1, :, :, 9:] = -1.5, -1.5
    assert_same_step(network, plain, batch)


def test_the_first_of_equal_values_gets_the_gradient():
    network, plain = networks((4,))
    # With small integers, different patches tie exactly.
    for each in (network, plain):
        each.blocks[0].conv.weight.data.sign_()
    assert_same_step(network, plain, torch.randint(2, (3, 1, 12, 13)).float())


def test_a_call_leaves_nothing_behind_for_the_next():
    network, plain = networks((5, 20))
    fast = FastNetwork(network)
    fast(torch.full((4, 1, 15, 15), torch.nan)).sum().backward()
    network.load_state_dict(plain.state_dict())
    for shape in [(2, 1, 9, 13), (5, 1, 17, 18), (3, 1, 4, 7)]:
        assert_same_step(network, plain, torch.randn(shape), fast)


def test_a_cpu_without_wide_vectors_matches(tmp_path):
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    check = f"{__file__}::test_a_call_leaves_nothing_behind_for_the_next"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", check]
    subprocess.run(command, env=generic, check=True)
    assert len(list(tmp_path.rglob("*.nbc"))) == 4, "each kernel is cached on disk, once"
