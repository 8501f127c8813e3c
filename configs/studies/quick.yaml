# A first comparison on a quarter of the default corpus.
title: Quick comparison
tokenizers: [bpe, unigram, morfessor]
vocab_sizes: [4000]
settings:
  chars_per_source: 3000000
