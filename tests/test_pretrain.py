"""Whole runs: their folders, their launchers, and what they survive."""

import itertools
import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import ROOT
from safetensors.torch import load_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import BertForMaskedLM, PreTrainedTokenizerFast, pipeline

import morphlm
from morphlm.run_folder import locked

BIN = Path(sys.executable).parent


def flags(settings):
    return [text for key, value in settings.items() for text in (f"--{key}", str(value))]


def weights(folder):
    return load_file(folder / "model/model.safetensors")


def losses(folder):
    return np.loadtxt(folder / "loss.csv", delimiter=",", skiprows=1)[:, 3]


def test_a_run_learns_context_and_leaves_a_stock_model(run):
    metrics = json.loads((run / "metrics.json").read_text(encoding="utf-8"))
    assert metrics["bpc"] < 0.85 * metrics["frequency_bpc"]
    assert metrics["token_accuracy"] > metrics["frequency_accuracy"] + 10
    assert len(losses(run)) == metrics["steps"] == 200
    fill = pipeline("fill-mask", model=str(run / "model"))
    assert type(fill.model) is BertForMaskedLM
    assert fill("Og så fordakit, og [MASK] fordakit.")[0]["token_str"].strip() == "så"


def test_pretrain_py_runs_under_accelerate_launch_on_every_core(corpus, tmp_path):
    command = [BIN / "accelerate", "launch", "pretrain.py", "--tokenizer", "morfessor", "--config", "debug", "--json"]
    done = subprocess.run(
        [*command, "--corpus", corpus, "--output_dir", tmp_path], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads((tmp_path / "metrics.json").read_text(encoding="utf-8"))
    assert torch.cuda.is_available() or torch.get_num_threads() == 1 or "(1 threads)" not in done.stderr


def torchrun(processes, settings, **environment):
    local = {"rdzv_backend": "c10d", "rdzv_endpoint": "127.0.0.1:0", "local_addr": "127.0.0.1"}
    command = [BIN / "torchrun", *flags(local | {"nproc_per_node": processes}), "pretrain.py", "--json"]
    loopback = dict.fromkeys(("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), "lo0" if sys.platform == "darwin" else "lo")
    environment = os.environ | loopback | environment
    done = subprocess.run(
        [*command, *flags(settings)], cwd=ROOT, env=environment, capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stderr
    return done


def test_two_processes_give_the_curve_and_scores_of_one(tiny, tmp_path):
    settings = tiny | {"tokenizer": "bpe", "batch_size": 7, "micro_batch_size": 2}
    alone = morphlm.pretrain(**settings, output_dir=tmp_path / "one")
    done = torchrun(2, settings | {"output_dir": tmp_path / "two"}, ACCELERATE_USE_CPU="true")
    assert "2 x cpu" in done.stderr
    assert losses(tmp_path / "two") == pytest.approx(losses(tmp_path / "one"), abs=1e-4)
    assert json.loads(done.stdout)["word_bpc"] == pytest.approx(alone["word_bpc"], abs=1e-4)


def fill_disk_at(monkeypatch, checkpoint):
    write, calls = Path.write_bytes, itertools.count(1)

    def half_written(path, data):
        if path.name == "state.pt" and next(calls) == checkpoint:
            write(path, data[: len(data) // 2])
            raise OSError("No space left on device")
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", half_written)


def test_a_run_stopped_by_a_full_disk_in_its_second_epoch_ends_with_the_same_weights(
    tiny, tmp_path, monkeypatch, caplog
):
    caplog.set_level("INFO", "morphlm")
    settings = tiny | {"chars_per_source": 3000, "max_steps": 6, "micro_batch_size": 2, "dropout": 0.1, "save_steps": 1}
    morphlm.pretrain(**settings, output_dir=tmp_path / "whole")
    fill_disk_at(monkeypatch, 4)
    with pytest.raises(OSError, match="No space"):
        morphlm.pretrain(**settings, output_dir=tmp_path / "stopped")
    assert len(list((tmp_path / "stopped/checkpoints").iterdir())) == 2
    with pytest.raises(morphlm.InputError, match=r"unfinished run that differs in seed \(0 there, 1 here\)"):
        morphlm.pretrain(**settings, seed=1, output_dir=tmp_path / "stopped")
    morphlm.pretrain(**settings, output_dir=tmp_path / "stopped")
    assert "Carrying on from step 3" in caplog.text
    torch.testing.assert_close(weights(tmp_path / "stopped"), weights(tmp_path / "whole"), rtol=0, atol=0)
    assert losses(tmp_path / "stopped").tolist() == losses(tmp_path / "whole").tolist()


def test_a_killed_run_ends_with_the_same_weights(tiny, tmp_path):
    """MORPHLM_KILLS=20 makes it thorough. Every step is saved, so many kills land inside a write."""
    kills, generator = int(os.environ.get("MORPHLM_KILLS", "3")), random.Random(0)
    settings = tiny | {"max_steps": 40 * kills, "save_steps": 1}
    morphlm.pretrain(**settings | {"save_steps": 1000}, output_dir=tmp_path / "whole")
    folder = tmp_path / "killed"

    def saved():
        return max((int(path.name[5:]) for path in folder.glob("checkpoints/step-*")), default=0)

    for kill in range(kills):
        number, status = (signal.SIGTERM, 130) if kill % 4 == 1 else (signal.SIGKILL, -signal.SIGKILL)
        before = saved()
        process = subprocess.Popen([BIN / "morphlm", "pretrain", *flags(settings), "--output_dir", folder])
        while process.poll() is None and saved() == before:
            time.sleep(0.005)
        time.sleep(generator.uniform(0, 0.1))
        process.send_signal(number)
        assert process.wait() == status
    morphlm.pretrain(**settings, output_dir=folder)
    torch.testing.assert_close(weights(folder), weights(tmp_path / "whole"), rtol=0, atol=0)


def test_a_non_finite_loss_stops_the_run_and_keeps_the_last_good_checkpoint(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("morphlm_pretrain.loop.learning_rate_at", lambda step, *_: 1e-3 if step < 4 else float("inf"))
    with pytest.raises(morphlm.TrainingError, match="not finite"):
        morphlm.pretrain(**tiny, save_steps=1, output_dir=tmp_path)
    assert max(path.name for path in (tmp_path / "checkpoints").iterdir()) == "step-000000004"
    assert not (tmp_path / "model").exists()


def test_a_finished_run_is_replaced_only_when_asked(tiny, tmp_path):
    first = morphlm.pretrain(**tiny, output_dir=tmp_path)
    written = (tmp_path / "model/model.safetensors").stat().st_mtime_ns
    assert morphlm.pretrain(config=tmp_path / "config.yaml") == first
    with pytest.raises(morphlm.InputError, match="finished run that differs in corpus"):
        morphlm.pretrain(**tiny, chars_per_source=20_000, output_dir=tmp_path)
    with pytest.raises(morphlm.InputError, match="would delete"):
        morphlm.pretrain(**tiny | {"tokenizer": tmp_path}, overwrite=True, output_dir=tmp_path)
    assert (tmp_path / "model/model.safetensors").stat().st_mtime_ns == written
    assert morphlm.pretrain(**tiny, seed=1, overwrite=True, output_dir=tmp_path)["bpc"] != first["bpc"]


def test_two_runs_cannot_write_one_folder(tiny, tmp_path):
    with locked(tmp_path, "run"), pytest.raises(morphlm.InputError, match="another process"):
        morphlm.pretrain(**tiny, output_dir=tmp_path)


def test_three_word_lines_and_lower_casing(tiny, corpus, tmp_path):
    (tmp_path / "short.txt").write_text(corpus.read_text(encoding="utf-8").replace(", ", "\n"), encoding="utf-8")
    metrics = morphlm.pretrain(
        **tiny | {"corpus": tmp_path / "short.txt"}, lowercase=True, eval_mask_rate=1, output_dir=tmp_path / "r"
    )
    assert np.isfinite(losses(tmp_path / "r")).all()
    sums = np.load(tmp_path / "r/document_scores.npz")
    assert sums["token_chars"].sum() == pytest.approx(metrics["scored_chars"]) == sums["word_chars"].sum()
    assert "case:lower" in morphlm.evaluate(tmp_path / "r/model", corpus=tmp_path / "r/held_out.jsonl")["signature"]


def test_a_causal_models_tokenizer_gains_a_mask(tiny, tmp_path):
    backend = Tokenizer(models.BPE({char: i for i, char in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, []))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    PreTrainedTokenizerFast(tokenizer_object=backend).save_pretrained(tmp_path / "bytes")
    metrics = morphlm.pretrain(**tiny | {"tokenizer": tmp_path / "bytes"}, output_dir=tmp_path / "run")
    assert (metrics["tokenizer"], metrics["vocab_size"], metrics["text_lost"]) == ("bytes", 258, 0)


@pytest.mark.parametrize("preset", ["default", "local", "paper", "tinybert-6l"])
def test_presets_train(tiny, tmp_path, preset):
    small = {"chars_per_source": 3000, "max_steps": 1, "batch_size": 2, "max_seq_length": 16}
    metrics = morphlm.pretrain(**tiny | {"config": preset} | small, output_dir=tmp_path)
    assert metrics["parameters"] // 10**6 == (43 if preset == "tinybert-6l" else 4)


def test_a_modernbert_learns_and_is_not_taken_for_a_bert(tiny, tmp_path):
    settings = tiny | {"max_steps": 200, "learning_rate": 2e-3, "output_dir": tmp_path}
    metrics = morphlm.pretrain(**settings, architecture="modernbert")
    assert metrics["bpc"] < metrics["frequency_bpc"]
    assert type(pipeline("fill-mask", model=str(tmp_path / "model")).model).__name__ == "ModernBertForMaskedLM"
    with pytest.raises(morphlm.InputError, match="differs in architecture"):
        morphlm.pretrain(**settings)
