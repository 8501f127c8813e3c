"""The Hub card. It is built from settings and scores alone, so it holds no local path and no corpus text."""

import json
from pathlib import Path
from typing import Any

from morphlm_tokenizers.loading import load_segmenter
from morphlm_tokenizers.methods import METHODS

EXAMPLE_WORDS = ("internationalisation", "unhappiness", "tokenizers")
_MODEL_SCORES = ("word_bpc", "word_accuracy", "bpc", "token_accuracy", "frequency_bpc", "frequency_accuracy")
_MORPHEME_SCORES = ("precision", "recall", "f_measure")


def write_card(folder: Path, repo: str, manifest: dict[str, Any], metrics: dict[str, Any], language: str | None) -> str:
    is_model, method = manifest["kind"] == "model", manifest.get("method")
    front = {"library_name": "transformers", "tags": ["morphlm", *([method] if method else [])]}
    front |= {"language": language} if language else {}
    front |= {"pipeline_tag": "fill-mask"} if is_model else {}
    about = (
        f"a lossless `{method}` tokenizer: {METHODS[method].summary}"
        if method in METHODS
        else "a third-party tokenizer"
    )
    settings = {key: manifest[key] for key in ("vocab_size", "normalization", "lowercase") if key in manifest}
    settings = manifest.get("settings", {}) | settings | manifest.get("pretraining", {})
    morphemes = metrics.get("morphemes") or manifest.get("dev") or {}
    scores = {key: round(metrics[key], 3) for key in _MODEL_SCORES if key in metrics}
    scores |= {f"morpheme {key}": round(morphemes[key], 2) for key in _MORPHEME_SCORES if key in morphemes}
    if (facts := manifest.get("training", {})).get("agreement") is not None:
        scores[f"percent of held-out words cut as by {facts['teacher']}"] = round(facts["agreement"], 2)
    scores |= {"signature": metrics["signature"]} if metrics else {}
    cuts = load_segmenter(str(folder)).segment(EXAMPLE_WORDS)
    load = [f'tokenizer = AutoTokenizer.from_pretrained("{repo}")']
    if method in METHODS and METHODS[method].wrapped:
        load = [
            "# After `import morphlm` no flag is needed. Without it: pip install torch entmax rapidfuzz",
            load[0][:-1] + ", trust_remote_code=True)",
        ]
    load += [f'model = AutoModelForMaskedLM.from_pretrained("{repo}")'] if is_model else []
    parts = [
        "---\n" + "".join(f"{key}: {json.dumps(value)}\n" for key, value in front.items()) + "---",
        f"# {repo}",
        f"Trained with morphlm: {'a masked language model on ' if is_model else ''}{about}.",
        f"```python\nfrom transformers import {'AutoModelForMaskedLM, ' if is_model else ''}AutoTokenizer\n\n"
        + "\n".join(load)
        + "\n```",
        "## Example\n\n" + _block({word: " ".join(morphs) for word, morphs in zip(EXAMPLE_WORDS, cuts, strict=True)}),
        "## Settings\n\n" + _block({key: value for key, value in settings.items() if value not in (None, "")}),
        *(["## Scores\n\n" + _block(scores)] if scores else []),
    ]
    return "\n\n".join(parts) + "\n"


def _block(values: dict[str, Any]) -> str:
    """Indented lines are shown as they are, whatever a setting holds."""
    return "\n".join(f"    {key}: {json.dumps(value, ensure_ascii=False)}" for key, value in values.items())
