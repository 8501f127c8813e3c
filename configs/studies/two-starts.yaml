# Does the default start favour a tokenizer? Each is trained from it and from the local start, at the rates that suit each.
title: Five tokenizers from two starts
config: bert-tiny
tokenizers:
  - bpe
  - wordpiece
  - unigram
  - morfessor
  - char
  - {tokenizer: bpe, name: bpe-local, init: local, learning_rate: 2.0e-3, embedding_lr_factor: 8}
  - {tokenizer: wordpiece, name: wordpiece-local, init: local, learning_rate: 2.0e-3, embedding_lr_factor: 8}
  - {tokenizer: unigram, name: unigram-local, init: local, learning_rate: 2.0e-3, embedding_lr_factor: 8}
  - {tokenizer: morfessor, name: morfessor-local, init: local, learning_rate: 2.0e-3, embedding_lr_factor: 8}
  - {tokenizer: char, name: char-local, init: local, learning_rate: 2.0e-3, embedding_lr_factor: 8}
vocab_sizes: [8000]
settings:
  chars_per_source: 3100000  # leaves 3M after the held-out split
