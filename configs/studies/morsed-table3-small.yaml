# `morsed-table3` for two cores: the paper's four methods at its sizes, with a smaller model. Give it --corpus and --gold.
title: MorSeD, Table 3, with a model of 2 layers x 128
config: bert-tiny
tokenizers:
  - leave-as-is
  - {tokenizer: bpe, vocab_size: 26000}
  - {tokenizer: wordpiece, vocab_size: 30000}
  - {tokenizer: unigram, vocab_size: 11000}
  - {tokenizer: morfessor, vocab_size: 24500}  # the paper's 12,000 morphs, at two ids each
