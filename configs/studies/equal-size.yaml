# Every unsupervised method at one vocabulary size. Give it --corpus, and --gold for the morpheme column.
title: Five tokenizers at one vocabulary size
tokenizers: [bpe, wordpiece, unigram, morfessor, char]
vocab_sizes: [8000]
seeds: [0, 1]
settings:
  chars_per_source: 10200000  # leaves 10M after the held-out split
