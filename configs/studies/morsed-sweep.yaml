# Figures 2 and 3 of MorSeD (van der Goot et al., 2025), and its table by category. Give it --corpus and --gold.
# Each entry of --corpus is a source.
title: Morpheme F by vocabulary size and training source
pretrain: false
by_source: true
tokenizers: [bpe, wordpiece, unigram, morfessor, leave-as-is]
vocab_sizes: [1000, 2000, 3000, 4000, 5000, 6000, 7000, 8000, 9000, 10000, 11000, 12000, 13000, 14000, 15000,
  16000, 17000, 18000, 19000, 20000, 21000, 22000, 23000, 24000, 25000, 26000, 27000, 28000, 29000, 30000]
settings:
  chars_per_source: 40000000
