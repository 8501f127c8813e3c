# The baseline rows of Table 2 in Peters and Martins (2022). With annotations and no corpus, BPE and Unigram learn
# from the words and their gold morphs together, and Morfessor is semi-supervised.
title: DeepSPIN's baselines
pretrain: false
tokenizers: [bpe, unigram, morfessor]
vocab_sizes: [2000, 4000, 6000, 8000, 10000, 12000, 14000, 16000, 18000, 20000, 22000, 24000, 26000, 28000, 30000, 32000]
corpora:
  Czech: {annotations: "sigmorphon2022:ces", dev: "sigmorphon2022:ces", gold: "sigmorphon2022:ces"}
  Mongolian: {annotations: "sigmorphon2022:mon", dev: "sigmorphon2022:mon", gold: "sigmorphon2022:mon"}
