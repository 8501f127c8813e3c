"""Let `AutoTokenizer` load the tokenizers that call a segmenter, without `trust_remote_code`."""

from types import ModuleType

import wrapt


def _register(auto: ModuleType) -> None:
    from transformers import PreTrainedConfig

    from morphlm_tokenizers.runtime.tokenization_morphlm import MorphTokenizer

    class MorphTokenizerConfig(PreTrainedConfig):  # the registry is keyed by model config, and we have no model
        model_type = "morphlm-tokenizer"

    auto.AutoTokenizer.register(MorphTokenizerConfig, MorphTokenizer, exist_ok=True)


def register_when_transformers_loads() -> None:
    """Importing transformers now would cost every command seconds."""
    wrapt.register_post_import_hook(_register, "transformers.models.auto.tokenization_auto")
