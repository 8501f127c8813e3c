# The four methods that MorSeD trains for its Table 3, at its sizes. Give it --corpus and --gold.
title: MorSeD, Table 3, trained tokenizers
tokenizers:
  - leave-as-is
  - {tokenizer: bpe, vocab_size: 26000}
  - {tokenizer: wordpiece, vocab_size: 30000}
  - {tokenizer: unigram, vocab_size: 11000}
  - {tokenizer: morfessor, vocab_size: 24500}  # the paper's 12,000 morphs, at two ids each
