# ModernBERT at TinyBERT's size. Its gated feed-forward layer has three matrices, so 800 matches BERT's 1200.
architecture: modernbert
intermediate_size: 800
learning_rate: 1.0e-3
embedding_lr_factor: 1
