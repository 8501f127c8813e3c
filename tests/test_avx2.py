"""Our own kernels, against torch."""

import copy
from functools import partial

import numpy as np
import pytest
import torch
from torch.nn import functional

from morphlm_pretrain.avx2.attention import Attention
from morphlm_pretrain.avx2.int16 import product
from morphlm_pretrain.batches import Batch
from morphlm_pretrain.machine import Machine
from morphlm_pretrain.model import build_bert
from morphlm_pretrain.settings import MachineSettings, ModelSettings, TrainSettings
from morphlm_pretrain.step import Stepper

pytestmark = pytest.mark.skipif(not torch.cpu._is_avx2_supported(), reason="needs AVX2")


def shapes(seed, *limits):
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    return [int(limit ** random.random()) for limit in limits]


@pytest.mark.parametrize("seed", range(40))
def test_a_product_is_close_in_every_cell_whatever_the_scales_and_the_layout(seed):
    rows, depth, columns = shapes(seed, 100, 3000, 700)
    left = torch.randn(rows, depth) * 10 ** (torch.rand(rows, 1) * 12 - 9)
    right = torch.randn(depth, columns) * 10 ** (torch.rand(columns) * 6 - 3)
    exact, allowed = left.double() @ right.double(), 1e-4 * left.norm(dim=1, keepdim=True) * right.norm(dim=0)
    for a in (left, left.T.contiguous().T, left.repeat(1, 2)[:, :depth]):
        for b in (right, right.T.contiguous().T):
            assert ((product(a, b) - exact).abs() <= allowed).all()


def test_a_product_is_far_closer_than_bf16s():
    torch.manual_seed(0)
    left, right, bias = torch.randn(64, 1200), torch.randn(1200, 312), torch.randn(312)
    exact = left @ right + bias
    rounded = left.bfloat16().float() @ right.bfloat16().float() + bias
    assert (product(left, right, bias) - exact).norm() < (rounded - exact).norm() / 5


def test_parallel_lines_do_not_overflow():
    lines = torch.cat([torch.ones(1, 2000), -torch.ones(1, 2000), torch.eye(1, 2000), torch.zeros(1, 2000)])
    for right in (lines.T, lines.T.contiguous()):
        torch.testing.assert_close(product(lines, right), lines @ right, rtol=1e-3, atol=0)


@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
def test_a_number_that_is_not_finite_shows(bad):
    x = torch.ones(7, 7)
    x[2, 3] = bad
    for left in (x, x.T.contiguous().T):
        assert product(left, torch.ones(7, 5)).isfinite().all(1).tolist() == [i != 2 for i in range(7)]
    assert not Attention.apply(x[None, :, None], *torch.ones(2, 1, 7, 1, 7))[0, 2].isfinite().any()


@pytest.mark.parametrize("seed", range(25))
def test_attention_and_its_gradients_equal_torchs(seed):
    rows, queries, keys, heads, size = shapes(seed, 4, 150, 150, 5, 70)
    inputs = [(2 * torch.randn(rows, n, heads, size)).requires_grad_() for n in (queries, keys, keys)]
    outer = torch.randn_like(inputs[0])
    ours = Attention.apply(*inputs)
    stock = functional.scaled_dot_product_attention(*(x.transpose(1, 2) for x in inputs)).transpose(1, 2)
    results = [(mixed, *torch.autograd.grad(mixed, inputs, outer)) for mixed in (ours, stock)]
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_step_in_integers_repeats_and_follows_the_step_in_floats(threads, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    start = build_bert(ModelSettings(num_layers=2, hidden_size=52, num_heads=2, intermediate_size=64), 50, 0)
    batch = Batch(random.integers(1, 50, (5, 16)), np.tile([3, 9], (5, 1)), random.integers(1, 50, (5, 2)), 80)
    losses, gradients = {}, {}
    for name, integers in (("floats", False), ("integers", True), ("again", True)):
        machine = Machine(MachineSettings(precision="fp32", num_threads=threads))
        machine.int16 = integers
        stepper = Stepper(copy.deepcopy(start), TrainSettings(), machine, local=False)
        stepper.optimizer.zero_grad = lambda: None
        assert stepper.precision == ("int16" if integers else "fp32")
        losses[name] = float(stepper(batch, 0.0))
        gradients[name] = [parameter.grad for parameter in stepper.parameters]
    assert all(map(torch.equal, gradients["integers"], gradients["again"], strict=True))
    assert losses["integers"] == pytest.approx(losses["floats"], rel=1e-4)
    for ours, exact in zip(gradients["integers"], gradients["floats"], strict=True):
        assert (ours - exact).norm() <= 2e-3 * exact.norm() + 1e-8
