"""Fitting a plain tokenizer to the cuts of another segmenter."""
