# `equal-size` with whole words hidden in training, and a smaller model. Give it --corpus, and --gold for morpheme F.
title: Six tokenizers, trained on hidden words
config: bert-tiny
tokenizers: [bpe, wordpiece, unigram, morfessor, morfessor-plus, char]
vocab_sizes: [8000]
seeds: [0, 1]
settings:
  chars_per_source: 10200000  # leaves 10M after the held-out split
  whole_word_masking: true
