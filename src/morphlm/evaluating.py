"""Score a masked language model."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
lazy from transformers.utils.logging import disable_progress_bar, set_verbosity_error

from morphlm.config import EvaluateConfig
from morphlm.resolving import resolve
from morphlm.run_folder import HELD_OUT, METRICS, TOKEN_COUNTS, locked, write_result
from morphlm_evaluation.results import Sums, sign
from morphlm_tokenizers.corpus import Documents, read_corpus
from morphlm_tokenizers.errors import require
from morphlm_tokenizers.folders import read_manifest, require_ours_or_empty, write_manifest
from morphlm_tokenizers.loading import load_tokenizer, locate
from morphlm_tokenizers.publishing import manifest_of
lazy from morphlm_evaluation.language_model import score_model
lazy from morphlm_evaluation.masked_lm import MaskedLM, load_model

log = logging.getLogger("morphlm")


def evaluate(model: str | Path, config: str | Path | None = None, **settings: Any) -> dict[str, Any]:
    """Score a run, a model folder or a Hub model. Takes the flags of `morphlm evaluate`; returns the metrics."""
    source = locate(str(model), "model")
    # A model that learnt from lower-cased text is scored on such text, unless told otherwise.
    manifest = manifest_of(source)
    learnt: dict[str, Any] = {key: manifest[key] for key in ("normalization", "lowercase") if key in manifest}
    resolved = resolve(EvaluateConfig, config, settings, defaults=learnt)
    require(resolved.batch_size > 0, f"--batch_size must be above 0, not {resolved.batch_size}")
    if not resolved.corpus and read_manifest(Path(source).parent).get("kind") == "run":
        resolved = replace(resolved, corpus=[str(Path(source).parent / HELD_OUT)], encoding="utf-8", text_column="text")
    folder = Path(resolved.output_dir).expanduser() if resolved.output_dir else None
    if folder:
        require_ours_or_empty(folder, "result")
        require(not (folder / METRICS).exists(), f"{folder} already holds a result; choose another --output_dir")
    documents = read_corpus(resolved)
    if not resolved.corpus:
        log.info("Scoring the held-out part of the default English corpus; name other text with --corpus")
        documents = documents.split()[1]  # the rest may be this model's training text
    metrics, sums = score_checkpoint(source, documents, resolved)
    if folder:
        with locked(folder, "result"):
            write_manifest(folder, "result", {})
            write_result(folder, metrics, sums)
    return metrics


def score_checkpoint(source: str, documents: Documents, config: EvaluateConfig) -> tuple[dict[str, Any], Sums]:
    quiet_transformers()
    tokenizer = load_tokenizer(source, trust_remote_code=config.trust_remote_code)
    model = MaskedLM(load_model(source, trust_remote_code=config.trust_remote_code), tokenizer, config.batch_size)
    counts = Path(source) / TOKEN_COUNTS
    scores = score_model(model, documents, config, np.load(counts) if counts.is_file() else None)
    signature = sign(documents.digest, config.normalization, config.lowercase, config)
    return scores.metrics | {"signature": signature}, scores.sums


def quiet_transformers() -> None:
    """Its bars and load reports would bury our one-line errors, which cover what they warn of."""
    disable_progress_bar()
    set_verbosity_error()
