"""A GPU against the CPU. Where there is one, the other tests train on it too."""

import copy
import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from conftest import LEXICON, ROOT
from test_model import SMALL
from test_pretrain import fill_disk_at, flags, losses, torchrun

import morphlm
from morphlm_pretrain.batches import NO_TARGET, Batch
from morphlm_pretrain.initialise import start_local
from morphlm_pretrain.machine import Machine
from morphlm_pretrain.model import build_bert
from morphlm_pretrain.settings import MachineSettings, TrainSettings
from morphlm_pretrain.step import Stepper
from morphlm_tokenizers.hardware import use_cuda
from morphlm_tokenizers.loading import load_segmenter
from morphlm_tokenizers.methods import METHODS
from morphlm_tokenizers.methods.network import load_network

pytestmark = pytest.mark.skipif(not use_cuda(), reason="needs a GPU")


def random_batch(seed, slots):
    random = np.random.default_rng(seed)
    targets = np.where(random.random((5, slots)) < 0.3, NO_TARGET, random.integers(5, 50, (5, slots)))
    positions = np.array([random.permutation(16)[:slots] for _ in range(5)])
    return Batch(random.integers(1, 50, (5, 16)), positions, targets, 80)


def on_cpu(*arguments):
    command = [sys.executable, "-m", "morphlm", *map(str, arguments), "--json"]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(("precision", "error"), [("fp32", 1e-4), ("bf16", 0.05)])
def test_steps_have_stock_berts_gradients(precision, error):
    torch.manual_seed(0)
    bert, machine = build_bert(SMALL, 50, 0), Machine(MachineSettings(precision=precision, micro_batch_size=2))
    stepper, found = Stepper(bert, TrainSettings(max_grad_norm=None), machine, local=False), []
    stepper.optimizer.register_step_pre_hook(
        lambda *_: found.append(torch.cat([p.grad.flatten() for p in bert.parameters()]).cpu())
    )
    for seed, slots in enumerate([4, 4, 6]):
        batch, stock = random_batch(seed, slots), copy.deepcopy(bert).cpu()
        inputs, positions, targets = map(torch.from_numpy, batch[:3])
        loss = stock(input_ids=inputs, labels=torch.full_like(inputs, NO_TARGET).scatter(1, positions, targets)).loss
        expected = torch.cat([gradient.flatten() for gradient in torch.autograd.grad(loss, [*stock.parameters()])])
        assert stepper(batch, 1e-2).item() == pytest.approx(loss.item(), rel=error / 5)
        assert (found[-1] - expected).norm() < error * expected.norm()


def test_a_step_never_waits_for_the_gpu():
    start_local(bert := build_bert(SMALL, 50, 0), torch.ones(50))
    stepper = Stepper(bert, TrainSettings(), Machine(MachineSettings()), local=True)
    first = stepper(random_batch(0, 4), 1e-3)
    torch.cuda.set_sync_debug_mode("error")
    try:
        later = [stepper(random_batch(0, 4), 1e-3) for _ in range(3)]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert first > later[0] > later[1] > later[2]


def test_a_run_moves_between_gpu_and_cpu_with_the_same_curve_and_scores(tiny, tmp_path, monkeypatch):
    settings = tiny | {"max_steps": 40, "save_steps": 10, "whole_word_masking": True}
    whole = morphlm.pretrain(**settings, output_dir=tmp_path / "whole")
    fill_disk_at(monkeypatch, 2)
    with pytest.raises(OSError, match="No space"):
        morphlm.pretrain(**settings, output_dir=tmp_path / "moved")
    moved = on_cpu("pretrain", *flags(settings), "--output_dir", tmp_path / "moved")
    assert losses(tmp_path / "moved") == pytest.approx(losses(tmp_path / "whole"), abs=1e-3)
    for name in ("bpc", "word_bpc"):
        assert moved[name] == pytest.approx(whole[name], abs=1e-4)


def test_a_process_launched_as_one_of_several_gives_the_same_curve(tiny, tmp_path):
    settings = tiny | {"micro_batch_size": 3}
    morphlm.pretrain(**settings, output_dir=tmp_path / "plain")
    assert "1 x cuda" in torchrun(1, settings | {"output_dir": tmp_path / "launched"}).stderr
    assert losses(tmp_path / "launched") == pytest.approx(losses(tmp_path / "plain"), abs=1e-4)


@pytest.mark.parametrize("method", [name for name in METHODS if METHODS[name].neural])
def test_a_network_answers_as_on_the_cpu(tokenizer_folders, method):
    folder, words = str(tokenizer_folders[method]), list(map("".join, LEXICON[-300:]))
    gpu, cpu = load_network(folder), load_segmenter(folder)
    assert [next(segmenter.network.parameters()).is_cuda for segmenter in (gpu, cpu)] == [True, False]
    assert gpu.segment(words) == cpu.segment(words)
    shares = [[found.analyses[0][1] for found in segmenter.n_best(words)] for segmenter in (gpu, cpu)]
    assert shares[0] == pytest.approx(shares[1], rel=2e-4)
