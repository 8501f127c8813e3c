"""Corpus and gold readers, segmenters, and their Hugging Face tokenizers."""
