# The local start, which takes only token frequencies from the corpus, with the learning rates that suit it.
init: local
learning_rate: 1.0e-3
embedding_lr_factor: 8
