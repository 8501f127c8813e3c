"""The whole path: corpus, tokenizer, token store, training, scores."""

import logging
import shutil
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from morphlm import run_folder
from morphlm.config import EvaluateConfig, PretrainConfig
from morphlm.evaluating import quiet_transformers, score_checkpoint
from morphlm.identity import experiment_of, run_identity
from morphlm.resolving import resolve, settings_of
from morphlm.tokenizing import build_tokenizer, check_method, score_segmenter, training_data
from morphlm_evaluation.settings import ProtocolSettings
from morphlm_pretrain.store import TokenStore, build_store
from morphlm_tokenizers.corpus import read_corpus
from morphlm_tokenizers.errors import require
from morphlm_tokenizers.folders import atomic_folder, read_json, read_manifest, write_manifest, write_text
from morphlm_tokenizers.gold_sets import load_gold
from morphlm_tokenizers.loading import HfTokenizer, load_segmenter, load_tokenizer, locate
from morphlm_tokenizers.methods import LEAVE_AS_IS, METHODS
from morphlm_tokenizers.publishing import check_access, manifest_of, push_folder
lazy from morphlm_pretrain.batches import Batches
lazy from morphlm_pretrain.loop import Trained, train
lazy from morphlm_pretrain.machine import Machine

log = logging.getLogger("morphlm")


def pretrain(config: str | Path | None = None, **settings: Any) -> dict[str, Any]:
    """Pretrain and score a model. Takes the flags of `morphlm pretrain`; returns what `metrics.json` holds.

    The same call carries on an interrupted run, and returns a finished one's metrics.
    """
    return run(resolve(PretrainConfig, config, settings))


def run(config: PretrainConfig) -> dict[str, Any]:
    if config.tokenizer in (*METHODS, LEAVE_AS_IS):
        check_method(config.tokenizer, config)
    else:
        locate(config.tokenizer, "method")
    folder = Path(config.output_dir or f"runs/{Path(config.tokenizer).name}").expanduser()

    quiet_transformers()
    machine = Machine(config, str(folder))
    with ExitStack() as stack:
        store_folder = machine.on_main(lambda: _prepare(config, folder, stack))
        if store_folder:
            store, tokenizer = TokenStore.open(store_folder), _tokenizer(config, folder)
            batches = Batches(store, tokenizer, config.max_seq_length, config, config.seed)
            if machine.rank == 0:
                log.info(
                    f"{store.counts.sum():,} tokens, {len(store.counts):,} ids; {batches.steps:,} steps of "
                    f"{batches.batch_size} x {config.max_seq_length}"
                )
            trained = train(config, batches, tokenizer.pad_token_id, machine, folder / "checkpoints")
            machine.on_main(lambda: _save_model(config, folder, trained, tokenizer, store, batches.batch_size))
        return machine.on_main(lambda: _finish(config, folder))


def _prepare(config: PretrainConfig, folder: Path, stack: ExitStack) -> Path | None:
    """Do all that comes before training. Returns the token store, or None if the model is already trained."""
    if config.push_to_hub:
        check_access(config.push_to_hub, config.public, "model")
    if config.gold:
        load_gold(config.gold, config, "test")  # a fault should show now, not after training
    training, held_out = read_corpus(config).split()
    identity = run_identity(config, training, held_out)
    require(
        not config.overwrite
        or not any(
            Path(path).resolve().is_relative_to(folder.resolve())
            for path in (config.tokenizer, config.segmenter, *config.members)
            if path and path not in METHODS
        ),
        f"--overwrite would delete the tokenizer that this run reads from {folder}; choose another --output_dir",
    )
    stack.enter_context(run_folder.locked(folder, "run"))
    run_folder.claim(folder, identity, config.overwrite)
    if (folder / run_folder.METRICS).exists():
        log.info(f"{folder} has already finished; pass --overwrite to train it again")
    if (folder / "model").exists():
        return None
    log.info(f"{training.chars:,} characters to train on, {held_out.chars:,} held out")
    # Without these, the file can be given to --config with no risk of replacing or publishing anything.
    saved = {k: v for k, v in asdict(config).items() if k not in ("overwrite", "push_to_hub", "public")}
    write_text(folder / "config.yaml", yaml.safe_dump(saved, allow_unicode=True))
    run_folder.write_held_out(folder, held_out)
    if config.tokenizer in METHODS and not (folder / "tokenizer").exists():
        build_tokenizer(config.tokenizer, training_data(config, training), config, folder / "tokenizer")
    tokenizer = _tokenizer(config, folder)
    if config.tokenizer not in METHODS and config.vocab_size and len(tokenizer) > config.vocab_size:
        log.warning(
            f"{config.tokenizer} is already trained, so it keeps its {len(tokenizer):,} ids despite --vocab_size"
        )
    return build_store(training, tokenizer, word_starts=config.whole_word_masking)


def _tokenizer_source(config: PretrainConfig, folder: Path) -> str:
    return str(folder / "tokenizer") if config.tokenizer in METHODS else locate(config.tokenizer, "tokenizer")


def _tokenizer(config: PretrainConfig, folder: Path) -> HfTokenizer:
    tokenizer = load_tokenizer(_tokenizer_source(config, folder), trust_remote_code=config.trust_remote_code)
    # Tokenizers of causal models lack these.
    missing = {
        role: token
        for role, token in (("pad_token", "[PAD]"), ("mask_token", "[MASK]"))
        if not getattr(tokenizer, role)
    }
    tokenizer.add_special_tokens(missing)
    tokenizer.model_max_length = config.max_seq_length
    return tokenizer


def _save_model(
    config: PretrainConfig, folder: Path, trained: Trained, tokenizer: HfTokenizer, store: TokenStore, batch_size: int
) -> None:
    losses, tokens = np.array(trained.log).T
    seen = tokens.cumsum()
    chars = seen * store.chars / store.counts.sum()
    rows = (f"{i + 1},{seen[i]:.0f},{chars[i]:.0f},{loss:.6f}\n" for i, loss in enumerate(losses))
    write_text(folder / run_folder.LOSS_LOG, "step,tokens,chars,loss\n" + "".join(rows))
    with atomic_folder(folder / "model") as scratch:
        trained.bert.save_pretrained(scratch)
        tokenizer.split_special_tokens = False  # saved as the default, it would break fill-mask
        tokenizer.save_pretrained(scratch)
        np.save(scratch / run_folder.TOKEN_COUNTS, store.counts)
        pretraining = {
            "steps": len(losses),
            "batch_size": batch_size,
            "train_tokens": int(seen[-1]),
            "train_chars": round(chars[-1]),
        }
        facts = {"normalization": config.normalization, "lowercase": config.lowercase, "pretraining": pretraining}
        about_tokenizer = manifest_of(_tokenizer_source(config, folder))
        write_manifest(scratch, "model", {k: v for k, v in about_tokenizer.items() if k != "kind"} | facts)


def _finish(config: PretrainConfig, folder: Path) -> dict[str, Any]:
    model = folder / "model"
    if not (folder / run_folder.METRICS).exists():
        scoring = EvaluateConfig(
            corpus=[str(folder / run_folder.HELD_OUT)],
            normalization=config.normalization,
            lowercase=config.lowercase,
            trust_remote_code=config.trust_remote_code,
            **settings_of(config, ProtocolSettings),
        )
        metrics, sums = score_checkpoint(str(model), read_corpus(scoring), scoring)
        manifest, identity = read_manifest(model), read_manifest(folder)["identity"]
        metrics |= manifest["pretraining"] | {
            "tokenizer": manifest.get("method") or Path(config.tokenizer).name,
            "seed": config.seed,
            "train_text": identity["corpus"],
            "experiment": experiment_of(identity),
        }
        if config.gold:
            segmenter = load_segmenter(str(model), trust_remote_code=config.trust_remote_code)
            metrics["morphemes"] = score_segmenter(segmenter, load_gold(config.gold, config, "test")) | {
                "gold": identity["gold"]
            }
        run_folder.write_result(folder, metrics, sums)
    shutil.rmtree(folder / "checkpoints", ignore_errors=True)
    if config.push_to_hub:
        push_folder(folder, config.push_to_hub, config.public, config.language)
    return read_json(folder / run_folder.METRICS)
