"""Corpus and gold readers, segmenters, and their Hugging Face tokenizers."""

from morphlm_tokenizers.registration import register_when_transformers_loads

register_when_transformers_loads()
