# Table 3 of MorSeD (van der Goot et al., 2025). Give it the eight sources as --corpus, and --gold.
# Add `config: paper` for the paper's training recipe in place of ours.
title: MorSeD, Table 3
tokenizers:
  - {tokenizer: google-bert/bert-base-uncased, name: TinyBERT}
  - leave-as-is
  - {tokenizer: bpe, vocab_size: 26000}
  - {tokenizer: wordpiece, vocab_size: 30000}
  - {tokenizer: unigram, vocab_size: 11000}
  - {tokenizer: morfessor, vocab_size: 24500}  # the paper's 12,000 morphs, at two ids each
  - {tokenizer: morfessor-plus, vocab_size: 24500}
settings:
  chars_per_source: 40000000
  tokenizer_chars: 40000000
